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

static bool is_read_whole(ifp_row_kind kind)
{
    return kind == IFP_ROW_RUN || kind == IFP_ROW_PHASE || ifp_schema[kind].window == WINDOW_ALL;
}

bool ifp_latest_end(ifp_row_kind kind, sql_expression *out)
{
    const schema_table *table = &ifp_schema[kind];
    schema_times times = ifp_schema_times(table);
    if (is_read_whole(kind) || !times.start || table->window == WINDOW_NONE ||
        kind == IFP_ROW_SPAN || kind == IFP_ROW_SLICE)
        return false;
    const char *start = times.start->name;
    if (times.end) /* the reader allows no functions, such as ifnull() */
        snprintf(out->text, sizeof out->text, "CASE WHEN %s > %s THEN %s ELSE %s END",
                 times.end->name, start, times.end->name, start);
    else if (times.length)
        snprintf(out->text, sizeof out->text, "%s + CASE WHEN %s > 0 THEN %s ELSE 0 END", start,
                 times.length->name, times.length->name);
    else
        snprintf(out->text, sizeof out->text, "%s", start);
    return true;
}

sql_condition ifp_latest_rows(ifp_row_kind kind, double since_s)
{
    sql_expression end;
    if (!ifp_latest_end(kind, &end))
        return (sql_condition){.is_never = !is_read_whole(kind)};
    const char *needed = kind == IFP_ROW_PROCESS  ? " OR id = 0"
                         : kind == IFP_ROW_THREAD ? " OR id IN (SELECT thread FROM workers)"
                                                  : "";
    /* Without an upper bound, SQLite would sooner read all rows than sort a few. */
    sql_condition condition = {0};
    snprintf(condition.text, sizeof condition.text, " WHERE %s BETWEEN %lld / 1e3 AND 1e18%s",
             end.text, just_before(since_s), needed);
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
