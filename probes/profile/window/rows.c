/* Cuts tables as the schema says. */
#include "cutter.h"

#include <math.h>
#include <string.h>

#define WHY_OF_THE_RUN "These cannot be told apart by time, so this window has none."
#define WHY_NO_BUCKETS "This profile does not keep them by time, so a window has none."
#define WHY_TOO_LONG "These are means over times that reach far beyond this window. Widen it."
#define MOST_BLURRED_SHARE 0.125 /* of a window, at each edge */

typedef enum {
    PLACE_OUTSIDE,
    PLACE_PARTLY, /* or nobody knows */
    PLACE_INSIDE,
} row_place;

typedef struct {
    ifp_row_kind kind;
    const schema_table *table;
    schema_times times;
    const bool *members; /* of threads only */
    double low_s;        /* rows that have ended by then lie outside */
} table_cut;

static bool refers(const schema_column *column)
{
    return column->type == COLUMN_REFERENCE || column->type == COLUMN_LINK;
}

static int64_t *integer_in(const schema_column *column, char *row)
{
    return (int64_t *)(void *)(row + column->offset);
}

/* Gives the row the window's ids. It lies where the first row that it refers to does. */
static row_place follow_references(const cutter *state, const schema_table *table, char *row)
{
    row_place place = PLACE_PARTLY;
    bool is_first = true;
    for (size_t i = 0; i < table->column_count; i++) {
        const schema_column *column = &table->columns[i];
        if (!refers(column) || *integer_in(column, row) == IFP_UNKNOWN)
            continue;
        row_fate fate = state->fates[column->target][*integer_in(column, row)];
        if (fate.id == IFP_UNKNOWN)
            return PLACE_OUTSIDE;
        *integer_in(column, row) = fate.id;
        place = is_first && fate.is_whole ? PLACE_INSIDE : place;
        is_first = false;
    }
    return place;
}

static ifp_bucket time_of(const table_cut *cut, const void *row)
{
    double start_s = ifp_field_number(cut->times.start, row), end_s = start_s;
    if (cut->times.end)
        end_s = fmax(start_s, ifp_field_number(cut->times.end, row));
    else if (cut->times.length)
        end_s += fmax(0, ifp_field_number(cut->times.length, row));
    else if (cut->kind == IFP_ROW_PHASE)
        end_s += fmax(0, ((const ifp_phase_row *)row)->time_s) +
                 fmax(0, ((const ifp_phase_row *)row)->gaps_s);
    return (ifp_bucket){start_s, end_s};
}

static row_place place_in_time(const cutter *state, const table_cut *cut, ifp_bucket time)
{
    if (time.end_s <= cut->low_s || time.start_s > state->high_s)
        return PLACE_OUTSIDE;
    if (cut->table->window == WINDOW_EVENTS && !isnan(time.end_s))
        return time.end_s <= state->high_s ? PLACE_INSIDE : PLACE_OUTSIDE;
    if (cut->table->window == WINDOW_OVERLAPS && !isnan(time.end_s))
        return PLACE_INSIDE;
    if (time.start_s >= state->low_s && time.end_s <= state->high_s)
        return PLACE_INSIDE;
    return time.start_s == state->high_s ? PLACE_OUTSIDE : PLACE_PARTLY;
}

static void forget_what_needs_all(const schema_table *table, char *row)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].is_of_all)
            ifp_field_set_unknown(&table->columns[i], row);
}

static void scale_totals(const schema_table *table, char *row, double share)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const schema_column *column = &table->columns[i];
        double value = column->is_total ? ifp_field_number(column, row) * share : 0;
        if (column->is_total)
            ifp_field_set_number(column, row, column->type == COLUMN_REAL ? value : round(value));
    }
}

/* Corrections may have taken more out of a bucket than it had gained. */
static void bound_totals(const schema_table *table, char *row)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const schema_column *column = &table->columns[i];
        if (!column->is_total)
            continue;
        double value = ifp_field_number(column, row);
        bool fits =
            column->type == COLUMN_REAL ? ifp_schema_allows_real(column, value) : !isnan(value);
        if (!fits)
            ifp_field_set_number(column, row, value < 0 || schema_required(column) ? 0 : NAN);
    }
}

static void clip(const cutter *state, const table_cut *cut, ifp_bucket time, char *row)
{
    double start_s = fmin(fmax(time.start_s, state->from_s), state->to_s);
    double end_s = fmax(start_s, fmin(time.end_s, state->to_s));
    if (cut->table->window == WINDOW_STRETCHES)
        scale_totals(cut->table, row,
                     time.end_s > time.start_s ? (end_s - start_s) / (time.end_s - time.start_s)
                                               : 0);
    ifp_field_set_number(cut->times.start, row, start_s);
    if (cut->times.end)
        ifp_field_set_number(cut->times.end, row, end_s);
    if (cut->times.length)
        ifp_field_set_number(cut->times.length, row, end_s - start_s);
}

