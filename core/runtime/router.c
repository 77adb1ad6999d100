/* The router's step: its product, each token's choice, and the sorting of the pairs. */
#include "experts.h"

#include <math.h>

/* The logits of some tokens, from one piece of one panel. */
static void multiply_piece(const ifp_pass *pass, const ifp_inputs *inputs, size_t first,
                           size_t count, size_t panel, size_t piece)
{
    const ifp_matrix *router = &pass->weights->experts.router.parts[0];
    ifp_input_form form = router->kernels->inputs;
    size_t column = piece * IFP_ROUTER_COLUMNS;
    ifp_float_rows outputs =
        ifp_rows_from(pass->engine->experts->logits, first, piece * router->panel_count + panel);
    ifp_product product = {
        .type = router->type->type,
        .panel = router->panels[panel] + ifp_panel_bytes(router->type, column),
        .columns = ifp_min_size(IFP_ROUTER_COLUMNS, router->columns - column),
        .inputs = ifp_input_at(inputs, form, first, column / IFP_BLOCK_COLUMNS),
        .input_stride_bytes = inputs->forms[form].stride_bytes,
        .outputs = outputs.values,
        .output_stride = outputs.stride,
        .tokens = count,
    };
    ifp_multiply(&pass->engine->kernels, &product);

    size_t rows = ifp_rows_in_panel(router, panel);
    pass->worker->ops += 2 * rows * product.columns * count;
    if (first == 0)
        ifp_worker_count_weights(pass->worker, product.panel,
                                 ifp_panel_bytes(router->type, product.columns) / IFP_PANEL_ROWS *
                                     rows);
}

static void choose(const ifp_pass *pass, size_t token, size_t pieces)
{
    const ifp_kernels *kernels = &pass->engine->kernels;
    const ifp_expert_buffers *buffers = pass->engine->experts;
    const ifp_experts *shape = &pass->weights->shape.experts;
    const ifp_expert_weights *weights = &pass->weights->experts;
    size_t padded = ifp_whole_panels(shape->count);
    float *logits = ifp_buffer_row(buffers->logits, token);
    for (size_t piece = 1; piece < pieces; piece++)
        kernels->blend(logits, 1, logits + piece * padded, 1, padded);
    if (weights->router_norm)
        ifp_scale_into(logits, logits, 1 / sqrtf((float)weights->router.columns), padded);
    if (weights->router_bias)
        kernels->blend(logits, 1, weights->router_bias, 1, padded);
    ifp_choose_experts(kernels, shape, weights->choice_bias, logits,
                       buffers->choices + token * shape->used);
}

/* Cuts the sorted pairs into runs, given how many each expert has. */
static void list_runs(const ifp_expert_buffers *buffers, const uint32_t *counts, size_t experts)
{
    uint32_t pair = 0, runs = 0, waves = 0;
    size_t wave_end = 0;
    for (uint32_t expert = 0; expert < experts; expert++) {
        for (uint32_t left = counts[expert]; left > 0;) {
            if (pair == wave_end) {
                buffers->wave_starts[waves++] = runs;
                wave_end += buffers->wave_pairs;
            }
            uint32_t count =
                (uint32_t)ifp_min_size(left, ifp_min_size(IFP_ITEM_TOKENS, wave_end - pair));
            buffers->runs[runs++] = (ifp_expert_run){expert, pair, count, left < counts[expert]};
            pair += count;
            left -= count;
        }
    }
    buffers->wave_starts[waves] = runs;
}

static void sort_pairs(const ifp_pass *pass)
{
    const ifp_expert_buffers *buffers = pass->engine->experts;
    const ifp_experts *shape = &pass->weights->shape.experts;
    size_t tokens = pass->set->count;
    uint32_t counts[IFP_MAX_EXPERTS] = {0}, places[IFP_MAX_EXPERTS];
    for (size_t i = 0; i < tokens * shape->used; i++)
        counts[buffers->choices[i].expert]++;
    for (uint32_t expert = 0, before = 0; expert < shape->count; before += counts[expert++])
        places[expert] = before;
    const ifp_expert_choice *choice = buffers->choices;
    for (uint32_t token = 0; token < tokens; token++) {
        for (size_t i = 0; i < shape->used; i++, choice++) {
            uint32_t place = places[choice->expert]++;
            buffers->tokens[place] = token;
            buffers->weights[place] = choice->weight;
        }
    }
    list_runs(buffers, counts, shape->count);

    const ifp_observer *observer = pass->worker->observer;
    if (observer && observer->routed)
        observer->routed(
            observer->context,
            &(ifp_routed){(uint32_t)pass->layer, (uint32_t)shape->count, (uint32_t)tokens, counts});
}

void ifp_step_router(const ifp_pass *pass, ifp_inputs inputs)
{
    const ifp_expert_buffers *buffers = pass->engine->experts;
    const ifp_projection *router = &pass->weights->experts.router;
    size_t tokens = pass->set->count, slices = ifp_div_up(tokens, IFP_ROUTER_TOKENS);
    size_t pieces = ifp_div_up(router->columns, IFP_ROUTER_COLUMNS);
    size_t slice_items = router->units * pieces;
    for (size_t item; ifp_worker_take(pass->worker, slices * slice_items, &item);) {
        size_t slice = item / slice_items, first = slice * IFP_ROUTER_TOKENS;
        size_t count = ifp_min_size(IFP_ROUTER_TOKENS, tokens - first);
        multiply_piece(pass, &inputs, first, count, item % slice_items / pieces, item % pieces);
        if (!ifp_is_last_item(&buffers->slices[slice], slice_items))
            continue;
        for (size_t token = first; token < first + count; token++)
            choose(pass, token, pieces);
        if (ifp_is_last_item(buffers->routed, slices))
            sort_pairs(pass);
    }
    ifp_worker_end_step(pass->worker, IFP_STEP_ROUTER, pass->layer);
}
