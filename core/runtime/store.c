#include "store.h"

#include "rows.h"

#include <inferprof/interleave.h>
#include <inferprof/numa.h>
#include <inferprof/text.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct ifp_wanted_vector {
    const ifp_tensor *tensor;
    ifp_rope_pairing pairing;
    float **out;
    struct ifp_wanted_vector *next;
} wanted_vector;

size_t ifp_source_row(ifp_rope_pairing pairing, size_t row)
{
    return pairing.rotated ? ifp_interleaved_source(row, pairing.head_size, pairing.rotated) : row;
}

size_t ifp_rows_in_panel(const ifp_matrix *matrix, size_t panel)
{
    size_t first = panel * IFP_PANEL_ROWS % ifp_whole_panels(matrix->rows);
    return ifp_min_size(IFP_PANEL_ROWS, matrix->rows - first);
}

void ifp_store_want_paired(ifp_store *store, const ifp_tensor *tensor, ifp_rope_pairing pairing,
                           float **out)
{
    wanted_vector *wanted = tensor ? ifp_arena_alloc(&store->memory, 1, sizeof *wanted) : NULL;
    if (!wanted)
        return;
    *wanted = (wanted_vector){tensor, pairing, out, store->vectors};
    store->vectors = wanted;
}

void ifp_store_want(ifp_store *store, const ifp_tensor *tensor, float **out)
{
    ifp_store_want_paired(store, tensor, (ifp_rope_pairing){0}, out);
}

void ifp_store_add(ifp_store *store, ifp_projection *out, const ifp_projection_plan *plan)
{
    *out = (ifp_projection){.paired = plan->paired,
                            .span = ifp_max_size(plan->span, 1),
                            .stack = ifp_max_size(plan->stack, 1),
                            .columns = plan->tensors[0]->columns};
    for (size_t part = 0; part < IFP_MAX_PARTS; part++) {
        const ifp_tensor *tensor = plan->tensors[part];
        if (!tensor)
            continue;
        ifp_matrix *matrix = &out->parts[part];
        *matrix = (ifp_matrix){
            .source = tensor,
            .pairing = plan->pairings[part],
            .type = tensor->type,
            .kernels = &store->kernels->types[tensor->type->type],
            .rows = tensor->rows / out->stack,
            .columns = out->columns,
            .panel_bytes = ifp_panel_bytes(tensor->type, out->columns),
            .panel_count = ifp_div_up(tensor->rows / out->stack, IFP_PANEL_ROWS) * out->stack,
        };
        ifp_store_want_paired(store, plan->biases[part], matrix->pairing, &matrix->bias);
        out->units = matrix->panel_count / out->span + (out->paired ? 0 : out->units);
        out->takes[matrix->kernels->inputs] = true;
        store->takes[matrix->kernels->inputs] |= !plan->looked_up;
        store->multiplies[tensor->type->type] |= !plan->looked_up;
        store->panel_bytes += matrix->panel_count * matrix->panel_bytes;
    }
    *(store->last ? &store->last->next : &store->first) = out;
    store->last = out;
}

typedef void panel_visitor(ifp_matrix *matrix, size_t panel, void *context);

static void visit_unit(ifp_projection *projection, size_t unit, panel_visitor *visit, void *context)
{
    ifp_unit_place place = ifp_place_of_unit(projection, unit);
    for (size_t panel = place.panel; panel < place.panel + projection->span; panel++)
        visit(&projection->parts[place.part], panel, context);
    if (projection->paired)
        visit(&projection->parts[1], place.panel, context);
}