static bool is_in_window(const cutter *state, const char *gain)
{
    double start_s = *(const double *)(const void *)gain;
    return start_s >= state->from_s && start_s < state->to_s;
}

/* Of a table with ids: a copy in which the totals are the window's. NULL without memory. */
static char *sum_by_id(cutter *state, ifp_row_kind kind, any_rows rows)
{
    const schema_table *table = &ifp_schema[kind];
    char *sums = ifp_arena_alloc(&state->scratch, rows.count, table->row_bytes);
    if (!sums || rows.count == 0)
        return sums;
    memcpy(sums, rows.rows, rows.count * table->row_bytes);
    for (size_t i = 0; i < rows.count; i++)
        scale_totals(table, sums + i * table->row_bytes, state->has_buckets ? 0 : NAN);
    const char *gain = state->whole.history.gains[kind].rows;
    for (size_t i = 0; i < state->whole.history.gains[kind].count; i++) {
        const char *row = gain + GAIN_ROW_OFFSET;
        size_t id = (size_t) * (const int64_t *)(const void *)row;
        if (is_in_window(state, gain))
            ifp_add_totals(table, sums + id * table->row_bytes, row);
        gain = row + table->row_bytes;
    }
    return sums;
}

static void take_totals(const schema_table *table, char *row, const char *sums)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].is_total)
            memcpy(row + table->columns[i].offset, sums + table->columns[i].offset, sizeof(double));
    bound_totals(table, row);
}

/* Whether the totals of a row in that place come from the buckets, in a table without ids. */
static bool is_summed(const cutter *state, row_place place)
{
    return state->has_buckets && (place == PLACE_PARTLY || !state->trusts_totals);
}

/* Appends to `rows`, and returns how many there are then. */
static size_t sum_by_key(cutter *state, ifp_row_kind kind, char *rows, size_t count)
{
    const schema_table *table = &ifp_schema[kind];
    const char *gain = state->whole.history.gains[kind].rows;
    for (size_t i = 0; i < state->whole.history.gains[kind].count;
         i++, gain += GAIN_ROW_OFFSET + table->row_bytes) {
        char *row =
            memcpy(rows + count * table->row_bytes, gain + GAIN_ROW_OFFSET, table->row_bytes);
        row_place place =
            is_in_window(state, gain) ? follow_references(state, table, row) : PLACE_OUTSIDE;
        if (place == PLACE_OUTSIDE || !is_summed(state, place))
            continue;
        forget_what_needs_all(table, row);
        state->sums_layers |= table->sums_layers;
        count++;
    }
    count = ifp_sum_by_key(table, rows, count);
    for (size_t i = 0; i < count; i++)
        bound_totals(table, rows + i * table->row_bytes);
    return count;
}

/* The first process stands for the run, and a team's kernels stay with its first threads. */
static bool is_needed(const table_cut *cut, size_t index)
{
    return (cut->kind == IFP_ROW_PROCESS && index == 0) || (cut->members && cut->members[index]);
}

/* Makes a copy of a row into the window's, and says where it lay. `sums` is its row of sum_by_id().
 */
static row_place cut_row(const cutter *state, const table_cut *cut, size_t index, const char *sums,
                         char *row)
{
    const schema_table *table = cut->table;
    row_place place = follow_references(state, table, row);
    if (place == PLACE_OUTSIDE)
        return place;
    bool is_timed = cut->times.start && table->window != WINDOW_ALL;
    ifp_bucket time = is_timed ? time_of(cut, row) : (ifp_bucket){NAN, NAN};
    if (is_timed)
        place = place_in_time(state, cut, time);
    if (place == PLACE_INSIDE || (place == PLACE_OUTSIDE && !is_needed(cut, index)))
        return place;
    forget_what_needs_all(table, row);
    if (sums)
        take_totals(table, row, sums);
    if (cut->kind == IFP_ROW_PHASE)
        return ifp_window_fit_phase(state, (ifp_phase_row *)(void *)row) ? PLACE_PARTLY
                                                                         : PLACE_OUTSIDE;
    if (!isnan(time.start_s))
        clip(state, cut, time, row);
    return PLACE_PARTLY;
}

/* NULL if a row of this table can be cut. Some rows of a table would pass for all, so then none
 * is kept. */
static const char *why_uncut(const cutter *state, const schema_table *table)
{
    if (table->window == WINDOW_NONE || table->window == WINDOW_EVENTS ||
        table->window == WINDOW_OVERLAPS)
        return WHY_OF_THE_RUN;
    bool needs_buckets = table->window == WINDOW_TOTALS && !schema_has_id(table);
    return needs_buckets && !state->has_buckets ? WHY_NO_BUCKETS : NULL;
}

