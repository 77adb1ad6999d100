/* The steps that multiply by weights, but for attention's and the experts'. */
#include "product.h"

#include <math.h>

void ifp_step_project(const ifp_pass *pass, ifp_step step, const ifp_projection *projection,
                      ifp_inputs inputs, ifp_target target)
{
    for (ifp_product_item item; ifp_take_product_item(pass, projection, &inputs, &item);) {
        ifp_unit_place place = ifp_place_of_unit(projection, item.unit);
        ifp_panel_product(pass, &projection->parts[place.part], place.panel, item.slice,
                          ifp_target_from(target, item.slice.first, item.unit));
    }
    ifp_worker_end_step(pass->worker, step, pass->layer);
}

static void fill_ffn_gates(const ifp_pass *pass, ifp_input_slice slice)
{
    const ifp_engine *engine = pass->engine;
    size_t width = engine->config.width;
    for (size_t i = slice.first; i < slice.first + slice.count; i++) {
        const float *x = ifp_buffer_row(pass->set->residual, i);
        float size =
            sqrtf(engine->kernels.dot(x, x, width) / (float)width + engine->config.rms_epsilon);
        float logit = engine->kernels.dot(x, pass->weights->ffn.output_gate, width) / size;
        engine->ffn_gates[i] = 1 / (1 + expf(-logit));
    }
}

void ifp_step_gate_up(const ifp_pass *pass, ifp_inputs inputs)
{
    const ifp_ffn_weights *ffn = &pass->weights->ffn;
    for (ifp_product_item item; ifp_take_product_item(pass, &ffn->gate_up, &inputs, &item);) {
        /* A panel's 32 outputs are one block of the next product's inputs. */
        ifp_panel_gated(pass, &ffn->gate_up, item.unit, item.slice, &ffn->down,
                        &pass->engine->hidden, item.slice.first, item.unit);
        if (ffn->output_gate && item.unit == 0)
            fill_ffn_gates(pass, item.slice);
    }
    ifp_worker_end_step(pass->worker, IFP_STEP_GATE_UP, pass->layer);
}

void ifp_step_gate_input(const ifp_pass *pass, ifp_inputs inputs)
{
    const ifp_engine *engine = pass->engine;
    const ifp_layer_input_weights *input = &pass->weights->input;
    ifp_input_form form = input->out.parts[0].kernels->inputs;
    ifp_float_rows gate = ifp_tile(pass, 0);
    size_t slice_start = (size_t)pass->layer * engine->weights.layer_embeddings.width;
    for (ifp_product_item item; ifp_take_product_item(pass, &input->gate, &inputs, &item);) {
        ifp_panel_product(pass, &input->gate.parts[0], item.unit, item.slice, ifp_replacing(gate));
        for (size_t i = 0; i < item.slice.count; i++) {
            size_t token = item.slice.first + i;
            ifp_float_rows embeddings = ifp_rows_from(
                engine->layer_inputs, pass->set->tokens[token].batch_index, item.unit);
            float *gated = ifp_buffer_row(gate, i);
            engine->kernels.geglu(gated, embeddings.values + slice_start, IFP_PANEL_ROWS);
            engine->kernels.convert[form](gated,
                                          ifp_input_at(&engine->hidden, form, token, item.unit), 1);
        }
    }
    ifp_worker_end_step(pass->worker, IFP_STEP_GATE_UP, pass->layer);
}

void ifp_step_logits(const ifp_pass *pass, ifp_inputs inputs)
{
    const ifp_engine *engine = pass->engine;
    const ifp_weights *weights = &engine->weights;
    ifp_target logits = {.rows = engine->logits, .scale = weights->logit_scale};
    for (ifp_product_item item; ifp_take_product_item(pass, &weights->output, &inputs, &item);) {
        ifp_target target = ifp_target_from(logits, item.slice.first, item.unit);
        ifp_panel_product(pass, &weights->output.parts[0], item.unit, item.slice, target);
        for (size_t i = 0; weights->logit_cap > 0 && i < item.slice.count; i++)
            engine->kernels.soft_cap(ifp_buffer_row(target.rows, i), weights->logit_cap,
                                     IFP_PANEL_ROWS);
    }
    ifp_worker_end_step(pass->worker, IFP_STEP_LOGITS, IFP_NO_LAYER);
}
