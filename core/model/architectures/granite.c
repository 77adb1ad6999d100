/* Granite: Llama with four factors, and perhaps experts with a shared one. */
#include "builder.h"

static void describe_model(ifp_model_builder *builder, ifp_model_info *info)
{
    info->embedding_scale = ifp_factor_key(builder, "embedding_scale", 1);
    info->logit_scale = 1 / ifp_factor_key(builder, "logit_scale", 1);
    /* Its converter uses this key to switch the rotation off. */
    if (ifp_number_key(builder, "rope.scaling.finetuned", 1) == 0)
        info->ropes[0] = (ifp_rope){.base = info->ropes[0].base, .gain = 1, .scale = 1};
}

static void describe_layer(ifp_model_builder *builder, ifp_layer *layer)
{
    ifp_describe_attention(builder, layer, 0);
    layer->attention.scale = ifp_factor_key(builder, "attention.scale", layer->attention.scale);
    layer->residual_scale = ifp_factor_key(builder, "residual_scale", 1);
    layer->ffn_norm = ifp_take_norm(builder, "ffn_norm.weight");
    if (!ifp_has_experts(builder)) {
        ifp_describe_ffn(builder, layer);
        return;
    }
    ifp_describe_experts(
        builder, layer,
        (ifp_expert_rules){ifp_ffn_width(builder), IFP_ROUTING_SOFTMAX, .renormalizes = true});
    ifp_describe_shared_expert(
        builder, layer,
        ifp_count_key(builder, "expert_shared_feed_forward_length", 0, IFP_MAX_WIDTH));
}

const ifp_architecture ifp_granite = {"granite", describe_layer, .describe_model = describe_model};
const ifp_architecture ifp_granitemoe = {"granitemoe", describe_layer,
                                         .describe_model = describe_model};
