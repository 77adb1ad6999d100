/*
 * How the exact integer sums of a quantised product become floats. Every set's vectors and matrix
 * tiles do these steps in this order, and so give the same bits.
 *
 * A plain block's sum is multiplied by its own scale and its inputs'. In a super-block, each
 * segment's sum is multiplied by its sub-scale, which is exact, and by its inputs' scale. The
 * super-block's scale and its minima follow once, when all 256 columns are summed.
 */
#ifndef KERNELS_SIMD_SCALING_H
#define KERNELS_SIMD_SCALING_H

#include "tile.h"
#include "unpack.h"

#include <inferprof/checked.h>

/* A product goes through its panel in pieces: one super-block, or as many plain blocks. */
#define PIECE_COLUMNS ((size_t)SUPER_PARTS * IFP_BLOCK_COLUMNS)

/** Four bytes for each row of a panel. */
typedef struct {
    vint vectors[PANEL_VECTORS];
} plane;

typedef struct {
    /* For each part, a plain block's scale and minimum, or its segments' sub-scales. */
    plane parts[SUPER_PARTS][2];
    /* The rest is a super-block's. */
    plane scale;
    plane minima[SUPER_PARTS][2]; /* what each input block's `total` and `low_total` multiply */
} piece_factors;

/** Types of one shape differ in nothing once they are unpacked, and so can share code. */
INLINE ifp_tensor_type shape_of(ifp_tensor_type type)
{
    switch (type) {
    case IFP_TYPE_Q5_1:
        return IFP_TYPE_Q4_1;
    case IFP_TYPE_MXFP4:
        return IFP_TYPE_Q5_0;
    case IFP_TYPE_Q5_K:
        return IFP_TYPE_Q4_K;
    case IFP_TYPE_Q2_K:
    case IFP_TYPE_Q3_K:
        return IFP_TYPE_Q6_K;
    default:
        return type;
    }
}

/** Makes `piece`, which began as a copy of the product, the piece that starts at `column`. */
INLINE void move_to_piece(ifp_product *piece, const ifp_product *product, ifp_tensor_type type,
                          size_t column)
{
    size_t part = column / IFP_BLOCK_COLUMNS;
    piece->panel = (const char *)product->panel + part * part_bytes(type);
    piece->columns = ifp_min_size(product->columns - column, PIECE_COLUMNS);
    piece->inputs = (const ifp_input_block *)product->inputs + part;
    piece->accumulate = product->accumulate || column > 0;
}

/** What one vector of a segment's sums is scaled by. */
typedef struct {
    vint scale; /* a plain block's as a float, or a sub-scale in some sub_scale_form */
    vfloat minimum;
} sum_factors;

INLINE bool has_plain_minimum(ifp_tensor_type type)
{
    return block_formats[type].has_minimum && !has_super_blocks(type);
}

/** `planes` are a part's. */
INLINE sum_factors factors_of(ifp_tensor_type type, const plane planes[2], unsigned segment,
                              size_t v)
{
    return (sum_factors){planes[segment].vectors[v],
                         has_plain_minimum(type) ? (vfloat)planes[1].vectors[v] : splat(0)};
}

INLINE void unpack_plain_factors(packed_place at, plane planes[2])
{
    planes[0].vectors[at.vector] = (vint)block_factor(at, 0);
    if (has_plain_minimum(at.type))
        planes[1].vectors[at.vector] = (vint)block_factor(at, 1);
}

INLINE vfloat add_plain_block(vfloat total, ifp_tensor_type type, vfloat sum, sum_factors f,
                              const ifp_input_block *input)
{
    total = multiply_add(sum, (vfloat)f.scale * input->scale, total);
    return has_plain_minimum(type) ? multiply_add(f.minimum, splat(input->total), total) : total;
}

/** `sum` has been multiplied by its sub-scale. */
INLINE vfloat add_segment(vfloat subtotal, vfloat sum, const ifp_input_block *input)
{
    return multiply_add(sum, splat(input->scale), subtotal);
}

/** Either of those, for factors that are floats. */
INLINE vfloat add_scaled(vfloat total, ifp_tensor_type type, vfloat sum, sum_factors f,
                         const ifp_input_block *input)
{
    if (has_super_blocks(type))
        return add_segment(total, sum * (vfloat)f.scale, input);
    return add_plain_block(total, type, sum, f, input);
}

