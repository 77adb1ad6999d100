#include "model.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define CONTEXT_BYTES (1 << 20)

typedef stand_in_tensor *value;

typedef struct {
    stand_in_context *context;
    model_options options;
    int layer;  /* -1 outside them */
    int tokens; /* of the next nodes */
    value positions;
} builder;

static value node(const builder *b, const char *op, int width, value first, value second)
{
    return stand_in_add(b->context,
                        (stand_in_spec){op, .extents = {width, b->tokens},
                                        .sources = {first, second}, .is_empty = b->tokens == 0});
}

static value weights(const builder *b, const char *role, int columns, int rows, int count)
{
    char name[64];
    if (b->layer < 0)
        snprintf(name, sizeof name, "%s.weight", role);
    else
        snprintf(name, sizeof name, "blk.%d.%s.weight", b->layer, role);
    bool in_floats = rows == 1 || rows == EXPERTS ||
                     (b->options.in_floats && strcmp(name, b->options.in_floats) == 0);
    return stand_in_add(b->context, (stand_in_spec){.name = b->options.without_names ? NULL : name,
                                                    .type = in_floats ? TYPE_F32 : TYPE_Q8_0,
                                                    .extents = {columns, rows, count}});
}

static value product(const builder *b, const char *role, value input, int columns, int rows)
{
    return node(b, "MUL_MAT", rows, weights(b, role, columns, rows, 1), input);
}

static value norm(const builder *b, const char *role, value input)
{
    value factors = weights(b, role, WIDTH, 1, 1);
    if (stand_in_fuses())
        return node(b, "FUSED_RMS_NORM", WIDTH, input, factors);
    return node(b, "MUL", WIDTH, node(b, "RMS_NORM", WIDTH, input, NULL), factors);
}

static value make_mask(const builder *b)
{
    const model_options *o = &b->options;
    bool in_floats = o->without_flash || o->casts_mask;
    stand_in_spec spec = {.type = in_floats ? TYPE_F32 : TYPE_F16,
                          .flags = FLAG_INPUT,
                          .extents = {CACHE_POSITIONS, b->tokens},
                          .is_on_gpu = o->is_on_gpu};
    value mask = stand_in_add(b->context, spec);
    for (int i = 0; !o->is_on_gpu && i < b->tokens * CACHE_POSITIONS; i++) {
        int token = i / CACHE_POSITIONS, position = o->past + token % o->tokens;
        int seen = i % CACHE_POSITIONS - token / o->tokens * (o->past + o->tokens);
        bool sees = seen >= 0 && seen <= position && (!o->window || position - seen < o->window);
        if (in_floats)
            ((float *)ggml_get_data(mask))[i] = sees ? 0 : -INFINITY;
        else
            ((uint16_t *)ggml_get_data(mask))[i] = sees ? 0 : 0xfc00;
    }
    spec = (stand_in_spec){"CPY", .type = TYPE_F16, .extents = {CACHE_POSITIONS, b->tokens},
                           .sources = {mask}};
    return o->casts_mask ? stand_in_add(b->context, spec) : mask;
}

/* Stores the new rows, and gives a view of all. */
static value cached(const builder *b, value rows, bool transposed)
{
    stand_in_spec spec = {.type = TYPE_F16, .extents = {HEAD_SIZE, CACHE_POSITIONS}};
    value cache = stand_in_add(b->context, spec);
    spec.op = "SET_ROWS";
    spec.sources[0] = rows;
    stand_in_add(b->context, spec);
    spec.op = "VIEW";
    spec.sources[0] = cache;
    spec.extents[transposed] = HEAD_SIZE;
    spec.extents[!transposed] = CACHE_POSITIONS;
    return stand_in_add(b->context, spec);
}

static value by_head(const builder *b, const char *op, int width, value first, value second)
{
    return stand_in_add(b->context, (stand_in_spec){op, .extents = {width, b->tokens, HEADS},
                                                    .sources = {first, second}});
}

static value attention(const builder *b, value input, value mask)
{
    value queries = product(b, "attn_q", input, WIDTH, WIDTH);
    value keys = product(b, "attn_k", input, WIDTH, HEAD_SIZE);
    value values = product(b, "attn_v", input, WIDTH, HEAD_SIZE);
    queries = by_head(b, "PERMUTE", HEAD_SIZE, node(b, "ROPE", WIDTH, queries, b->positions), NULL);
    keys = cached(b, node(b, "ROPE", HEAD_SIZE, keys, NULL), false);
    values = cached(b, values, b->options.without_flash);
    if (!b->options.without_flash)
        return stand_in_add(b->context,
                            (stand_in_spec){"FLASH_ATTN_EXT", .extents = {WIDTH, b->tokens},
                                            .sources = {queries, keys, values, mask}});
    value scores = by_head(b, "MUL_MAT", CACHE_POSITIONS, keys, queries);
    scores = by_head(b, "SOFT_MAX", CACHE_POSITIONS, scores, mask);
    return node(b, "PERMUTE", WIDTH, by_head(b, "MUL_MAT", HEAD_SIZE, values, scores), NULL);
}

