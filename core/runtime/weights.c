#include "weights.h"

#include <inferprof/checked.h>
#include <inferprof/text.h>
#include <stdatomic.h>
#include <stdlib.h>

static void plan_projection(ifp_weights *weights, ifp_projection *projection, bool paired,
                            const ifp_tensor *const *tensors)
{
    *projection = (ifp_projection){.paired = paired, .columns = tensors[0]->columns};
    for (; *tensors; tensors++) {
        const ifp_panel_format *format = ifp_panel_format_of((*tensors)->type->type);
        ifp_matrix *matrix = &projection->parts[projection->part_count++];
        *matrix = (ifp_matrix){
            .source = *tensors,
            .format = format,
            .rows = (*tensors)->rows,
            .panel_bytes = ifp_panel_bytes(format, projection->columns),
            .panel_count = ifp_div_up((*tensors)->rows, IFP_PANEL_ROWS),
        };
        projection->units = matrix->panel_count + (paired ? 0 : projection->units);
        projection->takes_blocks |= format->quantized;
        projection->takes_floats |= !format->quantized;
        weights->panel_bytes += matrix->panel_count * matrix->panel_bytes;
    }
    weights->all[weights->projection_count++] = projection;
}

#define TENSORS(...) ((const ifp_tensor *const[]){__VA_ARGS__, NULL})

ifp_status ifp_weights_plan(const ifp_model_info *info, ifp_weights *weights, ifp_error *err)
{
    size_t layers = info->config.layers;
    *weights = (ifp_weights){0};
    weights->layers = ifp_arena_alloc(&weights->memory, layers, sizeof *weights->layers);
    weights->all = ifp_arena_alloc(&weights->memory, 4 * layers + 2, sizeof *weights->all);
    if (!weights->layers || !weights->all)
        return ifp_fail_memory(err);

    for (size_t i = 0; i < layers; i++) {
        const ifp_layer_tensors *from = &info->layers[i];
        ifp_layer_weights *layer = &weights->layers[i];
        plan_projection(weights, &layer->qkv, false, TENSORS(from->query, from->key, from->value));
        plan_projection(weights, &layer->attention_out, false, TENSORS(from->attention_out));
        plan_projection(weights, &layer->gate_up, true, TENSORS(from->gate, from->up));
        plan_projection(weights, &layer->down, false, TENSORS(from->down));
    }
    plan_projection(weights, &weights->output, false, TENSORS(info->output));
    weights->embedding = &weights->output.parts[0];
    if (info->embedding != info->output) {
        plan_projection(weights, &weights->own_embedding, false, TENSORS(info->embedding));
        weights->embedding = &weights->own_embedding.parts[0];
    }
    return IFP_OK;
}

typedef void panel_visitor(ifp_matrix *matrix, size_t panel, void *context);

/* Visits one member's panels in the order in which it will read them. */
static void visit_share(const ifp_weights *weights, unsigned member, unsigned members,
                        panel_visitor *visit, void *context)
{
    for (size_t i = 0; i < weights->projection_count; i++) {
        ifp_projection *projection = weights->all[i];
        size_t end = ifp_share_start(projection->units, member + 1, members);
        for (size_t unit = ifp_share_start(projection->units, member, members); unit < end;
             unit++) {
            ifp_unit_place place = ifp_place_of_unit(projection, unit);
            visit(&projection->parts[place.part], place.panel, context);
            if (projection->paired)
                visit(&projection->parts[1], place.panel, context);
        }
    }
}

static void place_panel(ifp_matrix *matrix, size_t panel, void *context)
{
    char **next = context;
    matrix->panels[panel] = *next;
    *next += matrix->panel_bytes;
}

typedef struct {
    const ifp_model *model;
    const ifp_weights *weights;
    size_t largest_panel_bytes;
    atomic_bool failed;
    ifp_error error; /* the first thread's to fail */
} load_job;

typedef struct {
    load_job *job;
    ifp_worker *worker;
    char *rows; /* one panel's, in the file's layout */
} packer;

static void give_up(load_job *job, const ifp_error *error)
{
    if (!atomic_exchange(&job->failed, true))
        job->error = *error;
}

