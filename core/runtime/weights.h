/* A model's weights, layer by layer, as the steps of a pass want them. */
#ifndef RUNTIME_WEIGHTS_H
#define RUNTIME_WEIGHTS_H

#include "rotation.h"
#include "store.h"

/** The parts of an attention layer's `mixer_in`. */
enum {
    IFP_PART_QUERY,
    IFP_PART_ATTENTION_GATE,
    IFP_PART_KEY,
    IFP_PART_VALUE
};

/** The parts of a delta net's. */
enum {
    IFP_PART_QKV,
    IFP_PART_DELTA_GATE,
    IFP_PART_ALPHA,
    IFP_PART_BETA
};

/* Vectors are those of layer.h, and NULL where the layer has none. */

typedef struct {
    const ifp_rotation *rotation;
    float *query_norm, *key_norm, *sinks;
} ifp_attention_weights;

typedef struct {
    float *convolution; /* [value_heads][kernel][q, k, v][head_size, in whole panels] */
    float *alpha_bias, *decay, *norm;
} ifp_delta_net_weights;

typedef struct {
    ifp_projection gate_up, down;
    float *output_gate; /* times the layer's ffn_norm */
    float *post_norm;
} ifp_ffn_weights;

typedef struct {
    ifp_projection router, gate_up, down; /* the last two are stacks */
    float *norm, *router_norm, *router_bias, *choice_bias, *down_scales;
    float *down_bias; /* [count][the model's width, in whole panels] */
} ifp_expert_weights;

typedef struct {
    ifp_projection gate, out;
    float *post_norm;
} ifp_layer_input_weights;

typedef struct {
    ifp_layer shape; /* its tensors are valid only while loading */
    float *mixer_norm;
    ifp_projection mixer_in;
    ifp_attention_weights attention;
    ifp_delta_net_weights delta_net;
    ifp_projection mixer_out;
    float *mixer_post_norm;
    float *ffn_norm;
    ifp_ffn_weights ffn;
    ifp_expert_weights experts;
    float *experts_post_norm;
    float *ffn_post_norm;
    ifp_layer_input_weights input;
    float *output_scale;
} ifp_layer_weights;

typedef struct {
    size_t width; /* 0 if the model has none */
    ifp_projection table, projection;
    float *norm;
} ifp_layer_embedding_weights;

typedef struct {
    ifp_store store;
    const ifp_matrix *embedding;
    ifp_projection own_embedding; /* unless it is tied to the output */
    float embedding_scale;
    ifp_layer_embedding_weights layer_embeddings;
    ifp_rotations rotations;
    ifp_layer_weights *layers;
    size_t last_caching_layer; /* the later ones keep nothing of a token */
    float *output_norm;
    ifp_projection output;
    float logit_scale, logit_cap;
    int32_t *suppressed;
    size_t suppressed_count;
} ifp_weights;

/** Describes the weights, and finds their size. Release the store whatever the outcome. */
ifp_status ifp_weights_plan(const ifp_model_info *info, const ifp_kernels *kernels,
                            ifp_weights *weights, ifp_error *err);
ifp_status ifp_weights_load(ifp_team *team, const ifp_model *model, ifp_weight_copy copy,
                            ifp_weights *weights, ifp_error *err);

/** Where a value head's q (part 0), k (1) or v (2) starts among a delta net's channels. */
static inline size_t ifp_delta_channel(const ifp_delta_net *net, size_t head, size_t part)
{
    return (part * net->key_heads + (part < 2 ? head % net->key_heads : head)) * net->head_size;
}

#endif
