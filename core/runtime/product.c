#include "product.h"

/* A long panel goes in pieces, so that each stays in the L2 cache across its tokens. */
#define PIECE_COLUMNS 2048

bool ifp_take_product_item(const ifp_pass *pass, const ifp_projection *projection,
                           const ifp_inputs *inputs, ifp_product_item *item)
{
    size_t count = pass->set->count;
    size_t slices = ifp_max_size(1, ifp_div_up(count, IFP_ITEM_TOKENS));
    size_t index;
    if (!ifp_worker_take(pass->worker, count > 0 ? projection->units * slices : 0, &index))
        return false;
    size_t first = index % slices * IFP_ITEM_TOKENS;
    item->unit = index / slices;
    item->slice = (ifp_input_slice){.inputs = inputs,
                                    .first = first,
                                    .count = ifp_min_size(IFP_ITEM_TOKENS, count - first),
                                    .rereads = first > 0};
    return true;
}

static void multiply(const ifp_pass *pass, const ifp_matrix *matrix, size_t panel,
                     ifp_input_slice slice, ifp_float_rows outputs, bool accumulate)
{
    const ifp_kernels *kernels = &pass->engine->kernels;
    size_t columns = matrix->columns;
    ifp_input_form form = matrix->kernels->inputs;
    size_t piece = slice.count > IFP_FEW_TOKENS ? PIECE_COLUMNS : columns;
    ifp_product product = {.type = matrix->type->type,
                           .panel = matrix->panels[panel],
                           .input_stride_bytes = slice.inputs->forms[form].stride_bytes,
                           .outputs = outputs.values,
                           .output_stride = outputs.stride,
                           .tokens = slice.count,
                           .accumulate = accumulate};
    for (size_t first = 0; first < columns; first += piece) {
        if (first > 0) {
            product.panel = (const char *)product.panel + ifp_panel_bytes(matrix->type, piece);
            product.accumulate = true;
        }
        product.columns = ifp_min_size(piece, columns - first);
        product.inputs = ifp_input_at(slice.inputs, form, slice.first, first / IFP_BLOCK_COLUMNS);
        ifp_multiply(kernels, &product);
    }
    for (size_t i = 0; matrix->bias && i < slice.count; i++)
        kernels->blend(ifp_buffer_row(outputs, i), 1, matrix->bias + panel * IFP_PANEL_ROWS, 1,
                       IFP_PANEL_ROWS);

    size_t rows = ifp_rows_in_panel(matrix, panel);
    pass->worker->ops += 2 * rows * columns * slice.count;
    if (!slice.rereads)
        ifp_worker_count_weights(pass->worker, matrix->panels[panel],
                                 matrix->panel_bytes / IFP_PANEL_ROWS * rows);
}

void ifp_target_put(const ifp_pass *pass, ifp_target target, ifp_float_rows results, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        float *to = ifp_buffer_row(target.rows, i);
        float factor = target.factors ? target.scale * target.factors[i] : target.scale;
        if (target.accumulate)
            pass->engine->kernels.blend(to, 1, ifp_buffer_row(results, i), factor, IFP_PANEL_ROWS);
        else
            ifp_scale_into(to, ifp_buffer_row(results, i), factor, IFP_PANEL_ROWS);
    }
}

void ifp_panel_product(const ifp_pass *pass, const ifp_matrix *matrix, size_t panel,
                       ifp_input_slice slice, ifp_target target)
{
    if (target.scale == 1 && !target.factors) {
        multiply(pass, matrix, panel, slice, target.rows, target.accumulate);
        return;
    }
    _Alignas(IFP_CACHE_LINE) float tile[IFP_ITEM_TOKENS * IFP_PANEL_ROWS];
    ifp_float_rows results = {tile, IFP_PANEL_ROWS};
    multiply(pass, matrix, panel, slice, results, false);
    ifp_target_put(pass, target, results, slice.count);
}

void ifp_panel_gated(const ifp_pass *pass, const ifp_projection *gate_up, size_t unit,
                     ifp_input_slice slice, const ifp_projection *down, const ifp_inputs *hidden,
                     size_t first_row, size_t block)
{
    const ifp_kernels *kernels = &pass->engine->kernels;
    ifp_gating *const activations[] = {[IFP_ACTIVATION_SWIGLU] = kernels->swiglu,
                                       [IFP_ACTIVATION_GEGLU] = kernels->geglu,
                                       [IFP_ACTIVATION_CLAMPED_SWIGLU] = kernels->clamped_swiglu};
    ifp_float_rows gate = ifp_tile(pass, 0), up = ifp_tile(pass, 1);
    multiply(pass, &gate_up->parts[0], unit, slice, gate, false);
    multiply(pass, &gate_up->parts[1], unit, slice, up, false);
    activations[pass->weights->shape.activation](gate.values, up.values,
                                                 slice.count * IFP_PANEL_ROWS);
    ifp_input_form form = down->parts[0].kernels->inputs;
    for (size_t i = 0; i < slice.count; i++)
        kernels->convert[form](ifp_buffer_row(gate, i),
                               ifp_input_at(hidden, form, first_row + i, block), 1);
}
