/*
 * K-quants of 2 and 3 bits: blocks of 256 weights, in 16 parts of 16. Each 32 bytes of `pairs` hold
 * two bits of 128 weights, as four runs of 32 that are laid over one another.
 */
#include "fit.h"
#include "quant.h"

#include <inferprof/half.h>
#include <inferprof/memory.h>
#include <math.h>

#define BLOCK 256
#define PARTS 16
#define PART 16

/* weight = scale * level - minimum */
typedef struct {
    uint8_t factors[PARTS]; /* the scale's in the low nibble, the minimum's in the high one */
    uint8_t pairs[BLOCK / 4];
    uint16_t scale_unit, minimum_unit;
} block_q2_k;

/* weight = scale * (level - 4) */
typedef struct {
    uint8_t third_bits[BLOCK / 8]; /* a bit for each run */
    uint8_t pairs[BLOCK / 4];
    uint8_t factor_nibbles[PARTS / 2], factor_pairs[PARTS / 4];
    uint16_t scale_unit;
} block_q3_k;

static int get_pair(const uint8_t *pairs, unsigned weight)
{
    return pairs[weight / 128 * 32 + weight % 32] >> weight / 32 % 4 * 2 & 3;
}

static void set_pair(uint8_t *pairs, unsigned weight, unsigned level)
{
    pairs[weight / 128 * 32 + weight % 32] |= (uint8_t)((level & 3) << weight / 32 % 4 * 2);
}

static ifp_part_fit q2_k_factors(const block_q2_k *block, unsigned part)
{
    return (ifp_part_fit){
        .scale = ifp_half_to_float(block->scale_unit) * (float)(block->factors[part] & 15),
        .minimum = ifp_half_to_float(block->minimum_unit) * (float)(block->factors[part] >> 4)};
}

void ifp_decode_q2_k(const void *blocks, float *values, size_t count)
{
    for (const block_q2_k *block = blocks; count > 0; count -= BLOCK, block++) {
        for (unsigned part = 0; part < PARTS; part++) {
            ifp_part_fit own = q2_k_factors(block, part);
            for (unsigned i = PART * part; i < PART * (part + 1); i++)
                *values++ = own.scale * (float)get_pair(block->pairs, i) - own.minimum;
        }
    }
}

void ifp_encode_q2_k(const float *values, void *blocks, size_t count)
{
    for (block_q2_k *block = blocks; count > 0; count -= BLOCK, block++, values += BLOCK) {
        ifp_part_fit fits[PARTS], largest = {0};
        for (unsigned part = 0; part < PARTS; part++) {
            fits[part] = ifp_fit_with_minimum(values + PART * part, PART, 3);
            largest.scale = fmaxf(largest.scale, fits[part].scale);
            largest.minimum = fmaxf(largest.minimum, fits[part].minimum);
        }
        *block = (block_q2_k){.scale_unit = ifp_float_to_half(largest.scale / 15),
                              .minimum_unit = ifp_float_to_half(largest.minimum / 15)};
        float per_scale = ifp_inverse_or_zero(ifp_half_to_float(block->scale_unit));
        float per_minimum = ifp_inverse_or_zero(ifp_half_to_float(block->minimum_unit));
        for (unsigned part = 0; part < PARTS; part++) {
            block->factors[part] =
                (uint8_t)(ifp_nearest_level(fits[part].scale * per_scale, 15) |
                          ifp_nearest_level(fits[part].minimum * per_minimum, 15) << 4);
            ifp_part_fit own = q2_k_factors(block, part);
            float inverse = ifp_inverse_or_zero(own.scale);
            for (unsigned i = PART * part; i < PART * (part + 1); i++)
                set_pair(block->pairs, i,
                         ifp_nearest_level((values[i] + own.minimum) * inverse, 3));
        }
    }
}

static float q3_k_scale(const block_q3_k *block, unsigned part)
{
    int factor = (block->factor_nibbles[part % 8] >> part / 8 * 4 & 15) |
                 (block->factor_pairs[part % 4] >> part / 4 * 2 & 3) << 4;
    return ifp_half_to_float(block->scale_unit) * (float)(factor - 32);
}

void ifp_decode_q3_k(const void *blocks, float *values, size_t count)
{
    for (const block_q3_k *block = blocks; count > 0; count -= BLOCK, block++) {
        for (unsigned part = 0; part < PARTS; part++) {
            float scale = q3_k_scale(block, part);
            for (unsigned i = PART * part; i < PART * (part + 1); i++) {
                int level = get_pair(block->pairs, i) | (block->third_bits[i % 32] >> i / 32 & 1)
                                                            << 2;
                *values++ = scale * (float)(level - 4);
            }
        }
    }
}

void ifp_encode_q3_k(const float *values, void *blocks, size_t count)
{
    static const int8_t levels[] = {-4, -3, -2, -1, 0, 1, 2, 3};
    for (block_q3_k *block = blocks; count > 0; count -= BLOCK, block++, values += BLOCK) {
        uint8_t factors[PARTS];
        *block = (block_q3_k){.scale_unit = ifp_fit_six_bit_scales(
                                  values, PARTS, (ifp_levels){levels, IFP_COUNT(levels)}, factors)};
        for (unsigned part = 0; part < PARTS; part++) {
            block->factor_nibbles[part % 8] |= (uint8_t)((factors[part] & 15) << part / 8 * 4);
            block->factor_pairs[part % 4] |= (uint8_t)(factors[part] >> 4 << part / 4 * 2);
            float inverse = ifp_inverse_or_zero(q3_k_scale(block, part));
            for (unsigned i = PART * part; i < PART * (part + 1); i++) {
                unsigned level = ifp_nearest_level(values[i] * inverse + 4, 7);
                set_pair(block->pairs, i, level);
                block->third_bits[i % 32] |= (uint8_t)(level >> 2 << i / 32);
            }
        }
    }
}
