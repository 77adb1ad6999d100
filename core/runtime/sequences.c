/* Copying sequences, and cutting them back. */
#include "device.h"

#include <string.h>

typedef struct {
    const ifp_engine *engine;
    size_t from, to, copies; /* to that many consecutive sequences */
    bool all_layers;         /* else only those that forget */
} copying;

static void copy_heads(ifp_worker *worker, void *context)
{
    const copying *job = context;
    const ifp_cache *cache = &job->engine->cache;
    size_t layers = job->engine->config.layers, heads = 1;
    for (size_t i = 0; i < layers; i++)
        heads = ifp_max_size(heads, cache->layers[i].heads);
    size_t chunks = ifp_div_up(job->engine->lengths[0], IFP_CHUNK_POSITIONS);
    for (size_t item; ifp_worker_take(worker, layers * job->copies * heads, &item);) {
        size_t head = item % heads;
        const ifp_layer_cache *layer = &cache->layers[item / heads / job->copies];
        if (head >= layer->heads || !(layer->forgets || job->all_layers))
            continue;
        size_t bytes = layer->head_bytes;
        if (chunks < layer->chunks)
            bytes = bytes / layer->chunks * chunks;
        memcpy(ifp_cache_head(cache, layer, job->to + item / heads % job->copies, head),
               ifp_cache_head(cache, layer, job->from, head), bytes);
        worker->bytes += bytes;
    }
    ifp_worker_end_step(worker, IFP_STEP_COPY, IFP_NO_LAYER);
}

static void copy(copying job)
{
    ifp_team_dispatch(job.engine->team, IFP_STEP_SETUP, copy_heads, &job);
}

ifp_status ifp_cpu_fan_out(ifp_engine *engine, size_t count, ifp_error *err)
{
    (void)err;
    copy((copying){engine, .to = 1, .copies = count - 1, .all_layers = true});
    return IFP_OK;
}

ifp_status ifp_engine_fan_out(ifp_engine *engine, size_t count, ifp_error *err)
{
    count = ifp_min_size(count, engine->options.sequences);
    if (count < 2)
        return IFP_OK;
    IFP_TRY(engine->device->fan_out(engine, count, err));
    for (size_t sequence = 1; sequence < count; sequence++)
        engine->lengths[sequence] = engine->lengths[0];
    return IFP_OK;
}

bool ifp_engine_mark(ifp_engine *engine)
{
    if (!engine->options.marks || !engine->cache.forgets)
        return false;
    engine->cache.marked = engine->lengths[0];
    copy((copying){engine, .to = engine->options.sequences, .copies = 1});
    return true;
}

size_t ifp_engine_truncate(ifp_engine *engine, size_t sequence, size_t length)
{
    ifp_cache *cache = &engine->cache;
    if (sequence >= engine->options.sequences)
        return 0;
    if (length >= engine->lengths[sequence])
        return engine->lengths[sequence];
    if (sequence == 0 && length < cache->marked)
        cache->marked = 0;
    if (cache->forgets)
        length = sequence == 0 ? cache->marked : 0;
    engine->lengths[sequence] = (uint32_t)length;
    if (cache->forgets && length > 0)
        copy((copying){engine, .from = engine->options.sequences, .copies = 1});
    return length;
}
