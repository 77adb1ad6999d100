/*
 * AMX: one instruction multiplies 16 tokens by 16 rows over a block's 32 columns. Every block has
 * its own scales, so its sums are stored, and vectors scale them while the next are being made.
 * Not yet run on hardware.
 */
#define MATRIX_TOKENS 32

#include "primitives.h"
#include "simd/scaling.h"

#include <inferprof/amx.h>

/*
 * A block with two scales has zeros between its halves. The 8 groups from the start are then its
 * first half alone, and those from the zeros on its second.
 */
typedef struct {
    plane values[GROUPS + GROUPS / 2];
} matrix_part;

typedef vint tile_sums[MATRIX_TOKENS][PANEL_VECTORS];

/* Registers 0 to 3 hold sums, 4 and 5 inputs, and 6 and 7 weights. */
static const ifp_amx_shapes shapes = {
    .palette = 1,
    .row_bytes = {64, 64, 64, 64, IFP_BLOCK_COLUMNS, IFP_BLOCK_COLUMNS, 64, 64},
    .rows = {16, 16, 16, 16, 16, 16, GROUPS, GROUPS},
};

static void enter(void)
{
    _tile_loadconfig(&shapes);
}

static void leave(void)
{
    _tile_release();
}

INLINE void arrange(const plane *values, ifp_tensor_type type, matrix_part *out)
{
    size_t half_bytes = GROUPS / 2 * sizeof *values;
    bool two_scales = block_formats[type].two_scales;
    memcpy(out->values, values, half_bytes);
    if (two_scales)
        memset(out->values + GROUPS / 2, 0, half_bytes);
    memcpy(out->values + (two_scales ? GROUPS : GROUPS / 2), values + GROUPS / 2, half_bytes);
}

INLINE const ifp_input_block *input_at(const ifp_product *piece, size_t token, size_t block)
{
    return (const ifp_input_block *)inputs_of(piece, token) + block;
}

INLINE void start_sums(const ifp_product *piece, size_t block, unsigned segment)
{
    const matrix_part *weights = (const matrix_part *)piece->panel + block;
    const vint *values = weights->values[segment * GROUPS / 2].vectors;
    __asm__ volatile("" ::: "memory"); /* GCC does not know that these loads read it */
    _tile_loadd(4, input_at(piece, 0, block)->values, piece->input_stride_bytes);
    _tile_loadd(6, values, sizeof *weights->values);
    _tile_zero(0);
    _tile_dpbssd(0, 4, 6);
    _tile_loadd(7, values + 1, sizeof *weights->values);
    _tile_zero(1);
    _tile_dpbssd(1, 4, 7);
    _tile_loadd(5, input_at(piece, 16, block)->values, piece->input_stride_bytes);
    _tile_zero(2);
    _tile_dpbssd(2, 5, 6);
    _tile_zero(3);
    _tile_dpbssd(3, 5, 7);
}

INLINE void store_sums(tile_sums sums)
{
    _tile_stored(0, &sums[0][0], sizeof *sums);
    _tile_stored(1, &sums[0][1], sizeof *sums);
    _tile_stored(2, &sums[16][0], sizeof *sums);
    _tile_stored(3, &sums[16][1], sizeof *sums);
}

INLINE void scale_sums(const ifp_product *piece, ifp_tensor_type shape, const plane factors[2],
                       size_t block, unsigned segment, tile_sums sums)
{
    sum_factors both[PANEL_VECTORS] = {factors_of(shape, factors, segment, 0),
                                       factors_of(shape, factors, segment, 1)};
    ifp_product own = *piece; /* else each store would make the compiler read it again */
#pragma GCC unroll 4
    for (size_t i = 0; i < MATRIX_TOKENS; i++) {
        const ifp_input_block *source = input_at(&own, i, block);
        ifp_input_block input = {.scale = source->scale, .total = source->total};
        float *outputs = own.outputs + i * own.output_stride;
        UNROLL
        for (size_t v = 0; v < PANEL_VECTORS; v++)
            store_floats(outputs + v * LANES, add_scaled(load_floats(outputs + v * LANES), shape,
                                                         to_floats(sums[i][v]), both[v], &input));
    }
}

INLINE void matrix_tile(const ifp_product *piece, ifp_tensor_type shape,
                        const piece_factors *factors)
{
    for (size_t i = 0; i < MATRIX_TOKENS && !piece->accumulate; i++)
        memset(piece->outputs + i * piece->output_stride, 0, IFP_PANEL_ROWS * sizeof(float));
    unsigned segments = segments_of(shape);
    size_t steps = piece->columns / IFP_BLOCK_COLUMNS * segments;
    tile_sums sums;
    for (size_t step = 0; step <= steps; step++) {
        if (step < steps)
            start_sums(piece, step / segments, step % segments);
        if (step > 0) {
            size_t block = (step - 1) / segments;
            scale_sums(piece, shape, factors->parts[block], block, (step - 1) % segments, sums);
        }
        if (step < steps)
            store_sums(sums);
    }
}

#include "simd/matrix_product.h"

/* They are only offered: to be used, they must agree with the vectors and beat them. */
void ifp_override_amx(ifp_kernels *kernels)
{
    static const ifp_tiles tiles = {.isa = IFP_ISA_AMX,
                                    .method = "matrix tiles",
                                    .multiply = multiply_matrices,
                                    .permit = ifp_amx_permit,
                                    .enter = enter,
                                    .leave = leave};
    offer_matrix_products(kernels, &tiles, false);
}
