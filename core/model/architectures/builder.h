/*
 * What an architecture's file is written with. It reads keys and takes tensors by GGUF's names,
 * without the architecture's or the layer's prefix. Nothing here returns a status: the first
 * failure is kept, and later calls give harmless values.
 */
#ifndef MODEL_ARCHITECTURES_BUILDER_H
#define MODEL_ARCHITECTURES_BUILDER_H

#include "architecture.h"

#define IFP_NO_LAYER SIZE_MAX
#define IFP_REQUIRED SIZE_MAX
#define IFP_WINDOW_KEY "attention.sliding_window"

struct ifp_model_builder {
    ifp_model *model;
    const ifp_model_config *config;
    size_t layer; /* the one being described, or IFP_NO_LAYER */
    const ifp_naming *naming;
    ifp_tensor_maker *make; /* if not NULL, tensors are listed to it, and none is bound */
    void *context;
    ifp_status status;
    ifp_error error;
    /* The first tensor that is missing or misshapen. It lets the description go on. */
    ifp_status mismatch;
    ifp_error mismatch_error;
};

/* keys.c */

void ifp_builder_fail(ifp_model_builder *builder, ifp_status status, const char *format, ...)
    IFP_PRINTF(3, 4);
/** Where a failure is to be written: NULL once there has been one. Pass the status to
 * ifp_builder_keep(). */
ifp_error *ifp_builder_error(ifp_model_builder *builder);
void ifp_builder_keep(ifp_model_builder *builder, ifp_status status);
/** Hands the failure, if any, to the caller. */
ifp_status ifp_builder_status(const ifp_model_builder *builder, ifp_error *err);

/** NULL if the key is absent. From then on, the key counts as used. */
const ifp_metadata_entry *ifp_use_key(ifp_model_builder *builder, const char *key);
double ifp_number_key(ifp_model_builder *builder, const char *key, double if_absent);
const char *ifp_text_key(ifp_model_builder *builder, const char *key, const char *if_absent);
/** A whole number. It may be 0 only if `if_absent` is, which may also be IFP_REQUIRED. */
size_t ifp_count_key(ifp_model_builder *builder, const char *key, size_t if_absent, size_t limit);
/** Likewise for a key that may list a value for each layer; outside the layers, the greatest. */
size_t ifp_layer_key(ifp_model_builder *builder, const char *key, size_t if_absent, size_t limit);
/** A positive number. A file's 0 stands for `if_absent`. */
float ifp_factor_key(ifp_model_builder *builder, const char *key, float if_absent);
/** Refuses any value but the one that we compute. */
void ifp_expect_key(ifp_model_builder *builder, const char *key, double value, const char *feature);
/** Refuses the keys that would change the result, and that nothing has used. */
void ifp_check_unused_keys(ifp_model_builder *builder);

/* tensors.c */

/** For an optional tensor. `usually` is the answer for a synthetic model. */
bool ifp_has_tensor(ifp_model_builder *builder, const char *name, bool usually);
const ifp_tensor *ifp_take_stack(ifp_model_builder *builder, const char *name, size_t matrices,
                                 size_t rows, size_t columns);
/** A view of rows `first` to `first` + `rows` - 1 of every `period` rows of a taken tensor. */
const ifp_tensor *ifp_take_view(ifp_model_builder *builder, const ifp_tensor *whole, size_t first,
                                size_t rows, size_t period);
/** Accepts this layer's tensors whose names start so, and that cannot change the result. */
void ifp_skip_tensors(ifp_model_builder *builder, const char *start);
/** NULL if there is none. */
const ifp_tensor *ifp_peek_tensor(ifp_model_builder *builder, const char *name);
void ifp_builder_mismatch(ifp_model_builder *builder, ifp_status status, const char *format, ...)
    IFP_PRINTF(3, 4);

static inline const ifp_tensor *ifp_take_matrix(ifp_model_builder *builder, const char *name,
                                                size_t rows, size_t columns)
{
    return ifp_take_stack(builder, name, 1, rows, columns);
}

static inline const ifp_tensor *ifp_take_vector(ifp_model_builder *builder, const char *name,
                                                size_t length)
{
    return ifp_take_stack(builder, name, 1, 1, length);
}

/** A vector of the model's width. */
static inline const ifp_tensor *ifp_take_norm(ifp_model_builder *builder, const char *name)
{
    return ifp_take_vector(builder, name, builder->config->width);
}

/* attention.c */

/** What attention has beyond its four matrices. */
enum {
    IFP_WITH_BIASES = 1 << 0,
    IFP_WITH_HEAD_NORMS = 1 << 1,
    IFP_WITH_GATE = 1 << 2, /* in attn_q, after each head's query */
    IFP_WITH_KEYS_AS_VALUES = 1 << 3,
    IFP_WITH_FUSED_QKV = 1 << 4, /* usually: any file may have it either way */
};

/** Whether that layer has the sliding window. */
bool ifp_slides(ifp_model_builder *builder, size_t layer);
void ifp_check_heads(ifp_model_builder *builder, const ifp_attention *attention, size_t rope_size);
/** Sets the sizes, window, rope and the usual scale. Set a `cache_layer` of another's before. */
void ifp_describe_attention(ifp_model_builder *builder, ifp_layer *layer, unsigned parts);

/* ropes.c */

/** The rope that the file's keys describe, with its divisors. */
ifp_rope ifp_describe_rope(ifp_model_builder *builder);
/** Gives the sliding layers a rope of their own. If `scaled`, it has the first one's scaling. */
void ifp_describe_sliding_rope(ifp_model_builder *builder, float usual_base, bool scaled);
/** Checks that a rope for several kinds of position is, for text, the plain one. */
void ifp_check_rope_sections(ifp_model_builder *builder, bool interleaved);

/* feed_forward.c */

/** The layer's feed_forward_length. */
size_t ifp_ffn_width(ifp_model_builder *builder);
void ifp_describe_ffn(ifp_model_builder *builder, ifp_layer *layer);
void ifp_describe_shared_expert(ifp_model_builder *builder, ifp_layer *layer, size_t width);

bool ifp_has_experts(ifp_model_builder *builder);
/** The expert_feed_forward_length, or else the chosen experts' share of the FFN's. */
size_t ifp_expert_width(ifp_model_builder *builder);

/** What an architecture settles about its experts. */
typedef struct {
    size_t width;
    ifp_routing routing;
    bool renormalizes;
    bool fused; /* gate and up usually are; any file may have them either way */
} ifp_expert_rules;

void ifp_describe_experts(ifp_model_builder *builder, ifp_layer *layer, ifp_expert_rules rules);

#endif
