/* From a model's keys and tensors to its description, by way of its architecture. */
#ifndef MODEL_ARCHITECTURE_H
#define MODEL_ARCHITECTURE_H

#include "internal.h"

#define IFP_ROPE_DIVISORS_NAME "rope_freqs.weight"
#define IFP_TENSOR_NAME_BYTES 128

typedef struct ifp_model_builder ifp_model_builder;

typedef struct ifp_architecture {
    const char *name; /* GGUF's general.architecture */
    void (*describe_layer)(ifp_model_builder *builder, ifp_layer *layer);
    /* Optional: what is outside the layers, beyond the embedding, the output and the first rope. */
    void (*describe_model)(ifp_model_builder *builder, ifp_model_info *info);
    bool rotates_halves;
    bool drafts; /* its last nextn_predict_layers draft further tokens, and do not run */
    /* Unless the file has a pattern, one layer in so many sees every position and the rest slide.
     * 0 if no layer ever slides. */
    size_t window_period;
} ifp_architecture;

/** NULL for one that we do not know. */
const ifp_architecture *ifp_architecture_named(const char *name);
/** Likewise, with an error that lists those that we know. */
ifp_status ifp_architecture_find(const char *name, const ifp_architecture **out, ifp_error *err);

/* architectures/config.c */

/** States the architecture and its keys. */
void ifp_shape_store(const ifp_shape *shape, ifp_metadata *metadata);

/** Checks the metadata, and fills the model's identity, architecture, config and sampling. */
ifp_status ifp_model_load_config(ifp_model *model, ifp_error *err);

/* architectures/describe.c */

/** How a source other than GGUF names its tensors. */
typedef struct {
    const char *layer_prefix;
    const char *const (*names)[2]; /* GGUF's and its own, without a layer's prefix */
    size_t name_count;
} ifp_naming;

/**
 * Gives every tensor its place in the description, and GGUF's name, which completes the model.
 * `naming` is NULL if they have those names already.
 */
ifp_status ifp_model_bind_tensors(ifp_model *model, const ifp_naming *naming, ifp_error *err);

/** `tensor` has a name, rows and columns, and is a stack of `matrices`. */
typedef ifp_status ifp_tensor_maker(void *context, ifp_tensor tensor, size_t matrices,
                                    ifp_error *err);

/** Calls `make` for each tensor that a model with these keys usually has. */
ifp_status ifp_model_list_tensors(ifp_model *model, bool tied, ifp_tensor_maker *make,
                                  void *context, ifp_error *err);

#endif
