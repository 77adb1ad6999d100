/* What both kinds of product share: a register tile of a panel's 32 rows by a few tokens. */
#ifndef KERNELS_SIMD_TILE_H
#define KERNELS_SIMD_TILE_H

#include "tables.h"
#include "vector.h"

#define MAX_TILE_TOKENS 12

/* How far ahead a product asks for weights, by default. It runs on into the next panel, which
 * follows. */
#define PREFETCH_BYTES 1536

typedef struct {
    vfloat sums[MAX_TILE_TOKENS][PANEL_VECTORS];
} tile;

INLINE const void *inputs_of(const ifp_product *product, size_t token)
{
    return (const char *)product->inputs + token * product->input_stride_bytes;
}

INLINE void tile_clear(tile *t, size_t tokens)
{
    UNROLL
    for (size_t i = 0; i < tokens; i++) {
        UNROLL
        for (size_t v = 0; v < PANEL_VECTORS; v++)
            t->sums[i][v] = splat(0);
    }
}

INLINE void tile_load(tile *t, const ifp_product *product, size_t first, size_t tokens)
{
    UNROLL
    for (size_t i = 0; i < tokens; i++) {
        const float *outputs = product->outputs + (first + i) * product->output_stride;
        UNROLL
        for (size_t v = 0; v < PANEL_VECTORS; v++)
            t->sums[i][v] = product->accumulate ? load_floats(outputs + v * LANES) : splat(0);
    }
}

INLINE void tile_store(const tile *t, const ifp_product *product, size_t first, size_t tokens)
{
    float *outputs = product->outputs + first * product->output_stride;
    size_t stride = product->output_stride;
    UNROLL
    for (size_t i = 0; i < tokens; i++) {
        UNROLL
        for (size_t v = 0; v < PANEL_VECTORS; v++)
            store_floats(outputs + i * stride + v * LANES, t->sums[i][v]);
    }
}

/* The compiler moves no instruction across this. */
INLINE void keep_order(void)
{
    __asm__ volatile("" ::"i"(0));
}

typedef struct {
    unsigned level; /* a constant wherever it is used */
    size_t distance_bytes;
} prefetching;

#define USUAL_PREFETCHING ((prefetching){1, PREFETCH_BYTES})

INLINE void prefetch_ahead(prefetching how, const void *from, size_t bytes)
{
    UNROLL
    for (size_t offset = 0; offset < bytes; offset += 64) {
        const char *line = (const char *)from + how.distance_bytes + offset;
        if (how.level == 1)
            __builtin_prefetch(line, 0, 3);
        else
            __builtin_prefetch(line, 0, 2);
    }
}

typedef void tile_kernel(const ifp_product *product, ifp_tensor_type type, size_t first,
                         size_t tokens);

INLINE size_t repeat_tile(const ifp_product *product, ifp_tensor_type type, tile_kernel *kernel,
                          size_t first, size_t tokens, size_t most_tokens)
{
    for (; tokens <= most_tokens && product->tokens - first >= tokens; first += tokens) {
        if (tokens == 3 && product->tokens - first == 4) /* two pairs are faster */
            break;
        kernel(product, type, first, tokens);
    }
    return first;
}

/*
 * Covers all tokens but at most one with tiles, and returns how many. Each call names a constant
 * size, so that it unrolls. `largest` is a constant too, and `most` is the variant's choice.
 */
INLINE size_t cover_tokens(const ifp_product *product, ifp_tensor_type type, tile_kernel *kernel,
                           size_t largest, size_t most)
{
    size_t done = repeat_tile(product, type, kernel, 0, largest, most);
    if (largest > 6)
        done = repeat_tile(product, type, kernel, done, 6, most);
    if (largest > 4)
        done = repeat_tile(product, type, kernel, done, 4, most);
    return repeat_tile(product, type, kernel, done, 2, 2);
}

#endif
