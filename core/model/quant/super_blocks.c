/* K-quants of 4 bits and more: blocks of 256 weights, in parts whose scales are small multiples of
 * the block's. */
#include "fit.h"
#include "quant.h"

#include <inferprof/half.h>
#include <math.h>
#include <stdbool.h>

#define BLOCK 256

/* Q4_K and Q5_K: 8 parts of 32, with weight = scale * level - minimum. This header is followed by
 * Q5_K's fifth bits (bit `part` of byte i), then by nibbles, two parts to each 32 bytes. */
typedef struct {
    uint16_t scale_unit, minimum_unit;
    uint8_t factors[12]; /* 8 scales and 8 minima, of 6 bits */
} header;

/* Q6_K: 16 parts of 16, with weight = scale * (level - 32). */
typedef struct {
    uint8_t nibbles[BLOCK / 2];
    uint8_t upper_bits[BLOCK / 4];
    int8_t scales[16];
    uint16_t scale_unit;
} block_q6_k;

/* `which` is 0 for a scale and 1 for a minimum. */
static float get_factor(const header *h, unsigned which, unsigned part)
{
    unsigned own = h->factors[4 * which + part % 4];
    unsigned factor =
        part < 4 ? own & 63 : (h->factors[4 + part] >> 4 * which & 15U) | (own >> 2 & 48);
    return ifp_half_to_float(which ? h->minimum_unit : h->scale_unit) * (float)factor;
}

static void set_factor(header *h, unsigned which, unsigned part, unsigned factor)
{
    h->factors[4 * which + part % 4] |= (uint8_t)(part < 4 ? factor : (factor & 48) << 2);
    if (part >= 4)
        h->factors[4 + part] |= (uint8_t)((factor & 15) << 4 * which);
}

static size_t nibbles_offset(bool has_fifths)
{
    return sizeof(header) + (has_fifths ? BLOCK / 8 : 0);
}

static void decode_with_minima(bool has_fifths, const uint8_t *from, float *values, size_t count)
{
    for (; count > 0; count -= BLOCK, from += nibbles_offset(has_fifths) + BLOCK / 2) {
        header h;
        memcpy(&h, from, sizeof h);
        for (unsigned part = 0; part < 8; part++) {
            const uint8_t *nibbles = from + nibbles_offset(has_fifths) + part / 2 * 32;
            float scale = get_factor(&h, 0, part);
            float minimum = get_factor(&h, 1, part);
            for (unsigned i = 0; i < 32; i++) {
                int level = nibbles[i] >> part % 2 * 4 & 15;
                level |= has_fifths ? (from[sizeof h + i] >> part & 1) << 4 : 0;
                *values++ = scale * (float)level - minimum;
            }
        }
    }
}

static header fit_header(const float *values, unsigned top)
{
    ifp_part_fit fits[8], largest = {0};
    for (unsigned part = 0; part < 8; part++) {
        fits[part] = ifp_fit_with_minimum(values + 32 * part, 32, top);
        largest.scale = fmaxf(largest.scale, fits[part].scale);
        largest.minimum = fmaxf(largest.minimum, fits[part].minimum);
    }
    header h = {.scale_unit = ifp_float_to_half(largest.scale / 63),
                .minimum_unit = ifp_float_to_half(largest.minimum / 63)};
    float per_scale = ifp_inverse_or_zero(ifp_half_to_float(h.scale_unit));
    float per_minimum = ifp_inverse_or_zero(ifp_half_to_float(h.minimum_unit));
    for (unsigned part = 0; part < 8; part++) {
        set_factor(&h, 0, part, ifp_nearest_level(fits[part].scale * per_scale, 63));
        set_factor(&h, 1, part, ifp_nearest_level(fits[part].minimum * per_minimum, 63));
    }
    return h;
}

static void encode_with_minima(bool has_fifths, const float *values, uint8_t *to, size_t count)
{
    unsigned top = has_fifths ? 31 : 15;
    size_t bytes = nibbles_offset(has_fifths) + BLOCK / 2;
    for (; count > 0; count -= BLOCK, to += bytes) {
        header h = fit_header(values, top);
        memset(to, 0, bytes);
        memcpy(to, &h, sizeof h);
        for (unsigned part = 0; part < 8; part++) {
            uint8_t *nibbles = to + nibbles_offset(has_fifths) + part / 2 * 32;
            float inverse = ifp_inverse_or_zero(get_factor(&h, 0, part));
            float minimum = get_factor(&h, 1, part);
            for (unsigned i = 0; i < 32; i++) {
                unsigned level = ifp_nearest_level((*values++ + minimum) * inverse, top);
                nibbles[i] |= (uint8_t)((level & 15) << part % 2 * 4);
                to[sizeof h + i] |= (uint8_t)(level >> 4 << part);
            }
        }
    }
}

void ifp_decode_q4_k(const void *blocks, float *values, size_t count)
{
    decode_with_minima(false, blocks, values, count);
}

void ifp_encode_q4_k(const float *values, void *blocks, size_t count)
{
    encode_with_minima(false, values, blocks, count);
}

void ifp_decode_q5_k(const void *blocks, float *values, size_t count)
{
    decode_with_minima(true, blocks, values, count);
}

void ifp_encode_q5_k(const float *values, void *blocks, size_t count)
{
    encode_with_minima(true, values, blocks, count);
}

typedef struct {
    unsigned nibble_byte, nibble_shift, upper_byte, upper_shift;
} bit_place;

/* Each half of a Q6_K block is four runs of 32 weights, laid over one another. */
static bit_place place_of(unsigned weight)
{
    unsigned half = weight / 128, run = weight / 32 % 4, i = weight % 32;
    return (bit_place){64 * half + run % 2 * 32 + i, run / 2 * 4, 32 * half + i, 2 * run};
}

void ifp_decode_q6_k(const void *blocks, float *values, size_t count)
{
    for (const block_q6_k *block = blocks; count > 0; count -= BLOCK, block++) {
        float unit = ifp_half_to_float(block->scale_unit);
        for (unsigned i = 0; i < BLOCK; i++) {
            bit_place at = place_of(i);
            int level = (block->nibbles[at.nibble_byte] >> at.nibble_shift & 15) |
                        (block->upper_bits[at.upper_byte] >> at.upper_shift & 3) << 4;
            int steps = block->scales[i / 16] * (level - 32);
            *values++ = unit * (float)steps;
        }
    }
}

void ifp_encode_q6_k(const float *values, void *blocks, size_t count)
{
    for (block_q6_k *block = blocks; count > 0; count -= BLOCK, block++, values += BLOCK) {
        float scales[16];
        for (unsigned part = 0; part < 16; part++)
            scales[part] = ifp_peak_of(values + 16 * part, 16) / -32;
        *block = (block_q6_k){.scale_unit = ifp_float_to_half(ifp_peak_of(scales, 16) / -128)};
        float unit = ifp_half_to_float(block->scale_unit);
        for (unsigned part = 0; part < 16; part++) {
            int scale =
                (int)ifp_nearest_level(scales[part] * ifp_inverse_or_zero(unit) + 128, 255) - 128;
            block->scales[part] = (int8_t)scale;
            float inverse = ifp_inverse_or_zero(unit * (float)scale);
            for (unsigned i = 16 * part; i < 16 * (part + 1); i++) {
                bit_place at = place_of(i);
                unsigned level = ifp_nearest_level(values[i] * inverse + 32, 63);
                block->nibbles[at.nibble_byte] |= (uint8_t)((level & 15) << at.nibble_shift);
                block->upper_bits[at.upper_byte] |= (uint8_t)(level >> 4 << at.upper_shift);
            }
        }
    }
}
