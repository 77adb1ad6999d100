/*
 * What a team's kernels and operators have gained since the last flush, summed over the layers.
 * Their own rows are too many to be saved at one moment, which a bucket's border has to be.
 */
#include "source.h"

#include <stdlib.h>
#include <string.h>

#define READING_ATTEMPTS 3

static void add_cell(shared_cell *sum, const shared_cell *cell)
{
    sum->calls += cell->calls;
    sum->work += cell->work;
    sum->wait += cell->wait;
    sum->spin += cell->spin;
    sum->bytes += cell->bytes;
    sum->ops += cell->ops;
    sum->last_arrivals += cell->last_arrivals;
    sum->parallel |= cell->parallel;
}

static uint64_t count_reduced(const shared_layout *layout)
{
    uint64_t sum = 0;
    for (size_t member = 0; member < shared_steady_members(layout); member++)
        sum += shared_read(&shared_lane_of(layout, member)->reduce_step);
    return sum;
}

/* Fills sums[threads][kernels]. Member 0 gets all of `longest`, which moves between members when
 * the team reduces its steps. False if it did that meanwhile. */
static bool read_team(probe_source *source, size_t index, shared_cell *sums)
{
    const shared_layout *layout = &source->layout;
    size_t kernels = layout->shape.kernels;
    uint64_t reduced = count_reduced(layout);
    step_tail tail = {0};
    ifp_source_read_progress(source);
    ifp_source_reduce_tail(source, &tail);
    memset(sums, 0, layout->shape.threads * kernels * sizeof *sums);
    for (size_t member = 0; member < layout->shape.threads; member++) {
        ifp_source_copy_table(source, index, member, &tail);
        for (size_t at = 0; at < layout->cell_count; at++) {
            add_cell(&sums[member * kernels + at % kernels], &source->table[at]);
            sums[at % kernels].longest += source->table[at].longest;
        }
    }
    return reduced == count_reduced(layout);
}

/* Moves *counted on. What seems to have shrunk was read while it changed, and waits. */
static uint64_t take_gain(uint64_t *counted, uint64_t now)
{
    uint64_t gain = shared_interval(*counted, now);
    *counted += gain;
    return gain;
}

static shared_cell take_cell(shared_cell *counted, const shared_cell *now)
{
    uint32_t arrivals = (uint32_t)shared_interval(counted->last_arrivals, now->last_arrivals);
    counted->last_arrivals += arrivals;
    return (shared_cell){.calls = take_gain(&counted->calls, now->calls),
                         .work = take_gain(&counted->work, now->work),
                         .wait = take_gain(&counted->wait, now->wait),
                         .spin = take_gain(&counted->spin, now->spin),
                         .longest = take_gain(&counted->longest, now->longest),
                         .bytes = take_gain(&counted->bytes, now->bytes),
                         .ops = take_gain(&counted->ops, now->ops),
                         .last_arrivals = arrivals,
                         .parallel = now->parallel};
}

static void put_kernels(probe_source *source, const source_flush *flush, size_t index,
                        ifp_arena *scratch)
{
    source_phase *phase = &source->phases[index];
    size_t kernels = source->layout.shape.kernels, size = source->layout.shape.threads * kernels;
    shared_cell *sums = ifp_arena_alloc(scratch, size, sizeof *sums);
    ifp_kernel_row *rows = ifp_arena_alloc(scratch, size, sizeof *rows);
    if (!phase->counted_cells)
        phase->counted_cells = calloc(size + 1, sizeof *phase->counted_cells);
    if (!sums || !rows || !phase->counted_cells)
        return;
    for (int attempt = 0; attempt < READING_ATTEMPTS && !read_team(source, index, sums); attempt++)
        continue;
    size_t count = 0;
    for (size_t at = 0; at < size; at++) {
        int64_t thread = source->threads[at / kernels];
        if (thread == IFP_UNKNOWN)
            continue;
        shared_cell gain = take_cell(&phase->counted_cells[at], &sums[at]);
        if (gain.calls > 0 || gain.work > 0 || gain.longest > 0)
            rows[count++] =
                ifp_source_kernel_row(source, flush, phase, thread, at % kernels, &gain, true);
    }
    ifp_profile_writer_put_gains(flush->writer, IFP_ROW_KERNEL, rows, count);
}

static void put_operators(probe_source *source, const source_flush *flush, size_t index,
                          ifp_arena *scratch)
{
    source_phase *phase = &source->phases[index];
    size_t size = ifp_source_operator_count(source), count = 0;
    shared_operator *names = ifp_arena_alloc(scratch, size, sizeof *names);
    ifp_operator_row *rows = ifp_arena_alloc(scratch, size, sizeof *rows);
    if (!names || !rows ||
        !ifp_array_reserve(&phase->counted_operators, &phase->operator_capacity, size,
                           sizeof *phase->counted_operators))
        return;
    for (size_t number = 0; number < size; number++) {
        shared_operator_sums now = ifp_source_sum_operator(source, index, number);
        shared_operator_sums *counted = &phase->counted_operators[number];
        shared_operator_sums gain = {.calls = take_gain(&counted->calls, now.calls),
                                     .time = take_gain(&counted->time, now.time),
                                     .wait = take_gain(&counted->wait, now.wait),
                                     .bytes = take_gain(&counted->bytes, now.bytes),
                                     .ops = take_gain(&counted->ops, now.ops)};
        names[number] =
            ((const volatile shared_operator *)shared_operators_of(&source->layout))[number];
        if (gain.calls + gain.time > 0 &&
            ifp_source_operator_row(source, flush, phase, &names[number], &gain, &rows[count]))
            rows[count++].layer = IFP_UNKNOWN;
    }
    ifp_profile_writer_put_gains(flush->writer, IFP_ROW_OPERATOR, rows, count);
}

void ifp_source_forget_gains(source_phase *phase)
{
    free(phase->counted_cells);
    free(phase->counted_operators);
    phase->counted_cells = NULL;
    phase->counted_operators = NULL;
    phase->operator_capacity = 0;
    phase->is_counted = true;
}

void ifp_source_save_gains(probe_source *source, const source_flush *flush)
{
    /* A step counts once all have reported it, and all have ids. */
    bool is_named = source->named_threads == source->layout.shape.threads;
    uint64_t reported = is_named ? source->reported_steps : 0;
    for (size_t index = 0; index < source->phase_count; index++) {
        source_phase *phase = &source->phases[index];
        const shared_phase *saved = &phase->saved;
        if (phase->is_counted)
            continue;
        if (saved->end_step > saved->first_step && saved->end_step > phase->counted_step) {
            ifp_arena scratch = {0};
            put_kernels(source, flush, index, &scratch);
            put_operators(source, flush, index, &scratch);
            ifp_arena_release(&scratch);
            phase->counted_step = reported < saved->end_step ? reported : saved->end_step;
        }
        if (saved->ended &&
            (phase->counted_step >= saved->end_step || saved->end_step <= saved->first_step))
            ifp_source_forget_gains(phase);
    }
}
