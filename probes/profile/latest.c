#include "latest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In whole milliseconds, which no locale spells otherwise. */
static long long just_before(double at_s)
{
    return (long long)(at_s * 1e3) - 1;
}

sql_condition ifp_latest_gains(double since_s)
{
    sql_condition condition = {0};
    snprintf(condition.text, sizeof condition.text, " WHERE bucket_s >= %lld / 1e3",
             just_before(since_s));
    return condition;
}

sql_condition ifp_latest_rows(ifp_row_kind kind, double since_s)
{
    const schema_table *table = &ifp_schema[kind];
    schema_times times = ifp_schema_times(table);
    sql_condition condition = {0};
    if (kind == IFP_ROW_RUN || kind == IFP_ROW_PHASE || table->window == WINDOW_ALL)
        return condition;
    condition.is_never = !times.start || table->window == WINDOW_NONE || kind == IFP_ROW_SPAN ||
                         kind == IFP_ROW_SLICE;
    if (condition.is_never)
        return condition;
    /* A NULL length fails the second test, but not the first. */
    const char *start = times.start->name, *end = times.end ? times.end->name : start;
    const char *needed = kind == IFP_ROW_PROCESS  ? " OR id = 0"
                         : kind == IFP_ROW_THREAD ? " OR id IN (SELECT thread FROM workers)"
                                                  : "";
    long long since_ms = just_before(since_s);
    snprintf(condition.text, sizeof condition.text,
             " WHERE %s >= %lld / 1e3 OR %s + %s >= %lld / 1e3%s", end, since_ms, start,
             times.length ? times.length->name : "0", since_ms, needed);
    return condition;
}

static int by_value(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static bool follow_references(const profile_reader *reader, const schema_table *table, char *row)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const schema_column *column = &table->columns[i];
        int64_t *id = (int64_t *)(void *)(row + column->offset);
        if (column->type != COLUMN_REFERENCE && (column->type != COLUMN_LINK || *id == IFP_UNKNOWN))
            continue;
        const int64_t *ids = reader->read_ids[column->target];
        const int64_t *found =
            bsearch(id, ids, reader->row_counts[column->target], sizeof *id, by_value);
        if (!found)
            return false;
        *id = found - ids;
    }
    return true;
}

bool ifp_latest_renumber(profile_reader *reader, const schema_table *table, ifp_row_kind kind,
                         char *rows, size_t *count)
{
    int64_t *ids = NULL;
    if (schema_has_id(table)) {
        reader->read_ids[kind] = ids =
            ifp_arena_alloc(&reader->profile->memory, *count, sizeof *ids);
        reader->row_counts[kind] = 0;
        if (!ids)
            return false;
    }
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        char *row =
            memmove(rows + kept * table->row_bytes, rows + i * table->row_bytes, table->row_bytes);
        if (!follow_references(reader, table, row))
            continue;
        if (ids) {
            int64_t *id = (int64_t *)(void *)row;
            ids[kept] = *id;
            *id = (int64_t)reader->row_counts[kind]++;
        }
        kept++;
    }
    *count = kept;
    return true;
}
