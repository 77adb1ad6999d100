/* The working memory of a mixture of experts. */
#include "experts.h"

/* A wave's results stay in the last-level cache, and it has several items for each thread. */
#define LEAST_WAVE_PAIRS 1024
#define THREAD_WAVE_PAIRS 32

_Static_assert(LEAST_WAVE_PAIRS >= IFP_FEW_TOKENS * IFP_MAX_EXPERTS_USED,
               "a few tokens' inputs serve one step, so they must be one wave");

/* The most that any layer needs. */
typedef struct {
    size_t count, used, width;
    bool inputs[IFP_INPUT_FORMS], hidden[IFP_INPUT_FORMS];
} needs;

static needs find_needs(const ifp_engine *engine)
{
    needs most = {0};
    for (size_t i = 0; i < engine->config.layers; i++) {
        const ifp_layer_weights *layer = &engine->weights.layers[i];
        most.count = ifp_max_size(most.count, layer->shape.experts.count);
        most.used = ifp_max_size(most.used, layer->shape.experts.used);
        most.width = ifp_max_size(most.width, layer->shape.experts.width);
        for (ifp_input_form form = 0; form < IFP_INPUT_FORMS; form++) {
            most.inputs[form] |= layer->experts.gate_up.takes[form];
            most.hidden[form] |= layer->experts.down.takes[form];
        }
    }
    return most;
}

ifp_expert_buffers *ifp_take_expert_buffers(ifp_buffer_cursor *at, const ifp_engine *engine,
                                            unsigned threads)
{
    needs most = find_needs(engine);
    if (most.count == 0)
        return NULL;
    size_t batch = engine->options.batch, width = engine->config.width, pairs = batch * most.used;
    size_t panels = ifp_div_up(width, IFP_PANEL_ROWS);
    ifp_expert_buffers *out = ifp_take(at, 1, sizeof *out);
    ifp_expert_buffers made = {
        .wave_pairs = ifp_min_size(
            pairs, ifp_max_size(LEAST_WAVE_PAIRS, (size_t)threads * THREAD_WAVE_PAIRS))};
    size_t waves = ifp_div_up(pairs, made.wave_pairs);

    made.logits = ifp_take_rows(
        at, batch, ifp_div_up(width, IFP_ROUTER_COLUMNS) * ifp_whole_panels(most.count));
    made.slices = ifp_take(at, ifp_div_up(batch, IFP_ROUTER_TOKENS), sizeof *made.slices);
    made.routed = ifp_take(at, 1, sizeof *made.routed);
    made.choices = ifp_take(at, pairs, sizeof *made.choices);
    made.tokens = ifp_take(at, pairs, sizeof *made.tokens);
    made.weights = ifp_take(at, pairs, sizeof *made.weights);
    /* A run ends with its expert, with its wave, or when it is full. */
    made.runs = ifp_take(at, most.count + waves + pairs / IFP_ITEM_TOKENS, sizeof *made.runs);
    made.wave_starts = ifp_take(at, waves + 1, sizeof *made.wave_starts);
    made.hidden = ifp_take_inputs(at, most.hidden, made.wave_pairs, most.width);
    made.results = ifp_take(at, panels * made.wave_pairs, IFP_PANEL_ROWS * sizeof *made.results);
    made.panels = ifp_take(at, panels, sizeof *made.panels);
    made.gathered = ifp_take(at, threads, sizeof *made.gathered);
    for (unsigned member = 0; member < threads; member++) {
        ifp_inputs own =
            ifp_take_inputs(at, most.inputs, ifp_min_size(batch, IFP_ITEM_TOKENS), width);
        if (out)
            made.gathered[member] = own;
    }
    if (out)
        *out = made;
    return out;
}