static void pack_panel(ifp_matrix *matrix, size_t panel, void *context)
{
    packer *self = context;
    if (atomic_load_explicit(&self->job->failed, memory_order_relaxed))
        return;
    const ifp_tensor *source = matrix->source;
    size_t first = panel * IFP_PANEL_ROWS;
    size_t count = ifp_min_size(IFP_PANEL_ROWS, matrix->rows - first);
    ifp_error error;
    if (ifp_model_read_rows(self->job->model, source, first, count, self->rows, &error) != IFP_OK) {
        give_up(self->job, &error);
        return;
    }
    /* Rows past the end stay zero bytes, which every format reads as zeros. */
    for (size_t row = 0; row < count; row++)
        matrix->format->pack_row(self->rows + row * source->row_bytes, source->columns,
                                 matrix->panels[panel], row);
    self->worker->bytes += count * source->row_bytes;
}

static void pack_share(ifp_worker *worker, void *context)
{
    load_job *job = context;
    packer self = {.job = job, .worker = worker, .rows = malloc(job->largest_panel_bytes)};
    if (self.rows)
        visit_share(job->weights, worker->member, worker->members, pack_panel, &self);
    else
        give_up(job, &(ifp_error){IFP_ERR_MEMORY, "out of memory"});
    free(self.rows);
    ifp_worker_end_step(worker, IFP_STEP_PACK, IFP_NO_LAYER);
}

static ifp_status read_vector(const ifp_model *model, const ifp_tensor *tensor, ifp_arena *memory,
                              float **out, ifp_error *err)
{
    float *values = ifp_arena_alloc(memory, tensor->columns, sizeof *values);
    void *row = malloc(tensor->row_bytes);
    ifp_status status =
        values && row ? ifp_model_read_rows(model, tensor, 0, 1, row, err) : ifp_fail_memory(err);
    if (status == IFP_OK) {
        tensor->type->to_float(row, values, tensor->columns);
        *out = values;
    }
    free(row);
    return status;
}

static ifp_status read_vectors(const ifp_model *model, ifp_weights *weights, ifp_error *err)
{
    const ifp_model_info *info = ifp_model_describe(model);
    ifp_arena *memory = &weights->memory;
    for (size_t i = 0; i < info->config.layers; i++) {
        const ifp_layer_tensors *from = &info->layers[i];
        ifp_layer_weights *layer = &weights->layers[i];
        IFP_TRY(read_vector(model, from->attention_norm, memory, &layer->attention_norm, err));
        IFP_TRY(read_vector(model, from->ffn_norm, memory, &layer->ffn_norm, err));
    }
    if (info->rope_divisors)
        IFP_TRY(read_vector(model, info->rope_divisors, memory, &weights->rope_divisors, err));
    return read_vector(model, info->output_norm, memory, &weights->output_norm, err);
}

ifp_status ifp_weights_load(ifp_team *team, const ifp_model *model, ifp_weights *weights,
                            ifp_error *err)
{
    IFP_TRY(read_vectors(model, weights, err));
    load_job job = {.model = model, .weights = weights};
    for (size_t i = 0; i < weights->projection_count; i++) {
        for (unsigned part = 0; part < weights->all[i]->part_count; part++) {
            ifp_matrix *matrix = &weights->all[i]->parts[part];
            matrix->panels =
                ifp_arena_alloc(&weights->memory, matrix->panel_count, sizeof *matrix->panels);
            if (!matrix->panels)
                return ifp_fail_memory(err);
            job.largest_panel_bytes = ifp_max_size(job.largest_panel_bytes, matrix->panel_bytes);
        }
    }

    weights->panels = ifp_pages_alloc(weights->panel_bytes);
    if (!weights->panels)
        return ifp_fail(err, IFP_ERR_MEMORY, "too little memory for %s of weights",
                        ifp_format_bytes((double)weights->panel_bytes).text);
    char *next = weights->panels;
    unsigned members = ifp_team_members(team);
    for (unsigned member = 0; member < members; member++)
        visit_share(weights, member, members, place_panel, &next);

    ifp_team_dispatch(team, IFP_STEP_OPEN, pack_share, &job);
    return job.failed ? ifp_fail(err, job.error.status, "%s", job.error.message) : IFP_OK;
}

void ifp_weights_release(ifp_weights *weights)
{
    ifp_pages_free(weights->panels, weights->panel_bytes);
    ifp_arena_release(&weights->memory);
    *weights = (ifp_weights){0};
}
