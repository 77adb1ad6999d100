/* From a layer's queries, keys and values to the inputs of its output matrix. */
#ifndef CUDA_KERNELS_ATTENTION_H
#define CUDA_KERNELS_ATTENTION_H

#include "warp.h"

#define GPU_HEAD_QUADS (GPU_MAX_HEAD / 4 / GPU_LANES) /* that one lane may hold */

GPU_FUNCTION size_t gpu_cache_offset(gpu_cache cache, size_t sequence, size_t kv_head,
                                     size_t position)
{
    return ((sequence * cache.context + position) * cache.kv_heads + kv_head) * cache.head_stride;
}

/** One head of a token's queries, keys or values. */
typedef struct {
    float *values;
    const float *biases, *gains;
    uint16_t *stored; /* NULL for a query */
    unsigned rope_pairs;
} gpu_head;

GPU_FUNCTION gpu_head gpu_find_head(const gpu_rotation *job, size_t token, unsigned index)
{
    gpu_cache cache = job->cache;
    unsigned first = index * cache.head_size;
    gpu_head head = {job->qkv.values + token * job->qkv.stride + first,
                     job->biases ? job->biases + first : NULL, job->query_gains, NULL,
                     job->rope_pairs};
    if (index < cache.heads)
        return head;
    bool is_key = index < cache.heads + cache.kv_heads;
    head.gains = is_key ? job->key_gains : NULL;
    head.rope_pairs = is_key ? job->rope_pairs : 0;
    head.stored =
        (is_key ? cache.keys : cache.values) +
        gpu_cache_offset(cache, job->tokens[token].sequence, (index - cache.heads) % cache.kv_heads,
                         job->tokens[token].position);
    return head;
}

GPU_FUNCTION float gpu_biased(gpu_head head, unsigned element)
{
    return head.values[element] + (head.biases ? head.biases[element] : 0);
}

GPU_FUNCTION float gpu_head_scale(gpu_head head, unsigned size, float epsilon)
{
    float squares = 0;
    for (unsigned i = gpu_lane(); i < size; i += GPU_LANES)
        squares += gpu_biased(head, i) * gpu_biased(head, i);
    __syncwarp(); /* other lanes will overwrite what this one has read */
    return 1 / sqrtf(gpu_warp_sum(squares) / (float)size + epsilon);
}

GPU_FUNCTION void gpu_put(gpu_head head, unsigned element, float value)
{
    if (head.stored)
        head.stored[element] = gpu_to_half(value);
    else
        head.values[element] = value;
}

GPU_KERNEL void ifp_gpu_rotate(gpu_rotation job)
{
    unsigned heads = job.cache.heads + 2 * job.cache.kv_heads, size = job.cache.head_size;
    size_t token = gpu_warp_in_grid() / heads;
    if (token >= job.count)
        return;
    gpu_head head = gpu_find_head(&job, token, gpu_warp_in_grid() % heads);
    float scale = head.gains ? gpu_head_scale(head, size, job.epsilon) : 1;
    const float *turns = job.turns + token * job.rope_pairs * 2;

    for (unsigned pair = gpu_lane(); pair < size / 2; pair += GPU_LANES) {
        bool turned = pair < head.rope_pairs, apart = turned && job.rotates_halves;
        unsigned i = apart ? pair : 2 * pair, j = apart ? pair + head.rope_pairs : i + 1;
        float x = gpu_biased(head, i) * scale * (head.gains ? head.gains[i] : 1);
        float y = gpu_biased(head, j) * scale * (head.gains ? head.gains[j] : 1);
        float cosine = turned ? turns[2 * pair] : 1, sine = turned ? turns[2 * pair + 1] : 0;
        gpu_put(head, i, x * cosine - y * sine);
        gpu_put(head, j, y * cosine + x * sine);
    }
    if (head.stored && size + gpu_lane() < job.cache.head_stride)
        head.stored[size + gpu_lane()] = 0;
}

GPU_FUNCTION float gpu_score(const gpu_floats4 *query, const uint16_t *key, unsigned head_stride)
{
    float score = 0;
    GPU_UNROLL(8)
    for (unsigned i = 0; i < head_stride / 8; i++) {
        gpu_words4 halves = ((const gpu_words4 *)key)[i];
        gpu_words2 low = {{halves.at[0], halves.at[1]}}, high = {{halves.at[2], halves.at[3]}};
        score = gpu_dot_four(query[2 * i], gpu_widen(low, false), score);
        score = gpu_dot_four(query[2 * i + 1], gpu_widen(high, false), score);
    }
    return score;
}

