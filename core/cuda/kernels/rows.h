/*
 * A matrix in GPU memory, and the arithmetic on its blocks. Weights keep the file's bits, but each
 * block is cut in two so that the larger part can be read 16 aligned bytes at a time:
 *
 *   row = the bodies of all its blocks, then their tails
 *
 * The tail is whatever is left of a block whose size is no multiple of 16: a scale, a minimum,
 * fifth bits. Rows of floats are as in the file, with zeros up to a whole group.
 */
#ifndef CUDA_KERNELS_ROWS_H
#define CUDA_KERNELS_ROWS_H

#include "portable.h"

#include <inferprof/tensor.h>

#define GPU_GROUP 32 /* weights that share a scale of the inputs */

/** TYPE(member of ifp_tensor_type) for each that gpu_unpack() knows. */
/* clang-format off */
#define GPU_QUANTIZED_TYPES(TYPE)                                                                  \
    TYPE(IFP_TYPE_Q8_0) TYPE(IFP_TYPE_Q4_0) TYPE(IFP_TYPE_Q4_1) TYPE(IFP_TYPE_Q5_0)                \
    TYPE(IFP_TYPE_Q5_1) TYPE(IFP_TYPE_Q4_K) TYPE(IFP_TYPE_Q5_K) TYPE(IFP_TYPE_Q6_K)
/* clang-format on */

typedef struct {
    const uint8_t *data;
    uint32_t row_bytes;    /* a multiple of 16 */
    uint32_t tails_offset; /* within a row */
    uint32_t rows;
    uint32_t groups; /* in a row */
    ifp_tensor_type type;
} gpu_matrix;

typedef struct {
    const uint8_t *bodies, *tails;
} gpu_row;

/** 32 quantised weights: weight i = scales[i / 16] * (signed byte i of levels) - offset. */
typedef struct {
    uint32_t levels[8];
    float scales[2];
    float offset;
} gpu_group;

/** With 32 signed bytes, this makes a group of inputs. */
typedef struct GPU_VECTOR(8) {
    float scale;
    float total; /* scale times the sum of the bytes */
} gpu_input_scale;

GPU_FUNCTION bool gpu_is_float(ifp_tensor_type type)
{
    return type == IFP_TYPE_F32 || type == IFP_TYPE_F16 || type == IFP_TYPE_BF16;
}

GPU_FUNCTION gpu_row gpu_row_of(gpu_matrix matrix, size_t row)
{
    const uint8_t *start = matrix.data + row * matrix.row_bytes;
    gpu_row found = {start, start + matrix.tails_offset};
    return found;
}

GPU_FUNCTION void gpu_load_32_bytes(const void *from, uint32_t words[8])
{
    gpu_words4 first = ((const gpu_words4 *)from)[0], second = ((const gpu_words4 *)from)[1];
    GPU_UNROLL(4)
    for (unsigned w = 0; w < 4; w++) {
        words[w] = first.at[w];
        words[4 + w] = second.at[w];
    }
}

GPU_FUNCTION gpu_group gpu_unpack_q8_0(gpu_row row, unsigned index)
{
    gpu_group group;
    gpu_load_32_bytes(row.bodies + index * 32, group.levels);
    group.scales[0] = group.scales[1] = gpu_from_half(((const uint16_t *)row.tails)[index]);
    group.offset = 0;
    return group;
}

/* Moves bit k of the low four to bit 4 of byte k. */
GPU_FUNCTION uint32_t gpu_spread_fifths(uint32_t bits)
{
    return ((bits & 15) * 0x00204081U & 0x01010101U) << 4;
}

/* Q4_0, Q4_1, Q5_0 and Q5_1. */
GPU_FUNCTION gpu_group gpu_unpack_nibbles(gpu_row row, unsigned index, bool has_minimum,
                                          bool has_fifths)
{
    unsigned halves = has_minimum ? 2 : 1;
    const uint16_t *tail = (const uint16_t *)row.tails + index * (halves + (has_fifths ? 2 : 0));
    uint32_t fifths = has_fifths ? tail[halves] | (uint32_t)tail[halves + 1] << 16 : 0;
    gpu_words4 nibbles = ((const gpu_words4 *)row.bodies)[index];
    gpu_group group;
    GPU_UNROLL(8)
    for (unsigned w = 0; w < 8; w++)
        group.levels[w] =
            (nibbles.at[w % 4] >> w / 4 * 4 & 0x0f0f0f0fU) | gpu_spread_fifths(fifths >> 4 * w);
    group.scales[0] = group.scales[1] = gpu_from_half(tail[0]);
    group.offset =
        has_minimum ? -gpu_from_half(tail[1]) : group.scales[0] * (has_fifths ? 16.0F : 8.0F);
    return group;
}

/* One of the 6-bit scales (`which` is 0) or minima (1) in the header of a Q4_K or Q5_K block. */
GPU_FUNCTION float gpu_factor(gpu_words4 header, unsigned which, unsigned part)
{
    uint32_t own = header.at[1 + which] >> part % 4 * 8;
    uint32_t shared = header.at[3] >> (part % 4 * 8 + 4 * which);
    uint32_t factor = part < 4 ? own & 63 : (shared & 15) | (own >> 2 & 48);
    return gpu_from_half(header.at[0] >> 16 * which) * (float)factor;
}

