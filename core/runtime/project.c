/* The steps that multiply by weights. Each finishes its outputs while they are in the cache. */
#include "steps.h"

#include <math.h>

/* A long panel goes in pieces, so that each stays in the L2 cache across its tokens. */
#define PIECE_COLUMNS 2048

typedef struct {
    size_t unit;
    size_t first_token;
    size_t tokens;
} work_item;

static bool take_item(const ifp_pass *pass, const ifp_projection *projection, work_item *item)
{
    size_t count = pass->set->count;
    size_t slices = ifp_div_up(count, IFP_ITEM_TOKENS);
    size_t index;
    if (!ifp_worker_take(pass->worker, projection->units * slices, &index))
        return false;
    item->unit = index / slices;
    item->first_token = index % slices * IFP_ITEM_TOKENS;
    item->tokens = ifp_min_size(IFP_ITEM_TOKENS, count - item->first_token);
    return true;
}

static size_t rows_in_panel(const ifp_matrix *matrix, size_t panel)
{
    return ifp_min_size(IFP_PANEL_ROWS, matrix->rows - panel * IFP_PANEL_ROWS);
}

/* `outputs` starts at the item's first token and the panel's first row. */
static void multiply(const ifp_pass *pass, const ifp_projection *projection, ifp_unit_place place,
                     ifp_inputs inputs, work_item item, ifp_float_rows outputs, bool accumulate)
{
    const ifp_matrix *matrix = &projection->parts[place.part];
    size_t columns = projection->columns;
    ifp_input_form form = matrix->kernels->inputs;
    size_t piece = item.tokens > IFP_FEW_TOKENS ? PIECE_COLUMNS : columns;
    ifp_product product = {.type = matrix->type->type,
                           .panel = matrix->panels[place.panel],
                           .input_stride_bytes = inputs.forms[form].stride_bytes,
                           .outputs = outputs.values,
                           .output_stride = outputs.stride,
                           .tokens = item.tokens,
                           .accumulate = accumulate};
    for (size_t first = 0; first < columns; first += piece) {
        if (first > 0) {
            product.panel = (const char *)product.panel + ifp_panel_bytes(matrix->type, piece);
            product.accumulate = true;
        }
        product.columns = ifp_min_size(piece, columns - first);
        product.inputs = ifp_input_at(&inputs, form, item.first_token, first / IFP_BLOCK_COLUMNS);
        ifp_multiply(&pass->engine->kernels, &product);
    }

    size_t rows = rows_in_panel(matrix, place.panel);
    pass->worker->ops += 2 * rows * columns * item.tokens;
    if (item.first_token == 0)
        pass->worker->bytes += matrix->panel_bytes / IFP_PANEL_ROWS * rows;
}

static ifp_float_rows window(ifp_float_rows rows, work_item item, size_t panel)
{
    rows.values = ifp_buffer_row(rows, item.first_token) + panel * IFP_PANEL_ROWS;
    return rows;
}

static ifp_float_rows tile(const ifp_pass *pass, size_t index)
{
    return (ifp_float_rows){.values = pass->scratch->tiles[index], .stride = IFP_PANEL_ROWS};
}

void ifp_step_project(const ifp_pass *pass, ifp_step step, const ifp_projection *projection,
                      ifp_inputs inputs, ifp_float_rows outputs)
{
    for (work_item item; take_item(pass, projection, &item);)
        multiply(pass, projection, (ifp_unit_place){.panel = item.unit}, inputs, item,
                 window(outputs, item, item.unit), step != IFP_STEP_LOGITS);
    ifp_worker_end_step(pass->worker, step, pass->layer);
}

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

