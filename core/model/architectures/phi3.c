/* Phi-3 to Phi-4: Llama with fused matrices. */
#include "builder.h"

/* Its files state windows that are not sound, so llama.cpp ignores them too. */
static void describe_model(ifp_model_builder *builder, ifp_model_info *info)
{
    (void)builder;
    info->sliding_window = 0;
}

static void describe_layer(ifp_model_builder *builder, ifp_layer *layer)
{
    ifp_describe_attention(builder, layer, IFP_WITH_FUSED_QKV);
    layer->ffn_norm = ifp_take_norm(builder, "ffn_norm.weight");
    size_t width = builder->config->width, inner = ifp_ffn_width(builder);
    const ifp_tensor *fused = ifp_take_matrix(builder, "ffn_up.weight", 2 * inner, width);
    layer->ffn.width = inner;
    layer->ffn.gate = ifp_take_view(builder, fused, 0, inner, 2 * inner);
    layer->ffn.up = ifp_take_view(builder, fused, inner, inner, 2 * inner);
    layer->ffn.down = ifp_take_matrix(builder, "ffn_down.weight", width, inner);
}

const ifp_architecture ifp_phi3 = {"phi3", describe_layer, describe_model, .rotates_halves = true};
