#include <inferprof/layer.h>

#include <inferprof/memory.h>

void ifp_layer_visit(ifp_layer *layer, ifp_tensor_visitor *visit, void *context)
{
    ifp_attention *a = &layer->attention;
    ifp_delta_net *d = &layer->delta_net;
    ifp_ffn *f = &layer->ffn;
    ifp_experts *e = &layer->experts;
    /* clang-format off */
    const ifp_tensor **slots[] = {
        &layer->mixer_norm, &layer->mixer_post_norm, &layer->ffn_norm, &layer->ffn_post_norm,
        &a->query, &a->key, &a->value, &a->gate, &a->out, &a->query_bias, &a->key_bias,
        &a->value_bias, &a->out_bias, &a->query_norm, &a->key_norm, &a->sinks,
        &d->qkv, &d->convolution, &d->gate, &d->alpha, &d->beta, &d->alpha_bias, &d->decay,
        &d->norm, &d->out,
        &f->gate, &f->up, &f->down, &f->output_gate, &f->post_norm,
        &e->router, &e->router_bias, &e->choice_bias, &e->norm, &e->router_norm, &e->post_norm,
        &e->gate, &e->up, &e->down, &e->gate_bias, &e->up_bias, &e->down_bias, &e->down_scales,
        &layer->input.gate, &layer->input.out, &layer->input.post_norm, &layer->output_scale,
    };
    /* clang-format on */
    for (size_t i = 0; i < IFP_COUNT(slots); i++)
        if (*slots[i])
            visit(slots[i], context);
}
