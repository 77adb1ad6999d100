/*
 * AVX-512 BF16: one instruction multiplies two columns, of inputs that are rounded to BF16 too. The
 * panel has a word for each row and pair of columns, and then, if the columns are odd, a half for
 * each row's last.
 */
#include "primitives.h"
#include "simd/tile.h"

#include <inferprof/half.h>

#define PAIR_BYTES (IFP_PANEL_ROWS * sizeof(uint32_t))
#define TILE_TOKENS 12

/* In halves, from the panel's start. */
static size_t place_of(size_t row, size_t column, size_t columns)
{
    if (column == columns - 1 && columns % 2 == 1)
        return column * IFP_PANEL_ROWS + row;
    return (column / 2 * IFP_PANEL_ROWS + row) * 2 + column % 2;
}

static void pack(const ifp_type_info *type, const void *rows, size_t row_count, size_t columns,
                 void *panel)
{
    (void)type;
    const uint16_t *from = rows;
    uint16_t *to = panel;
    /* A pair is laid out as an F32 weight is. */
    if (columns % 2 == 0) {
        ifp_panel_pack(ifp_type_lookup(IFP_TYPE_F32), rows, row_count, columns / 2, panel);
        return;
    }
    for (size_t i = 0; i < row_count * columns; i++)
        to[place_of(i / columns, i % columns, columns)] = from[i];
}

static void unpack_row(const ifp_type_info *type, const void *panel, size_t row, size_t columns,
                       float *values)
{
    (void)type;
    for (size_t c = 0; c < columns; c++)
        values[c] = ifp_bf16_to_float(((const uint16_t *)panel)[place_of(row, c, columns)]);
}

static void round_inputs(const float *values, void *blocks, size_t block_count)
{
    for (size_t b = 0; b < block_count; b++, values += IFP_BLOCK_COLUMNS) {
        vint rounded = (vint)_mm512_cvtne2ps_pbh(load_floats(values + LANES), load_floats(values));
        memcpy((char *)blocks + b * sizeof rounded, &rounded, sizeof rounded);
    }
}

INLINE void pair_tile_as(const ifp_product *product, size_t first, size_t tokens, prefetching how)
{
    const char *column = product->panel;
    size_t pairs = product->columns / 2;
    tile t;
    tile_load(&t, product, first, tokens);
    for (size_t p = 0; p < pairs; p++, column += PAIR_BYTES) {
        prefetch_ahead(how, column, PAIR_BYTES);
        UNROLL
        for (size_t i = 0; i < tokens; i++) {
            vint pair = splat_bytes((const uint16_t *)inputs_of(product, first + i) + 2 * p);
            UNROLL
            for (size_t v = 0; v < PANEL_VECTORS; v++)
                t.sums[i][v] = _mm512_dpbf16_ps(
                    t.sums[i][v], (__m512bh)load_ints(column + v * sizeof(vint)), (__m512bh)pair);
        }
    }
    tile_store(&t, product, first, tokens);
}

INLINE void pair_tile(const ifp_product *product, ifp_tensor_type type, size_t first, size_t tokens)
{
    (void)type;
    pair_tile_as(product, first, tokens, USUAL_PREFETCHING);
}

static void add_last_column(const ifp_product *product)
{
    size_t last = product->columns - 1;
    const uint16_t *column = (const uint16_t *)product->panel + last * IFP_PANEL_ROWS;
    for (size_t token = 0; token < product->tokens; token++) {
        vfloat input =
            splat(ifp_bf16_to_float(((const uint16_t *)inputs_of(product, token))[last]));
        float *outputs = product->outputs + token * product->output_stride;
        for (size_t r = 0; r < IFP_PANEL_ROWS; r += LANES)
            store_floats(outputs + r,
                         multiply_add(load_bf16s(column + r), input, load_floats(outputs + r)));
    }
}

static void product_bf16_pairs(const ifp_product *product, const ifp_variant *variant)
{
    size_t done =
        cover_tokens(product, IFP_TYPE_BF16, pair_tile, TILE_TOKENS, variant->tile_tokens);
    if (done < product->tokens && variant->prefetch_level == 1)
        pair_tile_as(product, done, 1, (prefetching){1, variant->prefetch_bytes});
    else if (done < product->tokens)
        pair_tile_as(product, done, 1, (prefetching){2, variant->prefetch_bytes});
    if (product->columns % 2 == 1)
        add_last_column(product);
}

void ifp_override_avx512_bf16(ifp_kernels *kernels)
{
    static const ifp_tiles tiles = {.isa = IFP_ISA_AVX512_BF16,
                                    .multiply = product_bf16_pairs,
                                    .other_tile_tokens = TILE_TOKENS};
    ifp_type_kernels *type = &kernels->types[IFP_TYPE_BF16];
    *type = (ifp_type_kernels){.pack = pack, .unpack_row = unpack_row, .inputs = IFP_INPUT_BF16S};
    ifp_use_variant(type, (ifp_variant){.tiles = &tiles,
                                        .prefetch_level = 1,
                                        .prefetch_bytes = PREFETCH_BYTES,
                                        .tile_tokens = TILE_TOKENS / 2});
    kernels->convert[IFP_INPUT_BF16S] = round_inputs;
}
