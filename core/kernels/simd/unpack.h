/*
 * All that differs between quantised types: how to get, for a vector of rows, the values of 4
 * columns as bytes, and the scale and minimum of a segment. The type is a constant wherever these
 * are used.
 */
#ifndef KERNELS_SIMD_UNPACK_H
#define KERNELS_SIMD_UNPACK_H

#include "formats.h"
#include "vector.h"

#include <inferprof/levels.h>
#include <stdlib.h>

/** 32 columns of one vector of rows. */
typedef struct {
    ifp_tensor_type type;
    const char *block;
    size_t part; /* which 32 columns of the block */
    size_t vector;
} packed_place;

INLINE const uint16_t *halves_at(packed_place at, size_t index)
{
    const char *halves = at.block + half_place(block_formats[at.type], index, at.vector * LANES);
    return (const uint16_t *)halves;
}

INLINE vfloat half_at(packed_place at, size_t index)
{
    return load_halves(halves_at(at, index));
}

INLINE vbits word_at(packed_place at, size_t index)
{
    return (vbits)load_ints(at.block +
                            word_place(block_formats[at.type], index, at.vector * LANES));
}

/* Moves the field at bit `from` of each byte up or down to bit `to`. */
INLINE vbits moved_bits(vbits word, unsigned from, unsigned width, unsigned to)
{
    uint32_t mask = (((1U << width) - 1) << to) * EACH_BYTE;
    return (from < to ? word << (to - from) : word >> (from - to)) & mask;
}

/* The bits that a group's values have in their field of this width, if there is one. */
INLINE vbits field_of(packed_place at, unsigned group, unsigned width)
{
    unsigned bits = value_bits(at.type);
    if (!(bits & width))
        return (vbits){0};
    return moved_bits(word_at(at, field_word(at.type, at.part, width) + group % width),
                      group / width * width, width, bits - bits % (2 * width));
}

INLINE vint levels_of(packed_place at, const int8_t *levels, vbits codes)
{
    return (vint)look_up(splat_table(levels) + (uint8_t)block_formats[at.type].bias, (vbytes)codes);
}

/** Columns 4 * group to 4 * group + 3, as unsigned bytes. */
INLINE vint packed_values(packed_place at, unsigned group)
{
    if (at.type == IFP_TYPE_Q8_0)
        return (vint)word_at(at, group);
    vbits codes = field_of(at, group, 4) | field_of(at, group, 2) | field_of(at, group, 1);
    if (at.type == IFP_TYPE_MXFP4)
        return levels_of(at, ifp_mxfp4_levels, codes);
    if (at.type == IFP_TYPE_IQ4_NL || at.type == IFP_TYPE_IQ4_XS)
        return levels_of(at, ifp_iq4_levels, codes);
    return (vint)codes;
}

/* MXFP4's scale is 2^(byte - 128). The two that are subnormal, and slow, are taken for zero. */
INLINE vfloat power_of_two(packed_place at)
{
    vint exponent = load_bytes((const uint8_t *)at.block + at.vector * LANES);
    return (vfloat)((exponent + (exponent > 0)) << 23);
}

/** Of a type that has no super-blocks: a block's scale (`which` 0), or its minimum (1). */
INLINE vfloat block_factor(packed_place at, unsigned which)
{
    return at.type == IFP_TYPE_MXFP4 ? power_of_two(at) : half_at(at, which);
}

/* In IQ4_XS and Q3_K, a nibble and two more bits are a scale with 32 added. */
INLINE vint centred_factor(vbits low, vbits high)
{
    return (vint)((low & 15) | (high & 3) << 4) - 32;
}

INLINE vint iq4_xs_factor(packed_place at)
{
    vbits high = (vbits)load_bf16s(halves_at(at, 1)); /* in the upper 16 bits */
    return centred_factor(word_at(at, 0) >> 4 * at.part, high >> (16 + 2 * at.part));
}

/* `index` counts the block's 16 segments, here and below. */
INLINE vint q3_k_factor(packed_place at, size_t index)
{
    size_t shift = index % 4 * 8;
    return centred_factor(word_at(at, index / 4 % 2) >> (shift + index / 8 * 4),
                          word_at(at, 2) >> (shift + index / 4 * 2));
}

/* Q2_K has a byte for each segment, with a nibble for its scale (`which` 0) and its minimum (1). */
INLINE vint q2_k_factor(packed_place at, size_t index, unsigned which)
{
    return (vint)(word_at(at, index / 4) >> (index % 4 * 8 + 4 * which) & 15);
}

/* Q6_K's scales are signed bytes. */
INLINE vint q6_k_factor(packed_place at, size_t index)
{
    return (vint)(word_at(at, index / 4) << (24 - index % 4 * 8)) >> 24;
}

/* Q4_K and Q5_K keep 8 scales (`which` 0) and 8 minima (1) of 6 bits in three words. The first
 * four of each have a byte, whose top bits complete the last four's nibbles in the third word. */
INLINE vint six_bit_factor(packed_place at, unsigned which)
{
    vbits four = word_at(at, which);
    if (at.part >= 4)
        four = moved_bits(word_at(at, 2), 4 * which, 4, 0) | moved_bits(four, 6, 2, 4);
    return (vint)(four >> at.part % 4 * 8 & 63);
}

INLINE vint sub_scale(packed_place at, unsigned segment)
{
    size_t index = 2 * at.part + segment;
    switch (at.type) {
    case IFP_TYPE_IQ4_XS:
        return iq4_xs_factor(at);
    case IFP_TYPE_Q2_K:
        return q2_k_factor(at, index, 0);
    case IFP_TYPE_Q3_K:
        return q3_k_factor(at, index);
    case IFP_TYPE_Q4_K:
    case IFP_TYPE_Q5_K:
        return six_bit_factor(at, 0);
    case IFP_TYPE_Q6_K:
        return q6_k_factor(at, index);
    default:
        abort();
    }
}

/* Q3_K's and Q6_K's values are centred on 4 and 32, which comes to a minimum of so many scales. */
INLINE vfloat minimum_unit(packed_place at)
{
    if (at.type == IFP_TYPE_Q3_K || at.type == IFP_TYPE_Q6_K)
        return half_at(at, 0) * (at.type == IFP_TYPE_Q3_K ? -4.0F : -32.0F);
    return -half_at(at, 1);
}

/** A segment's minimum, in its super-block's minimum_unit(). */
INLINE vint sub_minimum(packed_place at, unsigned segment)
{
    if (at.type == IFP_TYPE_Q2_K)
        return q2_k_factor(at, 2 * at.part + segment, 1);
    if (at.type == IFP_TYPE_Q4_K || at.type == IFP_TYPE_Q5_K)
        return six_bit_factor(at, 1);
    return sub_scale(at, segment);
}

/** Of 32 columns of a panel, on average. */
INLINE size_t part_bytes(ifp_tensor_type type)
{
    return block_bytes(block_formats[type]) * IFP_PANEL_ROWS / parts_of(type);
}

/** A part of the super-block, or of the run of plain blocks, that is at `start`. */
INLINE packed_place place_of_part(ifp_tensor_type type, const char *start, size_t part,
                                  size_t vector)
{
    if (has_super_blocks(type))
        return (packed_place){type, start, part, vector};
    return (packed_place){type, start + part * part_bytes(type), 0, vector};
}

#endif
