/* Products of float panels with float inputs. Attention is two of these. */
#include "formats.h"
#include "tile.h"

#include <inferprof/checked.h>

/* As floats, these take half of a small L1 cache. */
#define WIDENED_COLUMNS 128
#define WIDEN_FROM_TOKENS (3 * FLOAT_TILE_TOKENS)

INLINE size_t column_bytes_of(ifp_tensor_type type)
{
    return IFP_PANEL_ROWS * block_bytes(block_formats[type]);
}

INLINE vfloat load_weights(const void *column, ifp_tensor_type type, size_t vector)
{
    if (type == IFP_TYPE_F32)
        return load_floats((const float *)column + vector * LANES);
    const uint16_t *bits = (const uint16_t *)column + vector * LANES;
    return type == IFP_TYPE_F16 ? load_halves(bits) : load_bf16s(bits);
}

/*
 * A set that defines MIXES_BF16_ROWS widens BF16 weights faster if it may put the rows in another
 * order. Its mix_rows() puts sums into that order, and back.
 */
#ifdef MIXES_BF16_ROWS
#define WIDENS_BF16_ONCE false
#else
#define WIDENS_BF16_ONCE true /* it takes two instructions */

INLINE vfloat load_mixed_bf16s(const uint16_t *column, size_t vector)
{
    return load_weights(column, IFP_TYPE_BF16, vector);
}

INLINE void mix_rows(vfloat sums[PANEL_VECTORS])
{
    (void)sums;
}
#endif

INLINE void mix_tile(tile *t, ifp_tensor_type type, size_t tokens)
{
    UNROLL
    for (size_t i = 0; i < tokens; i++) {
        if (type == IFP_TYPE_BF16)
            mix_rows(t->sums[i]);
    }
}

/* Registers hold either all of a column's weights, if those are two vectors, or all its inputs. */
INLINE void add_column(tile *t, ifp_tensor_type type, const void *column, const float *const *rows,
                       size_t c, size_t tokens)
{
    vfloat weights[PANEL_VECTORS], inputs[MAX_TILE_TOKENS];
    UNROLL
    for (size_t k = 0; k < tokens * PANEL_VECTORS; k++) {
        size_t i = PANEL_VECTORS == 2 ? k / 2 : k % tokens;
        size_t v = PANEL_VECTORS == 2 ? k % 2 : k / tokens;
        if (i == 0)
            weights[v] =
                type == IFP_TYPE_BF16 ? load_mixed_bf16s(column, v) : load_weights(column, type, v);
        if (v == 0)
            inputs[i] = splat(rows[i][c]);
        t->sums[i][v] = pinned(multiply_add(weights[v], inputs[i], t->sums[i][v]));
    }
}

INLINE void float_tile_as(const ifp_product *product, ifp_tensor_type type, size_t first,
                          size_t tokens, prefetching how)
{
    size_t column_bytes = column_bytes_of(type);
    const char *column = product->panel;
    tile t;
    tile_load(&t, product, first, tokens);
    mix_tile(&t, type, tokens);
    const float *rows[MAX_TILE_TOKENS];
    UNROLL
    for (size_t i = 0; i < tokens; i++)
        rows[i] = inputs_of(product, first + i);
    for (size_t c = 0, columns = product->columns; c < columns; c++, column += column_bytes) {
        prefetch_ahead(how, column, column_bytes);
        add_column(&t, type, column, rows, c, tokens);
    }
    mix_tile(&t, type, tokens);
    tile_store(&t, product, first, tokens);
}

INLINE void float_tile(const ifp_product *product, ifp_tensor_type type, size_t first,
                       size_t tokens)
{
    float_tile_as(product, type, first, tokens, USUAL_PREFETCHING);
}

INLINE void widened_product(const ifp_product *product, ifp_tensor_type type,
                            const ifp_variant *variant)
{
    _Alignas(64) float widened[WIDENED_COLUMNS][IFP_PANEL_ROWS];
    const char *column = product->panel;
    ifp_product piece = *product;
    piece.type = IFP_TYPE_F32;
    piece.panel = widened;
    for (size_t done = 0; done < product->columns; done += piece.columns) {
        piece.columns = ifp_min_size(product->columns - done, WIDENED_COLUMNS);
        for (size_t c = 0; c < piece.columns; c++, column += column_bytes_of(type)) {
            prefetch_ahead((prefetching){2, WIDENED_COLUMNS * column_bytes_of(type)}, column,
                           column_bytes_of(type));
            UNROLL
            for (size_t v = 0; v < PANEL_VECTORS; v++)
                store_floats(widened[c] + v * LANES, load_weights(column, type, v));
        }
        piece.inputs = (const float *)product->inputs + done;
        ifp_multiply_as(variant, &piece);
        piece.accumulate = true;
    }
}

INLINE void float_product(const ifp_product *product, ifp_tensor_type type,
                          const ifp_variant *variant)
{
    if (type != IFP_TYPE_F32 && variant->unpacks && product->tokens >= WIDEN_FROM_TOKENS) {
        widened_product(product, type, variant);
        return;
    }
    size_t done = cover_tokens(product, type, float_tile, FLOAT_TILE_TOKENS, variant->tile_tokens);
    if (done < product->tokens && variant->prefetch_level == 1)
        float_tile_as(product, type, done, 1, (prefetching){1, variant->prefetch_bytes});
    else if (done < product->tokens)
        float_tile_as(product, type, done, 1, (prefetching){2, variant->prefetch_bytes});
}

/* Each type gets its own copy of the code, with its format folded in. */
static void product_f32(const ifp_product *product, const ifp_variant *variant)
{
    float_product(product, IFP_TYPE_F32, variant);
}

static void product_f16(const ifp_product *product, const ifp_variant *variant)
{
    float_product(product, IFP_TYPE_F16, variant);
}

static void product_bf16(const ifp_product *product, const ifp_variant *variant)
{
    float_product(product, IFP_TYPE_BF16, variant);
}

static ifp_multiplier *const float_products[IFP_TYPE_SLOTS] = {
    [IFP_TYPE_F32] = product_f32,
    [IFP_TYPE_F16] = product_f16,
    [IFP_TYPE_BF16] = product_bf16,
};

static void multiply_floats(const ifp_product *product, const ifp_variant *variant)
{
    float_products[product->type](product, variant);
}

static const ifp_tiles float_tiles = {.isa = ISA,
                                      .multiply = multiply_floats,
                                      .can_unpack = true,
                                      .other_tile_tokens =
                                          FLOAT_TILE_TOKENS > 6 ? FLOAT_TILE_TOKENS : 0};

static void use_float_products(ifp_kernels *kernels)
{
    ifp_variant variant = {.tiles = &float_tiles,
                           .prefetch_level = 1,
                           .prefetch_bytes = PREFETCH_BYTES,
                           .tile_tokens = ifp_min_size(FLOAT_TILE_TOKENS, 6)};
    kernels->attention = variant;
    for (size_t type = 0; type < IFP_TYPE_SLOTS; type++) {
        variant.unpacks = type == IFP_TYPE_BF16 && WIDENS_BF16_ONCE;
        if (float_products[type])
            ifp_use_variant(&kernels->types[type], variant);
    }
}
