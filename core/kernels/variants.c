#include <inferprof/variants.h>

#include <inferprof/checked.h>
#include <inferprof/memory.h>
#include <inferprof/random.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* At a distance of 0, running ahead is left to the CPU's own prefetcher. */
static const struct {
    unsigned level, bytes;
} prefetches[] = {{1, 768}, {1, 1536}, {1, 6144}, {1, 12288}, {2, 0}, {2, 1536}, {2, 6144}};

ifp_variant_name ifp_name_variant(const ifp_variant *variant, ifp_regime regime)
{
    ifp_variant_name name;
    const char *isa = ifp_isa_name(variant->tiles->isa);
    if (variant->tiles->isa == IFP_ISA_REF)
        snprintf(name.text, sizeof name.text, "%s", isa);
    else if (variant->fallback)
        snprintf(name.text, sizeof name.text, "%s, %s", isa, variant->tiles->method);
    else if (regime == IFP_ONE_TOKEN)
        snprintf(name.text, sizeof name.text, "%s, L%u prefetch %u B ahead", isa,
                 variant->prefetch_level, variant->prefetch_bytes);
    else
        snprintf(name.text, sizeof name.text, "%s, tiles of %u tokens%s", isa, variant->tile_tokens,
                 variant->unpacks ? ", unpacked once" : "");
    return name;
}

typedef struct {
    ifp_tensor_type type;
    ifp_regime regime;
    ifp_variant *items;
    size_t count;
} variant_list;

static void add(variant_list *list, ifp_variant variant)
{
    if (list->count < IFP_MAX_VARIANTS &&
        strcmp(ifp_name_variant(&variant, list->regime).text,
               ifp_name_variant(&list->items[0], list->regime).text) != 0)
        list->items[list->count++] = variant;
}

static void add_for_one_token(variant_list *list, ifp_variant variant)
{
    for (size_t i = 0; !variant.fallback && i < IFP_COUNT(prefetches); i++) {
        variant.prefetch_level = prefetches[i].level;
        variant.prefetch_bytes = prefetches[i].bytes;
        add(list, variant);
    }
}

/* Only the vector tiles in use are tried in all their shapes. */
static void add_for_many_tokens(variant_list *list, ifp_variant variant)
{
    if (variant.fallback || variant.tiles != list->items[0].tiles) {
        add(list, variant);
        return;
    }
    const unsigned sizes[] = {variant.tile_tokens, variant.tiles->other_tile_tokens};
    for (size_t i = 0; i < IFP_COUNT(sizes) && sizes[i] > 0; i++) {
        variant.tile_tokens = sizes[i];
        variant.unpacks = false;
        add(list, variant);
        variant.unpacks = true;
        if (variant.tiles->can_unpack && list->type != IFP_TYPE_F32)
            add(list, variant);
    }
}

size_t ifp_variants_list(const ifp_kernels *kernels, ifp_tensor_type type, ifp_regime regime,
                         ifp_variant out[IFP_MAX_VARIANTS])
{
    const ifp_type_kernels *own = &kernels->types[type];
    variant_list list = {.type = type, .regime = regime, .items = out, .count = 1};
    out[0] = own->variants[regime];
    for (size_t i = 0; i < own->offer_count; i++) {
        if (regime == IFP_ONE_TOKEN)
            add_for_one_token(&list, own->offers[i]);
        else
            add_for_many_tokens(&list, own->offers[i]);
    }
    return list.count;
}

void ifp_make_up_panels(void *panels, size_t bytes)
{
    /* With this exponent, any 16 bits are a normal number as F16, as BF16, and atop an F32.
     * Any byte, as MXFP4's scale, is then neither tiny nor so large that sums overflow. */
    uint64_t seed = 1, *words = panels;
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        words[i] = (ifp_random_next(&seed) & 0x837f837f837f837fU) + 0x2c402c402c402c40U;
}

void *ifp_make_up_inputs(const ifp_kernels *kernels, ifp_input_form form, ifp_product *product)
{
    /* An odd stride spreads the tokens over the cache's sets, as the engine's does. */
    size_t row_blocks = product->columns / IFP_BLOCK_COLUMNS | 1;
    size_t count = product->tokens * row_blocks, bytes = ifp_input_block_bytes(form);
    char *blocks = aligned_alloc(IFP_CACHE_LINE, ifp_round_up(count * bytes, IFP_CACHE_LINE));
    uint64_t seed = 2;
    for (size_t b = 0; blocks && b < count; b++) {
        float values[IFP_BLOCK_COLUMNS];
        for (size_t i = 0; i < IFP_BLOCK_COLUMNS; i++)
            values[i] = ifp_random_signed(&seed);
        kernels->convert[form](values, blocks + b * bytes, 1);
    }
    product->inputs = blocks;
    product->input_stride_bytes = row_blocks * bytes;
    return blocks;
}

static void multiply_once(const ifp_variant *variant, ifp_product product, float *outputs)
{
    product.outputs = outputs;
    ifp_tiles_enter(variant->tiles);
    ifp_multiply_as(variant, &product);
    ifp_tiles_leave(variant->tiles);
}

bool ifp_variant_agrees(const ifp_kernels *kernels, ifp_tensor_type type, ifp_regime regime,
                        const ifp_variant *variant)
{
    enum {
        COLUMNS = 768, /* more than one piece of unpacked weights for matrix tiles */
        TOKENS = 47    /* whole tiles of any size, and what is left after them */
    };
    if (variant->tiles->permit && !variant->tiles->permit())
        return false;
    const ifp_type_kernels *own = &kernels->types[type];
    size_t bytes = ifp_panel_bytes(ifp_type_lookup(type), COLUMNS);
    void *panel = aligned_alloc(IFP_CACHE_LINE, bytes);
    ifp_product product = {.type = type,
                           .panel = panel,
                           .columns = COLUMNS,
                           .output_stride = IFP_PANEL_ROWS,
                           .tokens = regime == IFP_ONE_TOKEN ? 1 : TOKENS};
    void *inputs = ifp_make_up_inputs(kernels, own->inputs, &product);
    float expected[TOKENS * IFP_PANEL_ROWS] = {0}, found[TOKENS * IFP_PANEL_ROWS] = {0};
    bool agrees = panel && inputs;
    if (agrees) {
        ifp_make_up_panels(panel, bytes);
        multiply_once(&own->variants[regime], product, expected);
        multiply_once(variant, product, found);
    }
    for (size_t i = 0; i < IFP_COUNT(found); i++)
        agrees &= found[i] == expected[i];
    free(inputs);
    free(panel);
    return agrees;
}

bool ifp_variant_adopt(ifp_kernels *kernels, ifp_tensor_type type, ifp_regime regime,
                       const char *name)
{
    ifp_variant variants[IFP_MAX_VARIANTS];
    size_t count = ifp_variants_list(kernels, type, regime, variants);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(ifp_name_variant(&variants[i], regime).text, name) == 0 &&
            ifp_variant_agrees(kernels, type, regime, &variants[i])) {
            kernels->types[type].variants[regime] = variants[i];
            if (variants[i].tiles->enter)
                kernels->to_enter = variants[i].tiles;
            return true;
        }
    }
    return false;
}
