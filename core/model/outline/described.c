/* The shape and cost of a model that has a description. */
#include "outline.h"

#include <math.h>

/* A token is multiplied by `used` of the `matrices` that the tensor, which may be NULL, stacks. */
static void count_stack(ifp_work_count *count, const ifp_tensor *tensor, size_t matrices,
                        size_t used, bool in_prompt)
{
    if (!tensor)
        return;
    ifp_tensor_record record = ifp_record_of(tensor, matrices);
    ifp_count_product(count, &record, (double)used, in_prompt);
}

static void count_matrix(ifp_work_count *count, const ifp_tensor *tensor, bool in_prompt)
{
    count_stack(count, tensor, 1, 1, in_prompt);
}

static void count_mixer(ifp_work_count *count, const ifp_layer *layer)
{
    const ifp_attention *a = &layer->attention;
    const ifp_delta_net *d = &layer->delta_net;
    const ifp_tensor *const matrices[] = {a->query, a->gate, a->key,        a->value,
                                          a->out,   d->qkv,  d->gate,       d->alpha,
                                          d->beta,  d->out,  d->convolution};
    for (size_t i = 0; i < IFP_COUNT(matrices); i++)
        count_matrix(count, matrices[i], true);
    if (layer->mixer == IFP_MIXER_DELTA_NET)
        ifp_count_state(&count->work, (double)(d->value_heads * d->head_size * d->head_size +
                                               (d->kernel - 1) * d->qkv->rows));
    else
        ifp_count_cache(&count->work, (double)(2 * a->kv_heads * a->head_size), a->window != 0);
    count->work.window = fmax(count->work.window, (double)a->window);
}

static void count_feed_forward(ifp_work_count *count, const ifp_layer *layer, bool in_prompt)
{
    const ifp_experts *experts = &layer->experts;
    const ifp_tensor *const dense[] = {layer->ffn.gate, layer->ffn.up, layer->ffn.down,
                                       experts->router};
    for (size_t i = 0; i < IFP_COUNT(dense); i++)
        count_matrix(count, dense[i], in_prompt);
    const ifp_tensor *const stacks[] = {experts->gate, experts->up, experts->down};
    for (size_t i = 0; experts->count > 0 && i < IFP_COUNT(stacks); i++) {
        count_stack(count, stacks[i], experts->count, experts->used, in_prompt);
        count->work.expert_bytes += (double)(stacks[i]->rows * stacks[i]->row_bytes);
    }
}

ifp_model_work ifp_count_described_work(const ifp_model *model)
{
    const ifp_model_info *info = &model->info;
    ifp_work_count count = {.recipe = model->recipe};
    count_matrix(&count, info->layer_embeddings.projection, true);
    for (size_t i = 0; i < info->config.layers; i++) {
        const ifp_layer *layer = &info->layer[i];
        count_mixer(&count, layer);
        count_feed_forward(&count, layer, i + 1 < info->config.layers);
        count_matrix(&count, layer->input.gate, true);
        count_matrix(&count, layer->input.out, true);
    }
    count_matrix(&count, info->output, false);
    return count.work;
}

static void raise_to(double *most, size_t value)
{
    if (value > 0)
        *most = fmax(*most, (double)value);
}

/* A file may state what its architecture ignores, and leave out what has a default. */
void ifp_correct_shape(const ifp_model_info *info, ifp_outline *out)
{
    out->rope_base = info->config.rope_base;
    out->ffn_width = out->expert_width = out->sliding_window = NAN;
    raise_to(&out->sliding_window, info->sliding_window);
    for (size_t i = 0; i < info->config.layers; i++) {
        raise_to(&out->ffn_width, info->layer[i].ffn.width);
        raise_to(&out->expert_width, info->layer[i].experts.width);
        raise_to(&out->sliding_window, info->layer[i].attention.window);
    }
}