/* Visits one share's panels in the order in which its owner will read them. */
static void visit_share(const ifp_store *store, unsigned share, unsigned members,
                        panel_visitor *visit, void *context)
{
    for (ifp_projection *projection = store->first; projection; projection = projection->next) {
        size_t units = projection->units / projection->stack;
        size_t end = ifp_share_start(units, share + 1, members);
        for (size_t before = 0; before < projection->units; before += units) {
            for (size_t unit = ifp_share_start(units, share, members); unit < end; unit++)
                visit_unit(projection, before + unit, visit, context);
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
    const ifp_store *store;
    ifp_weight_copy copy;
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

static ifp_status read_panel(const packer *self, const ifp_matrix *matrix, size_t first,
                             size_t count, ifp_error *err)
{
    const ifp_model *model = self->job->model;
    if (!matrix->pairing.rotated)
        return ifp_model_read_rows(model, matrix->source, first, count, self->rows, err);
    for (size_t i = 0; i < count; i++)
        IFP_TRY(ifp_model_read_rows(model, matrix->source,
                                    ifp_source_row(matrix->pairing, first + i), 1,
                                    self->rows + i * matrix->source->row_bytes, err));
    return IFP_OK;
}

static void pack_panel(ifp_matrix *matrix, size_t panel, void *context)
{
    packer *self = context;
    if (atomic_load_explicit(&self->job->failed, memory_order_relaxed))
        return;
    size_t panels = ifp_div_up(matrix->rows, IFP_PANEL_ROWS);
    size_t first = panel / panels * matrix->rows + panel % panels * IFP_PANEL_ROWS;
    size_t count = ifp_rows_in_panel(matrix, panel);
    ifp_error error;
    if (read_panel(self, matrix, first, count, &error) != IFP_OK) {
        give_up(self->job, &error);
        return;
    }
    matrix->kernels->pack(matrix->type, self->rows, count, matrix->columns, matrix->panels[panel]);
    self->worker->bytes += count * matrix->source->row_bytes;
}

static void pack_share(ifp_worker *worker, void *context)
{
    load_job *job = context;
    packer self = {.job = job, .worker = worker, .rows = malloc(job->largest_panel_bytes)};
    if (self.rows)
        visit_share(job->store, job->copy.sharer * worker->members + worker->share,
                    job->copy.sharers * worker->members, pack_panel, &self);
    else
        give_up(job, &(ifp_error){IFP_ERR_MEMORY, "out of memory"});
    free(self.rows);
    ifp_worker_end_step(worker, IFP_STEP_PACK, IFP_NO_LAYER);
}

ifp_status ifp_read_floats(const ifp_model *model, const ifp_tensor *tensor, float **out,
                           ifp_error *err)
{
    size_t count = tensor->rows * tensor->columns;
    float *values = calloc(2 * count, sizeof *values); /* as floats, then as in the file */
    if (!values)
        return ifp_fail_memory(err);
    ifp_status status = ifp_model_read_rows(model, tensor, 0, tensor->rows, values + count, err);
    if (status != IFP_OK) {
        free(values);
        return status;
    }
    tensor->type->to_float(values + count, values, count);
    *out = values;
    return IFP_OK;
}

static ifp_status read_vector(const ifp_model *model, const wanted_vector *wanted,
                              ifp_arena *memory, ifp_error *err)
{
    size_t rows = wanted->tensor->rows, columns = wanted->tensor->columns;
    size_t stride = ifp_whole_panels(columns);
    float *values = ifp_arena_alloc(memory, rows * stride, sizeof *values), *stored;
    if (!values)
        return ifp_fail_memory(err);
    IFP_TRY(ifp_read_floats(model, wanted->tensor, &stored, err));
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < columns; i++)
            values[row * stride + i] = stored[row * columns + ifp_source_row(wanted->pairing, i)];
    }
    free(stored);
    *wanted->out = values;
    return IFP_OK;
}

ifp_status ifp_store_load(ifp_store *store, ifp_team *team, const ifp_model *model,
                          ifp_weight_copy copy, ifp_error *err)
{
    for (const wanted_vector *wanted = store->vectors; wanted; wanted = wanted->next)
        IFP_TRY(read_vector(model, wanted, &store->memory, err));
    load_job job = {.model = model, .store = store};
    for (ifp_projection *projection = store->first; projection; projection = projection->next) {
        for (size_t part = 0; part < IFP_MAX_PARTS; part++) {
            ifp_matrix *matrix = &projection->parts[part];
            matrix->panels =
                ifp_arena_alloc(&store->memory, matrix->panel_count, sizeof *matrix->panels);
            if (!matrix->panels)
                return ifp_fail_memory(err);
            job.largest_panel_bytes = ifp_max_size(job.largest_panel_bytes, matrix->panel_bytes);
        }
    }

    /* Decode is bound by memory, so the pages go where its threads are. */
    unsigned members = ifp_team_size_to(team, 1);
    const ifp_roster *roster = ifp_team_roster(team);
    unsigned groups = copy.pages ? 1 : roster->groups;
    if (!copy.pages) {
        store->gap_bytes = (groups - 1) * IFP_HUGE_PAGE_BYTES;
        store->panels = ifp_pages_alloc(store->panel_bytes + store->gap_bytes);
        copy = (ifp_weight_copy){.pages = store->panels, .sharers = 1, .threads = members};
    }
    if (!copy.pages)
        return ifp_fail(err, IFP_ERR_MEMORY, "too little memory for %s of weights",
                        ifp_format_bytes((double)store->panel_bytes).text);
    char *next = copy.pages;
    for (unsigned share = 0, group = 1; share < copy.threads; share++) {
        if (group < groups && share == roster->starts[group]) {
            next =
                store->panels + ifp_round_up((size_t)(next - store->panels), IFP_HUGE_PAGE_BYTES);
            group++;
        }
        visit_share(store, share, copy.threads, place_panel, &next);
    }
    job.copy = copy;

    ifp_team_dispatch(team, IFP_STEP_OPEN, pack_share, &job);
    return job.failed ? ifp_fail(err, job.error.status, "%s", job.error.message) : IFP_OK;
}

void ifp_store_release(ifp_store *store)
{
    ifp_pages_free(store->panels, store->panel_bytes + store->gap_bytes);
    ifp_arena_release(&store->memory);
    *store = (ifp_store){0};
}
