/* The products with the chosen experts. All of a wave's experts share one step for each. */
#include "experts.h"

#include "product.h"

#include <string.h>

/* A product prefetches on into what follows its panel. After a jump, it lacks this much. */
#define HEAD_BYTES 1536

typedef struct {
    size_t first, end; /* among the pairs */
    const ifp_expert_run *runs;
    size_t run_count;
} wave;

/* A late member must not read the router's result, and gets no items anyway. */
static wave wave_at(const ifp_pass *pass, size_t number)
{
    const ifp_expert_buffers *buffers = pass->engine->experts;
    size_t pairs = pass->set->count * pass->weights->shape.experts.used;
    size_t first = number * buffers->wave_pairs;
    wave found = {first, ifp_min_size(first + buffers->wave_pairs, pairs), buffers->runs, 0};
    if (!pass->worker->late) {
        found.runs += buffers->wave_starts[number];
        found.run_count = buffers->wave_starts[number + 1] - buffers->wave_starts[number];
    }
    return found;
}

typedef struct {
    const ifp_expert_run *run;
    size_t unit;    /* of its expert */
    size_t stacked; /* the same, counted through all experts */
} expert_item;

/*
 * A member owns the same band of every expert's units. Items go band by band, and within a band
 * run by run, so that a member's share of them reads its own memory whichever experts are chosen.
 */
static expert_item item_at(const wave *w, const ifp_projection *stack, unsigned members,
                           size_t index)
{
    size_t units = stack->units / stack->stack;
    unsigned owner = (unsigned)(((index / w->run_count + 1) * members - 1) / units);
    size_t first = ifp_share_start(units, owner, members);
    size_t band = ifp_share_start(units, owner + 1, members) - first;
    size_t within = index - first * w->run_count;
    expert_item item = {&w->runs[within / band], first + within % band, 0};
    item.stacked = item.run->expert * units + item.unit;
    return item;
}

static bool take_item(const ifp_pass *pass, const wave *w, const ifp_projection *stack,
                      expert_item *item)
{
    unsigned members = pass->worker->members;
    size_t count = w->run_count * (stack->units / stack->stack), index;
    if (!ifp_worker_take(pass->worker, count, &index) || w->run_count == 0)
        return false;
    *item = item_at(w, stack, members, index);
    if (index + 1 < ifp_share_start(count, pass->worker->member + 1, members)) {
        expert_item next = item_at(w, stack, members, index + 1);
        for (size_t at = 0; next.run != item->run && at < HEAD_BYTES; at += IFP_CACHE_LINE)
            __builtin_prefetch(stack->parts[0].panels[next.stacked] + at, 0, 2);
    }
    return true;
}

/* A run's inputs as consecutive rows: where they are, or else in the member's own buffer. */
static ifp_input_slice gather(const ifp_pass *pass, const ifp_inputs *inputs,
                              const ifp_expert_run *run)
{
    const ifp_expert_buffers *buffers = pass->engine->experts;
    const ifp_projection *gate_up = &pass->weights->experts.gate_up;
    const uint32_t *tokens = buffers->tokens + run->first;
    if (tokens[run->count - 1] - tokens[0] == run->count - 1)
        return (ifp_input_slice){inputs, tokens[0], run->count, run->rereads};

    const ifp_inputs *own = &buffers->gathered[pass->worker->member];
    for (ifp_input_form form = 0; form < IFP_INPUT_FORMS; form++) {
        size_t bytes =
            ifp_div_up(gate_up->columns, IFP_BLOCK_COLUMNS) * ifp_input_block_bytes(form);
        for (size_t i = 0; gate_up->takes[form] && i < run->count; i++)
            memcpy(ifp_input_at(own, form, i, 0), ifp_input_at(inputs, form, tokens[i], 0), bytes);
    }
    return (ifp_input_slice){own, 0, run->count, run->rereads};
}

static void step_gate_up(const ifp_pass *pass, const ifp_inputs *inputs, size_t wave_number)
{
    const ifp_expert_weights *weights = &pass->weights->experts;
    wave w = wave_at(pass, wave_number);
    const ifp_expert_run *gathered = NULL;
    ifp_input_slice slice = {0};
    for (expert_item item; take_item(pass, &w, &weights->gate_up, &item);) {
        if (!gathered || item.run != gathered)
            slice = gather(pass, inputs, item.run);
        gathered = item.run;
        ifp_panel_gated(pass, &weights->gate_up, item.stacked, slice, &weights->down,
                        &pass->engine->experts->hidden, item.run->first - w.first, item.unit);
    }
    ifp_worker_end_step(pass->worker, IFP_STEP_EXPERTS_GATE_UP, pass->layer);
}

