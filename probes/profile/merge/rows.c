/* Merges rows as the schema says, knowing no table by name. */
#include "../fields.h"
#include "merger.h"

#include <inferprof/cpuset.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *ifp_merge_keep_text(merger *state, const char *text)
{
    if (!text)
        return NULL;
    const char **recent =
        &state->recent_texts[ifp_hash_text(1, text) % IFP_COUNT(state->recent_texts)];
    if (!*recent || strcmp(*recent, text) != 0)
        *recent = ifp_arena_strdup(&state->job->memory, text);
    state->out_of_memory |= !*recent;
    return *recent;
}

static bool identifies(const schema_column *column)
{
    return column->type != COLUMN_ID && column->join == JOIN_EQUAL;
}

static uint64_t hash_identity(const schema_table *schema, const char *row)
{
    uint64_t hash = 1;
    for (size_t i = 0; i < schema->column_count; i++) {
        const schema_column *column = &schema->columns[i];
        const void *field = row + column->offset;
        if (!identifies(column) || column->type == COLUMN_REAL)
            continue;
        if (column->type != COLUMN_TEXT)
            hash = ifp_mix64(hash + *(const uint64_t *)field);
        else if (*(const char *const *)field)
            hash = ifp_hash_text(hash, *(const char *const *)field);
    }
    return hash;
}

static bool same_thing(const schema_table *schema, const char *a, const char *b)
{
    for (size_t i = 0; i < schema->column_count; i++)
        if (identifies(&schema->columns[i]) && ifp_compare_fields(&schema->columns[i], a, b) != 0)
            return false;
    return true;
}

/* The index of the equal row that an earlier part brought, else table->count. Two rows of one part
 * never become one, since keys that refer to them would then repeat. */
static size_t claim_row(merge_table *table, const schema_table *schema, const char *row,
                        size_t part)
{
    uint64_t hash = hash_identity(schema, row);
    uint32_t earlier = 0;
    for (int32_t at; (at = ifp_index_find(&table->index, earlier, hash)) >= 0; earlier++) {
        if (!same_thing(schema, table->rows + (size_t)at * schema->row_bytes, row))
            continue;
        if (table->sharing[at].part == part)
            return table->count;
        table->sharing[at].part = part;
        table->sharing[at].parts++;
        return (size_t)at;
    }
    ifp_index_add(&table->index, earlier, hash, (int32_t)table->count); /* it has the room */
    table->sharing[table->count] = (row_sharing){part, 1};
    return table->count;
}

static const char *unite_cpus(merger *state, const char *kept, const char *added)
{
    ifp_cpuset a, b;
    if (ifp_cpuset_parse(kept, &a, NULL) != IFP_OK || ifp_cpuset_parse(added, &b, NULL) != IFP_OK)
        return kept;
    ifp_cpuset_add_all(&a, &b);
    ifp_text list = {0};
    ifp_cpuset_format(&a, &list);
    state->out_of_memory |= list.failed;
    const char *united = ifp_merge_keep_text(state, ifp_text_string(&list));
    ifp_text_release(&list);
    return united;
}

static double join_numbers(schema_join join, double kept, double added)
{
    switch (join) {
    case JOIN_LEAST:
        return fmin(kept, added);
    case JOIN_MOST:
        return fmax(kept, added);
    case JOIN_SUM:
        return kept + added;
    default:
        return isnan(kept) ? added : kept;
    }
}

static int64_t join_integers(schema_join join, int64_t kept, int64_t added)
{
    if (join == JOIN_SUM)
        return ifp_merge_add_counts(kept, added);
    bool is_better = join == JOIN_MOST ? added > kept : join == JOIN_LEAST && added < kept;
    return kept < 0 || (added >= 0 && is_better) ? added : kept;
}

static void join_row(merger *state, const schema_table *schema, char *kept, const char *row)
{
    for (size_t i = 0; i < schema->column_count; i++) {
        const schema_column *column = &schema->columns[i];
        void *field = kept + column->offset;
        const void *added = row + column->offset;
        if (column->join == JOIN_EQUAL)
            continue;
        if (column->type == COLUMN_REAL) {
            *(double *)field = join_numbers(column->join, *(double *)field, *(const double *)added);
        } else if (column->type != COLUMN_TEXT) {
            *(int64_t *)field =
                join_integers(column->join, *(int64_t *)field, *(const int64_t *)added);
        } else {
            const char **text = field, *other = *(const char *const *)added;
            if (!*text)
                *text = ifp_merge_keep_text(state, other);
            else if (other && column->join == JOIN_CPUS)
                *text = unite_cpus(state, *text, other);
        }
    }
}

