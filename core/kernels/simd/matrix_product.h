/*
 * Quantised products on instructions that multiply small matrices. A piece of the panel is unpacked
 * once, to signed bytes. The sums of a block are exact, and are scaled as in byte_product.h, so the
 * bits are the same. The file that includes this first defines:
 *
 *   MATRIX_TOKENS    the tokens of a tile
 *   MATRIX_BLOCKS    the blocks of a piece
 *   matrix_block     32 columns of a panel, as the instructions want them
 *   arrange()        makes one of these from the planes that unpack_block() writes
 *   matrix_tile()    multiplies a piece, whose panel is of these, by one tile of tokens
 */
#include "tile.h"
#include "unpack.h"

#include <inferprof/checked.h>
#include <stdlib.h>

INLINE void unpack_signed(const ifp_product *product, ifp_tensor_type type, size_t first,
                          size_t count, matrix_block *out)
{
    for (size_t b = 0; b < count; b++) {
        packed_place at = place_in_panel(type, product->panel, first + b);
        prefetch_ahead(USUAL_PREFETCHING, prefetch_origin(at), part_bytes(at));
        plane block[GROUPS + MOST_FACTOR_PLANES];
        unpack_block(at, block);
        for (size_t group = 0; group < GROUPS; group++) {
            UNROLL
            for (size_t v = 0; v < PANEL_VECTORS; v++)
                block[group].vectors[v] =
                    (vint)((vbytes)block[group].vectors[v] - (uint8_t)block_formats[type].bias);
        }
        arrange(block, block_formats[type], &out[b]);
    }
}

/* Each case has its format folded in. */
#define UNPACK_CASE(type, name)                                                                    \
    case type:                                                                                     \
        unpack_signed(product, type, first, count, out);                                           \
        break;

static void unpack_piece(const ifp_product *product, size_t first, size_t count, matrix_block *out)
{
    switch (product->type) {
        EACH_QUANTIZED_TYPE(UNPACK_CASE)
    default:
        abort();
    }
}

/* Once they are unpacked, the types differ only in how they are scaled. */
static void multiply_piece(const ifp_product *piece)
{
    block_format format = block_formats[piece->type];
    for (size_t first = 0; first < piece->tokens; first += MATRIX_TOKENS) {
        if (format.two_scales && format.has_minimum)
            matrix_tile(piece, (block_format){.two_scales = true, .has_minimum = true}, first);
        else if (format.two_scales)
            matrix_tile(piece, (block_format){.two_scales = true}, first);
        else if (format.has_minimum)
            matrix_tile(piece, (block_format){.has_minimum = true}, first);
        else
            matrix_tile(piece, (block_format){0}, first);
    }
}

static void multiply_matrices(const ifp_product *product, const ifp_variant *variant)
{
    matrix_block unpacked[MATRIX_BLOCKS];
    ifp_product piece = *product;
    piece.panel = unpacked;
    piece.tokens -= piece.tokens % MATRIX_TOKENS;
    size_t blocks = piece.tokens > 0 ? product->columns / IFP_BLOCK_COLUMNS : 0;
    for (size_t done = 0, count; done < blocks; done += count) {
        count = ifp_min_size(blocks - done, MATRIX_BLOCKS);
        unpack_piece(product, done, count, unpacked);
        piece.columns = count * IFP_BLOCK_COLUMNS;
        piece.inputs = (const ifp_input_block *)product->inputs + done;
        multiply_piece(&piece);
        piece.accumulate = true;
    }

    ifp_product rest = *product;
    rest.tokens -= piece.tokens;
    rest.inputs = inputs_of(product, piece.tokens);
    rest.outputs += piece.tokens * rest.output_stride;
    if (rest.tokens > 0)
        variant->fallback->multiply(&rest, variant);
}

/* Offers them for each quantised type. What is in use there does the tokens that fill no tile. */
static void offer_matrix_products(ifp_kernels *kernels, const ifp_tiles *tiles, bool by_default)
{
    for (size_t id = 0; id < IFP_TYPE_SLOTS; id++) {
        ifp_type_kernels *type = &kernels->types[id];
        if (type->inputs != IFP_INPUT_BYTES)
            continue;
        ifp_variant variant = type->variants[IFP_MANY_TOKENS];
        variant.fallback = variant.tiles;
        variant.tiles = tiles;
        type->offers[type->offer_count++] = variant;
        if (by_default)
            type->variants[IFP_MANY_TOKENS] = variant;
    }
}
