/* The kernels that work token by token, and make the inputs of the products. */
#ifndef CUDA_KERNELS_INPUTS_H
#define CUDA_KERNELS_INPUTS_H

#include "warp.h"

/* By repeated multiplication, so that it rounds as on the CPU. */
GPU_FUNCTION float gpu_angle(const gpu_embedding *job, unsigned position, unsigned pair)
{
    float theta = (float)position;
    for (unsigned i = 0; i < pair; i++)
        theta *= job->rope_ratio;
    return theta / job->divisors[pair];
}

GPU_KERNEL void ifp_gpu_embed(gpu_embedding job)
{
    size_t index = blockIdx.x;
    gpu_token token = job.tokens[index];
    gpu_row row = gpu_row_of(job.matrix, token.token);
    gpu_floats4 *residual = (gpu_floats4 *)(job.residual.values + index * job.residual.stride);
    for (unsigned quad = threadIdx.x; quad < job.matrix.groups * 8; quad += GPU_BLOCK_THREADS)
        residual[quad] = gpu_four_weights(job.matrix.type, row, quad);

    float *turns = job.turns + index * job.rope_pairs * 2;
    for (unsigned pair = threadIdx.x; pair < job.rope_pairs; pair += GPU_BLOCK_THREADS) {
        float angle = gpu_angle(&job, token.position, pair);
        turns[2 * pair] = cosf(angle);
        turns[2 * pair + 1] = sinf(angle);
    }
}

GPU_FUNCTION float gpu_block_squares(const gpu_floats4 *values, unsigned quads)
{
    __shared__ float warp_sums[GPU_BLOCK_WARPS];
    float sum = 0;
    GPU_UNROLL(8)
    for (unsigned quad = threadIdx.x; quad < quads; quad += GPU_BLOCK_THREADS) {
        gpu_floats4 four = values[quad];
        sum = gpu_dot_four(four, four, sum);
    }
    sum = gpu_warp_sum(sum);
    if (gpu_lane() == 0)
        warp_sums[gpu_warp_in_block()] = sum;
    __syncthreads();
    sum = 0;
    for (unsigned warp = 0; warp < GPU_BLOCK_WARPS; warp++)
        sum += warp_sums[warp];
    return sum;
}

/* Each of a token's blocks finds the norm for itself, which is quicker than a second kernel. */
GPU_KERNEL void ifp_gpu_normalize(gpu_normalization job)
{
    unsigned token = blockIdx.x / job.token_blocks;
    size_t source = job.choice ? job.choice[token].output_source : token;
    const float *values = job.source.values + source * job.source.stride;
    float squares = gpu_block_squares((const gpu_floats4 *)values, job.out.groups * 8);
    float scale = 1 / sqrtf(squares / (float)job.out.columns + job.epsilon);

    unsigned warps = job.token_blocks * GPU_BLOCK_WARPS;
    for (unsigned group = gpu_warp_in_grid() % warps; group < job.out.groups; group += warps) {
        unsigned column = group * GPU_GROUP + gpu_lane();
        float value = column < job.out.columns ? values[column] * scale * job.gains[column] : 0;
        gpu_store_inputs(job.out, token, group, value);
    }
}

GPU_KERNEL void ifp_gpu_activate(gpu_activation job)
{
    size_t token = gpu_warp_in_grid() / job.out.groups;
    unsigned group = gpu_warp_in_grid() % job.out.groups;
    unsigned column = group * GPU_GROUP + gpu_lane();
    if (token >= job.count)
        return;
    float value = 0;
    if (column < job.out.columns) {
        const float *gate = job.source.values + token * job.source.stride + column;
        value = *gate / (1 + expf(-*gate)) * gate[job.out.columns];
    }
    gpu_store_inputs(job.out, token, group, value);
}

#endif
