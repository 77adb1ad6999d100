/* Products of quantised panels with quantised inputs: exact in integers within each block. */
#include "tile.h"
#include "unpack.h"

/*
 * The instruction set defines these. A running dot product in each lane, plus `offset`, which is
 * given at both ends to be used at either. Each step adds the products of 4 unsigned weights and 4
 * signed inputs. `small` promises that the weights of all steps, taking each step's largest, add up
 * to less than 256; with the bound on pairs of inputs, 16 bits then hold the sum. Otherwise the
 * weights have a bias of 128.
 */
INLINE vint dot_start(vint offset, bool small);
INLINE vint dot_add(vint sums, vint weights, vint inputs, bool small);
INLINE vint dot_finish(vint sums, vint offset, bool small);

/* From this many tokens on, a piece of the panel is unpacked once, not again for each tile. */
#define UNPACK_FROM_TOKENS (3 * BYTE_TILE_TOKENS)
#define UNPACKED_BLOCKS 32

/* The weights of a block product: two vectors of rows, from at.vector on. */
typedef struct {
    packed_place at;
    const plane *unpacked; /* if `is_unpacked` */
    bool is_unpacked;
    prefetching prefetch; /* for one token */
} weight_source;

INLINE vint values_of(weight_source w, unsigned group, size_t v)
{
    w.at.vector += v;
    return w.is_unpacked ? w.unpacked[group].vectors[w.at.vector] : packed_values(w.at, group);
}

INLINE factors factors_of(weight_source w, unsigned segment, size_t v)
{
    w.at.vector += v;
    if (!w.is_unpacked)
        return packed_factors(w.at, segment);
    return unpacked_factors(w.unpacked + GROUPS, block_formats[w.at.type], segment, w.at.vector);
}

/* A part is asked for in equal shares, one for each pair of vectors. */
INLINE size_t pair_bytes(packed_place at)
{
    return part_bytes(at) / (PANEL_VECTORS / 2);
}

INLINE const char *share_ahead(weight_source w)
{
    const char *share =
        prefetch_origin(w.at) + w.at.vector / 2 * pair_bytes(w.at) + w.prefetch.distance_bytes;
    __asm__("" : "+r"(share)); /* else each line's address is kept on the stack */
    return share;
}

INLINE void prefetch_for_group(weight_source w, unsigned group)
{
    size_t lines = (pair_bytes(w.at) + 63) / 64;
    size_t first = group * lines / 8;
    prefetch_ahead((prefetching){w.prefetch.level, 0}, share_ahead(w) + 64 * first,
                   64 * ((group + 1) * lines / 8 - first));
}

/* What takes the weights' bias out of one segment's sum. */
INLINE vint offset_of(block_format format, const ifp_input_block *input, unsigned segment)
{
    if (format.bias == 0)
        return (vint){0};
    return segment_offset(format, input, segment) >> __builtin_ctz(128 / format.bias);
}

INLINE void multiply_segment(tile *t, weight_source w, unsigned segment,
                             const ifp_input_block *const *inputs, size_t tokens)
{
    block_format format = block_formats[w.at.type];
    unsigned groups = GROUPS / segments_of(format);
    bool small = groups * format.largest_value < 256;
    /* Else the compiler loads all the inputs once for the whole panel, and must spill them. */
    __asm__ volatile("" ::: "memory");

    vint sums[BYTE_TILE_TOKENS][2];
    UNROLL
    for (size_t i = 0; i < tokens; i++)
        sums[i][0] = sums[i][1] = dot_start(offset_of(format, inputs[i], segment), small);
    UNROLL
    for (unsigned group = segment * groups; group < (segment + 1) * groups; group++) {
        /* One token waits on memory, which serves an even trickle of requests best. */
        if (tokens == 1 && !w.is_unpacked)
            prefetch_for_group(w, group);
        vint low = values_of(w, group, 0);
        vint high = values_of(w, group, 1);
        UNROLL
        for (size_t i = 0; i < tokens; i++) {
            vint four = splat_bytes(inputs[i]->values + 4 * group);
            sums[i][0] = dot_add(sums[i][0], low, four, small);
            sums[i][1] = dot_add(sums[i][1], high, four, small);
        }
    }

    factors both[2] = {factors_of(w, segment, 0), factors_of(w, segment, 1)};
    UNROLL
    for (size_t i = 0; i < 2 * tokens; i++) {
        const ifp_input_block *input = inputs[i / 2];
        vint sum = dot_finish(sums[i / 2][i % 2], offset_of(format, input, segment), small);
        add_scaled(&t->sums[i / 2][w.at.vector + i % 2], sum, format, segment, both[i % 2], input);
    }
}

