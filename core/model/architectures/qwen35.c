/* Qwen3.5 and later: gated delta nets, with gated attention in every few layers. */
#include "builder.h"

#define RECURRENT_KEY "attention.recurrent_layers"
#define STATE_MULTIPLE 16

static void describe_model(ifp_model_builder *builder, ifp_model_info *info)
{
    (void)info;
    ifp_check_rope_sections(builder, true);
}

/* The keys' names are Mamba's. */
static void read_sizes(ifp_model_builder *builder, ifp_delta_net *net)
{
    net->key_heads = ifp_count_key(builder, "ssm.group_count", IFP_REQUIRED, IFP_MAX_WIDTH);
    net->value_heads = ifp_count_key(builder, "ssm.time_step_rank", IFP_REQUIRED, IFP_MAX_WIDTH);
    net->head_size = ifp_count_key(builder, "ssm.state_size", IFP_REQUIRED, IFP_MAX_HEAD_SIZE);
    net->kernel = ifp_count_key(builder, "ssm.conv_kernel", IFP_REQUIRED, IFP_MAX_CONVOLUTION);
    size_t inner = ifp_count_key(builder, "ssm.inner_size", IFP_REQUIRED, IFP_MAX_WIDTH / 3);
    if (net->value_heads % net->key_heads != 0)
        ifp_builder_fail(builder, IFP_ERR_FORMAT,
                         "%zu value heads do not divide among %zu key heads", net->value_heads,
                         net->key_heads);
    if (inner != net->value_heads * net->head_size || net->head_size % STATE_MULTIPLE != 0 ||
        net->kernel < 2)
        ifp_builder_fail(builder, IFP_ERR_UNSUPPORTED,
                         "a delta net needs keys and values of one size, a multiple of %d, and a "
                         "convolution over two tokens or more",
                         STATE_MULTIPLE);
}

static void add_delta_net(ifp_model_builder *builder, ifp_layer *layer)
{
    ifp_delta_net *net = &layer->delta_net;
    layer->mixer = IFP_MIXER_DELTA_NET;
    layer->attention = (ifp_attention){0};
    read_sizes(builder, net);
    size_t width = builder->config->width, heads = net->value_heads;
    size_t inner = heads * net->head_size, channels = inner + 2 * net->key_heads * net->head_size;
    net->qkv = ifp_take_matrix(builder, "attn_qkv.weight", channels, width);
    net->convolution = ifp_take_matrix(builder, "ssm_conv1d.weight", channels, net->kernel);
    net->gate = ifp_take_matrix(builder, "attn_gate.weight", inner, width);
    net->alpha = ifp_take_matrix(builder, "ssm_alpha.weight", heads, width);
    net->beta = ifp_take_matrix(builder, "ssm_beta.weight", heads, width);
    net->alpha_bias = ifp_take_vector(builder, "ssm_dt.bias", heads);
    net->decay = ifp_take_vector(builder, "ssm_a", heads);
    net->norm = ifp_take_vector(builder, "ssm_norm.weight", net->head_size);
    net->out = ifp_take_matrix(builder, "ssm_out.weight", width, inner);
}

static void add_mixer(ifp_model_builder *builder, ifp_layer *layer)
{
    size_t interval = ifp_count_key(builder, "full_attention_interval", 4, UINT32_MAX);
    if (ifp_use_key(builder, RECURRENT_KEY) ? ifp_layer_key(builder, RECURRENT_KEY, 0, 1) != 0
                                            : (builder->layer + 1) % interval != 0)
        add_delta_net(builder, layer);
    else
        ifp_describe_attention(builder, layer, IFP_WITH_HEAD_NORMS | IFP_WITH_GATE);
    layer->ffn_norm = ifp_take_norm(builder, "post_attention_norm.weight");
}

static void describe_dense_layer(ifp_model_builder *builder, ifp_layer *layer)
{
    add_mixer(builder, layer);
    ifp_describe_ffn(builder, layer);
}

static void describe_expert_layer(ifp_model_builder *builder, ifp_layer *layer)
{
    add_mixer(builder, layer);
    ifp_describe_experts(
        builder, layer,
        (ifp_expert_rules){ifp_expert_width(builder), IFP_ROUTING_SOFTMAX, .renormalizes = true});
    size_t shared = ifp_count_key(builder, "expert_shared_feed_forward_length", 0, IFP_MAX_WIDTH);
    ifp_describe_shared_expert(builder, layer, shared > 0 ? shared : ifp_ffn_width(builder));
    layer->ffn.output_gate =
        ifp_take_vector(builder, "ffn_gate_inp_shexp.weight", builder->config->width);
}

const ifp_architecture ifp_qwen35 = {"qwen35", describe_dense_layer, describe_model,
                                     .rotates_halves = true, .drafts = true};
const ifp_architecture ifp_qwen35moe = {"qwen35moe", describe_expert_layer, describe_model,
                                        .rotates_halves = true, .drafts = true};
