/*
 * Quantised products on instructions that multiply small matrices. A piece of the panel is unpacked
 * once, to signed bytes. The sums of a segment are exact, and are scaled as in byte_product.h, so
 * the bits are the same. The file that includes this first defines:
 *
 *   MATRIX_TOKENS    the tokens of a tile
 *   matrix_part      32 columns of a panel, as the instructions want them
 *   arrange()        makes one of these from GROUPS planes
 *   matrix_tile()    multiplies a piece, whose panel is of these, by its first tile of tokens
 */
#include "scaling.h"

#include <stdlib.h>

typedef struct {
    matrix_part parts[SUPER_PARTS];
    piece_factors factors;
} matrix_piece;

INLINE void unpack_signed(const ifp_product *piece, ifp_tensor_type type, matrix_piece *out)
{
    for (size_t v = 0; has_super_blocks(type) && v < PANEL_VECTORS; v++)
        unpack_super_factors(type, piece->panel, v, as_float, &out->factors);
    for (size_t part = 0; part < piece->columns / IFP_BLOCK_COLUMNS; part++) {
        /* The next piece arrives while this one is multiplied. */
        prefetch_ahead((prefetching){2, SUPER_PARTS * part_bytes(type)},
                       (const char *)piece->panel + part * part_bytes(type), part_bytes(type));
        plane values[GROUPS];
        for (size_t v = 0; v < PANEL_VECTORS; v++) {
            packed_place at = place_of_part(type, piece->panel, part, v);
            UNROLL
            for (unsigned group = 0; group < GROUPS; group++)
                values[group].vectors[v] =
                    (vint)((vbytes)packed_values(at, group) - (uint8_t)block_formats[type].bias);
            if (!has_super_blocks(type))
                unpack_plain_factors(at, out->factors.parts[part]);
        }
        arrange(values, type, &out->parts[part]);
    }
}

/* Each case has its format folded in. */
#define UNPACK_CASE(type, name)                                                                    \
    case type:                                                                                     \
        unpack_signed(piece, type, out);                                                           \
        break;

static void unpack_piece(const ifp_product *piece, matrix_piece *out)
{
    switch (piece->type) {
        EACH_QUANTIZED_TYPE(UNPACK_CASE)
    default:
        abort();
    }
}

INLINE void multiply_piece_as(const ifp_product *piece, const matrix_piece *unpacked,
                              ifp_tensor_type shape)
{
    vfloat subtotals[MATRIX_TOKENS][PANEL_VECTORS];
    ifp_product own = *piece;
    own.panel = unpacked->parts;
    if (has_super_blocks(shape)) {
        own.outputs = (float *)subtotals;
        own.output_stride = IFP_PANEL_ROWS;
        own.accumulate = false;
    }
    for (size_t first = 0; first < piece->tokens; first += MATRIX_TOKENS) {
        own.inputs = inputs_of(piece, first);
        if (!has_super_blocks(shape))
            own.outputs = piece->outputs + first * piece->output_stride;
        matrix_tile(&own, shape, &unpacked->factors);
        for (size_t i = 0; has_super_blocks(shape) && i < MATRIX_TOKENS; i += 4)
            add_super_block(piece, shape, &unpacked->factors, subtotals + i, first + i, 4);
    }
}

/* Without their bias, the types differ only in how they are scaled. */
static void multiply_piece(const ifp_product *piece, const matrix_piece *unpacked)
{
    bool has_minimum = block_formats[piece->type].has_minimum;
    if (block_formats[piece->type].two_scales)
        multiply_piece_as(piece, unpacked, IFP_TYPE_Q6_K);
    else if (has_super_blocks(piece->type) && has_minimum)
        multiply_piece_as(piece, unpacked, IFP_TYPE_Q4_K);
    else if (has_super_blocks(piece->type))
        multiply_piece_as(piece, unpacked, IFP_TYPE_IQ4_XS);
    else if (has_minimum)
        multiply_piece_as(piece, unpacked, IFP_TYPE_Q4_1);
    else
        multiply_piece_as(piece, unpacked, IFP_TYPE_Q8_0);
}

static void multiply_matrices(const ifp_product *product, const ifp_variant *variant)
{
    matrix_piece unpacked;
    ifp_product piece = *product;
    piece.tokens -= piece.tokens % MATRIX_TOKENS;
    for (size_t column = 0; piece.tokens > 0 && column < product->columns;
         column += PIECE_COLUMNS) {
        move_to_piece(&piece, product, product->type, column);
        unpack_piece(&piece, &unpacked);
        multiply_piece(&piece, &unpacked);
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
        ifp_variant variant = ifp_offer_tiles(type, tiles);
        if (by_default)
            type->variants[IFP_MANY_TOKENS] = variant;
    }
}
