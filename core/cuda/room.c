#include "room.h"

#include <inferprof/checked.h>

#define ATTENTION_WARPS 4096 /* about what fills a large card */
#define MAX_SPLITS 32
#define MAX_FLOAT_WEIGHTS (1 << 26)

unsigned ifp_cuda_splits(gpu_cache cache, size_t tokens)
{
    size_t useful = ifp_min_size(MAX_SPLITS, ifp_div_up(cache.context, GPU_LANES));
    return (unsigned)ifp_max_size(1,
                                  ifp_min_size(useful, ATTENTION_WARPS / (tokens * cache.heads)));
}

gpu_cache ifp_cuda_layer_cache(const ifp_cuda_room *room, size_t layer)
{
    gpu_cache cache = room->cache;
    cache.keys += layer * room->layer_halves;
    cache.values += layer * room->layer_halves;
    return cache;
}

static void make_cache(const ifp_model_config *config, const ifp_gpu_room *sizes,
                       ifp_cuda_room *room)
{
    gpu_cache cache = {.heads = (uint32_t)config->heads,
                       .kv_heads = (uint32_t)config->kv_heads,
                       .head_size = (uint32_t)config->head_size,
                       .context = (uint32_t)sizes->context,
                       .head_stride = (uint32_t)ifp_round_up(config->head_size, 8)};
    room->layer_halves = sizes->sequences * sizes->context * cache.kv_heads * cache.head_stride;
    size_t layer_bytes = room->layer_halves * sizeof *cache.keys;
    cache.keys = ifp_cuda_take(&room->cache_pool, config->layers, layer_bytes);
    cache.values = ifp_cuda_take(&room->cache_pool, config->layers, layer_bytes);
    room->cache = cache;
}

static gpu_floats take_rows(ifp_cuda_pool *pool, size_t rows, size_t columns)
{
    size_t stride = ifp_round_up(columns, GPU_GROUP);
    return (gpu_floats){ifp_cuda_take(pool, rows * stride, sizeof(float)), stride};
}

static void make_buffers(const ifp_model_config *config, const ifp_gpu_room *sizes,
                         ifp_cuda_room *room)
{
    ifp_cuda_pool *pool = &room->buffer_pool;
    size_t batch = sizes->batch, queries = config->heads * config->head_size;
    size_t qkv = queries + 2 * config->kv_heads * config->head_size;
    size_t inner = ifp_round_up(ifp_max_size(queries, config->ffn_width), GPU_GROUP);

    room->tokens = ifp_cuda_take(pool, batch, sizeof *room->tokens);
    room->turns = ifp_cuda_take(pool, batch * config->rope_size, sizeof *room->turns);
    room->residual = take_rows(pool, batch, config->width);
    room->outputs = take_rows(pool, batch, ifp_max_size(qkv, 2 * config->ffn_width));
    room->logits = take_rows(pool, sizes->outputs, config->vocab_size);

    size_t inputs = batch * ifp_max_size(room->residual.stride, inner);
    room->inputs.floats = ifp_cuda_take(pool, inputs, sizeof *room->inputs.floats);
    room->inputs.levels = ifp_cuda_take(pool, inputs, sizeof *room->inputs.levels);
    room->inputs.scales = ifp_cuda_take(pool, inputs / GPU_GROUP, sizeof *room->inputs.scales);

    size_t heads = batch * config->heads;
    size_t parts = ifp_max_size(heads, ifp_min_size(ATTENTION_WARPS, heads * MAX_SPLITS));
    room->parts.weights = ifp_cuda_take(pool, parts, sizeof *room->parts.weights);
    room->parts.values = ifp_cuda_take(pool, parts * room->cache.head_stride, sizeof(float));

    if (batch > IFP_BACKEND_FEW_TOKENS) {
        room->float_capacity = ifp_min_size(room->residual.stride * inner, MAX_FLOAT_WEIGHTS);
        room->float_weights = ifp_cuda_take(pool, room->float_capacity, sizeof(float));
    }

    size_t logits = sizes->outputs * room->logits.stride;
    room->host_tokens = ifp_cuda_take_pinned(pool, batch, sizeof *room->host_tokens);
    room->host_logits = ifp_cuda_take_pinned(pool, logits, sizeof *room->host_logits);

    /* A download takes the logits' padding along, and the warm-up reads inputs without a pass. */
    if (pool->queue) {
        ifp_cuda_fill(pool->queue, room->logits.values, 0, logits * sizeof(float));
        ifp_cuda_fill(pool->queue, room->inputs.floats, 0, inputs * sizeof(float));
    }
}

void ifp_cuda_room_make(ifp_cuda_queue *queue, const ifp_model_config *config,
                        const ifp_gpu_room *sizes, ifp_cuda_room *room)
{
    *room = (ifp_cuda_room){.cache_pool.queue = queue, .buffer_pool.queue = queue};
    make_cache(config, sizes, room);
    make_buffers(config, sizes, room);
}

void ifp_cuda_room_release(ifp_cuda_room *room)
{
    ifp_cuda_pool_release(&room->cache_pool);
    ifp_cuda_pool_release(&room->buffer_pool);
    *room = (ifp_cuda_room){0};
}
