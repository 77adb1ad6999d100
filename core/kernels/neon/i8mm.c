/*
 * Arm's i8mm: one instruction multiplies 2 tokens by 2 rows over 8 columns. It has run only under
 * QEMU.
 */
#define MATRIX_TOKENS 8
#define MATRIX_BLOCKS 16

#include "primitives.h"
#include "simd/tile.h"
#include "simd/unpack.h"

#define PAIRS (MATRIX_TOKENS / 2)
#define STEPS 4 /* of 8 columns */

typedef struct {
    int8x16_t values[PANEL_VECTORS][STEPS][2]; /* a vector's first two rows, and its last two */
    plane factors[MOST_FACTOR_PLANES];
} matrix_block;

INLINE void arrange(const plane *block, block_format format, matrix_block *out)
{
    for (size_t v = 0; v < PANEL_VECTORS; v++) {
        UNROLL
        for (size_t step = 0; step < STEPS; step++) {
            vint left = block[2 * step].vectors[v], right = block[2 * step + 1].vectors[v];
            out->values[v][step][0] = (int8x16_t)vzip1q_s32(left, right);
            out->values[v][step][1] = (int8x16_t)vzip2q_s32(left, right);
        }
    }
    memcpy(out->factors, block + GROUPS, factor_planes(format) * sizeof *block);
}

/** One block of a tile's inputs. */
typedef struct {
    const ifp_input_block *blocks[MATRIX_TOKENS];
    int8x16_t values[PAIRS][STEPS];
} token_pairs;

INLINE void load_pairs(token_pairs *inputs, const ifp_product *piece, size_t first, size_t block)
{
    UNROLL
    for (size_t i = 0; i < MATRIX_TOKENS; i++)
        inputs->blocks[i] = (const ifp_input_block *)inputs_of(piece, first + i) + block;
    UNROLL
    for (size_t i = 0; i < PAIRS * STEPS; i++) {
        const ifp_input_block *const *pair = inputs->blocks + i / STEPS * 2;
        size_t column = i % STEPS * 8;
        inputs->values[i / STEPS][i % STEPS] =
            vcombine_s8(vld1_s8(pair[0]->values + column), vld1_s8(pair[1]->values + column));
    }
}

INLINE void multiply_segment(tile *t, const matrix_block *weights, size_t v, block_format format,
                             unsigned segment, const token_pairs *inputs)
{
    size_t steps = STEPS / segments_of(format);
    vint sums[PAIRS][2] = {0}; /* each has two rows of the first token, then of the second */
    UNROLL
    for (size_t step = segment * steps; step < (segment + 1) * steps; step++) {
        UNROLL
        for (size_t i = 0; i < 2 * PAIRS; i++)
            sums[i / 2][i % 2] = vmmlaq_s32(sums[i / 2][i % 2], inputs->values[i / 2][step],
                                            weights->values[v][step][i % 2]);
    }
    factors f = unpacked_factors(weights->factors, format, segment, v);
    UNROLL
    for (size_t i = 0; i < MATRIX_TOKENS; i++) {
        int64x2_t low = (int64x2_t)sums[i / 2][0], high = (int64x2_t)sums[i / 2][1];
        vint sum = (vint)(i % 2 ? vzip2q_s64(low, high) : vzip1q_s64(low, high));
        add_scaled(&t->sums[i][v], sum, format, segment, f, inputs->blocks[i]);
    }
}

INLINE void matrix_tile(const ifp_product *piece, block_format format, size_t first)
{
    const matrix_block *weights = piece->panel;
    tile t;
    tile_load(&t, piece, first, MATRIX_TOKENS);
    for (size_t b = 0; b < piece->columns / IFP_BLOCK_COLUMNS; b++) {
        token_pairs inputs;
        load_pairs(&inputs, piece, first, b);
#pragma GCC unroll 1
        for (size_t v = 0; v < PANEL_VECTORS; v++) {
            multiply_segment(&t, &weights[b], v, format, 0, &inputs);
            if (format.two_scales)
                multiply_segment(&t, &weights[b], v, format, 1, &inputs);
        }
    }
    tile_store(&t, piece, first, MATRIX_TOKENS);
}

#include "simd/matrix_product.h"

void ifp_override_i8mm(ifp_kernels *kernels)
{
    static const ifp_tiles tiles = {.isa = IFP_ISA_I8MM, .multiply = multiply_matrices};
    offer_matrix_products(kernels, &tiles, true);
}
