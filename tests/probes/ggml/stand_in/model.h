/* The graph of a small model, with the nodes and names that llama.cpp gives it. */
#ifndef TESTS_GGML_STAND_IN_MODEL_H
#define TESTS_GGML_STAND_IN_MODEL_H

#include "stand_in.h"

/* It has one KV head. Its last layer has experts, and the others a plain feed-forward network. */
enum {
    LAYERS = 3,
    WIDTH = 64,
    HIDDEN = 96,
    HEADS = 2,
    HEAD_SIZE = WIDTH / HEADS,
    VOCABULARY = 200,
    EXPERTS = 8,
    EXPERTS_USED = 2,
    CACHE_POSITIONS = 256,
};

typedef struct {
    int tokens;               /* of each sequence; the last has logits */
    int sequences;            /* in one cache; 0 for 1 */
    int past;                 /* positions that each has there already */
    int window;               /* 0 for none */
    const char *in_floats;    /* the name of a matrix that is not quantized */
    const int32_t *positions; /* of each token, for its rotation; may be NULL */
    const int8_t *outputs;    /* whether each has logits instead; may be NULL */
    bool without_flash, without_names, without_experts, without_logits;
    bool casts_mask, is_on_gpu;
} model_options;

/** Release it with ggml_free(). */
stand_in_context *build_model(model_options options);

#endif
