/*
 * Arm's i8mm: one instruction multiplies 2 tokens by 2 rows over 8 columns. It has run only under
 * QEMU.
 */
#define MATRIX_TOKENS 8

#include "primitives.h"
#include "simd/scaling.h"

#define PAIRS (MATRIX_TOKENS / 2)
#define STEPS 4 /* of 8 columns */

typedef struct {
    int8x16_t values[PANEL_VECTORS][STEPS][2]; /* a vector's first two rows, and its last two */
} matrix_part;

INLINE void arrange(const plane *values, ifp_tensor_type type, matrix_part *out)
{
    (void)type;
    for (size_t v = 0; v < PANEL_VECTORS; v++) {
        UNROLL
        for (size_t step = 0; step < STEPS; step++) {
            vint left = values[2 * step].vectors[v], right = values[2 * step + 1].vectors[v];
            out->values[v][step][0] = (int8x16_t)vzip1q_s32(left, right);
            out->values[v][step][1] = (int8x16_t)vzip2q_s32(left, right);
        }
    }
}

/** One block of a tile's inputs. */
typedef struct {
    const ifp_input_block *blocks[MATRIX_TOKENS];
    int8x16_t values[PAIRS][STEPS];
} token_pairs;

INLINE void load_pairs(token_pairs *inputs, const ifp_product *piece, size_t block)
{
    UNROLL
    for (size_t i = 0; i < MATRIX_TOKENS; i++)
        inputs->blocks[i] = (const ifp_input_block *)inputs_of(piece, i) + block;
    UNROLL
    for (size_t i = 0; i < PAIRS * STEPS; i++) {
        const ifp_input_block *const *pair = inputs->blocks + i / STEPS * 2;
        size_t column = i % STEPS * 8;
        inputs->values[i / STEPS][i % STEPS] =
            vcombine_s8(vld1_s8(pair[0]->values + column), vld1_s8(pair[1]->values + column));
    }
}

INLINE void multiply_segment(tile *t, const matrix_part *weights, const plane factors[2],
                             ifp_tensor_type shape, size_t v, unsigned segment,
                             const token_pairs *inputs)
{
    size_t steps = STEPS / segments_of(shape);
    vint sums[PAIRS][2] = {0}; /* each has two rows of the first token, then of the second */
    UNROLL
    for (size_t step = segment * steps; step < (segment + 1) * steps; step++) {
        UNROLL
        for (size_t i = 0; i < 2 * PAIRS; i++)
            sums[i / 2][i % 2] = vmmlaq_s32(sums[i / 2][i % 2], inputs->values[i / 2][step],
                                            weights->values[v][step][i % 2]);
    }
    sum_factors f = factors_of(shape, factors, segment, v);
    UNROLL
    for (size_t i = 0; i < MATRIX_TOKENS; i++) {
        int64x2_t low = (int64x2_t)sums[i / 2][0], high = (int64x2_t)sums[i / 2][1];
        vint sum = (vint)(i % 2 ? vzip2q_s64(low, high) : vzip1q_s64(low, high));
        t->sums[i][v] = add_scaled(t->sums[i][v], shape, to_floats(sum), f, inputs->blocks[i]);
    }
}

INLINE void matrix_tile(const ifp_product *piece, ifp_tensor_type shape,
                        const piece_factors *factors)
{
    const matrix_part *weights = piece->panel;
    tile t;
    tile_load(&t, piece, 0, MATRIX_TOKENS);
    for (size_t b = 0; b < piece->columns / IFP_BLOCK_COLUMNS; b++) {
        token_pairs inputs;
        load_pairs(&inputs, piece, b);
        for (size_t v = 0; v < PANEL_VECTORS; v++) {
            multiply_segment(&t, &weights[b], factors->parts[b], shape, v, 0, &inputs);
            if (block_formats[shape].two_scales)
                multiply_segment(&t, &weights[b], factors->parts[b], shape, v, 1, &inputs);
        }
    }
    tile_store(&t, piece, 0, MATRIX_TOKENS);
}

#include "simd/matrix_product.h"

void ifp_override_i8mm(ifp_kernels *kernels)
{
    static const ifp_tiles tiles = {
        .isa = IFP_ISA_I8MM, .method = "matrix tiles", .multiply = multiply_matrices};
    offer_matrix_products(kernels, &tiles, true);
}
