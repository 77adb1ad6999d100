/* The forward pass, top to bottom, as layer.h describes it. A plain layer decodes in five steps. */
#include "steps.h"

#include <math.h>
#include <string.h>

static void project(const ifp_pass *pass, ifp_step step, const ifp_projection *projection,
                    ifp_float_rows source, const float *norm, ifp_target target)
{
    ifp_step_project(pass, step, projection, ifp_step_prepare(pass, projection, source, norm),
                     target);
}

/* A result goes straight into the residual, unless it has to wait for a step that joins it. */
static ifp_target destination(const ifp_pass *pass, bool joined_later)
{
    if (joined_later)
        return ifp_replacing(pass->engine->branch);
    return (ifp_target){.rows = pass->set->residual,
                        .scale = pass->weights->shape.residual_scale,
                        .accumulate = true};
}

/* This is part of the mixer's step, and nothing reads these rows before that has ended. */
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

static void run_mixer(ifp_pass *pass)
{
    const ifp_engine *engine = pass->engine;
    const ifp_layer_weights *layer = pass->weights;
    bool attends = layer->shape.mixer == IFP_MIXER_ATTENTION;

    ifp_inputs inputs =
        ifp_step_prepare(pass, &layer->mixer_in, pass->set->residual, layer->mixer_norm);
    if (attends)
        ifp_step_qkv(pass, inputs);
    else
        ifp_step_project(pass, IFP_STEP_QKV, &layer->mixer_in, inputs,
                         ifp_replacing(engine->projected));
    pass->projected = pass->set;
    if ((size_t)pass->layer == engine->weights.last_caching_layer)
        keep_only_outputs(pass);
    if (attends)
        ifp_step_attention(pass);
    else
        ifp_step_recurrent(pass);

    project(pass, IFP_STEP_ATTENTION_OUT, &layer->mixer_out, engine->attended, NULL,
            destination(pass, layer->mixer_post_norm != NULL));
    if (layer->mixer_post_norm)
        ifp_step_join(pass, &(ifp_join){.norm = layer->mixer_post_norm,
                                        .scale = layer->shape.residual_scale});
}

/* The FFN and the experts both read the residual before either adds to it. */
static void run_feed_forward(const ifp_pass *pass)
{
    const ifp_engine *engine = pass->engine;
    const ifp_layer_weights *layer = pass->weights;
    const ifp_ffn_weights *ffn = &layer->ffn;
    bool has_ffn = layer->shape.ffn.width > 0, has_experts = layer->shape.experts.count > 0;
    ifp_join join = {.two_branches = has_ffn && has_experts,
                     .first_norm = has_ffn ? ffn->post_norm : layer->experts_post_norm,
                     .second_norm = layer->experts_post_norm,
                     .norm = layer->ffn_post_norm,
                     .scale = layer->shape.residual_scale,
                     .output_scale = layer->input.post_norm ? NULL : layer->output_scale};
    bool joins = join.first_norm || join.second_norm || join.norm || join.output_scale;
    ifp_target target = destination(pass, joins);

    if (has_ffn)
        ifp_step_gate_up(
            pass, ifp_step_prepare(pass, &ffn->gate_up, pass->set->residual, layer->ffn_norm));
    if (has_experts)
        ifp_run_experts(pass, joins && has_ffn ? ifp_replacing(engine->second_branch) : target);
    if (has_ffn) {
        target.factors = ffn->output_gate ? engine->ffn_gates : NULL;
        ifp_step_project(pass, IFP_STEP_DOWN, &ffn->down, engine->hidden, target);
    }
    if (joins)
        ifp_step_join(pass, &join);
}

static void take_layer_input(const ifp_pass *pass)
{
    const ifp_layer_input_weights *input = &pass->weights->input;
    ifp_step_gate_input(pass, ifp_step_prepare(pass, &input->gate, pass->set->residual, NULL));
    ifp_step_project(pass, IFP_STEP_DOWN, &input->out, pass->engine->hidden,
                     destination(pass, true));
    ifp_step_join(pass, &(ifp_join){.norm = input->post_norm,
                                    .scale = 1,
                                    .output_scale = pass->weights->output_scale});
}

void ifp_forward(ifp_worker *worker, void *context)
{
    ifp_engine *engine = context;
    const ifp_weights *weights = &engine->weights;
    bool has_layer_inputs = weights->layer_embeddings.width > 0;
    ifp_pass pass = {.engine = engine,
                     .worker = worker,
                     .scratch = &engine->scratch[worker->member],
                     .overflow = &engine->overflow,
                     .set = &engine->all,
                     .layer = IFP_NO_LAYER};

    /* After the last step, the first thread may already have closed the engine. */
    const ifp_tiles *tiles = engine->kernels.to_enter;
    ifp_tiles_enter(tiles);
    ifp_step_embed(&pass);
    if (has_layer_inputs) {
        ifp_target target = {engine->layer_inputs, .scale = 1 / sqrtf((float)engine->config.width)};
        project(&pass, IFP_STEP_EMBED, &weights->layer_embeddings.projection, engine->all.residual,
                NULL, target);
        ifp_step_layer_embeddings(&pass);
    }
    for (size_t i = 0; i < engine->config.layers; i++) {
        pass.layer = (int)i;
        pass.weights = &weights->layers[i];
        run_mixer(&pass);
        run_feed_forward(&pass);
        if (has_layer_inputs)
            take_layer_input(&pass);
    }
    pass.layer = IFP_NO_LAYER;
    ifp_step_logits(
        &pass, ifp_step_prepare(&pass, &weights->output, pass.set->residual, weights->output_norm));
    ifp_tiles_leave(tiles);
}
