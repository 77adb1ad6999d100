/* The steps that work token by token between the products. */
#include "steps.h"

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

void ifp_step_join(const ifp_pass *pass, const ifp_join *join)
{
    const ifp_engine *engine = pass->engine;
    const ifp_kernels *kernels = &engine->kernels;
    size_t width = engine->config.width, padded = ifp_whole_panels(width);
    float epsilon = engine->config.rms_epsilon;
    for (size_t i; ifp_worker_take(pass->worker, pass->set->count, &i);) {
        float *branch = ifp_buffer_row(engine->branch, i);
        if (join->first_norm)
            kernels->rms_norm(branch, join->first_norm, epsilon, branch, width);
        if (join->two_branches) {
            float *other = ifp_buffer_row(engine->second_branch, i);
            if (join->second_norm)
                kernels->rms_norm(other, join->second_norm, epsilon, other, width);
            kernels->blend(branch, 1, other, 1, padded);
        }
        if (join->norm)
            kernels->rms_norm(branch, join->norm, epsilon, branch, width);
        float factor = join->output_scale ? *join->output_scale : 1;
        kernels->blend(ifp_buffer_row(pass->set->residual, i), factor, branch, factor * join->scale,
                       padded);
    }
    ifp_worker_end_step(pass->worker, IFP_STEP_NORM, pass->layer);
}
