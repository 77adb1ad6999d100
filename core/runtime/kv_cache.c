#include "kv_cache.h"

#include <string.h>

ifp_kv_cache ifp_kv_cache_plan(const ifp_model_config *config, size_t sequences, size_t context)
{
    ifp_kv_cache cache = {
        .sequences = sequences,
        .kv_heads = config->kv_heads,
        .chunks = ifp_div_up(context, IFP_CHUNK_POSITIONS),
        .head_size = config->head_size,
        .padded_head = ifp_round_up(config->head_size, IFP_PANEL_ROWS),
    };
    size_t position_bytes = config->layers * config->kv_heads *
                            (cache.head_size + cache.padded_head) * sizeof(uint16_t);
    if (!ifp_checked_mul(sequences * cache.chunks * IFP_CHUNK_POSITIONS, position_bytes,
                         &cache.bytes))
        cache.bytes = SIZE_MAX;
    return cache;
}

void ifp_kv_store_keys(const ifp_kv_cache *cache, ifp_kv_slot slot, size_t first_row,
                       const uint16_t *halves, size_t count)
{
    size_t chunk = slot.position / IFP_CHUNK_POSITIONS;
    size_t panel = slot.position % IFP_CHUNK_POSITIONS / IFP_PANEL_ROWS;
    size_t lane = slot.position % IFP_PANEL_ROWS;
    for (size_t done = 0; done < count;) {
        size_t head = (first_row + done) / cache->head_size;
        size_t element = (first_row + done) % cache->head_size;
        size_t run = ifp_min_size(count - done, cache->head_size - element);
        uint16_t *to = ifp_kv_keys(cache, slot.layer, slot.sequence, head, chunk) +
                       (panel * cache->head_size + element) * IFP_PANEL_ROWS + lane;
        for (size_t i = 0; i < run; i++)
            to[i * IFP_PANEL_ROWS] = halves[done + i];
        done += run;
    }
}

void ifp_kv_store_values(const ifp_kv_cache *cache, ifp_kv_slot slot, size_t first_row,
                         const uint16_t *halves, size_t count)
{
    size_t chunk = slot.position / IFP_CHUNK_POSITIONS;
    size_t column = slot.position % IFP_CHUNK_POSITIONS;
    for (size_t done = 0; done < count;) {
        size_t head = (first_row + done) / cache->head_size;
        size_t element = (first_row + done) % cache->head_size;
        size_t lane = element % IFP_PANEL_ROWS;
        size_t run = ifp_min_size(ifp_min_size(count - done, cache->head_size - element),
                                  IFP_PANEL_ROWS - lane);
        uint16_t *to = ifp_kv_values(cache, slot.layer, slot.sequence, head, chunk) +
                       (element / IFP_PANEL_ROWS * IFP_CHUNK_POSITIONS + column) * IFP_PANEL_ROWS;
        memcpy(to + lane, halves + done, run * sizeof *halves);
        done += run;
    }
}
