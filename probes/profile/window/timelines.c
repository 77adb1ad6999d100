/* The phases and threads of a window, where the schema does not say enough. */
#include "cutter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_GAP_S 1e-9 /* keeps it known that a phase gathers others */
/* Slices are cut in proportion. Past this share of the window, the buckets tell more. */
#define LONGEST_CUT_SHARE 0.02

typedef IFP_GAIN(ifp_thread_row) thread_gain;
typedef IFP_GAIN(ifp_thread_cpu_row) cpu_gain;
typedef IFP_GAIN(ifp_sample_row) sample_gain;
typedef IFP_GAIN(ifp_kernel_row) kernel_gain;

static size_t first_pass_of(const ifp_profile *profile, int64_t phase)
{
    size_t low = 0;
    for (size_t high = profile->passes.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (profile->passes.rows[middle].phase < phase)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* As in buckets, a pass counts where it ends, and its tokens and time in proportion. The totals
 * stay unknown unless every pass that touches the window was kept. */
static void total_passes(const cutter *state, ifp_phase_row *row)
{
    const ifp_profile *whole = &state->whole;
    double tokens = 0, time_s = 0, reached_s = -INFINITY;
    int64_t passes = 0, next = 0;
    for (size_t i = first_pass_of(whole, row->id);
         i < whole->passes.count && whole->passes.rows[i].phase == row->id &&
         reached_s < state->high_s;
         i++) {
        const ifp_pass_row *pass = &whole->passes.rows[i];
        reached_s = pass->start_s + pass->time_s;
        if (isnan(reached_s) || pass->tokens < 0 || pass->number == INT64_MAX ||
            (pass->number != next && pass->start_s > state->low_s))
            return;
        next = pass->number + 1;
        double part_s = fmin(reached_s, state->high_s) - fmax(pass->start_s, state->low_s);
        if (reached_s <= state->low_s || part_s < 0)
            continue;
        bool ends = reached_s <= state->high_s;
        double share = pass->time_s > 0 ? part_s / pass->time_s : 1;
        tokens += pass->tokens == 1 ? ends : round((double)pass->tokens * share);
        time_s += part_s;
        passes += ends;
    }
    if ((reached_s < state->high_s && next != whole->phases.rows[row->id].passes) ||
        tokens > 0x1p62)
        return;
    row->tokens = (int64_t)tokens;
    row->passes = passes;
    row->time_s = time_s;
}

bool ifp_window_fit_phase(const cutter *state, ifp_phase_row *row)
{
    const ifp_phase_row *whole = &state->whole.phases.rows[row->id];
    bool gathers = whole->gaps_s > 0;
    double whole_end_s = ifp_phase_end_s(whole);
    double end_s = fmin(whole_end_s, state->to_s);
    row->start_s = fmax(whole->start_s, state->from_s);
    double length_s = fmax(0, end_s - row->start_s);
    /* A decoded token counts whole where its pass ends. The time that the window's first one then
     * lacks is made up for by that of the pass under way. */
    bool counts_whole = whole->tokens == whole->passes || whole->tokens == whole->decoded_tokens;
    if (counts_whole && row->start_s > whole->start_s)
        row->unfinished_s = NAN;
    else if (whole->unfinished_s > 0)
        row->unfinished_s = fmin(length_s, fmax(0, whole->unfinished_s - (whole_end_s - end_s)));
    if (!state->has_buckets)
        total_passes(state, row);
    /* A probe may tell of a phase without passes only when it is over. */
    if (!gathers && (!state->has_buckets || whole->passes <= 0))
        row->time_s = length_s;
    if (gathers)
        row->gaps_s = fmax(length_s - row->time_s, LEAST_GAP_S);
    return !gathers || row->time_s != 0 || row->passes != 0;
}

const bool *ifp_window_find_members(cutter *state)
{
    bool *members = ifp_arena_alloc(&state->scratch, state->whole.threads.count, sizeof *members);
    const kernel_gain *gains = state->whole.history.gains[IFP_ROW_KERNEL].rows;
    for (size_t i = 0; members && i < state->whole.history.gains[IFP_ROW_KERNEL].count; i++)
        if (gains[i].start_s >= state->from_s && gains[i].start_s < state->to_s)
            members[gains[i].row.thread] = true;
    return members;
}

static bool slices_serve(const cutter *state)
{
    const ifp_profile *whole = &state->whole;
    for (size_t i = 0; i < whole->omissions.count; i++)
        if (strcmp(whole->omissions.rows[i].subject, "slices") == 0)
            return false;
    for (size_t i = 0; i < whole->slices.count; i++) {
        const ifp_slice_row *slice = &whole->slices.rows[i];
        bool is_cut = (slice->start_s < state->low_s && slice->end_s > state->low_s) ||
                      (slice->start_s < state->high_s && slice->end_s > state->high_s);
        if (is_cut &&
            slice->end_s - slice->start_s > LONGEST_CUT_SHARE * (state->to_s - state->from_s))
            return false;
    }
    return whole->slices.count > 0;
}

static int by_start_and_thread(const void *left, const void *right)
{
    const thread_gain *a = left, *b = right;
    if (a->start_s != b->start_s)
        return a->start_s < b->start_s ? -1 : 1;
    return (a->row.id > b->row.id) - (a->row.id < b->row.id);
}

/* The index of a thread's gain in a bucket; the gains' count if it has none. */
static size_t find_gain(const ifp_history *history, double start_s, int64_t thread)
{
    const thread_gain *all = history->gains[IFP_ROW_THREAD].rows, key = {start_s, {.id = thread}};
    size_t count = history->gains[IFP_ROW_THREAD].count;
    const thread_gain *found = bsearch(&key, all, count, sizeof key, by_start_and_thread);
    return found ? (size_t)(found - all) : count;
}

/* There is a slice for each gain of a thread, and a spare one. */
static void add_cpus_and_spin(const ifp_profile *profile, ifp_slice_row *slices, double *longest_s)
{
    const ifp_history *history = &profile->history;
    const cpu_gain *cpus = history->gains[IFP_ROW_THREAD_CPU].rows;
    for (size_t i = 0; i < history->gains[IFP_ROW_THREAD_CPU].count; i++) {
        size_t at = find_gain(history, cpus[i].start_s, cpus[i].row.thread);
        if (cpus[i].row.time_s > longest_s[at]) {
            longest_s[at] = cpus[i].row.time_s;
            slices[at].cpu = cpus[i].row.cpu;
        }
    }
    const sample_gain *samples = history->gains[IFP_ROW_SAMPLE].rows;
    for (size_t i = 0; i < history->gains[IFP_ROW_SAMPLE].count; i++) {
        const ifp_sample_row *row = &samples[i].row;
        ifp_slice_row *slice = &slices[find_gain(history, samples[i].start_s, row->thread)];
        double spin_s = profile->sites.rows[row->site].waiting == 1 ? fmax(0, row->time_s) : 0;
        slice->spin_s = fmin(fmax(0, slice->spin_s) + spin_s, slice->cpu_s);
    }
}

static void slice_by_buckets(cutter *state)
{
    ifp_profile *profile = state->profile;
    const ifp_history *history = &profile->history;
    const thread_gain *gains = history->gains[IFP_ROW_THREAD].rows;
    size_t count = history->gains[IFP_ROW_THREAD].count, kept = 0;
    ifp_slice_row *slices = ifp_arena_alloc(&profile->memory, count + 1, sizeof *slices);
    double *longest_s = ifp_arena_alloc(&state->scratch, count + 1, sizeof *longest_s);
    if (!slices || !longest_s)
        return;
    for (size_t i = 0, at = 0; i < count; i++) {
        while (at + 1 < history->buckets.count &&
               history->buckets.rows[at].start_s < gains[i].start_s)
            at++;
        const ifp_thread_row *thread = &profile->threads.rows[gains[i].row.id];
        slices[i] = (ifp_slice_row){
            .thread = thread->id,
            .start_s = fmax(gains[i].start_s, thread->start_s),
            .end_s = fmin(history->buckets.rows[at].end_s, thread->end_s),
            .cpu = IFP_UNKNOWN,
            .cpu_s = fmax(0, gains[i].row.cpu_s),
            .spin_s = NAN,
            .runqueue_s = isnan(thread->runqueue_s) ? NAN : fmax(0, gains[i].row.runqueue_s)};
    }
    add_cpus_and_spin(profile, slices, longest_s);
    for (size_t i = 0; i < count; i++)
        if (slices[i].end_s > slices[i].start_s)
            slices[kept++] = slices[i];
    profile->slices.rows = slices;
    profile->slices.count = ifp_sum_by_key(&ifp_schema[IFP_ROW_SLICE], slices, kept);
}

/* Only a thread that has slices somewhere is known to have slept where it has none. */
static void total_slices(const cutter *state, ifp_thread_row *threads)
{
    const ifp_profile *whole = &state->whole, *profile = state->profile;
    bool *is_summed =
        ifp_arena_alloc(&state->profile->memory, profile->threads.count, sizeof(bool));
    for (size_t i = 0; is_summed && i < whole->slices.count; i++) {
        const ifp_thread_row *before = &whole->threads.rows[whole->slices.rows[i].thread];
        row_fate fate = state->fates[IFP_ROW_THREAD][before->id];
        if (fate.id == IFP_UNKNOWN || fate.is_whole)
            continue;
        is_summed[fate.id] = true;
        threads[fate.id].cpu_s = 0 * before->cpu_s;
        threads[fate.id].runqueue_s = 0 * before->runqueue_s;
    }
    for (size_t i = 0; is_summed && i < profile->slices.count; i++) {
        const ifp_slice_row *slice = &profile->slices.rows[i];
        if (is_summed[slice->thread]) {
            threads[slice->thread].cpu_s += slice->cpu_s;
            threads[slice->thread].runqueue_s += slice->runqueue_s;
        }
    }
}

void ifp_window_fit_threads(cutter *state)
{
    ifp_thread_row *threads = (ifp_thread_row *)state->profile->threads.rows; /* the window's own */
    if (!state->has_buckets)
        total_slices(state, threads);
    else if (!slices_serve(state))
        slice_by_buckets(state);
    for (size_t i = 0; i < state->profile->threads.count; i++)
        if (threads[i].migrations == 0 && threads[i].end_s >= threads[i].start_s)
            threads[i].max_same_cpu_s = threads[i].end_s - threads[i].start_s;
}
