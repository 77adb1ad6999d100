/*
 * What the layers keep of each sequence: one run of memory for each head.
 *
 * Attention keeps keys and values, in IEEE half, as panels so that it is two ordinary products.
 * A head's positions come in chunks, which form a ring in a layer with a sliding window:
 *
 *   keys    [CHUNK / 32][head_size][32]      panels whose rows are positions
 *   values  [padded_head / 32][CHUNK][32]    panels whose columns are positions
 *
 * A delta net keeps floats for each value head. Heads that share q and k each have a copy of their
 * past, so that no head waits for another:
 *
 *   state   [padded_head / 32][head_size][32]
 *   past    [kernel - 1][q, k, v][padded_head]    the last inputs of the convolution
 */
#ifndef RUNTIME_CACHE_H
#define RUNTIME_CACHE_H

#include "weights.h"

#define IFP_CHUNK_POSITIONS 128

typedef struct {
    size_t offset, bytes; /* of [heads][sequences], so that a NUMA node has whole heads */
    size_t heads;         /* 0 in a layer that reads another's */
    size_t sequences;
    size_t head_bytes;
    size_t head_size;
    size_t padded_head; /* a multiple of 32 */
    size_t chunks;      /* 0 in a delta net */
    bool forgets;       /* it overwrites its past. A mark takes the place of one more sequence. */
} ifp_layer_cache;

typedef struct {
    char *memory;
    size_t bytes;
    bool forgets;  /* some layer does */
    size_t marked; /* the length of sequence 0 at its mark; 0 for none */
    ifp_layer_cache layers[IFP_MAX_LAYERS];
} ifp_cache;

/** Sets every field but `memory`. A size that would wrap becomes SIZE_MAX. */
void ifp_cache_plan(ifp_cache *cache, size_t layer_count, const ifp_layer_weights *layers,
                    const ifp_engine_options *options);

static inline void *ifp_cache_head(const ifp_cache *cache, const ifp_layer_cache *layer,
                                   size_t sequence, size_t head)
{
    return cache->memory + layer->offset + (head * layer->sequences + sequence) * layer->head_bytes;
}

static inline size_t ifp_chunk_halves(const ifp_layer_cache *layer)
{
    return IFP_CHUNK_POSITIONS * (layer->head_size + layer->padded_head);
}

/** The chunk's values follow its keys. */
static inline uint16_t *ifp_cache_keys(const ifp_cache *cache, const ifp_layer_cache *layer,
                                       size_t sequence, size_t head, size_t chunk)
{
    uint16_t *chunks = ifp_cache_head(cache, layer, sequence, head);
    return chunks + chunk % layer->chunks * ifp_chunk_halves(layer);
}

typedef struct {
    size_t layer, sequence, position;
} ifp_kv_slot;

/** Each stores `count` outputs of a key or value matrix, starting at its row `first_row`. */
typedef void ifp_kv_storer(const ifp_cache *cache, ifp_kv_slot slot, size_t first_row,
                           const uint16_t *halves, size_t count);
ifp_kv_storer ifp_cache_put_keys, ifp_cache_put_values;

#endif
