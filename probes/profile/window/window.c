/* Chooses a window's edges, and says what it lacks. */
#include "cutter.h"

#include <inferprof/profile_window.h>
#include <math.h>
#include <string.h>

#define UNNOTICED_S 0.0005 /* by which an edge may move */
#define WHY_NO_LAYERS                                                                              \
    "In a phase that the window cuts, kernels and operators are summed over the layers."
#define NO_BUCKETS                                                                                 \
    "This profile does not keep its totals by time, so the threads' times come from their "        \
    "slices, cut in proportion."

static double border_s(const ifp_history *history, size_t index)
{
    return index < history->buckets.count ? history->buckets.rows[index].start_s
                                          : history->buckets.rows[index - 1].end_s;
}

static size_t nearest_border(const ifp_history *history, double at_s)
{
    size_t best = 0;
    for (size_t i = 1; i <= history->buckets.count; i++)
        if (fabs(border_s(history, i) - at_s) <= fabs(border_s(history, best) - at_s))
            best = i;
    return best;
}

static void move_to_borders(const ifp_history *history, double *from_s, double *to_s)
{
    size_t first = nearest_border(history, *from_s), end = nearest_border(history, *to_s);
    if (first >= end) { /* then it is the bucket that holds its middle */
        bool is_before = border_s(history, first) > (*from_s + *to_s) / 2;
        first -= first == history->buckets.count || (first > 0 && is_before);
        end = first + 1;
    }
    *from_s = border_s(history, first);
    *to_s = border_s(history, end);
}

static ifp_status choose_edges(cutter *state, double from_s, double to_s, ifp_error *err)
{
    ifp_run_row *run = &state->profile->run;
    double start_s = ifp_run_start_s(run), end_s = start_s + run->wall_s;
    if (run->kind != IFP_RUN_PROGRAM || isnan(end_s))
        return ifp_fail(err, IFP_ERR_USAGE, "only the profile of one run of a program has windows");
    if (!(from_s < to_s))
        return ifp_fail(err, IFP_ERR_USAGE, "a window must end after it begins");
    if (from_s >= end_s || to_s <= start_s)
        return ifp_fail(err, IFP_ERR_USAGE,
                        "the window lies outside the profile, which covers %.3f s to %.3f s",
                        start_s, end_s);
    state->from_s = from_s = fmax(from_s, start_s);
    state->to_s = to_s = fmin(to_s, end_s);
    const ifp_history *history = &state->whole.history;
    if (state->has_buckets) {
        move_to_borders(history, &state->from_s, &state->to_s);
        end_s = border_s(history, history->buckets.count);
    }
    if (!(state->from_s < state->to_s))
        return ifp_fail(err, IFP_ERR_FORMAT,
                        "the profile is damaged: its buckets are out of order");
    state->low_s = state->from_s > start_s ? state->from_s : -INFINITY;
    state->high_s = state->to_s < end_s ? state->to_s : INFINITY;
    run->window_note = NULL;
    if (fmax(fabs(state->from_s - from_s), fabs(state->to_s - to_s)) > UNNOTICED_S)
        run->window_note = ifp_arena_printf(&state->profile->memory,
                                            "The edges moved from %.3f s and %.3f s to the nearest "
                                            "moments at which totals were kept.",
                                            from_s, to_s);
    return IFP_OK;
}

static void put_omission(ifp_omission_row *rows, size_t *count, const char *subject,
                         const char *rule)
{
    size_t at = 0;
    while (at < *count && (rows[at].process != 0 || strcmp(rows[at].subject, subject) != 0))
        at++;
    rows[at] = (ifp_omission_row){0, subject, IFP_UNKNOWN, IFP_UNKNOWN, rule};
    *count += at == *count;
}

static void describe(cutter *state)
{
    ifp_profile *profile = state->profile;
    ifp_run_row *run = &profile->run;
    run->whole_s = ifp_run_is_window(run) ? run->whole_s : run->wall_s;
    run->from_s = state->from_s;
    run->wall_s = state->to_s - state->from_s;
    run->cpu_s = NAN;
    run->contexts_overlap = ifp_contexts_overlap(&state->whole);
    run->lost_events = run->lost_events == 0 ? 0 : IFP_UNKNOWN;
    if (!state->has_buckets)
        run->window_note = NO_BUCKETS;

    size_t count = profile->omissions.count;
    ifp_omission_row *rows =
        ifp_arena_alloc(&profile->memory, count + IFP_ROW_KIND_COUNT, sizeof *rows);
    if (!rows || profile->processes.count == 0)
        return;
    memcpy(rows, profile->omissions.rows, count * sizeof *rows);
    for (ifp_row_kind kind = 0; kind < IFP_ROW_KIND_COUNT; kind++)
        if (state->why_out[kind])
            put_omission(rows, &count, ifp_schema[kind].name, state->why_out[kind]);
    if (state->sums_layers)
        put_omission(rows, &count, IFP_CUT_LAYERS, WHY_NO_LAYERS);
    ifp_sort_by_key(&ifp_schema[IFP_ROW_OMISSION], rows, count);
    profile->omissions.rows = rows;
    profile->omissions.count = count;
}

static bool has_memory(const cutter *state)
{
    return !state->scratch.failed && !state->profile->memory.failed;
}

ifp_status ifp_window_cut(ifp_profile *profile, double from_s, double to_s, bool is_latest,
                          ifp_error *err)
{
    cutter state = {.profile = profile,
                    .whole = *profile,
                    .has_buckets = profile->history.buckets.count > 0,
                    .trusts_totals = !is_latest && profile->run.complete == 1};
    IFP_TRY(choose_edges(&state, from_s, to_s, err));
    if (!is_latest && isinf(state.low_s) && isinf(state.high_s))
        return IFP_OK;
    for (ifp_row_kind kind = IFP_ROW_RUN + 1; kind < IFP_ROW_KIND_COUNT && has_memory(&state);
         kind++)
        ifp_window_cut_table(&state, kind);
    static void (*const steps[])(cutter *) = {ifp_window_cut_history, ifp_window_fit_threads,
                                              describe};
    for (size_t i = 0; i < IFP_COUNT(steps) && has_memory(&state); i++)
        steps[i](&state);
    ifp_status status = has_memory(&state) ? IFP_OK : ifp_fail_memory(err);
    ifp_arena_release(&state.scratch);
    return status;
}

ifp_status ifp_profile_cut(ifp_profile *profile, double from_s, double to_s, ifp_error *err)
{
    return ifp_window_cut(profile, from_s, to_s, false, err);
}
