#include "weights.h"

#include "rows.h"

#include <stdlib.h>
#include <string.h>

static void add_matrix(ifp_store *store, ifp_projection *out, const ifp_tensor *tensor)
{
    ifp_store_add(store, out, &(ifp_projection_plan){.tensors = {tensor}});
}

static void add_table(ifp_store *store, ifp_projection *out, const ifp_tensor *tensor)
{
    ifp_store_add(store, out, &(ifp_projection_plan){.tensors = {tensor}, .looked_up = true});
}

static void plan_attention(ifp_weights *weights, const ifp_model_info *info,
                           ifp_layer_weights *layer)
{
    ifp_store *store = &weights->store;
    const ifp_attention *from = &layer->shape.attention;
    const ifp_rope *rope = &info->ropes[from->rope];
    /* Queries and keys move alike, so their products do not change. */
    ifp_rope_pairing pairing = {from->head_size, rope->halves ? rope->size : 0};
    /* A norm over a head needs the whole head from one thread. */
    size_t span = from->query_norm ? from->head_size / IFP_PANEL_ROWS : 1;
    ifp_store_add(
        store, &layer->mixer_in,
        &(ifp_projection_plan){.tensors = {from->query, from->gate, from->key, from->value},
                               .biases = {from->query_bias, NULL, from->key_bias, from->value_bias},
                               .pairings = {[IFP_PART_QUERY] = pairing, [IFP_PART_KEY] = pairing},
                               .span = span});
    ifp_store_add(store, &layer->mixer_out,
                  &(ifp_projection_plan){.tensors = {from->out}, .biases = {from->out_bias}});
    ifp_store_want_paired(store, from->query_norm, pairing, &layer->attention.query_norm);
    ifp_store_want_paired(store, from->key_norm, pairing, &layer->attention.key_norm);
    ifp_store_want(store, from->sinks, &layer->attention.sinks);
    layer->attention.rotation = ifp_rotations_add(&weights->rotations, rope, from->head_size);
}

static void plan_delta_net(ifp_store *store, ifp_layer_weights *layer)
{
    const ifp_delta_net *from = &layer->shape.delta_net;
    ifp_store_add(
        store, &layer->mixer_in,
        &(ifp_projection_plan){.tensors = {from->qkv, from->gate, from->alpha, from->beta}});
    add_matrix(store, &layer->mixer_out, from->out);
    ifp_store_want(store, from->alpha_bias, &layer->delta_net.alpha_bias);
    ifp_store_want(store, from->decay, &layer->delta_net.decay);
    ifp_store_want(store, from->norm, &layer->delta_net.norm);
}

static void plan_experts(ifp_store *store, const ifp_experts *from, ifp_expert_weights *experts)
{
    add_matrix(store, &experts->router, from->router);
    ifp_store_add(store, &experts->gate_up,
                  &(ifp_projection_plan){.tensors = {from->gate, from->up},
                                         .biases = {from->gate_bias, from->up_bias},
                                         .paired = true,
                                         .stack = from->count});
    ifp_store_add(store, &experts->down,
                  &(ifp_projection_plan){.tensors = {from->down}, .stack = from->count});
    ifp_store_want(store, from->norm, &experts->norm);
    ifp_store_want(store, from->router_norm, &experts->router_norm);
    ifp_store_want(store, from->router_bias, &experts->router_bias);
    ifp_store_want(store, from->choice_bias, &experts->choice_bias);
    ifp_store_want(store, from->down_scales, &experts->down_scales);
    ifp_store_want(store, from->down_bias, &experts->down_bias);
}

static void plan_feed_forward(ifp_store *store, ifp_layer_weights *layer)
{
    const ifp_ffn *from = &layer->shape.ffn;
    if (from->width > 0)
        ifp_store_add(store, &layer->ffn.gate_up,
                      &(ifp_projection_plan){.tensors = {from->gate, from->up}, .paired = true});
    if (layer->shape.experts.count > 0)
        plan_experts(store, &layer->shape.experts, &layer->experts);
    if (from->width > 0)
        add_matrix(store, &layer->ffn.down, from->down);
    ifp_store_want(store, from->output_gate, &layer->ffn.output_gate);
    ifp_store_want(store, from->post_norm, &layer->ffn.post_norm);
    ifp_store_want(store, layer->shape.experts.post_norm, &layer->experts_post_norm);
}

