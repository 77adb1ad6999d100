/* What the readers and the writer need to know of tensor types. */
#ifndef MODEL_TYPES_H
#define MODEL_TYPES_H

#include <inferprof/tensor.h>
#include <stdbool.h>

/** As ifp_type_lookup(), with an error that names the type. */
ifp_status ifp_type_require(uint32_t type, const ifp_type_info **out, ifp_error *err);

#define IFP_FILE_TYPE_KEY "general.file_type"

/** The name of a mix of K-quants, which its commonest type does not tell; else NULL. */
const char *ifp_mix_name(double file_type);

/** The type that a tensor has in a model of the `wanted` type, by llama.cpp's recipes. */
const ifp_type_info *ifp_type_for_tensor(const ifp_type_info *wanted, const ifp_tensor *tensor,
                                         size_t layers, bool tied);

/** The caller has bounded `columns`, a multiple of the type's block. */
static inline size_t ifp_type_row_bytes(const ifp_type_info *type, size_t columns)
{
    return columns / type->block_weights * type->block_bytes;
}

#endif
