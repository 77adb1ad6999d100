/*
 * Products of quantised panels with quantised inputs. The panel goes by in pieces of 256 columns.
 * The first tile of tokens unpacks a piece as it goes, and leaves it in the L1 cache for the
 * others.
 */
#include "scaling.h"

/*
 * The instruction set defines these. A running dot product in each lane, less what the type's bias
 * adds to it, which either end may take out. Each step adds the products of 4 unsigned weights and
 * 4 signed inputs, for two vectors of rows. A type that is not is_small() has a bias of 128.
 */
INLINE vint dot_start(ifp_tensor_type type, const ifp_input_block *input);
INLINE void dot_add(ifp_tensor_type type, vint sums[2], const vint weights[2], vint inputs);
INLINE vint dot_finish(ifp_tensor_type type, vint sums, const ifp_input_block *input);
/* The end for super-blocks: the sum times a sub-scale, in the form that dot_factor() gives it. */
INLINE vint dot_factor(ifp_tensor_type type, vint sub_scale);
INLINE vfloat dot_finish_times(ifp_tensor_type type, vint sums, vint factor);

/* A product of this many tokens is likely part of a batch whose inputs outgrow the L2 cache. */
#define FAR_INPUTS_TOKENS 48
/* For each token and part, later tiles ask for so much of the weights that follow their piece. */
#define TRICKLE_BYTES 16
#define FIRST_TILE_TOKENS 4 /* leaves registers for the unpacking */

typedef struct {
    plane values[SUPER_PARTS][GROUPS];
    piece_factors factors;
} unpacked_piece;

typedef enum {
    ONLY_TOKEN, /* reads the panel */
    FIRST_TILE, /* reads the panel, and fills the unpacked piece */
    LATER_TILE, /* reads the unpacked piece */
} tile_role;

/* A tile's work on a piece. All but its addresses and distance are constants where it is used. */
typedef struct {
    ifp_tensor_type type;
    tile_role role;
    size_t tokens;
    prefetching prefetch;
    const char *panel;
    unpacked_piece *unpacked;
} tile_work;

INLINE vint values_of(const tile_work *work, size_t part, unsigned group, size_t v)
{
    vint *kept = &work->unpacked->values[part][group].vectors[v];
    bool keeps = work->type != IFP_TYPE_Q8_0; /* whose values are ready in the panel */
    if (work->role == LATER_TILE && keeps)
        return *kept;
    vint values = packed_values(place_of_part(work->type, work->panel, part, v), group);
    if (work->role == FIRST_TILE && keeps)
        *kept = values;
    return values;
}

INLINE sum_factors factors_for(const tile_work *work, size_t part, unsigned segment, size_t v)
{
    plane *planes = work->unpacked->factors.parts[part];
    if (!has_super_blocks(work->type) && work->role != LATER_TILE)
        unpack_plain_factors(place_of_part(work->type, work->panel, part, v), planes);
    return factors_of(work->type, planes, segment, v);
}

/* Memory serves an even trickle of requests best. So much of a piece is asked for while a
 * super-block's factors are unpacked, and the rest in equal shares by the groups of all parts. */
INLINE size_t early_bytes(ifp_tensor_type type)
{
    return has_super_blocks(type) ? SUPER_PARTS * part_bytes(type) / 3 : 0;
}

INLINE void prefetch_for_group(const tile_work *work, size_t part, unsigned group, size_t v)
{
    size_t early = early_bytes(work->type);
    size_t bytes = part_bytes(work->type) - early / SUPER_PARTS;
    size_t share_bytes = bytes / (PANEL_VECTORS / 2);
    const char *share =
        work->panel + work->prefetch.distance_bytes + early + part * bytes + v / 2 * share_bytes;
    __asm__("" : "+r"(share)); /* else each line's address is kept on the stack */
    size_t lines = (share_bytes + 63) / 64;
    size_t first = group * lines / GROUPS;
    prefetch_ahead((prefetching){work->prefetch.level, 0}, share + 64 * first,
                   64 * ((group + 1) * lines / GROUPS - first));
}

/* Called for each part of a tile that reads no panel. It asks for the next tile's inputs, and for
 * a little of the next piece. */
