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

#define EACH_BYTE 0x01010101U

/** 32 columns of one vector of rows. */
typedef struct {
    ifp_tensor_type type;
    const char *block;
    unsigned part; /* which 32 columns of the block */
    size_t vector;
} packed_place;

/** Of a segment. */
typedef struct {
    vfloat scale;
    vfloat minimum; /* if the type has one; over -128 if it has two scales too */
} factors;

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

INLINE vbits nibbles(packed_place at, size_t index, unsigned high)
{
    return word_at(at, index) >> 4 * high & 0xf * EACH_BYTE;
}

/* Moves the field at bit `from` of each byte up or down to bit `to`. */
INLINE vbits moved_bits(packed_place at, size_t index, unsigned from, unsigned mask, unsigned to)
{
    vbits word = word_at(at, index);
    if (!__builtin_constant_p(from))
        return (word >> from & mask * EACH_BYTE) << to;
    return (from < to ? word << (to - from) : word >> (from - to)) & (mask << to) * EACH_BYTE;
}

INLINE vint levels_of(packed_place at, const int8_t *levels, vbits codes)
{
    return (vint)look_up(splat_table(levels) + (uint8_t)block_formats[at.type].bias, (vbytes)codes);
}

/** Columns 4 * group to 4 * group + 3, as unsigned bytes. */
INLINE vint packed_values(packed_place at, unsigned group)
{
    unsigned part = at.part;
    switch (at.type) {
    case IFP_TYPE_Q4_0:
    case IFP_TYPE_Q4_1:
        return (vint)nibbles(at, group % 4, group / 4);
    case IFP_TYPE_Q5_0:
    case IFP_TYPE_Q5_1:
        return (vint)(nibbles(at, 1 + group % 4, group / 4) | moved_bits(at, 0, group, 1, 4));
    case IFP_TYPE_Q8_0:
        return (vint)word_at(at, group);
    case IFP_TYPE_MXFP4:
        return levels_of(at, ifp_mxfp4_levels, nibbles(at, group % 4, group / 4));
    case IFP_TYPE_IQ4_NL:
        return levels_of(at, ifp_iq4_levels, nibbles(at, group % 4, group / 4));
    case IFP_TYPE_IQ4_XS:
        return levels_of(at, ifp_iq4_levels, nibbles(at, 1 + 4 * part + group % 4, group / 4));
    case IFP_TYPE_Q2_K:
        return (vint)moved_bits(at, 4 + part / 4 * 8 + group, part % 4 * 2, 3, 0);
    case IFP_TYPE_Q3_K:
        return (vint)(moved_bits(at, 8 + part / 4 * 8 + group, part % 4 * 2, 3, 0) |
                      moved_bits(at, group, part, 1, 2));
    case IFP_TYPE_Q4_K:
        return (vint)nibbles(at, 3 + part / 2 * 8 + group, part % 2);
    case IFP_TYPE_Q5_K:
        return (vint)(nibbles(at, 11 + part / 2 * 8 + group, part % 2) |
                      moved_bits(at, 3 + group, part, 1, 4));
    case IFP_TYPE_Q6_K:
        return (vint)(nibbles(at, part / 4 * 16 + part % 2 * 8 + group, part / 2 % 2) |
                      moved_bits(at, 32 + part / 4 * 8 + group, part % 4 * 2, 3, 4));
    default:
        abort(); /* a quantised type that has no case here */
    }
}

/* MXFP4's scale is 2^(byte - 128). The two that are subnormal, and slow, are taken for zero. */
INLINE vfloat power_of_two(packed_place at)
{
    vint exponent = load_bytes((const uint8_t *)at.block + at.vector * LANES);
    return (vfloat)((exponent + (exponent > 0)) << 23);
}

/* In IQ4_XS and Q3_K, a nibble and two more bits are a scale with 32 added. */
INLINE vfloat centred_factor(vbits low, vbits high)
{
    return to_floats((vint)((low & 15) | (high & 3) << 4) - 32);
}

INLINE vfloat iq4_xs_factor(packed_place at)
{
    vbits high = (vbits)load_bf16s(halves_at(at, 1)); /* in the upper 16 bits */
    return centred_factor(word_at(at, 0) >> 4 * at.part, high >> (16 + 2 * at.part));
}

/* `index` counts the block's 16 segments, here and below. */
INLINE vfloat q3_k_factor(packed_place at, unsigned index)
{
    unsigned shift = index % 4 * 8;
    return centred_factor(word_at(at, 24 + index / 4 % 2) >> (shift + index / 8 * 4),
                          word_at(at, 26) >> (shift + index / 4 * 2));
}

/* Q2_K has a byte for each segment, with a nibble for its scale (`which` 0) and its minimum (1). */
INLINE vfloat q2_k_factor(packed_place at, unsigned index, unsigned which)
{
    return to_floats((vint)(word_at(at, index / 4) >> (index % 4 * 8 + 4 * which) & 15));
}

/* Q6_K's scales are signed bytes. */
INLINE vfloat q6_k_factor(packed_place at, unsigned index)
{
    return to_floats((vint)(word_at(at, 48 + index / 4) << (24 - index % 4 * 8)) >> 24);
}

/* Q4_K and Q5_K keep 8 scales (`which` 0) and 8 minima (1) of 6 bits in three words. The first
 * four of each have a byte, whose top bits complete the last four's nibbles in the third word. */
