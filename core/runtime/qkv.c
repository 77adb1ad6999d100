/* Attention's first step: the products, the norms of heads, RoPE, and the store to the cache. */
#include "product.h"

#include <math.h>

/* One token's outputs of a unit, which is a whole head wherever a head is normed. */
typedef struct {
    const ifp_placed_token *token;
    float *values;
    size_t first_row, count; /* of the matrix; the count is whole panels */
} outputs;

static inline bool is_infinite(uint16_t half)
{
    return (half & 0x7fffU) == 0x7c00U;
}

/* A value that was no finite number to begin with is no overflow. */
static void watch_range(const ifp_pass *pass, const float *values, const uint16_t *halves,
                        size_t count)
{
    uint16_t found = 0;
    for (size_t i = 0; i < IFP_PANEL_ROWS; i++)
        found |= is_infinite(halves[i]);
    for (size_t i = 0; found && i < count; i++)
        if (is_infinite(halves[i]) && isfinite(values[i]))
            atomic_compare_exchange_strong(pass->overflow, &(unsigned){0},
                                           (unsigned)pass->layer + 1);
}

static void store(const ifp_pass *pass, outputs out, ifp_kv_storer *put)
{
    const ifp_attention *shape = &pass->weights->shape.attention;
    ifp_kv_slot slot = {(size_t)pass->layer, out.token->sequence, out.token->position};
    for (size_t done = 0; done < out.count; done += IFP_PANEL_ROWS) {
        size_t row = out.first_row + done;
        size_t rows = ifp_min_size(IFP_PANEL_ROWS, shape->kv_heads * shape->head_size - row);
        uint16_t halves[IFP_PANEL_ROWS];
        pass->engine->kernels.to_half(out.values + done, halves);
        watch_range(pass, out.values + done, halves, rows);
        put(&pass->engine->cache, slot, row, halves, rows);
    }
}

static void norm_and_rotate(const ifp_pass *pass, outputs out, const float *norm)
{
    const ifp_engine *engine = pass->engine;
    const ifp_rotation *rotation = pass->weights->attention.rotation;
    if (norm)
        engine->kernels.rms_norm(out.values, norm, engine->config.rms_epsilon, out.values,
                                 out.count);
    size_t start = rotation->offset + out.first_row % rotation->head_size;
    const float *cosines = ifp_buffer_row(engine->cosines, out.token->batch_index) + start;
    const float *sines = ifp_buffer_row(engine->sines, out.token->batch_index) + start;
    for (size_t i = 0; i < out.count; i += IFP_PANEL_ROWS)
        engine->kernels.rotate(out.values + i, cosines + i, sines + i);
}

static void finish_values(const ifp_pass *pass, outputs out)
{
    const ifp_engine *engine = pass->engine;
    if (pass->weights->shape.attention.norms_values) {
        float mean = engine->kernels.dot(out.values, out.values, out.count) / (float)out.count;
        ifp_scale_into(out.values, out.values, 1 / sqrtf(mean + engine->config.rms_epsilon),
                       out.count);
    }
    store(pass, out, ifp_cache_put_values);
}

static void finish_keys(const ifp_pass *pass, outputs out)
{
    const ifp_matrix *parts = pass->weights->mixer_in.parts;
    if (parts[IFP_PART_VALUE].panel_count == 0) {
        /* The keys are the values too, which attention's output takes in the file's order. */
        outputs copy = out;
        copy.values = pass->scratch->tiles[1];
        for (size_t i = 0; i < out.count; i++)
            copy.values[ifp_source_row(parts[IFP_PART_KEY].pairing, i)] = out.values[i];
        finish_values(pass, copy);
    }
    norm_and_rotate(pass, out, pass->weights->attention.key_norm);
    store(pass, out, ifp_cache_put_keys);
}

void ifp_step_qkv(const ifp_pass *pass, ifp_inputs inputs)
{
    const ifp_projection *qkv = &pass->weights->mixer_in;
    size_t unit_rows = qkv->span * IFP_PANEL_ROWS;
    for (ifp_product_item item; ifp_take_product_item(pass, qkv, &inputs, &item);) {
        ifp_unit_place unit = ifp_place_of_unit(qkv, item.unit);
        ifp_float_rows rows =
            unit.part < IFP_PART_KEY
                ? ifp_rows_from(pass->engine->projected, item.slice.first, item.unit * qkv->span)
                : (ifp_float_rows){pass->scratch->tiles[0], unit_rows};
        for (size_t p = 0; p < qkv->span; p++)
            ifp_panel_product(pass, &qkv->parts[unit.part], unit.panel + p, item.slice,
                              ifp_replacing(ifp_rows_from(rows, 0, p)));
        for (size_t i = 0; i < item.slice.count; i++) {
            outputs out = {.token = &pass->set->tokens[item.slice.first + i],
                           .values = ifp_buffer_row(rows, i),
                           .first_row = unit.panel * IFP_PANEL_ROWS,
                           .count = unit_rows};
            if (unit.part == IFP_PART_QUERY)
                norm_and_rotate(pass, out, pass->weights->attention.query_norm);
            else if (unit.part == IFP_PART_KEY)
                finish_keys(pass, out);
            else if (unit.part == IFP_PART_VALUE)
                finish_values(pass, out);
        }
    }
    ifp_worker_end_step(pass->worker, IFP_STEP_QKV, pass->layer);
}
