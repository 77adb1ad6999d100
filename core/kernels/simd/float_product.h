/* Products of float panels with float inputs. Attention is two of these. */
#include "tile.h"

INLINE vfloat load_weights(const void *column, ifp_tensor_type type, size_t vector)
{
    if (type == IFP_TYPE_F32)
        return load_floats((const float *)column + vector * LANES);
    const uint16_t *bits = (const uint16_t *)column + vector * LANES;
    return type == IFP_TYPE_F16 ? load_halves(bits) : load_bf16s(bits);
}

INLINE void float_tile(const ifp_product *product, ifp_tensor_type type, size_t first,
                       size_t tokens)
{
    size_t column_bytes = IFP_PANEL_ROWS * (type == IFP_TYPE_F32 ? 4 : 2);
    const char *column = product->panel;
    tile t;
    tile_load(&t, product, first, tokens);
    for (size_t c = 0; c < product->columns; c++, column += column_bytes) {
        prefetch_ahead(column, column_bytes);
        UNROLL
        for (size_t v = 0; v < PANEL_VECTORS; v++) {
            vfloat weights = load_weights(column, type, v);
            UNROLL
            for (size_t i = 0; i < tokens; i++) {
                const float *inputs = inputs_of(product, first + i);
                t.sums[i][v] = multiply_add(weights, splat(inputs[c]), t.sums[i][v]);
            }
        }
    }
    tile_store(&t, product, first, tokens);
}

INLINE void float_product(const ifp_product *product, ifp_tensor_type type)
{
    cover_tokens(product, type, float_tile, FLOAT_TILE_TOKENS);
}