INLINE void prefetch_for_later(const ifp_product *piece, ifp_tensor_type type,
                               const ifp_input_block *const *inputs, size_t first, size_t tokens,
                               size_t part)
{
    if (piece->tokens >= FAR_INPUTS_TOKENS) {
        UNROLL
        for (size_t i = 0; i < tokens; i++)
            __builtin_prefetch((const char *)&inputs[i][part].offset +
                               tokens * piece->input_stride_bytes);
    }
    size_t asked_bytes = (first * SUPER_PARTS + part * tokens) * TRICKLE_BYTES;
    prefetch_ahead((prefetching){2, SUPER_PARTS * part_bytes(type)},
                   (const char *)piece->panel + asked_bytes, tokens * TRICKLE_BYTES);
}

INLINE vfloat add_sum(vfloat total, ifp_tensor_type type, vint sum, sum_factors f,
                      const ifp_input_block *input)
{
    if (has_super_blocks(type))
        return add_segment(total, dot_finish_times(type, sum, f.scale), input);
    return add_plain_block(total, type, to_floats(dot_finish(type, sum, input)), f, input);
}

/* Sets `t` to `sofar` plus a segment, for the vectors v and v + 1. `inputs` has each token's first
 * block. */
INLINE void multiply_segment(tile *t, const tile *sofar, const tile_work *work,
                             const ifp_input_block *const *inputs, size_t part, unsigned segment,
                             size_t v)
{
    ifp_tensor_type type = work->type;
    unsigned groups = GROUPS / segments_of(type);
    /* Else the compiler loads all the inputs once for the whole panel, and must spill them. */
    __asm__ volatile("" ::: "memory");

    vint sums[BYTE_TILE_TOKENS][2];
    UNROLL
    for (size_t i = 0; i < work->tokens; i++)
        sums[i][0] = sums[i][1] = dot_start(type, inputs[i] + part);
    UNROLL
    for (unsigned group = 0; group < GROUPS; group++) {
        if (group / groups != segment)
            continue;
        if (work->role != LATER_TILE)
            prefetch_for_group(work, part, group, v);
        vint weights[2] = {values_of(work, part, group, v), values_of(work, part, group, v + 1)};
        UNROLL
        for (size_t i = 0; i < work->tokens; i++)
            dot_add(type, sums[i], weights, splat_bytes(inputs[i][part].values + 4 * group));
    }

    sum_factors factors[2] = {factors_for(work, part, segment, v),
                              factors_for(work, part, segment, v + 1)};
    UNROLL
    for (size_t i = 0; i < work->tokens; i++) {
        const vfloat *totals = &sofar->sums[i][v];
        vfloat low = add_sum(totals[0], type, sums[i][0], factors[0], inputs[i] + part);
        vfloat high = add_sum(totals[1], type, sums[i][1], factors[1], inputs[i] + part);
        t->sums[i][v] = low;
        t->sums[i][v + 1] = high;
        keep_order();
    }
}

INLINE void multiply_tile(const ifp_product *piece, const tile_work *work, size_t first)
{
    ifp_tensor_type type = work->type;
    size_t tokens = work->tokens;
    const ifp_input_block *inputs[BYTE_TILE_TOKENS];
    UNROLL
    for (size_t i = 0; i < tokens; i++)
        inputs[i] = inputs_of(piece, first + i);
    /* A tile of more than two vectors is in memory, where reading zeros beats writing them. */
    static const tile zeros;
    tile t;
    const tile *sofar = has_super_blocks(type) && PANEL_VECTORS > 2 ? &zeros : &t;
    if (!has_super_blocks(type))
        tile_load(&t, piece, first, tokens);
    else if (PANEL_VECTORS == 2)
        tile_clear(&t, tokens);

    size_t parts = has_super_blocks(type) ? SUPER_PARTS : piece->columns / IFP_BLOCK_COLUMNS;
#pragma GCC unroll 1
    for (size_t part = 0; part < parts; part++, sofar = &t) {
        if (work->role == LATER_TILE)
            prefetch_for_later(piece, type, inputs, first, tokens, part);
        for (size_t v = 0; v < PANEL_VECTORS; v += 2) {
            multiply_segment(&t, sofar, work, inputs, part, 0, v);
            if (block_formats[type].two_scales)
                multiply_segment(&t, &t, work, inputs, part, 1, v);
        }
    }

    if (has_super_blocks(type))
        add_super_block(piece, type, &work->unpacked->factors, t.sums, first, tokens);
    else
        tile_store(&t, piece, first, tokens);
}