/* sums * keep, plus the weighted values of `count` positions; `values` is at this lane's quad. */
GPU_FUNCTION gpu_floats4 gpu_blend(gpu_floats4 sums, float keep, const float *weights,
                                   unsigned count, const uint16_t *values, unsigned pitch)
{
    GPU_UNROLL(4)
    for (unsigned i = 0; i < 4; i++)
        sums.at[i] *= keep;
    GPU_UNROLL(16)
    for (unsigned p = 0; p < count; p++) {
        gpu_floats4 four = gpu_widen(*(const gpu_words2 *)(values + p * pitch), false);
        GPU_UNROLL(4)
        for (unsigned i = 0; i < 4; i++)
            sums.at[i] += weights[p] * four.at[i];
    }
    return sums;
}

/* For the scores of a run each lane takes a position; for its values, four elements of the head. */
GPU_KERNEL void ifp_gpu_attend(gpu_attention job)
{
    __shared__ gpu_floats4 queries[GPU_BLOCK_WARPS][GPU_MAX_HEAD / 4];
    __shared__ float run_weights[GPU_BLOCK_WARPS][GPU_LANES];
    gpu_cache cache = job.cache;
    unsigned lane = gpu_lane(), part = gpu_warp_in_grid(), stride = cache.head_stride;
    unsigned split = part % job.out.splits, head = part / job.out.splits % cache.heads;
    size_t token = part / job.out.splits / cache.heads;
    if (token >= job.count || split * GPU_LANES > job.tokens[token].position)
        return;

    gpu_floats4 *query = queries[gpu_warp_in_block()];
    float *weights = run_weights[gpu_warp_in_block()];
    const float *source = job.queries.values + token * job.queries.stride + head * cache.head_size;
    float scale = 1 / sqrtf((float)cache.head_size);
    for (unsigned i = lane; i < stride; i += GPU_LANES)
        query[i / 4].at[i % 4] = i < cache.head_size ? source[i] * scale : 0;

    unsigned seen = job.tokens[token].position + 1, kv_head = head / (cache.heads / cache.kv_heads);
    unsigned pitch = cache.kv_heads * stride;
    gpu_softmax total = {-INFINITY, 0};
    gpu_floats4 sums[GPU_HEAD_QUADS] = {{{0}}};
    for (unsigned first = split * GPU_LANES; first < seen; first += job.out.splits * GPU_LANES) {
        unsigned count = seen - first < GPU_LANES ? seen - first : GPU_LANES;
        size_t offset = gpu_cache_offset(cache, job.tokens[token].sequence, kv_head, first);
        __syncwarp();
        float score =
            lane < count ? gpu_score(query, cache.keys + offset + lane * pitch, stride) : -INFINITY;
        float max = fmaxf(total.max, gpu_warp_max(score));
        float keep = expf(total.max - max), weight = expf(score - max);
        total.max = max;
        total.sum = total.sum * keep + gpu_warp_sum(weight);
        weights[lane] = weight;
        __syncwarp();
        GPU_UNROLL(4)
        for (unsigned q = 0; q < GPU_HEAD_QUADS; q++) {
            unsigned element = (q * GPU_LANES + lane) * 4;
            if (element < stride)
                sums[q] = gpu_blend(sums[q], keep, weights, count, cache.values + offset + element,
                                    pitch);
        }
    }

    gpu_floats4 *out = (gpu_floats4 *)(job.out.values + (size_t)part * stride);
    GPU_UNROLL(4)
    for (unsigned q = 0; q < GPU_HEAD_QUADS; q++)
        if ((q * GPU_LANES + lane) * 4 < stride)
            out[q * GPU_LANES + lane] = sums[q];
    if (lane == 0)
        job.out.weights[part] = total;
}

GPU_FUNCTION float gpu_merged(const gpu_merging *job, size_t token, unsigned column)
{
    unsigned runs = job->tokens[token].position / GPU_LANES + 1;
    unsigned used = runs < job->parts.splits ? runs : job->parts.splits;
    size_t first = (token * job->cache.heads + column / job->cache.head_size) * job->parts.splits;
    const gpu_softmax *weights = job->parts.weights + first;
    const float *values =
        job->parts.values + first * job->cache.head_stride + column % job->cache.head_size;

    float max = -INFINITY, sum = 0, value = 0;
    GPU_UNROLL(8)
    for (unsigned split = 0; split < used; split++)
        max = fmaxf(max, weights[split].max);
    GPU_UNROLL(8)
    for (unsigned split = 0; split < used; split++) {
        float factor = expf(weights[split].max - max);
        sum += factor * weights[split].sum;
        value += factor * values[split * job->cache.head_stride];
    }
    return value / sum;
}

GPU_KERNEL void ifp_gpu_merge(gpu_merging job)
{
    size_t token = gpu_warp_in_grid() / job.out.groups;
    unsigned group = gpu_warp_in_grid() % job.out.groups;
    unsigned column = group * GPU_GROUP + gpu_lane();
    if (token < job.count)
        gpu_store_inputs(job.out, token, group,
                         column < job.out.columns ? gpu_merged(&job, token, column) : 0);
}

#endif
