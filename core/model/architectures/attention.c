/* A layer's attention: its sizes from the keys, and its tensors. */
#include "builder.h"

#include "outline/outline.h"

#include <math.h>

#define NORMED_HEAD_MULTIPLE 32

bool ifp_slides(ifp_model_builder *builder, size_t layer)
{
    if (builder->model->architecture->window_period == 0)
        return false;
    const ifp_metadata_entry *pattern = ifp_use_key(builder, IFP_PATTERN_KEY);
    double slides = ifp_layer_slides(builder->model, layer);
    if (pattern && isnan(slides))
        ifp_builder_fail(builder, IFP_ERR_FORMAT,
                         "%s is neither a period nor a flag for each layer", pattern->key);
    return slides == 1;
}

void ifp_check_heads(ifp_model_builder *builder, const ifp_attention *attention, size_t rope_size)
{
    size_t heads = attention->heads, size = attention->head_size;
    if (heads % attention->kv_heads != 0)
        ifp_builder_fail(builder, IFP_ERR_FORMAT,
                         "%zu heads do not divide among %zu key-value heads", heads,
                         attention->kv_heads);
    if (size > IFP_MAX_HEAD_SIZE || heads * size > IFP_MAX_WIDTH)
        ifp_builder_fail(builder, IFP_ERR_LIMIT,
                         "%zu heads of size %zu are past the limits of %d a head and %d in all",
                         heads, size, IFP_MAX_HEAD_SIZE, IFP_MAX_WIDTH);
    if (size == 0 || size % 2 != 0 || rope_size % 2 != 0 || rope_size > size)
        ifp_builder_fail(builder, IFP_ERR_FORMAT,
                         "cannot rotate %zu values of a head of %zu in pairs", rope_size, size);
}

static void read_sizes(ifp_model_builder *builder, ifp_attention *own)
{
    const ifp_model_info *info = &builder->model->info;
    own->heads = ifp_layer_key(builder, "attention.head_count", IFP_REQUIRED, IFP_MAX_WIDTH);
    own->kv_heads = ifp_layer_key(builder, "attention.head_count_kv", own->heads, IFP_MAX_WIDTH);
    own->head_size = info->config.head_size;
    double value_size = ifp_number_key(builder, "attention.value_length", (double)own->head_size);
    if (ifp_slides(builder, builder->layer)) {
        own->window = ifp_count_key(builder, IFP_WINDOW_KEY, IFP_REQUIRED, UINT32_MAX);
        own->rope = info->rope_count - 1;
        own->head_size =
            ifp_count_key(builder, "attention.key_length_swa", own->head_size, IFP_MAX_HEAD_SIZE);
        value_size = ifp_number_key(builder, "attention.value_length_swa", value_size);
    }
    ifp_check_heads(builder, own, info->ropes[own->rope].size);
    if (value_size != (double)own->head_size)
        ifp_builder_fail(builder, IFP_ERR_UNSUPPORTED,
                         "keys of size %zu with values of size %g are unsupported", own->head_size,
                         value_size);
    own->scale = 1 / sqrtf((float)own->head_size);
}

static void take_queries(ifp_model_builder *builder, ifp_attention *own, bool gated)
{
    size_t size = own->head_size, rows = own->heads * size * (gated ? 2 : 1);
    own->query = ifp_take_matrix(builder, "attn_q.weight", rows, builder->config->width);
    if (gated) {
        own->gate = ifp_take_view(builder, own->query, size, size, 2 * size);
        own->query = ifp_take_view(builder, own->query, 0, size, 2 * size);
    }
}

static void take_own_projections(ifp_model_builder *builder, ifp_attention *own, unsigned parts)
{
    size_t width = builder->config->width;
    size_t wide = own->heads * own->head_size, narrow = own->kv_heads * own->head_size;
    if (!(parts & IFP_WITH_GATE) &&
        ifp_has_tensor(builder, "attn_qkv.weight", parts & IFP_WITH_FUSED_QKV)) {
        size_t rows = wide + 2 * narrow;
        const ifp_tensor *fused = ifp_take_matrix(builder, "attn_qkv.weight", rows, width);
        own->query = ifp_take_view(builder, fused, 0, wide, rows);
        own->key = ifp_take_view(builder, fused, wide, narrow, rows);
        own->value = ifp_take_view(builder, fused, wide + narrow, narrow, rows);
        return;
    }
    take_queries(builder, own, parts & IFP_WITH_GATE);
    own->key = ifp_take_matrix(builder, "attn_k.weight", narrow, width);
    if (!(parts & IFP_WITH_KEYS_AS_VALUES))
        own->value = ifp_take_matrix(builder, "attn_v.weight", narrow, width);
}

static void share_cache(ifp_model_builder *builder, const ifp_attention *own)
{
    const ifp_attention *other = &builder->model->info.layer[own->cache_layer].attention;
    if (other->kv_heads != own->kv_heads || other->head_size != own->head_size ||
        other->window != own->window)
        ifp_builder_fail(
            builder, IFP_ERR_UNSUPPORTED,
            "layer %zu would share the KV cache of layer %zu, whose heads or window differ",
            builder->layer, own->cache_layer);
    /* Some files keep the tensors that such a layer does not need. */
    ifp_skip_tensors(builder, "attn_k.weight");
    ifp_skip_tensors(builder, "attn_v.weight");
    ifp_skip_tensors(builder, "attn_k_norm.weight");
}

void ifp_describe_attention(ifp_model_builder *builder, ifp_layer *layer, unsigned parts)
{
    ifp_attention *own = &layer->attention;
    read_sizes(builder, own);
    size_t wide = own->heads * own->head_size, narrow = own->kv_heads * own->head_size;
    if (own->cache_layer == builder->layer) {
        take_own_projections(builder, own, parts);
    } else {
        take_queries(builder, own, parts & IFP_WITH_GATE);
        share_cache(builder, own);
    }
    own->out = ifp_take_matrix(builder, "attn_output.weight", builder->config->width, wide);
    if (parts & IFP_WITH_BIASES) {
        own->query_bias = ifp_take_vector(builder, "attn_q.bias", wide);
        own->key_bias = ifp_take_vector(builder, "attn_k.bias", narrow);
        own->value_bias = ifp_take_vector(builder, "attn_v.bias", narrow);
    }
    if (parts & IFP_WITH_HEAD_NORMS) {
        if (own->head_size % NORMED_HEAD_MULTIPLE != 0)
            ifp_builder_fail(builder, IFP_ERR_UNSUPPORTED,
                             "%s needs a head size that is a multiple of %d",
                             builder->model->info.architecture, NORMED_HEAD_MULTIPLE);
        own->query_norm = ifp_take_vector(builder, "attn_q_norm.weight", own->head_size);
        if (own->key)
            own->key_norm = ifp_take_vector(builder, "attn_k_norm.weight", own->head_size);
    }
}