INLINE vfloat six_bit_factor(packed_place at, unsigned which)
{
    unsigned shift = at.part % 4 * 8;
    vbits own = word_at(at, which) >> shift;
    if (at.part < 4)
        return to_floats((vint)(own & 63));
    return to_floats((vint)((word_at(at, 2) >> (shift + 4 * which) & 15) | (own >> 2 & 48)));
}

INLINE factors packed_factors(packed_place at, unsigned segment)
{
    unsigned index = 2 * at.part + segment;
    switch (at.type) {
    case IFP_TYPE_Q4_0:
    case IFP_TYPE_Q5_0:
    case IFP_TYPE_Q8_0:
    case IFP_TYPE_IQ4_NL:
        return (factors){.scale = half_at(at, 0)};
    case IFP_TYPE_Q4_1:
    case IFP_TYPE_Q5_1:
        return (factors){half_at(at, 0), half_at(at, 1)};
    case IFP_TYPE_MXFP4:
        return (factors){.scale = power_of_two(at)};
    case IFP_TYPE_IQ4_XS:
        return (factors){.scale = half_at(at, 0) * iq4_xs_factor(at)};
    case IFP_TYPE_Q2_K:
        return (factors){half_at(at, 0) * q2_k_factor(at, index, 0),
                         half_at(at, 1) * (1.0F / 128) * q2_k_factor(at, index, 1)};
    case IFP_TYPE_Q3_K:
        return (factors){.scale = half_at(at, 0) * q3_k_factor(at, index)};
    case IFP_TYPE_Q4_K:
    case IFP_TYPE_Q5_K:
        return (factors){half_at(at, 0) * six_bit_factor(at, 0),
                         -half_at(at, 1) * six_bit_factor(at, 1)};
    case IFP_TYPE_Q6_K:
        return (factors){.scale = half_at(at, 0) * q6_k_factor(at, index)};
    default:
        abort();
    }
}

/** -128 times the sum of a segment's inputs. */
INLINE vint segment_offset(block_format format, const ifp_input_block *input, unsigned segment)
{
    vint offset = splat_bytes(format.two_scales ? &input->low_offset : &input->offset);
    return segment == 1 ? splat_bytes(&input->offset) - offset : offset;
}

/** Adds a segment's sum to *total. */
INLINE void add_scaled(vfloat *total, vint sum, block_format format, unsigned segment, factors f,
                       const ifp_input_block *input)
{
    if (format.has_minimum && format.two_scales) { /* input->total is of both segments */
        vfloat minima = f.minimum * to_floats(segment_offset(format, input, segment));
        *total = multiply_add(multiply_add(to_floats(sum), f.scale, minima), splat(input->scale),
                              *total);
        return;
    }
    *total = multiply_add(to_floats(sum), f.scale * input->scale, *total);
    if (format.has_minimum)
        *total = multiply_add(f.minimum, splat(input->total), *total);
}

/**
 * Four bytes for each row of a panel. Unpacked, 32 columns of any type are GROUPS planes of values,
 * then one for each segment's scale, each followed by its minimum's if there is one.
 */
typedef struct {
    vint vectors[PANEL_VECTORS];
} plane;

#define GROUPS 8 /* of 4 columns */
#define MOST_FACTOR_PLANES 4

INLINE size_t factor_planes(block_format format)
{
    return segments_of(format) * (format.has_minimum ? 2 : 1);
}

/** `planes` are those after the values. */
INLINE factors unpacked_factors(const plane *planes, block_format format, unsigned segment,
                                size_t vector)
{
    if (!format.has_minimum)
        return (factors){.scale = (vfloat)planes[segment].vectors[vector]};
    return (factors){(vfloat)planes[2 * segment].vectors[vector],
                     (vfloat)planes[2 * segment + 1].vectors[vector]};
}

/** Where the index-th 32 columns of a panel are. */
INLINE packed_place place_in_panel(ifp_tensor_type type, const void *panel, size_t index)
{
    size_t parts = parts_of(type);
    size_t offset = index / parts * block_bytes(block_formats[type]) * IFP_PANEL_ROWS;
    return (packed_place){
        .type = type, .block = (const char *)panel + offset, .part = (unsigned)(index % parts)};
}

/* Of 32 columns of a panel. */
INLINE size_t part_bytes(packed_place at)
{
    return block_bytes(block_formats[at.type]) * IFP_PANEL_ROWS / parts_of(at.type);
}

/* A block of several parts is not read in order, so it is asked for one block earlier. */
INLINE const char *prefetch_origin(packed_place at)
{
    size_t parts = parts_of(at.type);
    return at.block + (at.part + (parts > 1 ? parts : 0)) * part_bytes(at);
}

INLINE void unpack_block(packed_place at, plane *out)
{
    block_format format = block_formats[at.type];
    UNROLL
    for (at.vector = 0; at.vector < PANEL_VECTORS; at.vector++) {
        plane *next = out;
        UNROLL
        for (unsigned group = 0; group < GROUPS; group++)
            next++->vectors[at.vector] = packed_values(at, group);
        UNROLL
        for (unsigned segment = 0; segment < segments_of(format); segment++) {
            factors f = packed_factors(at, segment);
            next++->vectors[at.vector] = (vint)f.scale;
            if (format.has_minimum)
                next++->vectors[at.vector] = (vint)f.minimum;
        }
    }
}

#endif
