/*
 * Keys and values, in IEEE half, stored as panels so that attention is two ordinary products.
 * A head's positions come in chunks, and each chunk is one run of memory:
 *
 *   keys    [CHUNK / 32][head_size][32]      panels whose rows are positions
 *   values  [padded_head / 32][CHUNK][32]    panels whose columns are positions
 */
#ifndef RUNTIME_KV_CACHE_H
#define RUNTIME_KV_CACHE_H

#include <inferprof/checked.h>
#include <inferprof/model.h>
#include <inferprof/panel.h>

#define IFP_CHUNK_POSITIONS 128

typedef struct {
    uint16_t *halves; /* [layers][sequences][kv_heads][chunks] of chunks */
    size_t bytes;
    size_t sequences, kv_heads, chunks;
    size_t head_size;
    size_t padded_head; /* a multiple of 32 */
} ifp_kv_cache;

/** Sets every field but `halves`. A size that would wrap becomes SIZE_MAX. */
ifp_kv_cache ifp_kv_cache_plan(const ifp_model_config *config, size_t sequences, size_t context);

static inline uint16_t *ifp_kv_keys(const ifp_kv_cache *cache, size_t layer, size_t sequence,
                                    size_t head, size_t chunk)
{
    size_t index =
        ((layer * cache->sequences + sequence) * cache->kv_heads + head) * cache->chunks + chunk;
    return cache->halves + index * IFP_CHUNK_POSITIONS * (cache->head_size + cache->padded_head);
}

static inline uint16_t *ifp_kv_values(const ifp_kv_cache *cache, size_t layer, size_t sequence,
                                      size_t head, size_t chunk)
{
    return ifp_kv_keys(cache, layer, sequence, head, chunk) +
           IFP_CHUNK_POSITIONS * cache->head_size;
}

typedef struct {
    size_t layer, sequence, position;
} ifp_kv_slot;

/** Each stores `count` outputs of a key or value matrix, starting at its row `first_row`. */
void ifp_kv_store_keys(const ifp_kv_cache *cache, ifp_kv_slot slot, size_t first_row,
                       const uint16_t *halves, size_t count);
void ifp_kv_store_values(const ifp_kv_cache *cache, ifp_kv_slot slot, size_t first_row,
                         const uint16_t *halves, size_t count);

#endif