static value feed_forward(const builder *b, value input)
{
    value hidden;
    if (stand_in_fuses()) {
        stand_in_spec spec = {"FUSED_UP_GATE", .extents = {HIDDEN, b->tokens},
                              .is_empty = b->tokens == 0};
        spec.sources[0] = weights(b, "ffn_up", WIDTH, HIDDEN, 1);
        spec.sources[1] = weights(b, "ffn_gate", WIDTH, HIDDEN, 1);
        spec.sources[2] = input;
        hidden = stand_in_add(b->context, spec);
    } else {
        value gate = product(b, "ffn_gate", input, WIDTH, HIDDEN);
        hidden = node(b, "GLU", HIDDEN, gate, product(b, "ffn_up", input, WIDTH, HIDDEN));
    }
    return product(b, "ffn_down", hidden, HIDDEN, WIDTH);
}

static value by_expert(const builder *b, const char *op, int width, const value sources[4])
{
    stand_in_spec spec = {op, .extents = {width, EXPERTS_USED, b->tokens}};
    memcpy(spec.sources, sources, 4 * sizeof *sources);
    return stand_in_add(b->context, spec);
}

static value experts(const builder *b, value input)
{
    value scores = product(b, "ffn_gate_inp", input, WIDTH, EXPERTS);
    scores = node(b, "SOFT_MAX", EXPERTS, scores, NULL);
    value chosen = stand_in_add(b->context, (stand_in_spec){"ARGSORT", .type = TYPE_I32,
                                                            .extents = {EXPERTS_USED, b->tokens},
                                                            .sources = {scores},
                                                            .is_on_gpu = b->options.is_on_gpu});
    value gate = weights(b, "ffn_gate_exps", WIDTH, HIDDEN, EXPERTS);
    value up = weights(b, "ffn_up_exps", WIDTH, HIDDEN, EXPERTS);
    value hidden;
    if (stand_in_fuses()) {
        hidden = by_expert(b, "MOE_FUSED_UP_GATE", HIDDEN, (value[4]){up, gate, input, chosen});
    } else {
        gate = by_expert(b, "MUL_MAT_ID", HIDDEN, (value[4]){gate, input, chosen});
        up = by_expert(b, "MUL_MAT_ID", HIDDEN, (value[4]){up, input, chosen});
        hidden = by_expert(b, "GLU", HIDDEN, (value[4]){gate, up});
    }
    value down = weights(b, "ffn_down_exps", HIDDEN, WIDTH, EXPERTS);
    return by_expert(b, "MUL_MAT_ID", WIDTH, (value[4]){down, hidden, chosen});
}

static value numbers(const builder *b, int count)
{
    return stand_in_add(b->context, (stand_in_spec){.type = TYPE_I32,
                                                    .flags = FLAG_INPUT,
                                                    .extents = {count},
                                                    .is_empty = count == 0});
}

/* Leaves only those tokens for the next nodes. */
static value list_outputs(builder *b)
{
    int all = b->tokens;
    b->tokens = 0;
    for (int i = 0; i < all; i++)
        b->tokens += b->options.outputs[i];
    value list = numbers(b, b->tokens);
    for (int i = 0, count = 0; i < all; i++)
        if (b->options.outputs[i])
            ((int32_t *)ggml_get_data(list))[count++] = i;
    return list;
}

stand_in_context *build_model(model_options options)
{
    int sequences = options.sequences ? options.sequences : 1;
    builder b = {ggml_init((stand_in_options){.bytes = CONTEXT_BYTES}), options, -1,
                 options.tokens * sequences, NULL};
    value ids = numbers(&b, b.tokens);
    if (options.positions) {
        b.positions = numbers(&b, b.tokens);
        memcpy(ggml_get_data(b.positions), options.positions, b.tokens * sizeof(int32_t));
    }
    value sum = node(&b, "GET_ROWS", WIDTH, weights(&b, "token_embd", WIDTH, VOCABULARY, 1), ids);
    value mask = make_mask(&b);
    for (b.layer = 0; b.layer < LAYERS; b.layer++) {
        value mixed = attention(&b, norm(&b, "attn_norm", sum), mask);
        sum = node(&b, "ADD", WIDTH, product(&b, "attn_output", mixed, WIDTH, WIDTH), sum);
        value input = norm(&b, "ffn_norm", sum);
        bool has_experts = b.layer == LAYERS - 1 && !options.without_experts;
        sum =
            node(&b, "ADD", WIDTH, has_experts ? experts(&b, input) : feed_forward(&b, input), sum);
    }
    b.layer = -1;
    if (options.outputs)
        ids = list_outputs(&b);
    else
        b.tokens = options.without_logits ? 0 : sequences;
    value last = norm(&b, "output_norm", node(&b, "GET_ROWS", WIDTH, sum, ids));
    product(&b, "output", last, WIDTH, VOCABULARY);
    return b.context;
}
