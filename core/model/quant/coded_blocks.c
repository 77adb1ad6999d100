/*
 * Types in which a weight is a scale times the level that a 4-bit code stands for. Each 32 weights
 * have a scale, and 16 bytes, where byte i has the codes of weights i and i + 16.
 */
#include "fit.h"
#include "quant.h"

#include <inferprof/half.h>
#include <inferprof/levels.h>
#include <math.h>

#define PART 32
#define XS_PARTS 8

typedef struct {
    uint8_t exponent; /* the scale is 2^(exponent - 128) */
    uint8_t codes[PART / 2];
} block_mxfp4;

typedef struct {
    uint16_t scale;
    uint8_t codes[PART / 2];
} block_iq4_nl;

typedef struct {
    uint16_t scale_unit;
    uint16_t factor_pairs; /* the upper bits of each part's 6-bit factor */
    uint8_t factor_nibbles[XS_PARTS / 2];
    uint8_t codes[XS_PARTS][PART / 2];
} block_iq4_xs;

static const ifp_levels iq4_levels = {ifp_iq4_levels, 16};

static void decode_part(const int8_t *levels, float scale, const uint8_t *codes, float *values)
{
    for (unsigned i = 0; i < PART / 2; i++) {
        values[i] = scale * (float)levels[codes[i] & 15];
        values[i + PART / 2] = scale * (float)levels[codes[i] >> 4];
    }
}

static void store_codes(const int32_t *indices, uint8_t *codes)
{
    for (unsigned i = 0; i < PART / 2; i++)
        codes[i] = (uint8_t)(indices[i] | indices[i + PART / 2] << 4);
}

static float mxfp4_scale(const block_mxfp4 *block)
{
    return ldexpf(1, block->exponent - 128);
}

void ifp_decode_mxfp4(const void *blocks, float *values, size_t count)
{
    for (const block_mxfp4 *block = blocks; count > 0; count -= PART, block++, values += PART)
        decode_part(ifp_mxfp4_levels, mxfp4_scale(block), block->codes, values);
}

/* As the format's standard asks, the peak becomes at least 8 and less than 16 times the scale. */
void ifp_encode_mxfp4(const float *values, void *blocks, size_t count)
{
    for (block_mxfp4 *block = blocks; count > 0; count -= PART, block++, values += PART) {
        float peak = ifp_peak_of(values, PART), sizes[PART];
        block->exponent =
            isfinite(peak) && fabsf(peak) >= 0x1p-123F ? (uint8_t)(ilogbf(peak) + 125) : 0;
        for (unsigned i = 0; i < PART; i++)
            sizes[i] = fabsf(values[i]);
        int32_t indices[PART];
        ifp_choose_levels(sizes, PART, block->exponent ? mxfp4_scale(block) : 0,
                          (ifp_levels){ifp_mxfp4_levels, 8}, indices);
        for (unsigned i = 0; i < PART; i++)
            indices[i] |= ((values[i] < 0) & (indices[i] > 0)) << 3;
        store_codes(indices, block->codes);
    }
}

static void encode_iq4_part(const float *values, float scale, uint8_t *codes)
{
    int32_t indices[PART];
    ifp_choose_levels(values, PART, scale, iq4_levels, indices);
    store_codes(indices, codes);
}

void ifp_decode_iq4_nl(const void *blocks, float *values, size_t count)
{
    for (const block_iq4_nl *block = blocks; count > 0; count -= PART, block++, values += PART)
        decode_part(ifp_iq4_levels, ifp_half_to_float(block->scale), block->codes, values);
}

void ifp_encode_iq4_nl(const float *values, void *blocks, size_t count)
{
    for (block_iq4_nl *block = blocks; count > 0; count -= PART, block++, values += PART) {
        block->scale = ifp_float_to_half(ifp_fit_scale(values, PART, iq4_levels));
        encode_iq4_part(values, ifp_half_to_float(block->scale), block->codes);
    }
}

static float iq4_xs_scale(const block_iq4_xs *block, unsigned part)
{
    int factor = (block->factor_nibbles[part / 2] >> part % 2 * 4 & 15) |
                 (block->factor_pairs >> 2 * part & 3) << 4;
    return ifp_half_to_float(block->scale_unit) * (float)(factor - 32);
}

void ifp_decode_iq4_xs(const void *blocks, float *values, size_t count)
{
    for (const block_iq4_xs *block = blocks; count > 0; count -= XS_PARTS * PART, block++) {
        for (unsigned part = 0; part < XS_PARTS; part++, values += PART)
            decode_part(ifp_iq4_levels, iq4_xs_scale(block, part), block->codes[part], values);
    }
}

void ifp_encode_iq4_xs(const float *values, void *blocks, size_t count)
{
    for (block_iq4_xs *block = blocks; count > 0; count -= XS_PARTS * PART, block++) {
        uint8_t factors[XS_PARTS];
        *block = (block_iq4_xs){.scale_unit =
                                    ifp_fit_six_bit_scales(values, XS_PARTS, iq4_levels, factors)};
        for (unsigned part = 0; part < XS_PARTS; part++, values += PART) {
            block->factor_nibbles[part / 2] |= (uint8_t)((factors[part] & 15) << part % 2 * 4);
            block->factor_pairs |= (uint16_t)(factors[part] >> 4 << 2 * part);
            encode_iq4_part(values, iq4_xs_scale(block, part), block->codes[part]);
        }
    }
}