/* Q4_K and Q5_K: a header, 32 bytes of fifth bits if any, and 128 of nibbles. */
GPU_FUNCTION gpu_group gpu_unpack_with_minima(gpu_row row, unsigned index, bool has_fifths)
{
    unsigned part = index % 8, nibbles_offset = has_fifths ? 48 : 16;
    const uint8_t *block = row.bodies + index / 8 * (nibbles_offset + 128);
    gpu_words4 header = *(const gpu_words4 *)block;
    uint32_t fifths[8] = {0};
    gpu_group group;
    if (has_fifths)
        gpu_load_32_bytes(block + 16, fifths);
    gpu_load_32_bytes(block + nibbles_offset + part / 2 * 32, group.levels);
    GPU_UNROLL(8)
    for (unsigned w = 0; w < 8; w++)
        group.levels[w] = (group.levels[w] >> part % 2 * 4 & 0x0f0f0f0fU) |
                          (fifths[w] >> part & 0x01010101U) << 4;
    group.scales[0] = group.scales[1] = gpu_factor(header, 0, part);
    group.offset = gpu_factor(header, 1, part);
    return group;
}

/* The body has 128 bytes of nibbles, 64 of upper bits and 16 scales. */
GPU_FUNCTION gpu_group gpu_unpack_q6_k(gpu_row row, unsigned index)
{
    unsigned side = index / 4 % 2, run = index % 4;
    const uint8_t *block = row.bodies + index / 8 * 208;
    uint32_t upper[8];
    gpu_group group;
    gpu_load_32_bytes(block + 64 * side + run % 2 * 32, group.levels);
    gpu_load_32_bytes(block + 128 + 32 * side, upper);
    GPU_UNROLL(8)
    for (unsigned w = 0; w < 8; w++) {
        uint32_t levels = (group.levels[w] >> run / 2 * 4 & 0x0f0f0f0fU) |
                          (upper[w] >> 2 * run & 0x03030303U) << 4;
        group.levels[w] = (levels + 0x60606060U) ^ 0x80808080U; /* each byte less 32 */
    }
    float unit = gpu_from_half(((const uint16_t *)row.tails)[index / 8]);
    const int8_t *scales = (const int8_t *)block + 192 + index % 8 * 2;
    group.scales[0] = unit * (float)scales[0];
    group.scales[1] = unit * (float)scales[1];
    group.offset = 0;
    return group;
}

/** `type` is quantised. Where it is a constant, only its own case is compiled. */
GPU_FUNCTION gpu_group gpu_unpack(ifp_tensor_type type, gpu_row row, unsigned index)
{
    switch (type) {
    case IFP_TYPE_Q4_0:
        return gpu_unpack_nibbles(row, index, false, false);
    case IFP_TYPE_Q4_1:
        return gpu_unpack_nibbles(row, index, true, false);
    case IFP_TYPE_Q5_0:
        return gpu_unpack_nibbles(row, index, false, true);
    case IFP_TYPE_Q5_1:
        return gpu_unpack_nibbles(row, index, true, true);
    case IFP_TYPE_Q4_K:
        return gpu_unpack_with_minima(row, index, false);
    case IFP_TYPE_Q5_K:
        return gpu_unpack_with_minima(row, index, true);
    case IFP_TYPE_Q6_K:
        return gpu_unpack_q6_k(row, index);
    default:
        return gpu_unpack_q8_0(row, index);
    }
}

GPU_FUNCTION float gpu_dot_group(const gpu_group *weights, const int8_t *levels,
                                 gpu_input_scale scale)
{
    uint32_t inputs[8];
    int sums[2] = {0, 0};
    gpu_load_32_bytes(levels, inputs);
    GPU_UNROLL(8)
    for (unsigned w = 0; w < 8; w++)
        sums[w / 4] = gpu_dot_bytes(weights->levels[w], inputs[w], sums[w / 4]);
    float scaled = weights->scales[0] * (float)sums[0] + weights->scales[1] * (float)sums[1];
    return scale.scale * scaled - weights->offset * scale.total;
}

/** Widens four IEEE halves, or bfloat16s. */
GPU_FUNCTION gpu_floats4 gpu_widen(gpu_words2 words, bool is_bf16)
{
    gpu_floats4 values;
    GPU_UNROLL(4)
    for (unsigned i = 0; i < 4; i++) {
        uint32_t bits = words.at[i / 2] >> i % 2 * 16;
        values.at[i] = is_bf16 ? gpu_from_bits(bits << 16) : gpu_from_half(bits);
    }
    return values;
}

/** The weights from 4 * quad on, for any type. */
GPU_FUNCTION gpu_floats4 gpu_four_weights(ifp_tensor_type type, gpu_row row, unsigned quad)
{
    if (type == IFP_TYPE_F32)
        return ((const gpu_floats4 *)row.bodies)[quad];
    if (gpu_is_float(type))
        return gpu_widen(((const gpu_words2 *)row.bodies)[quad], type == IFP_TYPE_BF16);

    gpu_group group = gpu_unpack(type, row, quad / 8);
    float scale = quad % 8 < 4 ? group.scales[0] : group.scales[1];
    uint32_t levels = 0;
    GPU_UNROLL(8)
    for (unsigned w = 0; w < 8; w++) /* a variable index would put the group in slow memory */
        levels = w == quad % 8 ? group.levels[w] : levels;
    gpu_floats4 values;
    GPU_UNROLL(4)
    for (unsigned i = 0; i < 4; i++)
        values.at[i] = scale * (float)(int8_t)(levels >> 8 * i) - group.offset;
    return values;
}

GPU_FUNCTION float gpu_dot_four(gpu_floats4 a, gpu_floats4 b, float sum)
{
    GPU_UNROLL(4)
    for (unsigned i = 0; i < 4; i++)
        sum += a.at[i] * b.at[i];
    return sum;
}

#endif
