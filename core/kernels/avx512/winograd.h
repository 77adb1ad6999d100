/*
 * Products of 4-bit weights by Winograd's inner product, which trades half of the multiplications
 * for additions. With weights w and v, and inputs x and y, from the two halves of a block:
 *
 *   w x + v y = (w + y)(v + x) - w v - x y
 *
 * The last two terms, the crosses, belong to a row alone and to a token alone, so each is worked
 * out once. That pays where additions have pipes of their own, as on AMD's Zen. The sums are exact,
 * and are scaled as in byte_product.h, so the bits are the same. The file that includes this first
 * includes that one, and defines dot_step().
 */
#include "simd/scaling.h"

#define WINOGRAD_TOKENS 4
#define WINOGRAD_FEWEST_TOKENS 12 /* that pay for the unpacking */
#define HALF_GROUPS (GROUPS / 2)

typedef struct {
    /* Moved so that w + y is an unsigned byte, and v + x a signed one. */
    plane low[SUPER_PARTS][HALF_GROUPS], high[SUPER_PARTS][HALF_GROUPS];
    plane crosses[SUPER_PARTS]; /* floats: IFP_CROSS_ORIGIN plus the sum of low * high */
    piece_factors factors;
} winograd_piece;

INLINE void unpack_winograd_part(packed_place at, size_t part, winograd_piece *restrict out)
{
    vint cross = {0};
    UNROLL
    for (unsigned group = 0; group < HALF_GROUPS; group++) {
        vint low = (vint)((vbytes)packed_values(at, group) + IFP_LARGEST_INPUT);
        vint high = (vint)((vbytes)packed_values(at, HALF_GROUPS + group) - IFP_CROSS_BIAS);
        cross = dot_step(at.type, cross, low, high);
        out->low[part][group].vectors[at.vector] = low;
        out->high[part][group].vectors[at.vector] = high;
    }
    out->crosses[part].vectors[at.vector] = (vint)(to_floats(cross) + IFP_CROSS_ORIGIN);
    if (!has_super_blocks(at.type))
        unpack_plain_factors(at, out->factors.parts[part]);
}

INLINE void unpack_winograd(const ifp_product *piece, ifp_tensor_type type,
                            winograd_piece *restrict out)
{
    for (size_t v = 0; has_super_blocks(type) && v < PANEL_VECTORS; v++)
        unpack_super_factors(type, piece->panel, v, as_float, &out->factors);
    for (size_t part = 0; part < piece->columns / IFP_BLOCK_COLUMNS; part++) {
        prefetch_ahead(USUAL_PREFETCHING, (const char *)piece->panel + part * part_bytes(type),
                       part_bytes(type));
        UNROLL
        for (size_t v = 0; v < PANEL_VECTORS; v++)
            unpack_winograd_part(place_of_part(type, piece->panel, part, v), part, out);
    }
}

INLINE vint winograd_start(ifp_tensor_type type, const ifp_input_block *input)
{
    vint cross = splat_bytes(&input->cross);
    if (block_formats[type].bias == 0)
        return cross;
    vint offset = splat_bytes(&input->offset);
#ifdef __AVX512F__
    __asm__("" : "+v"(offset)); /* else it is added as a scalar, and moved over slowly */
#endif
    return cross + bias_offset(type, offset);
}

