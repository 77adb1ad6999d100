/* What the readers and the writer need to know of tensor types. */
#ifndef MODEL_TYPES_H
#define MODEL_TYPES_H

#include <inferprof/tensor.h>
#include <stdbool.h>

/** As ifp_type_lookup(), with an error that names the type. */
ifp_status ifp_type_require(uint32_t type, const ifp_type_info **out, ifp_error *err);

/** Returns `status`. To such an error, it adds which file of the model at `path` to get instead. */
ifp_status ifp_advise_other_file(ifp_status status, const char *path, ifp_error *err);

/** Any type of ggml's. One that we have not heard of is all zeros. */
typedef struct {
    const char *name;
    uint16_t block_weights, block_bytes; /* 0 if only a file's offsets tell its size */
    enum {
        IFP_VALUES_QUANTIZED,
        IFP_VALUES_FLOAT,
        IFP_VALUES_INTEGER
    } values;
} ifp_ggml_type;

ifp_ggml_type ifp_ggml_type_of(uint32_t type);

#define IFP_FILE_TYPE_KEY "general.file_type"

/** The name of a mix of types, which its commonest type does not tell; else NULL. */
const char *ifp_mix_name(double file_type);

/** What a recipe asks about the model as a whole. */
typedef struct {
    size_t layers;
    size_t experts;           /* 0 if it has none */
    size_t heads_per_kv_head; /* as the file states them for layer 0 */
    bool tied;                /* the embedding is also the output matrix */
    const bool *lacks_values; /* [layers]: has neither attn_v nor attn_qkv. NULL if all have one */
} ifp_recipe_model;

/**
 * The type that a tensor has in a model of the `wanted` type, by llama.cpp's recipes. It reads the
 * tensor's name, rows and columns.
 */
const ifp_type_info *ifp_recipe_type(const ifp_type_info *wanted, const ifp_tensor *tensor,
                                     const ifp_recipe_model *model);

/** Fills blocks of a quantised type with `count` random weights, whose mean is zero. */
void ifp_type_make_up(const ifp_type_info *type, uint64_t *random, float deviation, void *blocks,
                      size_t count);

/** The caller has bounded `columns`, a multiple of the type's block. */
static inline size_t ifp_type_row_bytes(const ifp_type_info *type, size_t columns)
{
    return columns / type->block_weights * type->block_bytes;
}

#endif
