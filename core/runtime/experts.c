/* The products with the chosen experts. All of a wave's experts share one step for each. */
#include "experts.h"

#include "product.h"

#include <string.h>

/* A product prefetches on into what follows its panel. After a jump, it lacks this much. */
#define HEAD_BYTES 1536
/* Taking an item holds up the stream of weights, so short panels go several to an item. */
#define ITEM_BYTES 65536
#define LEAST_UNITS_TO_JOIN 4 /* of each member; fewer would divide too unevenly */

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

/* One run times a chunk of its expert: some consecutive units. */
typedef struct {
    const ifp_expert_run *run;
    size_t first, count; /* among the expert's units */
    size_t before;       /* the units of the earlier experts */
} expert_item;

/* A step's items. Every expert is cut into the same chunks. */
typedef struct {
    wave wave;
    const ifp_projection *stack;
    size_t units, chunks; /* of an expert */
    unsigned members;
} item_list;

static item_list list_items(const ifp_pass *pass, const ifp_projection *stack, size_t wave_number)
{
    unsigned members = pass->worker->members;
    size_t units = stack->units / stack->stack, chunks = units;
    size_t bytes = units * (stack->parts[0].panel_bytes + stack->parts[1].panel_bytes);
    if (units >= (size_t)members * LEAST_UNITS_TO_JOIN)
        chunks = ifp_min_size(units, members * ifp_div_up(bytes, (size_t)members * ITEM_BYTES));
    return (item_list){wave_at(pass, wave_number), stack, units, chunks, members};
}

/*
 * A member owns the same band of every expert's chunks. Items go band by band, and within a band
 * run by run, so that a member's share of them reads its own memory whichever experts are chosen.
 */
static expert_item item_at(const item_list *list, size_t index)
{
    size_t runs = list->wave.run_count;
    unsigned owner = (unsigned)(((index / runs + 1) * list->members - 1) / list->chunks);
    size_t start = ifp_share_start(list->chunks, owner, list->members);
    size_t band = ifp_share_start(list->chunks, owner + 1, list->members) - start;
    size_t within = index - start * runs, chunk = start + within % band;
    const ifp_expert_run *run = &list->wave.runs[within / band];
    size_t first = list->units * chunk / list->chunks;
    return (expert_item){run, first, list->units * (chunk + 1) / list->chunks - first,
                         run->expert * list->units};
}

static bool take_item(const ifp_pass *pass, const item_list *list, expert_item *item)
{
    size_t count = list->wave.run_count * list->chunks, index;
    if (!ifp_worker_take(pass->worker, count, &index) || list->wave.run_count == 0)
        return false;
    *item = item_at(list, index);
    if (index + 1 < ifp_share_start(count, pass->worker->share + 1, list->members)) {
        expert_item next = item_at(list, index + 1);
        const char *head = list->stack->parts[0].panels[next.before + next.first];
        for (size_t at = 0; next.run != item->run && at < HEAD_BYTES; at += IFP_CACHE_LINE)
            __builtin_prefetch(head + at, 0, 2);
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
    item_list list = list_items(pass, &weights->gate_up, wave_number);
    const ifp_expert_run *gathered = NULL;
    ifp_input_slice slice = {0};
    for (expert_item item; take_item(pass, &list, &item);) {
        if (!gathered || item.run != gathered)
            slice = gather(pass, inputs, item.run);
        gathered = item.run;
        for (size_t unit = item.first; unit < item.first + item.count; unit++)
            ifp_panel_gated(pass, &weights->gate_up, item.before + unit, slice, &weights->down,
                            &pass->engine->experts->hidden, item.run->first - list.wave.first,
                            unit);
    }
    ifp_worker_end_step(pass->worker, IFP_STEP_EXPERTS_GATE_UP, pass->layer);
}

/* Those of the item's chunk, with a row for each pair of the wave. */
static ifp_float_rows results_of(const ifp_expert_buffers *buffers, expert_item item)
{
    return (ifp_float_rows){buffers->results + item.first * buffers->wave_pairs * IFP_PANEL_ROWS,
                            item.count * IFP_PANEL_ROWS};
}

static void multiply_down(const ifp_pass *pass, const wave *w, expert_item item)
{
    const ifp_expert_buffers *buffers = pass->engine->experts;
    const ifp_expert_weights *weights = &pass->weights->experts;
    const ifp_expert_run *run = item.run;
    size_t panel = item.before + item.first;
    ifp_input_slice slice = {&buffers->hidden, run->first - w->first, run->count, run->rereads};
    ifp_target own = ifp_replacing(ifp_rows_from(results_of(buffers, item), slice.first, 0));
    if (weights->down_scales)
        own.scale = weights->down_scales[run->expert];
    for (size_t i = 0; i < item.count; i++)
        ifp_panel_product(pass, &weights->down.parts[0], panel + i, slice,
                          ifp_target_from(own, 0, i));
    for (size_t i = 0; weights->down_bias && i < run->count; i++)
        pass->engine->kernels.blend(ifp_buffer_row(own.rows, i), 1,
                                    weights->down_bias + panel * IFP_PANEL_ROWS, 1,
                                    own.rows.stride);
}

static void add_results(const ifp_pass *pass, const wave *w, expert_item item, ifp_target target)
{
    const ifp_expert_buffers *buffers = pass->engine->experts;
    ifp_float_rows results = results_of(buffers, item);
    ifp_float_rows sums = ifp_rows_from(target.rows, 0, item.first);
    for (size_t token = 0; !target.accumulate && w->first == 0 && token < pass->set->count; token++)
        memset(ifp_buffer_row(sums, token), 0, results.stride * sizeof(float));
    for (size_t pair = w->first; pair < w->end; pair++)
        pass->engine->kernels.blend(ifp_buffer_row(sums, buffers->tokens[pair]), 1,
                                    ifp_buffer_row(results, pair - w->first),
                                    target.scale * buffers->weights[pair], results.stride);
}

static void step_down(const ifp_pass *pass, size_t wave_number, ifp_target target)
{
    item_list list = list_items(pass, &pass->weights->experts.down, wave_number);
    for (expert_item item; take_item(pass, &list, &item);) {
        multiply_down(pass, &list.wave, item);
        if (ifp_is_last_item(&pass->engine->experts->panels[item.first], list.wave.run_count))
            add_results(pass, &list.wave, item, target);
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