/* A panel's results, from a pair of the wave on. */
static ifp_float_rows results_from(const ifp_expert_buffers *buffers, size_t panel, size_t pair)
{
    return (ifp_float_rows){
        buffers->results + (panel * buffers->wave_pairs + pair) * IFP_PANEL_ROWS, IFP_PANEL_ROWS};
}

static void multiply_down(const ifp_pass *pass, const wave *w, expert_item item)
{
    const ifp_expert_buffers *buffers = pass->engine->experts;
    const ifp_expert_weights *weights = &pass->weights->experts;
    const ifp_expert_run *run = item.run;
    ifp_input_slice slice = {&buffers->hidden, run->first - w->first, run->count, run->rereads};
    ifp_target own = ifp_replacing(results_from(buffers, item.unit, slice.first));
    if (weights->down_scales)
        own.scale = weights->down_scales[run->expert];
    ifp_panel_product(pass, &weights->down.parts[0], item.stacked, slice, own);
    for (size_t i = 0; weights->down_bias && i < run->count; i++)
        pass->engine->kernels.blend(ifp_buffer_row(own.rows, i), 1,
                                    weights->down_bias + item.stacked * IFP_PANEL_ROWS, 1,
                                    IFP_PANEL_ROWS);
}

static void add_results(const ifp_pass *pass, const wave *w, size_t panel, ifp_target target)
{
    const ifp_expert_buffers *buffers = pass->engine->experts;
    ifp_float_rows sums = ifp_rows_from(target.rows, 0, panel);
    for (size_t token = 0; !target.accumulate && w->first == 0 && token < pass->set->count; token++)
        memset(ifp_buffer_row(sums, token), 0, IFP_PANEL_ROWS * sizeof(float));
    ifp_float_rows results = results_from(buffers, panel, 0);
    for (size_t pair = w->first; pair < w->end; pair++)
        pass->engine->kernels.blend(ifp_buffer_row(sums, buffers->tokens[pair]), 1,
                                    ifp_buffer_row(results, pair - w->first),
                                    target.scale * buffers->weights[pair], IFP_PANEL_ROWS);
}

static void step_down(const ifp_pass *pass, size_t wave_number, ifp_target target)
{
    wave w = wave_at(pass, wave_number);
    for (expert_item item; take_item(pass, &w, &pass->weights->experts.down, &item);) {
        multiply_down(pass, &w, item);
        if (ifp_is_last_item(&pass->engine->experts->panels[item.unit], w.run_count))
            add_results(pass, &w, item.unit, target);
    }
    ifp_worker_end_step(pass->worker, IFP_STEP_EXPERTS_DOWN, pass->layer);
}

void ifp_run_experts(const ifp_pass *pass, ifp_target target)
{
    const ifp_expert_weights *weights = &pass->weights->experts;
    ifp_float_rows residual = pass->set->residual;
    const float *norm = weights->norm ? weights->norm : pass->weights->ffn_norm;

    /* Where preparing the inputs is a step of its own, one can serve both products. */
    bool shares = pass->set->count > IFP_FEW_TOKENS && !weights->router_norm;
    ifp_projection both = {.columns = weights->router.columns};
    for (ifp_input_form form = 0; form < IFP_INPUT_FORMS; form++)
        both.takes[form] = weights->router.takes[form] || (shares && weights->gate_up.takes[form]);
    ifp_inputs inputs =
        ifp_step_prepare(pass, &both, residual, weights->router_norm ? weights->router_norm : norm);
    ifp_step_router(pass, inputs);
    if (!shares)
        inputs = ifp_step_prepare(pass, &weights->gate_up, residual, norm);

    size_t pairs = pass->set->count * pass->weights->shape.experts.used;
    for (size_t number = 0; number * pass->engine->experts->wave_pairs < pairs; number++) {
        step_gate_up(pass, &inputs, number);
        step_down(pass, number, target);
    }
}
