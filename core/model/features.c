/* What a description holds beyond the plainest model, for a back end that must refuse it. */
#include "internal.h"

#include <math.h>

/* In the order of ifp_feature's bits. */
static const char *const feature_names[] = {
    "a mixture of experts",
    "a shared expert",
    "norms around the experts",
    "a gated delta net",
    "a sliding window",
    "attention sinks",
    "gated attention",
    "an attention scale of its own",
    "a bias after attention",
    "normed values",
    "values taken from the keys",
    "layers that share a KV cache",
    "rope scaling that is not linear",
    "layers of different shapes",
    "norms after attention and the FFN",
    "GeGLU",
    "a clamped SwiGLU",
    "scaled embeddings, residuals or logits",
    "capped logits",
    "suppressed tokens",
    "per-layer embeddings",
};

static unsigned flag(bool present, ifp_feature feature)
{
    return present ? feature : 0;
}

static unsigned attention_features(const ifp_attention *own, const ifp_attention *first,
                                   const ifp_rope *rope)
{
    return flag(own->window != 0, IFP_FEATURE_WINDOW) | flag(own->sinks, IFP_FEATURE_SINKS) |
           flag(own->gate, IFP_FEATURE_ATTENTION_GATE) |
           flag(own->scale != 1 / sqrtf((float)own->head_size), IFP_FEATURE_ATTENTION_SCALE) |
           flag(own->out_bias, IFP_FEATURE_OUTPUT_BIAS) |
           flag(own->norms_values, IFP_FEATURE_VALUE_NORM) |
           flag(own->key && !own->value, IFP_FEATURE_VALUES_FROM_KEYS) |
           flag(!own->key, IFP_FEATURE_SHARED_CACHE) |
           flag(rope->yarn || rope->long_divisors || rope->gain != 1 || rope->size == 0,
                IFP_FEATURE_ROPE_SCALING) |
           flag(own->heads != first->heads || own->kv_heads != first->kv_heads ||
                    own->head_size != first->head_size || own->rope != first->rope,
                IFP_FEATURE_UNEQUAL_LAYERS);
}

static unsigned layer_features(const ifp_layer *layer, const ifp_layer *first)
{
    const ifp_experts *experts = &layer->experts;
    return flag(experts->count > 0, IFP_FEATURE_EXPERTS) |
           flag(experts->count > 0 && layer->ffn.width > 0, IFP_FEATURE_SHARED_EXPERT) |
           flag(experts->norm || experts->router_norm || experts->post_norm || layer->ffn.post_norm,
                IFP_FEATURE_EXPERT_NORMS) |
           flag(layer->mixer == IFP_MIXER_DELTA_NET, IFP_FEATURE_DELTA_NET) |
           flag(layer->ffn.width != first->ffn.width, IFP_FEATURE_UNEQUAL_LAYERS) |
           flag(layer->mixer_post_norm || layer->ffn_post_norm, IFP_FEATURE_POST_NORMS) |
           flag(layer->activation == IFP_ACTIVATION_GEGLU, IFP_FEATURE_GEGLU) |
           flag(layer->activation == IFP_ACTIVATION_CLAMPED_SWIGLU, IFP_FEATURE_CLAMPED_SWIGLU) |
           flag(layer->residual_scale != 1 || layer->output_scale, IFP_FEATURE_SCALES);
}

unsigned ifp_model_features(const ifp_model_info *info)
{
    unsigned features =
        flag(info->embedding_scale != 1 || info->logit_scale != 1, IFP_FEATURE_SCALES) |
        flag(info->logit_cap != 0, IFP_FEATURE_LOGIT_CAP) |
        flag(info->suppressed_count > 0, IFP_FEATURE_SUPPRESSED_TOKENS) |
        flag(info->layer_embeddings.width > 0, IFP_FEATURE_LAYER_EMBEDDINGS);
    const ifp_attention *first = NULL;
    for (size_t i = 0; i < info->config.layers; i++) {
        const ifp_layer *layer = &info->layer[i];
        features |= layer_features(layer, &info->layer[0]);
        if (layer->mixer != IFP_MIXER_ATTENTION)
            continue;
        first = first ? first : &layer->attention;
        features |=
            attention_features(&layer->attention, first, &info->ropes[layer->attention.rope]);
    }
    return features;
}

ifp_status ifp_model_check_features(const ifp_model_info *info, unsigned supported,
                                    const char *back_end, ifp_error *err)
{
    unsigned lacking = ifp_model_features(info) & ~supported;
    if (lacking == 0)
        return IFP_OK;
    ifp_text names = {0};
    for (size_t i = 0; i < IFP_COUNT(feature_names); i++)
        if (lacking >> i & 1)
            ifp_text_printf(&names, "%s%s", names.length ? "; " : "", feature_names[i]);
    ifp_error_set(err, IFP_ERR_UNSUPPORTED, 0, "%s: this %s model has what %s lacks: %s",
                  info->source, info->architecture, back_end, ifp_text_string(&names));
    ifp_text_release(&names);
    return IFP_ERR_UNSUPPORTED;
}
