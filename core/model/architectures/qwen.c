/* Qwen2 and 2.5, Qwen3, and Qwen3's mixtures of experts. */
#include "builder.h"

static void describe_qwen2_layer(ifp_model_builder *builder, ifp_layer *layer)
{
    ifp_describe_attention(builder, layer, IFP_WITH_BIASES);
    layer->ffn_norm = ifp_take_norm(builder, "ffn_norm.weight");
    ifp_describe_ffn(builder, layer);
}

static void describe_qwen3_layer(ifp_model_builder *builder, ifp_layer *layer)
{
    ifp_describe_attention(builder, layer, IFP_WITH_HEAD_NORMS);
    layer->ffn_norm = ifp_take_norm(builder, "ffn_norm.weight");
    ifp_describe_ffn(builder, layer);
}

static void describe_expert_layer(ifp_model_builder *builder, ifp_layer *layer)
{
    ifp_describe_attention(builder, layer, IFP_WITH_HEAD_NORMS);
    layer->ffn_norm = ifp_take_norm(builder, "ffn_norm.weight");
    ifp_describe_experts(
        builder, layer,
        (ifp_expert_rules){ifp_expert_width(builder), IFP_ROUTING_SOFTMAX, .renormalizes = true});
}

const ifp_architecture ifp_qwen2 = {"qwen2", describe_qwen2_layer, .rotates_halves = true};
const ifp_architecture ifp_qwen3 = {"qwen3", describe_qwen3_layer, .rotates_halves = true};
const ifp_architecture ifp_qwen3moe = {"qwen3moe", describe_expert_layer, .rotates_halves = true};
