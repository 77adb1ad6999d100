/* GLM-4.5 and 4.6: some dense layers, and then experts whose routing the file's keys describe. */
#include "builder.h"

static void describe_model(ifp_model_builder *builder, ifp_model_info *info)
{
    (void)info;
    ifp_check_rope_sections(builder, false);
}

static void describe_experts(ifp_model_builder *builder, ifp_layer *layer)
{
    size_t routing = ifp_count_key(builder, "expert_gating_func", 0, IFP_ROUTING_SOFTMAX_CHOSEN);
    ifp_expert_rules rules = {.width = ifp_expert_width(builder),
                              .routing = routing != 0 ? (ifp_routing)routing : IFP_ROUTING_SIGMOID,
                              .renormalizes = ifp_count_key(builder, "expert_weights_norm", 0, 1)};
    ifp_describe_experts(builder, layer, rules);
    layer->experts.weight_scale = ifp_factor_key(builder, "expert_weights_scale", 1);
    layer->experts.choice_bias = ifp_take_vector(builder, "exp_probs_b.bias", layer->experts.count);
    size_t shared = ifp_count_key(builder, "expert_shared_count", 0, IFP_MAX_EXPERTS);
    ifp_describe_shared_expert(builder, layer, shared * rules.width);
}

static void describe_layer(ifp_model_builder *builder, ifp_layer *layer)
{
    bool biases = ifp_has_tensor(builder, "attn_q.bias", true);
    bool norms = ifp_has_tensor(builder, "attn_q_norm.weight", true);
    ifp_describe_attention(builder, layer,
                           (biases ? IFP_WITH_BIASES : 0) | (norms ? IFP_WITH_HEAD_NORMS : 0));
    layer->ffn_norm = ifp_take_norm(builder, "post_attention_norm.weight");
    if (builder->layer < ifp_count_key(builder, "leading_dense_block_count", 0, IFP_MAX_LAYERS))
        ifp_describe_ffn(builder, layer);
    else
        describe_experts(builder, layer);
}

const ifp_architecture ifp_glm4moe = {"glm4moe", describe_layer, describe_model,
                                      .rotates_halves = true, .drafts = true};
