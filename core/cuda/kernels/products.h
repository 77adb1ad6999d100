/* Matrix products for a few tokens, straight from quantised rows; and floats for cuBLAS. */
#ifndef CUDA_KERNELS_PRODUCTS_H
#define CUDA_KERNELS_PRODUCTS_H

#include "warp.h"

/** One warp's work. Each lane adds every 32nd piece of the row to its `sums`. */
typedef struct {
    gpu_row row;
    gpu_inputs inputs; /* from the tile's first token on */
    unsigned tokens;
    float sums[GPU_TILE_TOKENS];
} gpu_dot;

GPU_FUNCTION void gpu_add_groups(ifp_tensor_type type, unsigned most_tokens, gpu_dot *dot)
{
    GPU_UNROLL(4) /* to have several reads on their way */
    for (unsigned index = gpu_lane(); index < dot->inputs.groups; index += GPU_LANES) {
        gpu_group group = gpu_unpack(type, dot->row, index);
        GPU_UNROLL(8)
        for (unsigned t = 0; t < most_tokens; t++) {
            unsigned at = t * dot->inputs.groups + index;
            if (t == 0 || t < dot->tokens)
                dot->sums[t] += gpu_dot_group(&group, dot->inputs.levels + at * GPU_GROUP,
                                              dot->inputs.scales[at]);
        }
    }
}

GPU_FUNCTION void gpu_add_floats(ifp_tensor_type type, unsigned most_tokens, gpu_dot *dot)
{
    const gpu_floats4 *inputs = (const gpu_floats4 *)dot->inputs.floats;
    unsigned quads = dot->inputs.groups * 8;
    GPU_UNROLL(8)
    for (unsigned quad = gpu_lane(); quad < quads; quad += GPU_LANES) {
        gpu_floats4 weights = gpu_four_weights(type, dot->row, quad);
        GPU_UNROLL(8)
        for (unsigned t = 0; t < most_tokens; t++)
            if (t == 0 || t < dot->tokens)
                dot->sums[t] = gpu_dot_four(weights, inputs[t * quads + quad], dot->sums[t]);
    }
}

#define GPU_ADD_GROUPS(type)                                                                       \
    case type:                                                                                     \
        gpu_add_groups(type, most_tokens, dot);                                                    \
        break;

/* Each case gets a loop of its own, with no test of the type inside. */
GPU_FUNCTION void gpu_add_row(ifp_tensor_type type, unsigned most_tokens, gpu_dot *dot)
{
    /* clang-format off */
    switch (type) {
    case IFP_TYPE_F32:  gpu_add_floats(IFP_TYPE_F32,  most_tokens, dot); break;
    case IFP_TYPE_F16:  gpu_add_floats(IFP_TYPE_F16,  most_tokens, dot); break;
    case IFP_TYPE_BF16: gpu_add_floats(IFP_TYPE_BF16, most_tokens, dot); break;
    GPU_QUANTIZED_TYPES(GPU_ADD_GROUPS)
    default: break; /* refused while loading */
    }
    /* clang-format on */
}

/* The blocks that read the same rows are neighbours, so all but one find them in the L2 cache. */
GPU_FUNCTION void gpu_multiply(const gpu_product *job, unsigned most_tokens)
{
    unsigned tiles = most_tokens == 1 ? 1 : (job->count + most_tokens - 1) / most_tokens;
    unsigned first_token = blockIdx.x % tiles * most_tokens;
    unsigned output = blockIdx.x / tiles * GPU_BLOCK_WARPS + gpu_warp_in_block();

    gpu_matrix matrix = job->parts[0];
    unsigned row = output;
    GPU_UNROLL(2)
    for (unsigned part = 1; part < 3; part++) {
        if (row >= matrix.rows) {
            row -= matrix.rows;
            matrix = job->parts[part];
        }
    }
    if (row >= matrix.rows)
        return;

    unsigned left = job->count - first_token, first_group = first_token * job->inputs.groups;
    gpu_dot dot = {gpu_row_of(matrix, row), job->inputs, left, {0}};
    dot.inputs.floats += first_group * GPU_GROUP;
    dot.inputs.levels += first_group * GPU_GROUP;
    dot.inputs.scales += first_group;
    gpu_add_row(matrix.type, most_tokens, &dot);

    GPU_UNROLL(8)
    for (unsigned t = 0; t < most_tokens; t++) {
        float sum = gpu_warp_sum(dot.sums[t]);
        if (gpu_lane() == 0 && t < left) {
            float *out = job->out.values + (first_token + t) * job->out.stride + output;
            *out = job->accumulate ? *out + sum : sum;
        }
    }
}

GPU_KERNEL void ifp_gpu_multiply_one(gpu_product job)
{
    gpu_multiply(&job, 1);
}

GPU_KERNEL void ifp_gpu_multiply_few(gpu_product job)
{
    gpu_multiply(&job, GPU_TILE_TOKENS);
}

GPU_KERNEL void ifp_gpu_dequantize(gpu_dequantization job)
{
    unsigned index = blockIdx.x * GPU_BLOCK_THREADS + threadIdx.x, quads = job.matrix.groups * 8;
    if (index / quads < job.matrix.rows)
        ((gpu_floats4 *)job.out)[index] =
            gpu_four_weights(job.matrix.type, gpu_row_of(job.matrix, index / quads), index % quads);
}

#endif
