/* gpt-oss: sinks, a window in every other layer, and a bias on everything. */
#include "builder.h"

static void describe_model(ifp_model_builder *builder, ifp_model_info *info)
{
    /* Without this key, no layer would slide. */
    ifp_count_key(builder, IFP_WINDOW_KEY, IFP_REQUIRED, UINT32_MAX);
    if (info->config.rope_size != info->config.head_size)
        ifp_builder_fail(builder, IFP_ERR_UNSUPPORTED,
                         "gpt-oss with a partial rope is unsupported");
    if (ifp_use_key(builder, "rope.freq_base_swa"))
        ifp_describe_sliding_rope(builder, info->config.rope_base, true);
}

static void describe_layer(ifp_model_builder *builder, ifp_layer *layer)
{
    size_t width = builder->config->width;
    ifp_attention *attention = &layer->attention;
    ifp_describe_attention(builder, layer,
                           ifp_has_tensor(builder, "attn_q.bias", true) ? IFP_WITH_BIASES : 0);
    attention->out_bias = ifp_take_vector(builder, "attn_output.bias", width);
    attention->sinks = ifp_take_vector(builder, "attn_sinks.weight", attention->heads);

    ifp_experts *experts = &layer->experts;
    layer->ffn_norm = ifp_take_norm(builder, "post_attention_norm.weight");
    layer->activation = IFP_ACTIVATION_CLAMPED_SWIGLU;
    ifp_describe_experts(
        builder, layer,
        (ifp_expert_rules){ifp_expert_width(builder), .routing = IFP_ROUTING_SOFTMAX_CHOSEN});
    size_t count = experts->count;
    experts->router_bias = ifp_take_vector(builder, "ffn_gate_inp.bias", count);
    experts->gate_bias = ifp_take_matrix(builder, "ffn_gate_exps.bias", count, experts->width);
    experts->up_bias = ifp_take_matrix(builder, "ffn_up_exps.bias", count, experts->width);
    experts->down_bias = ifp_take_matrix(builder, "ffn_down_exps.bias", count, width);
}

const ifp_architecture ifp_gpt_oss = {"gpt-oss", describe_layer, describe_model,
                                      .rotates_halves = true, .window_period = 2};
