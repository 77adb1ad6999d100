/* The layout of an engine's working memory. */
#include "experts.h"

#include <string.h>

/* Each thread's scratch gets pages of its own, so prefetchers stay out of its neighbours'. */
#define PAGE_BYTES 4096

/* The most that any layer needs, in floats unless it says otherwise. */
typedef struct {
    size_t projected, attended, hidden, branch, second_branch; /* for each token */
    size_t tile;
    size_t kv_heads;
    size_t task_rows, task_values; /* of one item of attention */
    size_t part_rows, part_values; /* of all chunks of one sequence */
    size_t delta_row;
} needs;

static void raise_to(size_t *most, size_t value)
{
    *most = ifp_max_size(*most, value);
}

static void add_attention(needs *most, const ifp_engine *engine, const ifp_layer_weights *layer)
{
    const ifp_attention *shape = &layer->shape.attention;
    const ifp_layer_cache *cache = &engine->cache.layers[shape->cache_layer];
    const ifp_matrix *parts = layer->mixer_in.parts;
    size_t panels = parts[IFP_PART_QUERY].panel_count + parts[IFP_PART_ATTENTION_GATE].panel_count;
    size_t task_rows = ifp_attention_tokens(shape) * (shape->heads / shape->kv_heads);
    /* A window can start and end in the same chunk of a ring. */
    size_t part_rows = shape->heads * (cache->chunks + cache->forgets);
    raise_to(&most->projected, panels * IFP_PANEL_ROWS);
    raise_to(&most->tile, IFP_ITEM_TOKENS * layer->mixer_in.span * IFP_PANEL_ROWS);
    raise_to(&most->kv_heads, shape->kv_heads);
    raise_to(&most->task_rows, task_rows);
    raise_to(&most->task_values, task_rows * cache->padded_head);
    raise_to(&most->part_rows, part_rows);
    raise_to(&most->part_values, part_rows * cache->padded_head);
}

static needs find_needs(const ifp_engine *engine)
{
    size_t width = engine->config.width, input_width = engine->weights.layer_embeddings.width;
    needs most = {.hidden = input_width, .tile = (size_t)IFP_ITEM_TOKENS * IFP_PANEL_ROWS};
    raise_to(&most.tile, ifp_whole_panels(engine->config.layers * input_width));
    for (size_t i = 0; i < engine->config.layers; i++) {
        const ifp_layer_weights *layer = &engine->weights.layers[i];
        const ifp_layer *shape = &layer->shape;
        if (shape->mixer == IFP_MIXER_ATTENTION) {
            add_attention(&most, engine, layer);
        } else {
            raise_to(&most.projected, layer->mixer_in.units * IFP_PANEL_ROWS);
            raise_to(&most.delta_row, 3 * engine->cache.layers[i].padded_head);
        }
        raise_to(&most.attended, layer->mixer_out.columns);
        raise_to(&most.hidden, shape->ffn.width);
        if (shape->mixer_post_norm || shape->ffn_post_norm || shape->ffn.post_norm ||
            shape->experts.post_norm || shape->output_scale || input_width > 0)
            most.branch = width;
        if (shape->ffn.width > 0 && shape->experts.count > 0)
            most.second_branch = width;
    }
    most.second_branch = ifp_min_size(most.second_branch, most.branch);
    return most;
}

static ifp_token_set take_token_set(ifp_buffer_cursor *at, size_t tokens, size_t width)
{
    ifp_token_set set = {0};
    set.tokens = ifp_take(at, tokens, sizeof *set.tokens);
    set.runs = ifp_take(at, tokens, sizeof *set.runs);
    set.residual = ifp_take_rows(at, tokens, width);
    return set;
}

static ifp_attention_part take_part(ifp_buffer_cursor *at, size_t rows, size_t values)
{
    ifp_attention_part part;
    part.weights = ifp_take(at, rows, sizeof *part.weights);
    part.values = ifp_take(at, values, sizeof *part.values);
    return part;
}

