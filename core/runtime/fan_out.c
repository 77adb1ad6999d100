/* Copying a shared prompt's keys and values to other sequences. */
#include "device.h"

#include <string.h>

typedef struct {
    const ifp_engine *engine;
    size_t copies;
} fanning;

static void copy_heads(ifp_worker *worker, void *context)
{
    const fanning *job = context;
    const ifp_kv_cache *cache = &job->engine->cache;
    size_t chunks = ifp_div_up(job->engine->lengths[0], IFP_CHUNK_POSITIONS);
    size_t heads = job->engine->config.layers * cache->kv_heads;
    for (size_t item; ifp_worker_take(worker, heads * job->copies, &item);) {
        size_t head = item % cache->kv_heads;
        size_t sequence = 1 + item / cache->kv_heads % job->copies;
        size_t layer = item / cache->kv_heads / job->copies;
        const uint16_t *from = ifp_kv_keys(cache, layer, 0, head, 0);
        size_t bytes = (size_t)(ifp_kv_keys(cache, layer, 0, head, chunks) - from) * sizeof *from;
        memcpy(ifp_kv_keys(cache, layer, sequence, head, 0), from, bytes);
        worker->bytes += bytes;
    }
    ifp_worker_end_step(worker, IFP_STEP_COPY, IFP_NO_LAYER);
}

ifp_status ifp_cpu_fan_out(ifp_engine *engine, size_t count, ifp_error *err)
{
    (void)err;
    ifp_team_dispatch(engine->team, IFP_STEP_SETUP, copy_heads, &(fanning){engine, count - 1});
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
