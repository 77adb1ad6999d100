/* Gemma 3 and 4: norms after each branch, GeGLU, and a window in five layers of six. */
#include "builder.h"

#include <math.h>

#define CAP_KEY "final_logit_softcapping"
#define SLIDING_BASE 10000
#define GEMMA3_27B_LAYERS 62
#define GEMMA4_CAP 30

static void describe_gemma3(ifp_model_builder *builder, ifp_model_info *info)
{
    info->embedding_scale = sqrtf((float)info->config.width);
    info->logit_cap = ifp_factor_key(builder, CAP_KEY, 0);
    ifp_describe_sliding_rope(builder, SLIDING_BASE, false);
}

static void add_norms_and_ffn(ifp_model_builder *builder, ifp_layer *layer)
{
    layer->mixer_post_norm = ifp_take_norm(builder, "post_attention_norm.weight");
    layer->ffn_norm = ifp_take_norm(builder, "ffn_norm.weight");
    layer->activation = IFP_ACTIVATION_GEGLU;
    ifp_describe_ffn(builder, layer);
    layer->ffn_post_norm = ifp_take_norm(builder, "post_ffw_norm.weight");
}

static void describe_gemma3_layer(ifp_model_builder *builder, ifp_layer *layer)
{
    ifp_describe_attention(builder, layer, IFP_WITH_HEAD_NORMS);
    /* No key states this, so llama.cpp also knows that model by its layers. */
    if (builder->config->layers == GEMMA3_27B_LAYERS)
        layer->attention.scale =
            1 /
            sqrtf(fmaxf(floorf((float)builder->config->width / (float)layer->attention.heads), 1));
    add_norms_and_ffn(builder, layer);
}

static void add_layer_embeddings(ifp_model_builder *builder, ifp_layer_embeddings *own)
{
    const ifp_model_config *config = builder->config;
    own->width = ifp_count_key(builder, "embedding_length_per_layer_input", 0,
                               IFP_MAX_WIDTH / config->layers);
    size_t all = config->layers * own->width;
    if (all == 0)
        return;
    own->table = ifp_take_matrix(builder, "per_layer_token_embd.weight", config->vocab_size, all);
    own->projection = ifp_take_matrix(builder, "per_layer_model_proj.weight", all, config->width);
    own->norm = ifp_take_vector(builder, "per_layer_proj_norm.weight", own->width);
}

static void describe_gemma4(ifp_model_builder *builder, ifp_model_info *info)
{
    describe_gemma3(builder, info);
    if (!ifp_use_key(builder, CAP_KEY))
        info->logit_cap = GEMMA4_CAP;
    /* Huge divisors are how a layer without the window turns only some of its pairs. */
    ifp_rope *rope = &info->ropes[0];
    for (size_t i = 0; i < info->config.layers && !rope->divisors; i++)
        if (!ifp_slides(builder, i))
            rope->divisors = ifp_take_vector(builder, IFP_ROPE_DIVISORS_NAME, rope->size / 2);
    add_layer_embeddings(builder, &info->layer_embeddings);
}

/* The last layers read the caches of the two before them: one that slides, then one that doesn't.
 */
static void add_gemma4_attention(ifp_model_builder *builder, ifp_layer *layer)
{
    size_t layers = builder->config->layers;
    size_t caching = layers - ifp_count_key(builder, "attention.shared_kv_layers", 0,
                                            layers > 2 ? layers - 2 : 0);
    bool slides = ifp_slides(builder, builder->layer);
    if (builder->layer >= caching)
        layer->attention.cache_layer = caching - (slides ? 2 : 1);
    bool has_values = ifp_has_tensor(builder, "attn_v.weight", slides || caching < layers);
    ifp_describe_attention(builder, layer,
                           IFP_WITH_HEAD_NORMS | (has_values ? 0 : IFP_WITH_KEYS_AS_VALUES));
    layer->attention.scale = 1;
    layer->attention.norms_values = true;
}

static void add_gemma4_experts(ifp_model_builder *builder, ifp_layer *layer)
{
    ifp_experts *experts = &layer->experts;
    ifp_describe_experts(builder, layer,
                         (ifp_expert_rules){ifp_expert_width(builder), IFP_ROUTING_SOFTMAX,
                                            .renormalizes = true, .fused = true});
    experts->router_norm = ifp_take_norm(builder, "ffn_gate_inp.scale");
    experts->norm = ifp_take_norm(builder, "pre_ffw_norm_2.weight");
    experts->post_norm = ifp_take_norm(builder, "post_ffw_norm_2.weight");
    layer->ffn.post_norm = ifp_take_norm(builder, "post_ffw_norm_1.weight");
    if (ifp_has_tensor(builder, "ffn_down_exps.scale", true))
        experts->down_scales = ifp_take_vector(builder, "ffn_down_exps.scale", experts->count);
}

static void describe_gemma4_layer(ifp_model_builder *builder, ifp_layer *layer)
{
    size_t width = builder->config->width, input = builder->model->info.layer_embeddings.width;
    add_gemma4_attention(builder, layer);
    add_norms_and_ffn(builder, layer);
    if (ifp_has_tensor(builder, "ffn_gate_inp.weight", ifp_has_experts(builder)))
        add_gemma4_experts(builder, layer);
    if (input > 0) {
        layer->input.gate = ifp_take_matrix(builder, "inp_gate.weight", input, width);
        layer->input.out = ifp_take_matrix(builder, "proj.weight", width, input);
        layer->input.post_norm = ifp_take_norm(builder, "post_norm.weight");
    }
    if (ifp_has_tensor(builder, "layer_output_scale.weight", true))
        layer->output_scale = ifp_take_vector(builder, "layer_output_scale.weight", 1);
}

const ifp_architecture ifp_gemma3 = {"gemma3", describe_gemma3_layer, describe_gemma3,
                                     .rotates_halves = true, .window_period = 6};
const ifp_architecture ifp_gemma4 = {"gemma4", describe_gemma4_layer, describe_gemma4,
                                     .rotates_halves = true, .window_period = 6};
