/* What the readers and the writer need to know of tensor types. */
#ifndef MODEL_TYPES_H
#define MODEL_TYPES_H

#include <inferprof/tensor.h>

/** As ifp_type_lookup(), with an error that names the type. */
ifp_status ifp_type_require(uint32_t type, const ifp_type_info **out, ifp_error *err);

/** The type that a tensor of this shape has in a model of the `wanted` type. */
const ifp_type_info *ifp_type_for_tensor(const ifp_type_info *wanted, size_t rows, size_t columns);

/** The caller has bounded `columns`, a multiple of the type's block. */
static inline size_t ifp_type_row_bytes(const ifp_type_info *type, size_t columns)
{
    return columns / type->block_weights * type->block_bytes;
}

#endif
