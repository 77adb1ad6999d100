/* A source's kernel totals and its timeline. */
#include "source.h"

#include <inferprof/checked.h>
#include <math.h>
#include <string.h>

void ifp_source_reduce_tail(const probe_source *source, step_tail *tail)
{
    const shared_layout *layout = &source->layout;
    uint64_t end = source->begun_steps;
    for (uint64_t step = shared_interval(SHARED_RING_STEPS, end); step < end; step++) {
        if (step < shared_read(&shared_lane_of(layout, shared_reducer(layout, step))->reduce_step))
            continue;
        shared_step longest = {.phase = SHARED_NONE};
        bool partial = shared_lane_of(layout, 0)->ring[step % SHARED_RING_STEPS].partial;
        size_t members = partial ? shared_steady_members(layout) : layout->shape.threads;
        for (size_t member = 0; member < members; member++) {
            const shared_lane *lane = shared_lane_of(layout, member);
            shared_step own = *(const volatile shared_step *)&lane->ring[step % SHARED_RING_STEPS];
            if (step < shared_read(&lane->steps) && own.work >= longest.work) {
                longest = own;
                tail->entries[tail->count].member = member;
            }
        }
        tail->entries[tail->count].last =
            layout->shape.watches_graphs && step < source->reported_steps
                ? shared_last_member(layout, step)
                : SIZE_MAX;
        if (longest.phase != SHARED_NONE && longest.cell < layout->cell_count)
            tail->entries[tail->count++].step = longest;
    }
}

void ifp_source_copy_table(probe_source *source, size_t index, size_t member, const step_tail *tail)
{
    memcpy(source->table, shared_table_of(&source->layout, index, member),
           source->layout.cell_count * sizeof *source->table);
    for (size_t i = 0; i < tail->count; i++) {
        const shared_step *step = &tail->entries[i].step;
        if (step->phase != index)
            continue;
        if (tail->entries[i].member == member)
            source->table[step->cell].longest += step->work;
        source->table[step->cell].last_arrivals += tail->entries[i].last == member;
    }
}

static void mix_waits(ifp_kernel_row *row)
{
    row->work_s += row->wait_s;
    row->wait_s = row->longest_s = NAN;
    row->serial = row->last_arrivals = IFP_UNKNOWN;
}

ifp_kernel_row ifp_source_kernel_row(const probe_source *source, const source_flush *flush,
                                     const source_phase *phase, int64_t thread, size_t at,
                                     const shared_cell *cell, bool is_reduced)
{
    size_t kernels = source->layout.shape.kernels;
    ifp_kernel_row row = {
        .phase = phase->id,
        .thread = thread,
        .kernel = source->kernel_names[at % kernels],
        .layer = (int64_t)(at / kernels) - 1,
        .serial = !cell->parallel,
        .calls = (int64_t)cell->calls,
        .work_s = (double)cell->work * flush->tick_s,
        .wait_s = (double)cell->wait * flush->tick_s,
        .spin_s = source->layout.shape.watches_graphs ? NAN : (double)cell->spin * flush->tick_s,
        .longest_s = is_reduced ? (double)cell->longest * flush->tick_s : NAN,
        .last_arrivals = (int64_t)cell->last_arrivals,
        .bytes = (int64_t)cell->bytes,
        .ops = (int64_t)cell->ops,
    };
    if (phase->saved.mixes_waits)
        mix_waits(&row);
    return row;
}

static void save_table(const probe_source *source, source_flush *flush, const source_phase *phase,
                       int64_t thread)
{
    for (size_t at = 0; at < source->layout.cell_count; at++) {
        if (source->table[at].calls == 0)
            continue;
        ifp_kernel_row row = ifp_source_kernel_row(source, flush, phase, thread, at,
                                                   &source->table[at], phase->sweep_exact);
        ifp_profile_writer_put(flush->writer, IFP_ROW_KERNEL, &row);
        flush->kernel_rows_left -= flush->kernel_rows_left > 0;
    }
}

static void save_counts(const probe_source *source, const source_flush *flush, size_t index,
                        size_t member)
{
    const shared_layout *layout = &source->layout;
    const volatile event_reading *counts = shared_counts_of(layout, index, member);
    for (size_t event = 0; event < layout->shape.events; event++) {
        char name[EVENT_NAME_BYTES] = {0};
        memcpy(name, shared_head_of(layout)->event_names[event], sizeof name - 1);
        for (size_t kernel = 0; kernel < layout->shape.kernels; kernel++) {
            event_reading reading = counts[kernel * layout->shape.events + event];
            ifp_kernel_count_row row = {.phase = source->phases[index].id,
                                        .thread = source->threads[member],
                                        .kernel = source->kernel_names[kernel],
                                        .event = name,
                                        .count = ifp_reading_count(&reading),
                                        .running_share = ifp_reading_running_share(&reading)};
            if (reading.enabled_ns == 0) { /* the member missed all of this kernel's steps */
                row.count = 0;
                row.running_share = 1;
            }
            if (reading.was_read)
                ifp_profile_writer_put(flush->writer, IFP_ROW_KERNEL_COUNT, &row);
        }
    }
}

