/*
 * What the host and the kernels agree on: each kernel's one argument, and how many blocks it needs.
 * Grids have one dimension, and blocks have GPU_BLOCK_THREADS threads.
 */
#ifndef CUDA_KERNELS_LAUNCHES_H
#define CUDA_KERNELS_LAUNCHES_H

#include "rows.h"

#define GPU_TILE_TOKENS 8 /* that share one reading of a row */
#define GPU_MAX_HEAD 512

/** KERNEL(name, argument's type) for each. */
#define GPU_KERNELS(KERNEL)                                                                        \
    KERNEL(ifp_gpu_embed, gpu_embedding)                                                           \
    KERNEL(ifp_gpu_normalize, gpu_normalization)                                                   \
    KERNEL(ifp_gpu_activate, gpu_activation)                                                       \
    KERNEL(ifp_gpu_multiply_one, gpu_product)                                                      \
    KERNEL(ifp_gpu_multiply_few, gpu_product)                                                      \
    KERNEL(ifp_gpu_dequantize, gpu_dequantization)                                                 \
    KERNEL(ifp_gpu_rotate, gpu_rotation)                                                           \
    KERNEL(ifp_gpu_attend, gpu_attention)                                                          \
    KERNEL(ifp_gpu_merge, gpu_merging)                                                             \
    KERNEL(ifp_gpu_read, gpu_reading)

typedef struct {
    uint32_t token, sequence, position;
    uint32_t output_source; /* in entry i: the index of the i-th token that wants logits */
} gpu_token;

typedef struct {
    float *values;
    size_t stride;
} gpu_floats;

/** A product's inputs, with zeros after the last column. */
typedef struct {
    float *floats;           /* [tokens][groups][32] */
    int8_t *levels;          /* the same, in 8 bits */
    gpu_input_scale *scales; /* [tokens][groups] */
    uint32_t columns, groups;
} gpu_inputs;

/** One layer's keys and values, each [sequences][context][kv_heads][head_stride] IEEE halves. */
typedef struct {
    uint16_t *keys, *values;
    uint32_t heads, kv_heads, head_size, context;
    uint32_t head_stride; /* a multiple of 8; zeros follow a head */
} gpu_cache;

/** A block for each token. */
typedef struct {
    const gpu_token *tokens;
    gpu_matrix matrix;
    gpu_floats residual;   /* the stride covers whole groups */
    float *turns;          /* [tokens][rope_pairs][cosine, sine] */
    const float *divisors; /* [rope_pairs] */
    uint32_t rope_pairs;
    float rope_ratio; /* from one pair's angle to the next's */
} gpu_embedding;

/** `token_blocks` blocks for each token: any number from 1 up. */
typedef struct {
    gpu_floats source;       /* aligned to 16 bytes, with zeros up to a whole group */
    const gpu_token *choice; /* if set, only the tokens that want logits */
    const float *gains;
    float epsilon;
    uint32_t token_blocks;
    gpu_inputs out;
} gpu_normalization;

/** A warp for each group of each token. A row of the source has the gates, then what they gate. */
typedef struct {
    gpu_floats source;
    uint32_t count;
    gpu_inputs out;
} gpu_activation;

/**
 * Matrices that take the same inputs, as if stacked; unused parts have no rows. A warp for each
 * row, rounded up to blocks; times the number of tiles of tokens.
 */
typedef struct {
    gpu_matrix parts[3];
    gpu_inputs inputs;
    gpu_floats out;
    uint32_t count;
    bool accumulate;
} gpu_product;

/** A thread for every four weights. */
typedef struct {
    gpu_matrix matrix;
    float *out; /* [rows][groups][32] */
} gpu_dequantization;

/** A warp for each query, key and value head of each token. */
typedef struct {
    const gpu_token *tokens;
    uint32_t count;
    gpu_floats qkv;                       /* queries change in place; the rest go to the cache */
    const float *biases;                  /* for a row of `qkv`, or NULL */
    const float *query_gains, *key_gains; /* [head_size], or NULL */
    float epsilon;
    const float *turns;
    uint32_t rope_pairs;
    bool rotates_halves;
    gpu_cache cache;
} gpu_rotation;

/** Attention over some of the positions. Its sums are not yet divided. */
typedef struct GPU_VECTOR(8) {
    float max, sum;
} gpu_softmax;

/** Split s takes every `splits`-th run of 32 positions, from run s; one without any is unwritten.
 */
typedef struct {
    gpu_softmax *weights; /* [tokens][heads][splits] */
    float *values;        /* [tokens][heads][splits][head_stride] */
    uint32_t splits;
} gpu_parts;

/** A warp for each split of each head of each token. */
typedef struct {
    const gpu_token *tokens;
    uint32_t count;
    gpu_floats queries;
    gpu_cache cache;
    gpu_parts out;
} gpu_attention;

/** A warp for each group of each token. */
typedef struct {
    const gpu_token *tokens;
    uint32_t count;
    gpu_cache cache; /* for its shape */
    gpu_parts parts;
    gpu_inputs out;
} gpu_merging;

/** Any number of blocks. */
typedef struct {
    const gpu_words4 *data;
    size_t count;
    uint32_t *sums; /* [threads] */
} gpu_reading;

#endif