/* Returns `tokens`. */
INLINE size_t first_tile(const ifp_product *piece, unpacked_piece *unpacked, ifp_tensor_type type,
                         size_t tokens, prefetching prefetch)
{
    size_t share_bytes = early_bytes(type) / PANEL_VECTORS;
    for (size_t v = 0; has_super_blocks(type) && v < PANEL_VECTORS; v++) {
        prefetch_ahead(prefetch, (const char *)piece->panel + v * share_bytes, share_bytes);
        unpack_super_factors(type, piece->panel, v, dot_factor, &unpacked->factors);
    }
    tile_role role = tokens == 1 ? ONLY_TOKEN : FIRST_TILE;
    multiply_tile(piece, &(tile_work){type, role, tokens, prefetch, piece->panel, unpacked}, 0);
    return tokens;
}

/* Returns the first token that they left. */
INLINE size_t later_tiles(const ifp_product *piece, unpacked_piece *unpacked, ifp_tensor_type shape,
                          size_t first, size_t tokens)
{
    tile_work work = {shape, LATER_TILE, tokens, .panel = piece->panel, .unpacked = unpacked};
    for (; piece->tokens - first >= tokens; first += tokens)
        multiply_tile(piece, &work, first);
    return first;
}

INLINE void multiply_later_tokens_as(const ifp_product *piece, unpacked_piece *unpacked,
                                     ifp_tensor_type shape, size_t first, size_t most_tokens)
{
    if (most_tokens == BYTE_TILE_TOKENS)
        first = later_tiles(piece, unpacked, shape, first, BYTE_TILE_TOKENS);
    first = later_tiles(piece, unpacked, shape, first, 4);
    first = later_tiles(piece, unpacked, shape, first, 2);
    later_tiles(piece, unpacked, shape, first, 1);
}

#define SHAPE_CASE(type, name)                                                                     \
    if (shape_of(type) == (type) && shape == (type))                                               \
        multiply_later_tokens_as(piece, unpacked, type, first, most_tokens);

__attribute__((noinline)) static void multiply_later_tokens(const ifp_product *piece,
                                                            unpacked_piece *unpacked, size_t first,
                                                            size_t most_tokens)
{
    ifp_tensor_type shape = shape_of(piece->type);
    EACH_QUANTIZED_TYPE(SHAPE_CASE)
}

INLINE void byte_product(const ifp_product *product, ifp_tensor_type type,
                         const ifp_variant *variant)
{
    unpacked_piece unpacked;
    ifp_product piece = *product;
    for (size_t column = 0; piece.tokens > 0 && column < product->columns;
         column += PIECE_COLUMNS) {
        move_to_piece(&piece, product, type, column);
        size_t done;
        if (piece.tokens >= FIRST_TILE_TOKENS)
            done = first_tile(&piece, &unpacked, type, FIRST_TILE_TOKENS, USUAL_PREFETCHING);
        else if (piece.tokens >= 2)
            done = first_tile(&piece, &unpacked, type, 2, USUAL_PREFETCHING);
        else if (variant->prefetch_level == 1)
            done =
                first_tile(&piece, &unpacked, type, 1, (prefetching){1, variant->prefetch_bytes});
        else
            done =
                first_tile(&piece, &unpacked, type, 1, (prefetching){2, variant->prefetch_bytes});
        if (done < piece.tokens)
            multiply_later_tokens(&piece, &unpacked, done, variant->tile_tokens);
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

static const ifp_tiles byte_tiles = {
    .isa = ISA, .multiply = multiply_bytes, .other_tile_tokens = 4};

static void use_byte_products(ifp_kernels *kernels, prefetching prefetch)
{
    ifp_variant variant = {.tiles = &byte_tiles,
                           .prefetch_level = prefetch.level,
                           .prefetch_bytes = (unsigned)prefetch.distance_bytes,
                           .tile_tokens = BYTE_TILE_TOKENS};
    for (ifp_tensor_type type = 0; type < IFP_TYPE_SLOTS; type++) {
        if (byte_products[type])
            ifp_use_variant(&kernels->types[type], variant);
    }
}