/* Whether much of a row's mean is of another time than the part of the window that it stands for.
 */
static bool blurs(const cutter *state, const table_cut *cut, const char *row)
{
    ifp_bucket time = time_of(cut, row);
    double inside_s = fmin(time.end_s, state->to_s) - fmax(time.start_s, state->from_s);
    return fmin(inside_s, time.end_s - time.start_s - inside_s) >
           MOST_BLURRED_SHARE * (state->to_s - state->from_s);
}

/* A pass is kept whole, so it may have begun before the window. The passes are cut by now. */
static double low_edge_s(const cutter *state, const schema_table *table)
{
    double low_s = state->low_s;
    for (size_t i = 0; table->window == WINDOW_OVERLAPS && i < state->profile->passes.count; i++)
        low_s = fmin(low_s, state->profile->passes.rows[i].start_s);
    return low_s;
}

void ifp_window_cut_table(cutter *state, ifp_row_kind kind)
{
    const schema_table *table = &ifp_schema[kind];
    table_cut cut = {kind, table, ifp_schema_times(table),
                     kind == IFP_ROW_THREAD ? ifp_window_find_members(state) : NULL,
                     low_edge_s(state, table)};
    any_rows before = ifp_rows_of(&state->whole, kind);
    bool has_id = schema_has_id(table), has_totals = table->window == WINDOW_TOTALS;
    const char *sums = has_id && has_totals ? sum_by_id(state, kind, before) : NULL;
    row_fate *fates = state->fates[kind] =
        ifp_arena_alloc(&state->scratch, has_id ? before.count : 0, sizeof *fates);
    size_t room = before.count + (has_id ? 0 : state->whole.history.gains[kind].count), count = 0;
    char *rows = ifp_arena_alloc(&state->profile->memory, room, table->row_bytes);
    if (!rows || !fates || state->scratch.failed)
        return;
    bool has_blurred = false;
    for (size_t i = 0; i < before.count; i++) {
        size_t at = i * table->row_bytes;
        char *row = memcpy(rows + count * table->row_bytes, before.rows + at, table->row_bytes);
        row_place place = cut_row(state, &cut, i, sums ? sums + at : NULL, row);
        if (place == PLACE_PARTLY && why_uncut(state, table))
            state->why_out[kind] = why_uncut(state, table);
        if (table->window == WINDOW_MEANS && blurs(state, &cut, before.rows + at)) {
            place = PLACE_OUTSIDE;
            has_blurred = true;
        }
        bool is_kept =
            place != PLACE_OUTSIDE && !(has_totals && !has_id && is_summed(state, place));
        if (has_id) {
            fates[i] = (row_fate){is_kept ? (int64_t)count : IFP_UNKNOWN, place == PLACE_INSIDE};
            *integer_in(table->columns, row) = fates[i].id;
        }
        count += is_kept;
    }
    if (has_blurred && count == 0)
        state->why_out[kind] = WHY_TOO_LONG;
    if (has_totals && !has_id)
        count = sum_by_key(state, kind, rows, count);
    for (size_t i = 0; state->why_out[kind] && has_id && i < before.count; i++)
        fates[i].id = IFP_UNKNOWN;
    ifp_set_rows(state->profile, kind, (any_rows){rows, state->why_out[kind] ? 0 : count});
}

static any_rows cut_by_start(cutter *state, const schema_table *table, any_rows before)
{
    char *rows = ifp_arena_alloc(&state->profile->memory, before.count, table->row_bytes);
    size_t count = 0;
    for (size_t i = 0; rows && i < before.count; i++) {
        char *row = memcpy(rows + count * table->row_bytes, before.rows + i * table->row_bytes,
                           table->row_bytes);
        count += is_in_window(state, row) && follow_references(state, table, row) != PLACE_OUTSIDE;
    }
    return (any_rows){rows, count};
}

void ifp_window_cut_history(cutter *state)
{
    ifp_history *history = &state->profile->history;
    any_rows kept =
        cut_by_start(state, &ifp_buckets_table,
                     (any_rows){(const char *)history->buckets.rows, history->buckets.count});
    memcpy(&history->buckets, &kept, sizeof kept);
    gains_table gains;
    for (ifp_row_kind kind = 0; kind < IFP_ROW_KIND_COUNT; kind++) {
        if (!ifp_gains_table(kind, &gains))
            continue;
        kept = cut_by_start(state, &gains.table,
                            (any_rows){history->gains[kind].rows, history->gains[kind].count});
        memcpy(&history->gains[kind], &kept, sizeof kept);
    }
}