static void plan_layer(ifp_weights *weights, const ifp_model_info *info, size_t index)
{
    ifp_store *store = &weights->store;
    ifp_layer_weights *layer = &weights->layers[index];
    const ifp_layer *from = &info->layer[index];
    layer->shape = *from;
    if (from->mixer == IFP_MIXER_ATTENTION)
        plan_attention(weights, info, layer);
    else
        plan_delta_net(store, layer);
    if (from->mixer != IFP_MIXER_ATTENTION || from->attention.cache_layer == index)
        weights->last_caching_layer = index;
    plan_feed_forward(store, layer);
    if (from->input.gate) {
        add_matrix(store, &layer->input.gate, from->input.gate);
        add_matrix(store, &layer->input.out, from->input.out);
        ifp_store_want(store, from->input.post_norm, &layer->input.post_norm);
    }
    ifp_store_want(store, from->mixer_norm, &layer->mixer_norm);
    ifp_store_want(store, from->mixer_post_norm, &layer->mixer_post_norm);
    ifp_store_want(store, from->ffn_norm, &layer->ffn_norm);
    ifp_store_want(store, from->ffn_post_norm, &layer->ffn_post_norm);
    ifp_store_want(store, from->output_scale, &layer->output_scale);
}

ifp_status ifp_weights_plan(const ifp_model_info *info, const ifp_kernels *kernels,
                            ifp_weights *weights, ifp_error *err)
{
    size_t layers = info->config.layers;
    const ifp_layer_embeddings *further = &info->layer_embeddings;
    *weights = (ifp_weights){.store.kernels = kernels,
                             .embedding_scale = info->embedding_scale,
                             .layer_embeddings.width = further->width,
                             .logit_scale = info->logit_scale,
                             .logit_cap = info->logit_cap,
                             .suppressed_count = info->suppressed_count};
    ifp_store *store = &weights->store;
    weights->layers = ifp_arena_alloc(&store->memory, layers, sizeof *weights->layers);
    weights->rotations.each = ifp_arena_alloc(&store->memory, layers, sizeof(ifp_rotation));
    weights->suppressed = ifp_arena_alloc(&store->memory, info->suppressed_count, sizeof(int32_t));
    if (store->memory.failed)
        return ifp_fail_memory(err);
    for (size_t i = 0; i < info->suppressed_count; i++)
        weights->suppressed[i] = info->suppressed[i];

    if (further->width > 0) {
        add_table(store, &weights->layer_embeddings.table, further->table);
        add_matrix(store, &weights->layer_embeddings.projection, further->projection);
        ifp_store_want(store, further->norm, &weights->layer_embeddings.norm);
    }
    for (size_t i = 0; i < layers; i++)
        plan_layer(weights, info, i);
    ifp_store_want(store, info->output_norm, &weights->output_norm);
    add_matrix(store, &weights->output, info->output);
    weights->embedding = &weights->output.parts[0];
    if (info->embedding != info->output) {
        add_table(store, &weights->own_embedding, info->embedding);
        weights->embedding = &weights->own_embedding.parts[0];
    }
    return store->memory.failed ? ifp_fail_memory(err) : IFP_OK;
}

static ifp_status read_convolution(const ifp_model *model, ifp_arena *memory,
                                   ifp_layer_weights *layer, ifp_error *err)
{
    const ifp_delta_net *net = &layer->shape.delta_net;
    size_t padded_head = ifp_whole_panels(net->head_size);
    float *to =
        ifp_arena_alloc(memory, net->value_heads * net->kernel * 3 * padded_head, sizeof *to);
    if (!to)
        return ifp_fail_memory(err);
    layer->delta_net.convolution = to;
    float *stored;
    IFP_TRY(ifp_read_floats(model, net->convolution, &stored, err));
    for (size_t head = 0; head < net->value_heads; head++) {
        for (size_t row = 0; row < net->kernel * 3; row++, to += padded_head) {
            const float *from = stored + ifp_delta_channel(net, head, row % 3) * net->kernel;
            for (size_t i = 0; i < net->head_size; i++)
                to[i] = from[i * net->kernel + row / 3];
        }
    }
    free(stored);
    return IFP_OK;
}

ifp_status ifp_weights_load(ifp_team *team, const ifp_model *model, ifp_weight_copy copy,
                            ifp_weights *weights, ifp_error *err)
{
    const ifp_model_config *config = &ifp_model_describe(model)->config;
    ifp_arena *memory = &weights->store.memory;
    IFP_TRY(ifp_rotations_load(&weights->rotations, model, memory, err));
    for (size_t i = 0; i < config->layers; i++) {
        if (weights->layers[i].shape.mixer == IFP_MIXER_DELTA_NET)
            IFP_TRY(read_convolution(model, memory, &weights->layers[i], err));
    }
    IFP_TRY(ifp_store_load(&weights->store, team, model, copy, err));
    for (ifp_layer_weights *layer = weights->layers; layer < weights->layers + config->layers;
         layer++) {
        for (size_t i = 0; layer->ffn.output_gate && i < config->width; i++)
            layer->ffn.output_gate[i] *= layer->ffn_norm[i];
    }
    return IFP_OK;
}
