/*
 * Blocks of 32 weights. Those of 4 and 5 bits hold, in order: a half scale; a half minimum, or else
 * the levels are centred on zero; the 32 fifth bits, if any; and 16 bytes, where byte i has the low
 * bits of weights i and i + 16.
 */
#include "quant.h"

#include <inferprof/half.h>
#include <inferprof/tensor.h>
#include <math.h>
#include <stdbool.h>

#define BLOCK 32

typedef struct {
    unsigned bits;
    bool has_minimum;
} layout;

static const uint8_t *take(const uint8_t *from, void *field, size_t bytes)
{
    memcpy(field, from, bytes);
    return from + bytes;
}

static uint8_t *put(uint8_t *to, const void *field, size_t bytes)
{
    memcpy(to, field, bytes);
    return to + bytes;
}

static void decode(layout type, const uint8_t *from, float *values, size_t count)
{
    int centre = type.has_minimum ? 0 : 1 << (type.bits - 1);
    for (const float *end = values + count; values < end; values += BLOCK, from += BLOCK / 2) {
        uint16_t halves[2] = {0};
        uint32_t fifths = 0;
        from = take(from, halves, type.has_minimum ? 4 : 2);
        from = take(from, &fifths, type.bits == 5 ? 4 : 0);
        float scale = ifp_half_to_float(halves[0]);
        float minimum = ifp_half_to_float(halves[1]);
        for (unsigned i = 0; i < BLOCK; i++) {
            int level = (from[i % 16] >> i / 16 * 4 & 15) | (int)(fifths >> i & 1) << 4;
            values[i] = scale * (float)(level - centre) + minimum;
        }
    }
}

static void encode(layout type, const float *values, uint8_t *to, size_t count)
{
    unsigned top = (1U << type.bits) - 1;
    float centre = (float)(1U << (type.bits - 1));
    for (const float *end = values + count; values < end; values += BLOCK) {
        float low = values[0], high = values[0], peak = 0;
        for (unsigned i = 0; i < BLOCK; i++) {
            low = values[i] < low ? values[i] : low;
            high = values[i] > high ? values[i] : high;
            peak = fabsf(values[i]) > fabsf(peak) ? values[i] : peak;
        }
        /* Centred levels reach one step further below zero, so the peak goes to that side. */
        float scale = type.has_minimum ? (high - low) / (float)top : peak / -centre;
        float inverse = ifp_inverse_or_zero(scale);
        uint8_t nibbles[BLOCK / 2] = {0};
        uint32_t fifths = 0;
        for (unsigned i = 0; i < BLOCK; i++) {
            unsigned level = ifp_nearest_level(
                type.has_minimum ? (values[i] - low) * inverse : values[i] * inverse + centre, top);
            nibbles[i % 16] |= (uint8_t)((level & 15) << i / 16 * 4);
            fifths |= level >> 4 << i;
        }
        uint16_t halves[2] = {ifp_float_to_half(scale), ifp_float_to_half(low)};
        to = put(to, halves, type.has_minimum ? 4 : 2);
        to = put(to, &fifths, type.bits == 5 ? 4 : 0);
        to = put(to, nibbles, sizeof nibbles);
    }
}

void ifp_decode_q4_0(const void *blocks, float *values, size_t count)
{
    decode((layout){4, false}, blocks, values, count);
}

void ifp_encode_q4_0(const float *values, void *blocks, size_t count)
{
    encode((layout){4, false}, values, blocks, count);
}

void ifp_decode_q4_1(const void *blocks, float *values, size_t count)
{
    decode((layout){4, true}, blocks, values, count);
}

void ifp_encode_q4_1(const float *values, void *blocks, size_t count)
{
    encode((layout){4, true}, values, blocks, count);
}

void ifp_decode_q5_0(const void *blocks, float *values, size_t count)
{
    decode((layout){5, false}, blocks, values, count);
}

void ifp_encode_q5_0(const float *values, void *blocks, size_t count)
{
    encode((layout){5, false}, values, blocks, count);
}

void ifp_decode_q5_1(const void *blocks, float *values, size_t count)
{
    decode((layout){5, true}, blocks, values, count);
}

void ifp_encode_q5_1(const float *values, void *blocks, size_t count)
{
    encode((layout){5, true}, values, blocks, count);
}

void ifp_decode_q8_0(const void *blocks, float *restrict values, size_t count)
{
    const ifp_block_q8_0 *block = blocks;
    for (size_t done = 0; done < count; done += 32, block++) {
        float scale = ifp_half_to_float(block->scale);
        for (size_t i = 0; i < 32; i++)
            values[done + i] = scale * (float)block->values[i];
    }
}

/* Rounds ties away from zero, as roundf() does without its call. What cannot fit, which only a
 * block without a usable scale produces, becomes zero. */
static int8_t round_to_byte(float value)
{
    float bounded = fabsf(value) < 127.5F ? value : 0.0F;
    int whole = (int)bounded;
    return (int8_t)(whole + (int)(2.0F * (bounded - (float)whole)));
}

void ifp_encode_q8_0(const float *restrict values, void *blocks, size_t count)
{
    ifp_block_q8_0 *block = blocks;
    for (const float *end = values + count; values < end; values += 32, block++) {
        float peak = 0.0F;
        for (size_t i = 0; i < 32; i++)
            peak = fabsf(values[i]) > peak ? fabsf(values[i]) : peak;
        /* Files agree bit for bit only if the inverse is taken before the scale is narrowed. */
        float scale = peak / 127.0F;
        float inverse = scale > 0.0F ? 1.0F / scale : 0.0F;
        block->scale = ifp_float_to_half(scale);
        for (size_t i = 0; i < 32; i++)
            block->values[i] = round_to_byte(values[i] * inverse);
    }
}