INLINE void add_winograd_part(tile *t, ifp_tensor_type type, const winograd_piece *unpacked,
                              size_t part, const ifp_input_block *const *inputs, size_t tokens)
{
    vint sums[WINOGRAD_TOKENS][PANEL_VECTORS];
    UNROLL
    for (size_t i = 0; i < tokens; i++)
        sums[i][0] = sums[i][1] = winograd_start(type, inputs[i] + part);
    UNROLL
    for (unsigned group = 0; group < HALF_GROUPS; group++) {
        const vint *w = unpacked->low[part][group].vectors;
        const vint *v = unpacked->high[part][group].vectors;
        UNROLL
        for (size_t i = 0; i < tokens; i++) {
            const int8_t *values = inputs[i][part].values + 4 * group;
            vbytes x = (vbytes)splat_bytes(values);
            vbytes y = (vbytes)splat_bytes(values + IFP_BLOCK_COLUMNS / 2);
            UNROLL
            for (size_t k = 0; k < PANEL_VECTORS; k++)
                sums[i][k] =
                    dot_step(type, sums[i][k], (vint)((vbytes)w[k] + y), (vint)((vbytes)v[k] + x));
        }
    }
    UNROLL
    for (size_t i = 0; i < tokens * PANEL_VECTORS; i++) {
        size_t token = i / PANEL_VECTORS, k = i % PANEL_VECTORS;
        /* The sums are floats already, so one subtraction does for a conversion too. */
        vfloat sum = (vfloat)sums[token][k] - (vfloat)unpacked->crosses[part].vectors[k];
        sum_factors f = factors_of(type, unpacked->factors.parts[part], 0, k);
        t->sums[token][k] = add_scaled(t->sums[token][k], type, sum, f, inputs[token] + part);
    }
}

/* Returns the first token that they left. */
INLINE size_t winograd_tiles(const ifp_product *piece, ifp_tensor_type type,
                             const winograd_piece *unpacked, size_t first, size_t tokens)
{
    size_t parts = has_super_blocks(type) ? SUPER_PARTS : piece->columns / IFP_BLOCK_COLUMNS;
    for (; piece->tokens - first >= tokens; first += tokens) {
        const ifp_input_block *inputs[WINOGRAD_TOKENS];
        UNROLL
        for (size_t i = 0; i < tokens; i++)
            inputs[i] = inputs_of(piece, first + i);
        tile t;
        if (has_super_blocks(type))
            tile_clear(&t, tokens);
        else
            tile_load(&t, piece, first, tokens);
#pragma GCC unroll 1
        for (size_t part = 0; part < parts; part++) {
            prefetch_for_later(piece, type, inputs, first, tokens, part);
            add_winograd_part(&t, type, unpacked, part, inputs, tokens);
        }
        if (has_super_blocks(type))
            add_super_block(piece, type, &unpacked->factors, t.sums, first, tokens);
        else
            tile_store(&t, piece, first, tokens);
    }
    return first;
}

INLINE void winograd_product(const ifp_product *product, ifp_tensor_type type)
{
    winograd_piece unpacked;
    ifp_product piece = *product;
    for (size_t column = 0; column < product->columns; column += PIECE_COLUMNS) {
        move_to_piece(&piece, product, type, column);
        unpack_winograd(&piece, type, &unpacked);
        size_t done = winograd_tiles(&piece, type, &unpacked, 0, WINOGRAD_TOKENS);
        done = winograd_tiles(&piece, type, &unpacked, done, 2);
        winograd_tiles(&piece, type, &unpacked, done, 1);
    }
}

static void multiply_winograd(const ifp_product *product, const ifp_variant *variant)
{
    if (product->tokens < WINOGRAD_FEWEST_TOKENS)
        variant->fallback->multiply(product, variant);
    else if (product->type == IFP_TYPE_Q4_0)
        winograd_product(product, IFP_TYPE_Q4_0);
    else if (product->type == IFP_TYPE_Q4_1)
        winograd_product(product, IFP_TYPE_Q4_1);
    else
        winograd_product(product, IFP_TYPE_Q4_K);
}

/* They take more operations in all, so they must win the measurement to be used. */
static void offer_winograd_products(ifp_kernels *kernels)
{
    static const ifp_tiles tiles = {
        .isa = ISA, .method = "Winograd tiles", .multiply = multiply_winograd};
    ifp_offer_tiles(&kernels->types[IFP_TYPE_Q4_0], &tiles);
    ifp_offer_tiles(&kernels->types[IFP_TYPE_Q4_1], &tiles);
    ifp_offer_tiles(&kernels->types[IFP_TYPE_Q4_K], &tiles);
}
