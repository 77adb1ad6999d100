/* From a file's rows to the GPU's, which kernels/rows.h describes. This needs no CUDA. */
#ifndef CUDA_ROW_LAYOUT_H
#define CUDA_ROW_LAYOUT_H

#include "kernels/rows.h"

/** Whether the kernels can read weights of this type. */
bool ifp_cuda_has_type(ifp_tensor_type type);

/** Everything but `data`. */
gpu_matrix ifp_cuda_matrix_shape(const ifp_tensor *tensor);

/** Rearranges `count` rows of the tensor, and zeroes the padding. */
void ifp_cuda_arrange_rows(const ifp_tensor *tensor, const void *file_rows, size_t count,
                           void *gpu_rows);

#endif
