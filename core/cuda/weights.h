/* A model's weights on a GPU. */
#ifndef CUDA_WEIGHTS_H
#define CUDA_WEIGHTS_H

#include "pool.h"

/** Matrices that read the same inputs. Their outputs follow one another. */
typedef struct {
    gpu_matrix parts[3];
    size_t rows, columns; /* of all parts together */
    uint64_t file_bytes;
} ifp_cuda_projection;

typedef struct {
    const float *attention_norm, *ffn_norm; /* [width] */
    const float *biases;                    /* [qkv.rows], or NULL */
    const float *query_norm, *key_norm;     /* [head_size], or NULL */
    ifp_cuda_projection qkv, attention_out, gate_up, down;
} ifp_cuda_layer;

typedef struct {
    ifp_cuda_pool pool;
    ifp_cuda_projection embedding, output;
    const float *output_norm;   /* [width] */
    const float *rope_divisors; /* [rope_size / 2] */
    ifp_cuda_layer *layers;
} ifp_cuda_weights;

/** On the GPU, and on the host while they are uploaded. */
ifp_gpu_plan ifp_cuda_weights_plan(const ifp_model_info *info);

/** Release them whatever the outcome. */
ifp_status ifp_cuda_weights_load(ifp_cuda_queue *queue, const ifp_gpu_source *source,
                                 ifp_cuda_weights *weights, ifp_error *err);

void ifp_cuda_weights_release(ifp_cuda_weights *weights);

#endif