/* Says whether the phase has a sweep to go on with, or needs a new one. */
static bool plan_sweep(const probe_source *source, source_phase *phase, bool final)
{
    if (phase->sweep_exact)
        return phase->sweep_member > 0;
    const shared_phase *saved = &phase->saved;
    uint64_t step = ifp_min_size(source->reported_steps, saved->end_step);
    bool settled = saved->ended && step == saved->end_step && source->reduced_steps >= step;
    if (saved->end_step <= saved->first_step) {
        phase->sweep_exact = saved->ended; /* it has no spans */
        return false;
    }
    if (final || settled)
        phase->sweep_member = 0;
    else if (phase->sweep_member > 0 || step == phase->sweep_step)
        return phase->sweep_member > 0;
    phase->sweep_exact = final || settled;
    phase->sweep_step = step;
    return true;
}

void ifp_source_save_kernels(probe_source *source, source_flush *flush)
{
    size_t threads = source->layout.shape.threads;
    /* The collector may not have seen every thread yet, and a sweep does not come back. */
    if (!flush->final && source->named_threads < threads && source->begun_steps > 0)
        return;
    step_tail tail = {0};
    if (flush->final)
        ifp_source_reduce_tail(source, &tail);
    /* Phases take turns, or one that goes on changing would use up the rows of every flush. */
    size_t first = source->next_swept;
    for (size_t turn = 0; turn < source->phase_count && flush->kernel_rows_left > 0; turn++) {
        size_t index = (first + turn) % source->phase_count;
        source_phase *phase = &source->phases[index];
        if (!plan_sweep(source, phase, flush->final))
            continue;
        do {
            size_t member = phase->sweep_member;
            if (source->threads[member] != IFP_UNKNOWN) {
                ifp_source_copy_table(source, index, member, &tail);
                save_table(source, flush, phase, source->threads[member]);
                save_counts(source, flush, index, member);
            }
            phase->sweep_member = member + 1 < threads ? member + 1 : 0;
        } while (phase->sweep_member > 0 && flush->kernel_rows_left > 0);
        source->next_swept = index + (phase->sweep_member == 0);
        if (phase->sweep_member == 0) {
            ifp_source_save_operators(source, flush, index);
            ifp_source_save_routing(source, flush, index);
        }
    }
}

/* The number of a lane's spans that belong to whole passes. */
static size_t whole_spans(const shared_layout *layout, const shared_lane *lane)
{
    size_t count =
        ifp_min_size(shared_read(&lane->timeline_count), layout->shape.timeline_capacity);
    if (!lane->timeline_cut || count == 0)
        return count;
    const shared_span *last = &lane->timeline[count - 1];
    while (count > 0 && lane->timeline[count - 1].phase == last->phase &&
           lane->timeline[count - 1].pass == last->pass)
        count--;
    return count;
}

static bool save_span(const probe_source *source, const source_flush *flush, int64_t thread,
                      const volatile shared_span *shared)
{
    shared_span entry = *shared;
    const ifp_span *span = &entry.span;
    const shared_shape *shape = &source->layout.shape;
    if (entry.phase >= source->phase_count || span->kernel >= shape->kernels ||
        (uint32_t)span->layer + 1 > shape->layers)
        return false;
    const source_phase *phase = &source->phases[entry.phase];
    ifp_span_row row = {
        .phase = phase->id,
        .thread = thread,
        .pass = entry.pass < phase->saved.passes ? (int64_t)entry.pass : IFP_UNKNOWN,
        .kernel = source->kernel_names[span->kernel],
        .layer = span->layer,
        .start_s = ifp_source_instant(flush, span->start),
        .work_s = (double)shared_interval(span->start, span->arrival) * flush->tick_s,
        .wait_s = (double)shared_interval(span->arrival, span->end) * flush->tick_s,
        .bytes = (int64_t)span->bytes,
        .ops = (int64_t)span->ops,
    };
    if (phase->saved.mixes_waits) {
        row.work_s += row.wait_s;
        row.wait_s = NAN;
    }
    ifp_profile_writer_put(flush->writer, IFP_ROW_SPAN, &row);
    return true;
}

void ifp_source_save_timeline(probe_source *source, const source_flush *flush)
{
    omission_tally spans = {0};
    for (size_t member = 0; member < source->layout.shape.threads; member++) {
        const shared_lane *lane = shared_lane_of(&source->layout, member);
        int64_t thread = source->threads[member];
        size_t count = thread == IFP_UNKNOWN || source->drops_timeline
                           ? 0
                           : whole_spans(&source->layout, lane);
        uint64_t kept = 0;
        for (size_t i = 0; i < count; i++)
            kept += save_span(source, flush, thread, &lane->timeline[i]);
        spans.kept += kept;
        spans.dropped += shared_interval(kept + lane->skipped_steps, shared_read(&lane->steps));
    }
    source->omitted[OMITTED_SPANS] = spans;
}
