/* Products of quantised panels with quantised inputs: exact in integers within each block. */
#include "tile.h"

/* One block's worth of two row vectors, starting at `vector`, for every token of the tile. */
INLINE void multiply_block(tile *t, const ifp_panel_q8_0 *block, size_t vector,
                           const ifp_input_block *const *inputs, size_t tokens)
{
    /* Else the compiler loads all the inputs once for the whole panel, and must spill them. */
    __asm__ volatile("" ::: "memory");
    vint sums[MAX_TILE_TOKENS][2];
    UNROLL
    for (size_t i = 0; i < tokens; i++)
        sums[i][0] = sums[i][1] = splat_bytes(&inputs[i]->offset);
    UNROLL
    for (size_t group = 0; group < 8; group++) {
        vint low = load_ints(block->values[group][vector * LANES]);
        vint high = load_ints(block->values[group][(vector + 1) * LANES]);
        UNROLL
        for (size_t i = 0; i < tokens; i++) {
            vint four = splat_bytes(inputs[i]->values + 4 * group);
            sums[i][0] = dot_bytes(sums[i][0], low, four);
            sums[i][1] = dot_bytes(sums[i][1], high, four);
        }
    }
    UNROLL
    for (size_t v = 0; v < 2; v++) {
        vfloat scales = load_halves(block->scales + (vector + v) * LANES);
        UNROLL
        for (size_t i = 0; i < tokens; i++)
            t->sums[i][vector + v] = multiply_add(to_floats(sums[i][v]), scales * inputs[i]->scale,
                                                  t->sums[i][vector + v]);
    }
}

INLINE void byte_tile(const ifp_product *product, ifp_panel_kind kind, size_t first, size_t tokens)
{
    (void)kind;
    const ifp_panel_q8_0 *blocks = product->panel;
    tile t;
    tile_load(&t, product, first, tokens);
    for (size_t b = 0; b < product->columns / IFP_BLOCK_COLUMNS; b++) {
        const ifp_input_block *inputs[MAX_TILE_TOKENS];
        UNROLL
        for (size_t i = 0; i < tokens; i++)
            inputs[i] = (const ifp_input_block *)inputs_of(product, first + i) + b;
        if (first == 0) /* later tiles find the panel in the cache */
            prefetch_ahead(&blocks[b], sizeof blocks[b]);
#pragma GCC unroll 1
        for (size_t vector = 0; vector < PANEL_VECTORS; vector += 2)
            multiply_block(&t, &blocks[b], vector, inputs, tokens);
    }
    tile_store(&t, product, first, tokens);
}

static void product_q8_0(const ifp_product *product)
{
    cover_tokens(product, IFP_PANEL_Q8_0, byte_tile, BYTE_TILE_TOKENS);
}
