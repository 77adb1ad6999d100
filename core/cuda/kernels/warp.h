/* Where a thread is, and what the 32 lanes of a warp do together. All of them must call these. */
#ifndef CUDA_KERNELS_WARP_H
#define CUDA_KERNELS_WARP_H

#include "launches.h"

#define GPU_ALL_LANES 0xffffffffU

GPU_FUNCTION unsigned gpu_lane(void)
{
    return threadIdx.x % GPU_LANES;
}

GPU_FUNCTION unsigned gpu_warp_in_block(void)
{
    return threadIdx.x / GPU_LANES;
}

/** The host keeps grids small enough for this. */
GPU_FUNCTION unsigned gpu_warp_in_grid(void)
{
    return blockIdx.x * GPU_BLOCK_WARPS + gpu_warp_in_block();
}

GPU_FUNCTION float gpu_warp_sum(float value)
{
    GPU_UNROLL(5)
    for (int distance = GPU_LANES / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(GPU_ALL_LANES, value, distance);
    return value;
}

/** A NaN wins, so that it reaches the logits. */
GPU_FUNCTION float gpu_warp_max(float value)
{
    GPU_UNROLL(5)
    for (int distance = GPU_LANES / 2; distance > 0; distance /= 2) {
        float other = __shfl_xor_sync(GPU_ALL_LANES, value, distance);
        value = other > value || isnan(other) ? other : value;
    }
    return value;
}

/** Stores a group of inputs in both forms. Each lane brings its own column's value. */
GPU_FUNCTION void gpu_store_inputs(gpu_inputs out, size_t token, unsigned group, float value)
{
    size_t index = token * out.groups + group;
    float bound = gpu_warp_max(fabsf(value));
    float level = bound > 1e-30F && bound < INFINITY ? rintf(value * (127 / bound)) : 0;
    gpu_input_scale scale = {bound / 127, bound / 127 * gpu_warp_sum(level)};
    out.floats[index * GPU_GROUP + gpu_lane()] = value;
    out.levels[index * GPU_GROUP + gpu_lane()] = (int8_t)level;
    if (gpu_lane() == 0)
        out.scales[index] = scale;
}

#endif
