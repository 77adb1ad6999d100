/* Products of float panels with float inputs. Attention is two of these. */
#include "tile.h"

INLINE vfloat load_weights(const void *column, ifp_panel_kind kind, size_t vector)
{
    if (kind == IFP_PANEL_F32)
        return load_floats((const float *)column + vector * LANES);
    const uint16_t *bits = (const uint16_t *)column + vector * LANES;
    return kind == IFP_PANEL_F16 ? load_halves(bits) : load_bf16s(bits);
}

INLINE void float_tile(const ifp_product *product, ifp_panel_kind kind, size_t first, size_t tokens)
{
    size_t column_bytes = IFP_PANEL_ROWS * (kind == IFP_PANEL_F32 ? 4 : 2);
    const char *column = product->panel;
    tile t;
    tile_load(&t, product, first, tokens);
    for (size_t c = 0; c < product->columns; c++, column += column_bytes) {
        prefetch_ahead(column, column_bytes);
        UNROLL
        for (size_t v = 0; v < PANEL_VECTORS; v++) {
            vfloat weights = load_weights(column, kind, v);
            UNROLL
            for (size_t i = 0; i < tokens; i++) {
                const float *inputs = inputs_of(product, first + i);
                t.sums[i][v] = multiply_add(weights, splat(inputs[c]), t.sums[i][v]);
            }
        }
    }
    tile_store(&t, product, first, tokens);
}

static void product_f32(const ifp_product *product)
{
    cover_tokens(product, IFP_PANEL_F32, float_tile, FLOAT_TILE_TOKENS);
}

static void product_f16(const ifp_product *product)
{
    cover_tokens(product, IFP_PANEL_F16, float_tile, FLOAT_TILE_TOKENS);
}

static void product_bf16(const ifp_product *product)
{
    cover_tokens(product, IFP_PANEL_BF16, float_tile, FLOAT_TILE_TOKENS);
}