/* From the part's ids and clock to the job's. */
static void translate(const merger *state, ifp_row_kind kind, const merge_input *input, char *row)
{
    const schema_table *schema = &ifp_schema[kind];
    for (size_t i = 0; i < schema->column_count; i++) {
        const schema_column *column = &schema->columns[i];
        void *field = row + column->offset;
        if (column->type == COLUMN_ID) {
            *(int64_t *)field = (int64_t)state->tables[kind].count;
        } else if (column->type == COLUMN_REFERENCE || column->type == COLUMN_LINK) {
            if (*(int64_t *)field != IFP_UNKNOWN)
                *(int64_t *)field = state->tables[column->target].new_ids[*(int64_t *)field];
        } else if (column->rank_number) {
            *(int64_t *)field = input->rank;
        } else if (column->moment) {
            double moment_s = *(double *)field + input->shift_s;
            if (!isnan(moment_s))
                *(double *)field = fmin(fmax(moment_s, 0), IFP_PROFILE_MAX_SECONDS);
        }
    }
}

static void keep_texts(merger *state, const schema_table *schema, char *row)
{
    for (size_t i = 0; i < schema->column_count; i++) {
        if (schema->columns[i].type == COLUMN_TEXT) {
            const char **text = (const char **)(void *)(row + schema->columns[i].offset);
            *text = ifp_merge_keep_text(state, *text);
        }
    }
}

static bool add_table(merger *state, ifp_row_kind kind, any_rows added, const merge_input *input)
{
    const schema_table *schema = &ifp_schema[kind];
    merge_table *table = &state->tables[kind];
    bool is_shared = schema->rows == ROWS_SHARED, has_id = schema_has_id(schema);
    size_t most = table->count + added.count;
    if (!ifp_array_reserve(&table->rows, &table->capacity, most, schema->row_bytes) ||
        (has_id && !ifp_array_reserve(&table->new_ids, &table->id_capacity, added.count,
                                      sizeof *table->new_ids)) ||
        (is_shared && !(ifp_index_reserve(&table->index, most) &&
                        ifp_array_reserve(&table->sharing, &table->sharing_capacity, most,
                                          sizeof *table->sharing))))
        return false;
    for (size_t i = 0; i < added.count; i++) {
        char *row = table->rows + table->count * schema->row_bytes;
        memcpy(row, added.rows + i * schema->row_bytes, schema->row_bytes);
        translate(state, kind, input, row);
        size_t index = is_shared ? claim_row(table, schema, row, state->part_count) : table->count;
        if (has_id)
            table->new_ids[i] = (int64_t)index;
        if (index < table->count) {
            join_row(state, schema, table->rows + index * schema->row_bytes, row);
        } else {
            keep_texts(state, schema, row);
            table->count++;
        }
    }
    return !state->out_of_memory;
}

ifp_status ifp_merge_add_rows(merger *state, const ifp_profile *part, const merge_input *input)
{
    for (ifp_row_kind kind = IFP_ROW_RUN + 1; kind < IFP_ROW_KIND_COUNT; kind++) {
        const schema_table *schema = &ifp_schema[kind];
        any_rows added = ifp_rows_of(part, kind);
        if (added.count == 0)
            continue;
        if (schema->rows == ROWS_OF_RUNS)
            return ifp_fail(state->err, IFP_ERR_USAGE,
                            "%s: holds several runs, so it cannot be part of a job", input->path);
        if (!add_table(state, kind, added, input))
            return ifp_fail_memory(state->err);
        if (state->tables[kind].count > schema->max_rows)
            return ifp_fail(state->err, IFP_ERR_LIMIT,
                            "%s: with this file the job's %s pass the limit of %zu rows; name "
                            "fewer ranks' files",
                            input->path, schema->name, schema->max_rows);
    }
    state->part_count++;
    return IFP_OK;
}

ifp_status ifp_merge_finish_rows(merger *state)
{
    for (ifp_row_kind kind = IFP_ROW_RUN + 1; kind < IFP_ROW_KIND_COUNT; kind++) {
        const schema_table *schema = &ifp_schema[kind];
        merge_table *table = &state->tables[kind];
        /* A table with an order of its own is sorted by a rank's ids first, as it was appended. */
        if (!schema->order)
            ifp_sort_by_key(schema, table->rows, table->count);
        char *rows = ifp_arena_alloc(&state->job->memory, table->count, schema->row_bytes);
        if (!rows)
            return ifp_fail_memory(state->err);
        if (table->count > 0)
            memcpy(rows, table->rows, table->count * schema->row_bytes);
        ifp_set_rows(state->job, kind, (any_rows){rows, table->count});
        free(table->rows);
        table->rows = NULL;
    }
    return IFP_OK;
}
