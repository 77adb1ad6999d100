/* The steps that work token by token, and make the inputs of the products. */
#include "steps.h"

#include <math.h>

/* Angles come from repeated multiplication in single precision, as llama.cpp's do. */
static void fill_rotation(const ifp_engine *engine, size_t token)
{
    const ifp_model_config *config = &engine->config;
    const float *divisors = engine->weights.rope_divisors;
    float *cosines = ifp_buffer_row(engine->cosines, token);
    float *sines = ifp_buffer_row(engine->sines, token);
    float ratio = powf(config->rope_base, -2.0F / (float)config->rope_size);
    float theta = (float)engine->all.tokens[token].position;
    for (size_t i = 0; i < config->head_size; i += 2) {
        float angle = 0;
        if (i < config->rope_size)
            angle = (divisors ? theta / divisors[i / 2] : theta) / config->rope_scale;
        cosines[i] = cosines[i + 1] = cosf(angle);
        sines[i + 1] = sinf(angle);
        sines[i] = -sines[i + 1];
        theta *= ratio;
    }
    for (size_t i = 0; i < IFP_PANEL_ROWS; i++) {
        cosines[config->head_size + i] = cosines[i];
        sines[config->head_size + i] = sines[i];
    }
}

void ifp_step_embed(const ifp_pass *pass)
{
    const ifp_engine *engine = pass->engine;
    const ifp_matrix *embedding = engine->weights.embedding;
    for (size_t i; ifp_worker_take(pass->worker, pass->set->count, &i);) {
        size_t token = (size_t)pass->set->tokens[i].token;
        embedding->kernels->unpack_row(embedding->type, embedding->panels[token / IFP_PANEL_ROWS],
                                       token % IFP_PANEL_ROWS, engine->config.width,
                                       ifp_buffer_row(pass->set->residual, i));
        fill_rotation(engine, i);
        pass->worker->bytes += embedding->panel_bytes / IFP_PANEL_ROWS;
    }
    ifp_worker_end_step(pass->worker, IFP_STEP_EMBED, IFP_NO_LAYER);
}

/* Floats are where the norm puts them, or else where they were. */
static bool converts(const ifp_projection *projection, ifp_input_form form)
{
    return form != IFP_INPUT_FLOATS && projection->takes[form];
}

static void prepare_token(const ifp_pass *pass, const ifp_projection *projection,
                          const float *values, const float *norm_weights, const ifp_inputs *inputs,
                          size_t token)
{
    const ifp_kernels *kernels = &pass->engine->kernels;
    if (norm_weights) {
        float *normed = projection->takes[IFP_INPUT_FLOATS]
                            ? ifp_input_at(inputs, IFP_INPUT_FLOATS, token, 0)
                            : ifp_input_at(&pass->scratch->inputs, IFP_INPUT_FLOATS, 0, 0);
        kernels->rms_norm(values, norm_weights, pass->engine->config.rms_epsilon, normed,
                          projection->columns);
        values = normed;
    }
    for (ifp_input_form form = 0; form < IFP_INPUT_FORMS; form++) {
        if (converts(projection, form))
            kernels->convert[form](values, ifp_input_at(inputs, form, token, 0),
                                   ifp_div_up(projection->columns, IFP_BLOCK_COLUMNS));
    }
}

ifp_inputs ifp_step_prepare(const ifp_pass *pass, const ifp_projection *projection,
                            ifp_float_rows source, const float *norm_weights)
{
    size_t count = pass->set->count;
    bool few = count <= IFP_FEW_TOKENS;
    ifp_inputs inputs = few ? pass->scratch->inputs : pass->engine->inputs;
    if (!norm_weights)
        inputs.forms[IFP_INPUT_FLOATS] = ifp_as_inputs(source);
    bool has_work = norm_weights != NULL;
    for (ifp_input_form form = 0; form < IFP_INPUT_FORMS; form++)
        has_work |= converts(projection, form);

    if (few) {
        for (size_t i = 0; !pass->worker->late && i < count; i++)
            prepare_token(pass, projection, ifp_buffer_row(source, i), norm_weights, &inputs, i);
    } else if (has_work) {
        for (size_t i; ifp_worker_take(pass->worker, count, &i);)
            prepare_token(pass, projection, ifp_buffer_row(source, i), norm_weights, &inputs, i);
        ifp_worker_end_step(pass->worker, norm_weights ? IFP_STEP_NORM : IFP_STEP_QUANTIZE,
                            pass->layer);
    }
    return inputs;
}