INLINE void multiply_block(tile *t, const ifp_product *product, weight_source w, size_t block,
                           size_t first, size_t tokens)
{
    const ifp_input_block *inputs[BYTE_TILE_TOKENS];
    UNROLL
    for (size_t i = 0; i < tokens; i++)
        inputs[i] = (const ifp_input_block *)inputs_of(product, first + i) + block;
#pragma GCC unroll 1
    for (w.at.vector = 0; w.at.vector < PANEL_VECTORS; w.at.vector += 2) {
        multiply_segment(t, w, 0, inputs, tokens);
        if (block_formats[w.at.type].two_scales)
            multiply_segment(t, w, 1, inputs, tokens);
    }
}

INLINE void packed_tile(const ifp_product *product, ifp_tensor_type type, size_t first,
                        size_t tokens)
{
    unsigned parts = parts_of(type);
    tile t;
    tile_load(&t, product, first, tokens);
    for (size_t b = 0; b < product->columns / IFP_BLOCK_COLUMNS; b += parts) {
        weight_source w = {.at = place_in_panel(type, product->panel, b)};
#pragma GCC unroll 1
        for (w.at.part = 0; w.at.part < parts; w.at.part++) {
            if (first == 0) /* later tiles find the panel in the cache */
                prefetch_ahead(USUAL_PREFETCHING, prefetch_origin(w.at), part_bytes(w.at));
            multiply_block(&t, product, w, b + w.at.part, first, tokens);
        }
    }
    tile_store(&t, product, first, tokens);
}

INLINE void last_token_as(const ifp_product *product, ifp_tensor_type type, prefetching how,
                          bool unrolled)
{
    unsigned parts = parts_of(type);
    size_t token = product->tokens - 1;
    tile t;
    tile_load(&t, product, token, 1);
    for (size_t b = 0; b < product->columns / IFP_BLOCK_COLUMNS; b += parts) {
        weight_source w = {.at = place_in_panel(type, product->panel, b), .prefetch = how};
        /* NOLINTNEXTLINE(bugprone-branch-clone): the loops differ in their pragmas */
        if (unrolled) { /* unpacking is most of the work, and this makes its shifts constants */
            UNROLL
            for (w.at.part = 0; w.at.part < parts; w.at.part++)
                multiply_block(&t, product, w, b + w.at.part, token, 1);
        } else {
#pragma GCC unroll 1
            for (w.at.part = 0; w.at.part < parts; w.at.part++)
                multiply_block(&t, product, w, b + w.at.part, token, 1);
        }
    }
    tile_store(&t, product, token, 1);
}

INLINE void last_token(const ifp_product *product, ifp_tensor_type type, const ifp_variant *variant)
{
    prefetching near = {1, variant->prefetch_bytes}, far = {2, variant->prefetch_bytes};
    bool unrolled = parts_of(type) > 1 && variant->unrolled;
    if (unrolled && variant->prefetch_level == 1)
        last_token_as(product, type, near, true);
    else if (unrolled)
        last_token_as(product, type, far, true);
    else if (variant->prefetch_level == 1)
        last_token_as(product, type, near, false);
    else
        last_token_as(product, type, far, false);
}

