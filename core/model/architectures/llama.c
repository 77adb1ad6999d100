/* Llama, Mistral and their kin. With experts, it is Mixtral. */
#include "builder.h"

static void describe_layer(ifp_model_builder *builder, ifp_layer *layer)
{
    ifp_describe_attention(builder, layer, 0);
    layer->ffn_norm = ifp_take_norm(builder, "ffn_norm.weight");
    if (ifp_has_experts(builder))
        ifp_describe_experts(
            builder, layer,
            (ifp_expert_rules){ifp_ffn_width(builder), IFP_ROUTING_SOFTMAX, .renormalizes = true});
    else
        ifp_describe_ffn(builder, layer);
}

const ifp_architecture ifp_llama = {.name = "llama", .describe_layer = describe_layer};