/** Puts a sub-scale into the form in which a set multiplies by it. */
typedef vint sub_scale_form(ifp_tensor_type type, vint sub_scale);

INLINE vint as_float(ifp_tensor_type type, vint sub_scale)
{
    (void)type;
    return (vint)to_floats(sub_scale);
}

/** Whether 16 bits hold a sum over half of a segment's pairs of columns. See ifp_input_block. */
INLINE bool is_small(ifp_tensor_type type)
{
    return GROUPS / segments_of(type) * block_formats[type].largest_value < 256;
}

/** What takes the type's bias out of a sum, given an input block's `offset`. */
INLINE vint bias_offset(ifp_tensor_type type, vint offset)
{
    unsigned bias = block_formats[type].bias;
    return bias == 0 ? (vint){0} : offset >> __builtin_ctz(128 / bias);
}

/** Of the vector of rows `v`. */
INLINE void unpack_super_factors(ifp_tensor_type type, const char *block, size_t v,
                                 sub_scale_form *form, piece_factors *restrict out)
{
    out->scale.vectors[v] = (vint)half_at(place_of_part(type, block, 0, v), 0);
    vfloat unit = minimum_unit(place_of_part(type, block, 0, v));
    UNROLL
    for (size_t part = 0; part < SUPER_PARTS; part++) {
        packed_place at = place_of_part(type, block, part, v);
        out->parts[part][0].vectors[v] = form(type, sub_scale(at, 0));
        if (!block_formats[type].has_minimum)
            continue;
        vint last = sub_minimum(at, segments_of(type) - 1);
        out->minima[part][0].vectors[v] = (vint)(unit * to_floats(last));
        if (!block_formats[type].two_scales)
            continue;
        out->parts[part][1].vectors[v] = form(type, sub_scale(at, 1));
        out->minima[part][1].vectors[v] = (vint)(unit * to_floats(sub_minimum(at, 0) - last));
    }
}

/* `inputs` is the first token's. */
INLINE void add_minima(tile *t, size_t tokens, const plane *minima, const float *inputs,
                       size_t stride_bytes)
{
    vfloat totals[MAX_TILE_TOKENS];
    UNROLL
    for (size_t i = 0; i < tokens; i++)
        totals[i] = splat(*(const float *)((const char *)inputs + i * stride_bytes));
    UNROLL
    for (size_t v = 0; v < PANEL_VECTORS; v++) {
        UNROLL
        for (size_t i = 0; i < tokens; i++)
            t->sums[i][v] = multiply_add((vfloat)minima->vectors[v], totals[i], t->sums[i][v]);
        keep_order();
    }
}

/**
 * `piece` is one super-block, and `subtotals` has the sums of its segments for these tokens, of
 * which there are 1, 2, 4 or 6.
 */
INLINE void add_super_block(const ifp_product *piece, ifp_tensor_type type,
                            const piece_factors *factors, vfloat subtotals[][PANEL_VECTORS],
                            size_t first, size_t tokens)
{
    size_t step = PANEL_VECTORS == 2 || tokens <= 3 ? tokens : tokens / 2; /* that fits registers */
    size_t parts = block_formats[type].has_minimum ? SUPER_PARTS : 0;
    size_t stride_bytes = piece->input_stride_bytes;
    for (size_t done = 0; done < tokens; done += step) {
        const ifp_input_block *inputs = inputs_of(piece, first + done);
        tile t;
        tile_load(&t, piece, first + done, step);
        for (size_t part = 0; part < parts; part++) {
            const plane *minima = factors->minima[part];
            add_minima(&t, step, &minima[0], &inputs[part].total, stride_bytes);
            if (block_formats[type].two_scales)
                add_minima(&t, step, &minima[1], &inputs[part].low_total, stride_bytes);
        }
        UNROLL
        for (size_t i = 0; i < step * PANEL_VECTORS; i++) {
            size_t token = i / PANEL_VECTORS, v = i % PANEL_VECTORS;
            t.sums[token][v] = multiply_add(subtotals[done + token][v],
                                            (vfloat)factors->scale.vectors[v], t.sums[token][v]);
        }
        tile_store(&t, piece, first + done, step);
    }
}

#endif
