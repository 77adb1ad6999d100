/* The steps that look tokens up in tables. */
#include "steps.h"

#include <math.h>

static void look_up(const ifp_pass *pass, const ifp_matrix *table, size_t token, float *values)
{
    size_t row = (size_t)pass->set->tokens[token].token;
    table->kernels->unpack_row(table->type, table->panels[row / IFP_PANEL_ROWS],
                               row % IFP_PANEL_ROWS, table->columns, values);
    pass->worker->bytes += table->panel_bytes / IFP_PANEL_ROWS;
}

void ifp_step_embed(const ifp_pass *pass)
{
    const ifp_engine *engine = pass->engine;
    const ifp_weights *weights = &engine->weights;
    size_t context = ifp_max_size(engine->options.stated_context, engine->options.context);
    for (size_t i; ifp_worker_take(pass->worker, pass->set->count, &i);) {
        float *residual = ifp_buffer_row(pass->set->residual, i);
        look_up(pass, weights->embedding, i, residual);
        ifp_scale_into(residual, residual, weights->embedding_scale, engine->config.width);
        ifp_rotations_fill(&weights->rotations, pass->set->tokens[i].position, context,
                           ifp_buffer_row(engine->cosines, i), ifp_buffer_row(engine->sines, i));
    }
    ifp_worker_end_step(pass->worker, IFP_STEP_EMBED, IFP_NO_LAYER);
}

void ifp_step_layer_embeddings(const ifp_pass *pass)
{
    const ifp_engine *engine = pass->engine;
    const ifp_layer_embedding_weights *weights = &engine->weights.layer_embeddings;
    size_t width = weights->width, all = engine->config.layers * width;
    float *stored = pass->scratch->tiles[0];
    for (size_t i; ifp_worker_take(pass->worker, pass->set->count, &i);) {
        float *row = ifp_buffer_row(engine->layer_inputs, i);
        for (float *slice = row; slice < row + all; slice += width)
            engine->kernels.rms_norm(slice, weights->norm, engine->config.rms_epsilon, slice,
                                     width);
        look_up(pass, &weights->table.parts[0], i, stored);
        for (size_t at = all; at < ifp_whole_panels(all); at++)
            stored[at] = 0;
        engine->kernels.blend(row, (float)M_SQRT1_2, stored, sqrtf((float)width / 2),
                              ifp_whole_panels(all));
    }
    ifp_worker_end_step(pass->worker, IFP_STEP_EMBED, IFP_NO_LAYER);
}