static void finish_qkv(const ifp_pass *pass, const ifp_projection *qkv, ifp_unit_place place,
                       size_t token, float *outputs)
{
    const ifp_engine *engine = pass->engine;
    size_t first_row = place.panel * IFP_PANEL_ROWS;
    if (qkv->parts[place.part].rotated) {
        size_t element = first_row % engine->config.head_size;
        engine->kernels.rotate(outputs, ifp_buffer_row(engine->cosines, token) + element,
                               ifp_buffer_row(engine->sines, token) + element);
    }
    if (place.part == IFP_PART_QUERY)
        return;

    uint16_t halves[IFP_PANEL_ROWS];
    engine->kernels.to_half(outputs, halves);
    ifp_kv_slot slot = {.layer = (size_t)pass->layer,
                        .sequence = pass->set->tokens[token].sequence,
                        .position = pass->set->tokens[token].position};
    size_t rows = rows_in_panel(&qkv->parts[place.part], place.panel);
    watch_range(pass, outputs, halves, rows);
    if (place.part == IFP_PART_KEY)
        ifp_kv_store_keys(&engine->cache, slot, first_row, halves, rows);
    else
        ifp_kv_store_values(&engine->cache, slot, first_row, halves, rows);
}

/* `outputs` is one token's, for a unit that starts at `panel`. */
static void adjust_outputs(const ifp_engine *engine, const ifp_matrix *matrix, size_t panel,
                           size_t count, float *outputs)
{
    if (matrix->bias)
        engine->kernels.blend(outputs, 1, matrix->bias + panel * IFP_PANEL_ROWS, 1, count);
    if (matrix->gains)
        engine->kernels.rms_norm(outputs, matrix->gains, engine->config.rms_epsilon, outputs,
                                 count);
}

void ifp_step_qkv(const ifp_pass *pass, const ifp_projection *qkv, ifp_inputs inputs)
{
    ifp_float_rows own = {.values = pass->scratch->tiles[0], .stride = qkv->span * IFP_PANEL_ROWS};
    for (work_item item; take_item(pass, qkv, &item);) {
        ifp_unit_place unit = ifp_place_of_unit(qkv, item.unit);
        ifp_float_rows outputs =
            unit.part == IFP_PART_QUERY ? window(pass->engine->queries, item, unit.panel) : own;
        for (size_t p = 0; p < qkv->span; p++)
            multiply(pass, qkv, (ifp_unit_place){unit.part, unit.panel + p}, inputs, item,
                     window(outputs, (work_item){0}, p), false);
        for (size_t i = 0; i < item.tokens; i++) {
            adjust_outputs(pass->engine, &qkv->parts[unit.part], unit.panel, own.stride,
                           ifp_buffer_row(outputs, i));
            for (size_t p = 0; p < qkv->span; p++)
                finish_qkv(pass, qkv, (ifp_unit_place){unit.part, unit.panel + p},
                           item.first_token + i, ifp_buffer_row(outputs, i) + p * IFP_PANEL_ROWS);
        }
    }
    ifp_worker_end_step(pass->worker, IFP_STEP_QKV, pass->layer);
}

void ifp_step_gate_up(const ifp_pass *pass, const ifp_projection *gate_up, ifp_inputs inputs,
                      const ifp_projection *down)
{
    const ifp_kernels *kernels = &pass->engine->kernels;
    ifp_input_form form = down->parts[0].kernels->inputs;
    ifp_float_rows gate = tile(pass, 0);
    ifp_float_rows up = tile(pass, 1);
    for (work_item item; take_item(pass, gate_up, &item);) {
        multiply(pass, gate_up, (ifp_unit_place){0, item.unit}, inputs, item, gate, false);
        multiply(pass, gate_up, (ifp_unit_place){1, item.unit}, inputs, item, up, false);
        kernels->swiglu(gate.values, up.values, item.tokens * IFP_PANEL_ROWS);
        /* A panel's 32 outputs are one block of the next product's inputs. */
        for (size_t i = 0; i < item.tokens; i++)
            kernels->convert[form](
                ifp_buffer_row(gate, i),
                ifp_input_at(&pass->engine->hidden, form, item.first_token + i, item.unit), 1);
    }
    ifp_worker_end_step(pass->worker, IFP_STEP_GATE_UP, pass->layer);
}