static ifp_scratch take_scratch(ifp_buffer_cursor *at, const ifp_engine *engine, const needs *most)
{
    bool forms[IFP_INPUT_FORMS];
    memcpy(forms, engine->weights.store.takes, sizeof forms);
    forms[IFP_INPUT_FLOATS] = true; /* for norms */
    ifp_scratch scratch;
    at->used = ifp_round_up(at->used, PAGE_BYTES);
    scratch.inputs = ifp_take_inputs(at, forms, IFP_FEW_TOKENS,
                                     ifp_max_size(engine->config.width, most->attended));
    scratch.tiles[0] = ifp_take(at, most->tile, sizeof(float));
    scratch.tiles[1] = ifp_take(at, (size_t)IFP_ITEM_TOKENS * IFP_PANEL_ROWS, sizeof(float));
    scratch.queries = ifp_take(at, most->task_values, sizeof(float));
    scratch.scores = ifp_take(at, most->task_rows * IFP_CHUNK_POSITIONS, sizeof(float));
    scratch.chunk = take_part(at, most->task_rows, most->task_values);
    scratch.total = take_part(at, most->task_rows, most->task_values);
    scratch.unmixed =
        ifp_take(at, (IFP_MAX_CONVOLUTION + IFP_DELTA_TOKENS) * most->delta_row, sizeof(float));
    scratch.mixed = ifp_take(at, IFP_DELTA_TOKENS * most->delta_row, sizeof(float));
    return scratch;
}

/* Floats that need no norm are multiplied where they are, so those rows need only be the width. */
static ifp_inputs take_shared_inputs(ifp_buffer_cursor *at, const ifp_engine *engine,
                                     size_t columns)
{
    bool forms[IFP_INPUT_FORMS];
    memcpy(forms, engine->weights.store.takes, sizeof forms);
    size_t batch = engine->options.batch, float_rows = forms[IFP_INPUT_FLOATS] ? batch : 0;
    forms[IFP_INPUT_FLOATS] = false;
    ifp_inputs inputs = ifp_take_inputs(at, forms, batch, columns);
    inputs.forms[IFP_INPUT_FLOATS] =
        ifp_as_inputs(ifp_take_rows(at, float_rows, engine->config.width));
    return inputs;
}

static ifp_inputs take_hidden(ifp_buffer_cursor *at, const ifp_engine *engine, size_t columns)
{
    bool forms[IFP_INPUT_FORMS] = {0};
    for (size_t i = 0; i < engine->config.layers; i++) {
        const ifp_layer_weights *layer = &engine->weights.layers[i];
        for (ifp_input_form form = 0; form < IFP_INPUT_FORMS; form++)
            forms[form] |= layer->ffn.down.takes[form] || layer->input.out.takes[form];
    }
    return ifp_take_inputs(at, forms, engine->options.batch, columns);
}

size_t ifp_buffers_lay_out(ifp_engine *engine, unsigned threads, char *memory)
{
    const ifp_model_config *config = &engine->config;
    const ifp_weights *weights = &engine->weights;
    size_t batch = engine->options.batch, sequences = engine->options.sequences;
    needs most = find_needs(engine);
    ifp_buffer_cursor at = {0};
    at.memory = memory;

    engine->lengths = ifp_take(&at, sequences, sizeof *engine->lengths);
    engine->all = take_token_set(&at, batch, config->width);
    engine->outputs = take_token_set(&at, engine->options.outputs, config->width);
    engine->firsts = ifp_take(&at, sequences, sizeof *engine->firsts);
    engine->earliest = ifp_take(&at, sequences, sizeof *engine->earliest);
    engine->cosines = ifp_take_rows(&at, batch, weights->rotations.row_floats);
    engine->sines = ifp_take_rows(&at, batch, weights->rotations.row_floats);
    /* The last panel of a layer's slice may reach past the last slice. */
    size_t input_width = weights->layer_embeddings.width;
    engine->layer_inputs = ifp_take_rows(&at, input_width > 0 ? batch : 0,
                                         config->layers * input_width + IFP_PANEL_ROWS);
    engine->projected = ifp_take_rows(&at, batch, most.projected);
    engine->attended = ifp_take_rows(&at, batch, most.attended);
    engine->branch = ifp_take_rows(&at, batch, most.branch);
    engine->second_branch = ifp_take_rows(&at, batch, most.second_branch);
    engine->ffn_gates = ifp_take(&at, batch, sizeof *engine->ffn_gates);
    engine->inputs = take_shared_inputs(&at, engine, ifp_max_size(config->width, most.attended));
    engine->hidden = take_hidden(&at, engine, most.hidden);
    engine->experts = ifp_take_expert_buffers(&at, engine, threads);
    engine->logits = ifp_take_rows(&at, engine->options.outputs, config->vocab_size);
    engine->parts = take_part(&at, sequences * most.part_rows, sequences * most.part_values);
    engine->parts_done = ifp_take(&at, sequences * most.kv_heads, sizeof *engine->parts_done);
    engine->scratch = ifp_take(&at, threads, sizeof *engine->scratch);
    for (unsigned member = 0; member < threads; member++) {
        ifp_scratch scratch = take_scratch(&at, engine, &most);
        if (memory)
            engine->scratch[member] = scratch;
    }
    return at.used;
}
