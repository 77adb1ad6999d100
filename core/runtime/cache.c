#include "cache.h"

#include "rows.h"

#include <string.h>

static ifp_layer_cache plan_attention(const ifp_attention *shape, const ifp_engine_options *options)
{
    ifp_layer_cache layer = {.heads = shape->kv_heads,
                             .head_size = shape->head_size,
                             .padded_head = ifp_whole_panels(shape->head_size),
                             .chunks = ifp_div_up(options->context, IFP_CHUNK_POSITIONS)};
    /* A pass stores all its tokens before the first of them looks back. */
    size_t ring = ifp_div_up(shape->window - 1 + options->batch, IFP_CHUNK_POSITIONS);
    layer.forgets = shape->window > 0 && ring < layer.chunks;
    if (layer.forgets)
        layer.chunks = ring;
    layer.head_bytes = layer.chunks * ifp_chunk_halves(&layer) * sizeof(uint16_t);
    return layer;
}

static ifp_layer_cache plan_delta_net(const ifp_delta_net *shape)
{
    size_t padded_head = ifp_whole_panels(shape->head_size);
    size_t floats = (shape->head_size + 3 * (shape->kernel - 1)) * padded_head;
    return (ifp_layer_cache){.heads = shape->value_heads,
                             .head_bytes = floats * sizeof(float),
                             .head_size = shape->head_size,
                             .padded_head = padded_head,
                             .forgets = true};
}

void ifp_cache_plan(ifp_cache *cache, size_t layer_count, const ifp_layer_weights *layers,
                    const ifp_engine_options *options)
{
    cache->bytes = cache->marked = 0;
    cache->forgets = false;
    for (size_t i = 0; i < layer_count; i++) {
        const ifp_layer *shape = &layers[i].shape;
        ifp_layer_cache layer = {0};
        if (shape->mixer == IFP_MIXER_DELTA_NET)
            layer = plan_delta_net(&shape->delta_net);
        else if (shape->attention.cache_layer == i)
            layer = plan_attention(&shape->attention, options);
        layer.sequences = options->sequences + (layer.forgets && options->marks);
        layer.offset = cache->bytes;
        if (!ifp_checked_mul(layer.sequences * layer.heads, layer.head_bytes, &layer.bytes) ||
            !ifp_checked_add(layer.offset, layer.bytes, &cache->bytes))
            cache->bytes = SIZE_MAX;
        cache->forgets |= layer.forgets;
        cache->layers[i] = layer;
    }
}

void ifp_cache_put_keys(const ifp_cache *cache, ifp_kv_slot slot, size_t first_row,
                        const uint16_t *halves, size_t count)
{
    const ifp_layer_cache *layer = &cache->layers[slot.layer];
    size_t chunk = slot.position / IFP_CHUNK_POSITIONS;
    size_t panel = slot.position % IFP_CHUNK_POSITIONS / IFP_PANEL_ROWS;
    size_t lane = slot.position % IFP_PANEL_ROWS;
    for (size_t done = 0; done < count;) {
        size_t head = (first_row + done) / layer->head_size;
        size_t element = (first_row + done) % layer->head_size;
        size_t run = ifp_min_size(count - done, layer->head_size - element);
        uint16_t *to = ifp_cache_keys(cache, layer, slot.sequence, head, chunk) +
                       (panel * layer->head_size + element) * IFP_PANEL_ROWS + lane;
        for (size_t i = 0; i < run; i++)
            to[i * IFP_PANEL_ROWS] = halves[done + i];
        done += run;
    }
}

void ifp_cache_put_values(const ifp_cache *cache, ifp_kv_slot slot, size_t first_row,
                          const uint16_t *halves, size_t count)
{
    const ifp_layer_cache *layer = &cache->layers[slot.layer];
    size_t chunk = slot.position / IFP_CHUNK_POSITIONS;
    size_t column = slot.position % IFP_CHUNK_POSITIONS;
    for (size_t done = 0; done < count;) {
        size_t head = (first_row + done) / layer->head_size;
        size_t element = (first_row + done) % layer->head_size;
        size_t lane = element % IFP_PANEL_ROWS;
        size_t run = ifp_min_size(ifp_min_size(count - done, layer->head_size - element),
                                  IFP_PANEL_ROWS - lane);
        uint16_t *to = ifp_cache_keys(cache, layer, slot.sequence, head, chunk) +
                       IFP_CHUNK_POSITIONS * layer->head_size +
                       (element / IFP_PANEL_ROWS * IFP_CHUNK_POSITIONS + column) * IFP_PANEL_ROWS;
        memcpy(to + lane, halves + done, run * sizeof *halves);
        done += run;
    }
}