INLINE void unpacked_tile(const ifp_product *product, ifp_tensor_type type, size_t first,
                          size_t tokens)
{
    weight_source w = {.at.type = type, .unpacked = product->panel, .is_unpacked = true};
    tile t;
    tile_load(&t, product, first, tokens);
    for (size_t b = 0; b < product->columns / IFP_BLOCK_COLUMNS; b++) {
        multiply_block(&t, product, w, b, first, tokens);
        w.unpacked += GROUPS + factor_planes(block_formats[type]);
    }
    tile_store(&t, product, first, tokens);
}

INLINE void byte_product(const ifp_product *product, ifp_tensor_type type,
                         const ifp_variant *variant)
{
    size_t most = variant->tile_tokens;
    if (!is_worth_unpacking(type) || product->tokens < UNPACK_FROM_TOKENS || !variant->unpacks) {
        if (cover_tokens(product, type, packed_tile, BYTE_TILE_TOKENS, most) < product->tokens)
            last_token(product, type, variant);
        return;
    }
    plane unpacked[UNPACKED_BLOCKS * (GROUPS + MOST_FACTOR_PLANES)];
    ifp_product piece = *product;
    piece.panel = unpacked;
    size_t blocks = product->columns / IFP_BLOCK_COLUMNS;
    for (size_t done = 0, count; done < blocks; done += count) {
        count = blocks - done < UNPACKED_BLOCKS ? blocks - done : UNPACKED_BLOCKS;
        for (size_t b = 0; b < count; b++) {
            packed_place at = place_in_panel(type, product->panel, done + b);
            prefetch_ahead(USUAL_PREFETCHING, prefetch_origin(at), part_bytes(at));
            unpack_block(at, unpacked + b * (GROUPS + factor_planes(block_formats[type])));
        }
        piece.columns = count * IFP_BLOCK_COLUMNS;
        piece.inputs = (const ifp_input_block *)product->inputs + done;
        if (cover_tokens(&piece, type, unpacked_tile, BYTE_TILE_TOKENS, most) < piece.tokens)
            unpacked_tile(&piece, type, piece.tokens - 1, 1);
        piece.accumulate = true;
    }
}

/* Each type gets its own copy of the code, with its format folded in. */
#define DEFINE_PRODUCT(type, name)                                                                 \
    static void name(const ifp_product *product, const ifp_variant *variant)                       \
    {                                                                                              \
        byte_product(product, type, variant);                                                      \
    }
EACH_QUANTIZED_TYPE(DEFINE_PRODUCT)

#define LIST_PRODUCT(type, name) [type] = (name),
static ifp_multiplier *const byte_products[IFP_TYPE_SLOTS] = {EACH_QUANTIZED_TYPE(LIST_PRODUCT)};

static void multiply_bytes(const ifp_product *product, const ifp_variant *variant)
{
    byte_products[product->type](product, variant);
}

static const ifp_tiles byte_tiles = {.isa = ISA,
                                     .multiply = multiply_bytes,
                                     .can_unpack = true,
                                     .other_tile_tokens = BYTE_TILE_TOKENS > 4 ? 4 : 0};

static void use_byte_products(ifp_kernels *kernels, unsigned prefetch_level, bool unrolled)
{
    for (ifp_tensor_type type = 0; type < IFP_TYPE_SLOTS; type++) {
        if (byte_products[type])
            ifp_use_variant(&kernels->types[type],
                            (ifp_variant){.tiles = &byte_tiles,
                                          .prefetch_level = prefetch_level,
                                          .prefetch_bytes = PREFETCH_BYTES,
                                          .unrolled = unrolled && parts_of(type) > 1,
                                          .tile_tokens = BYTE_TILE_TOKENS,
                                          .unpacks = is_worth_unpacking(type)});
    }
}
