/* The forward pass, top to bottom. In decode each layer is five steps, and so five barriers. */
#include "steps.h"

#include <string.h>

/* Nothing reads these rows before the barrier that ends the attention step. */
static void keep_only_outputs(ifp_pass *pass)
{
    const ifp_engine *engine = pass->engine;
    const ifp_token_set *outputs = &engine->outputs;
    if (outputs->count == engine->all.count)
        return;
    ifp_worker_need_all(pass->worker);
    for (size_t i = pass->worker->member; i < outputs->count; i += pass->worker->members)
        memcpy(ifp_buffer_row(outputs->residual, i),
               ifp_buffer_row(engine->all.residual, outputs->tokens[i].batch_index),
               engine->config.width * sizeof(float));
    pass->set = outputs;
}

static void run_layer(ifp_pass *pass, const ifp_layer_weights *layer, bool last)
{
    const ifp_engine *engine = pass->engine;

    ifp_inputs inputs =
        ifp_step_prepare(pass, &layer->qkv, pass->set->residual, layer->attention_norm);
    ifp_step_qkv(pass, &layer->qkv, inputs);
    if (last)
        keep_only_outputs(pass);
    ifp_step_attention(pass);

    ifp_float_rows residual = pass->set->residual;
    inputs = ifp_step_prepare(pass, &layer->attention_out, engine->attended, NULL);
    ifp_step_project(pass, IFP_STEP_ATTENTION_OUT, &layer->attention_out, inputs, residual);

    inputs = ifp_step_prepare(pass, &layer->gate_up, residual, layer->ffn_norm);
    ifp_step_gate_up(pass, &layer->gate_up, inputs, &layer->down);
    ifp_step_project(pass, IFP_STEP_DOWN, &layer->down, engine->hidden, residual);
}

void ifp_forward(ifp_worker *worker, void *context)
{
    ifp_engine *engine = context;
    const ifp_weights *weights = &engine->weights;
    size_t layers = engine->config.layers;
    ifp_pass pass = {.engine = engine,
                     .worker = worker,
                     .scratch = &engine->scratch[worker->member],
                     .overflow = &engine->overflow,
                     .set = &engine->all,
                     .layer = IFP_NO_LAYER};

    /* After the last barrier, the first thread may already have closed the engine. */
    const ifp_tiles *tiles = engine->kernels.to_enter;
    ifp_tiles_enter(tiles);
    ifp_step_embed(&pass);
    for (size_t i = 0; i < layers; i++) {
        pass.layer = (int)i;
        run_layer(&pass, &weights->layers[i], i + 1 == layers);
    }
    pass.layer = IFP_NO_LAYER;
    ifp_inputs inputs =
        ifp_step_prepare(&pass, &weights->output, pass.set->residual, weights->output_norm);
    ifp_step_project(&pass, IFP_STEP_LOGITS, &weights->output, inputs, engine->logits);
    ifp_tiles_leave(tiles);
}
