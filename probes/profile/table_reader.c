#include "table_reader.h"

#include "history/tables.h"
#include "latest.h"

#include <inferprof/checked.h>
#include <inferprof/hash.h>
#include <math.h>
#include <string.h>

#define MAX_TOTAL_TEXT_BYTES 500000000
#define MAX_HASHED_BYTES 256

ifp_status ifp_reader_check(const profile_reader *reader, int code)
{
    if (code == SQLITE_OK || code == SQLITE_DONE)
        return IFP_OK;
    const char *cause = ifp_database_cause(reader->database, code);
    switch (code) {
    case SQLITE_NOMEM:
        return ifp_fail(reader->err, IFP_ERR_MEMORY, "%s: out of memory", reader->path);
    case SQLITE_NOTADB:
        return ifp_fail(reader->err, IFP_ERR_FORMAT, "%s: not an inferprof profile", reader->path);
    case SQLITE_CANTOPEN:
        return ifp_fail(reader->err, IFP_ERR_NOT_FOUND, "%s: cannot open: %s", reader->path, cause);
    case SQLITE_BUSY:
    case SQLITE_IOERR:
        return ifp_fail(reader->err, IFP_ERR_IO, "%s: cannot read: %s", reader->path, cause);
    case SQLITE_TOOBIG:
        return ifp_fail(reader->err, IFP_ERR_LIMIT, "%s: a text is longer than the limit of %s",
                        reader->path, ifp_format_bytes(PROFILE_MAX_TEXT_BYTES).text);
    default:
        return ifp_fail(reader->err, IFP_ERR_FORMAT, "%s: the profile is damaged or cut short: %s",
                        reader->path, cause);
    }
}

static ifp_status damaged(const profile_reader *reader, const char *table, const char *column,
                          const char *problem)
{
    return ifp_fail(reader->err, IFP_ERR_FORMAT, "%s: the profile is damaged: %s%s%s %s",
                    reader->path, table, column ? "." : "", column ? column : "", problem);
}

IFP_PRINTF(3, 4)
static ifp_status query_integer(const profile_reader *reader, int64_t *value, const char *format,
                                ...)
{
    char sql[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sql, sizeof sql, format, arguments);
    va_end(arguments);
    return ifp_reader_check(reader, ifp_database_integer(reader->database, sql, value));
}

/* A table that the file lacks has no rows. */
static ifp_status count_rows(const profile_reader *reader, const schema_table *table,
                             const char *condition, size_t *count)
{
    *count = 0;
    int64_t plain = -1;
    IFP_TRY(query_integer(reader, &plain,
                          "SELECT sql LIKE 'CREATE TABLE %%' FROM sqlite_master "
                          "WHERE name = '%s' COLLATE NOCASE AND type <> 'trigger'",
                          table->name));
    if (plain == 0)
        return damaged(reader, table->name, NULL, "is not a plain table");
    if (plain < 0)
        return IFP_OK;
    /* Skipping rows is several times faster than counting them. A bare count(*) is faster still,
     * but cannot be stopped in trees that share pages. */
    int64_t is_past = 0, rows = 0;
    if (!*condition)
        IFP_TRY(query_integer(reader, &is_past, "SELECT 1 FROM %s LIMIT 1 OFFSET %zu", table->name,
                              table->max_rows));
    if (is_past)
        return ifp_fail(reader->err, IFP_ERR_LIMIT, "%s: %s has more rows than the limit of %zu",
                        reader->path, table->name, table->max_rows);
    IFP_TRY(query_integer(reader, &rows, "SELECT count(*) FROM (SELECT 1 FROM %s%s LIMIT %zu)",
                          table->name, condition, table->max_rows));
    *count = (size_t)rows;
    return IFP_OK;
}

static sql_condition condition_of(const profile_reader *reader, ifp_row_kind kind)
{
    return reader->latest_s > 0 ? ifp_latest_rows(kind, reader->since_s) : (sql_condition){0};
}

ifp_status ifp_reader_count_rows(profile_reader *reader, ifp_row_kind kind)
{
    sql_condition condition = condition_of(reader, kind);
    return condition.is_never
               ? IFP_OK
               : count_rows(reader, &ifp_schema[kind], condition.text, &reader->row_counts[kind]);
}

/* A generated column counts as absent, since reading it would run the file's own SQL. */
static ifp_status find_columns(const profile_reader *reader, const schema_table *table,
                               bool *present)
{
    enum {
        NAME = 1,
        HIDDEN = 6
    };
    ifp_text sql = {0};
    ifp_text_printf(&sql, "PRAGMA table_xinfo(%s)", table->name);
    sqlite3_stmt *listing;
    IFP_TRY(ifp_reader_check(reader, ifp_database_prepare(reader->database, &sql, &listing)));
    while (sqlite3_step(listing) == SQLITE_ROW) {
        const char *name = (const char *)sqlite3_column_text(listing, NAME);
        for (size_t i = 0; name && i < table->column_count; i++)
            if (sqlite3_stricmp(name, table->columns[i].name) == 0)
                present[i] = sqlite3_column_int(listing, HIDDEN) == 0;
    }
    return ifp_reader_check(reader, sqlite3_finalize(listing));
}

static ifp_status prepare_select(const profile_reader *reader, const schema_table *table,
                                 const char *condition, bool sorted, sqlite3_stmt **select)
{
    bool present[PROFILE_MAX_COLUMNS] = {false};
    IFP_TRY(find_columns(reader, table, present));
    for (size_t i = 0; i < table->column_count; i++)
        if (!present[i] && schema_required(&table->columns[i]))
            return damaged(reader, table->name, table->columns[i].name, "is missing");

    ifp_text sql = {0};
    for (size_t i = 0; i < table->column_count; i++)
        ifp_text_printf(&sql, "%s%s", i ? ", " : "SELECT ",
                        present[i] ? table->columns[i].name : "NULL");
    ifp_text_printf(&sql, " FROM %s%s%s", table->name, condition, sorted ? " ORDER BY " : "");
    if (sorted && table->order)
        ifp_text_puts(&sql, table->order);
    else if (sorted)
        ifp_schema_key_list(table, " COLLATE BINARY", &sql);
    return ifp_reader_check(reader, ifp_database_prepare(reader->database, &sql, select));
}

static ifp_status check_total_text(const profile_reader *reader, size_t bytes)
{
    if (bytes > MAX_TOTAL_TEXT_BYTES)
        return ifp_fail(reader->err, IFP_ERR_LIMIT, "%s: more text than the limit of %s",
                        reader->path, ifp_format_bytes(MAX_TOTAL_TEXT_BYTES).text);
    return IFP_OK;
}

/* Sorting holds a whole table in memory before it gives the first row, so look at the text first.
 */
static ifp_status check_before_sorting(const profile_reader *reader, const schema_table *table)
{
    sqlite3_stmt *select = NULL;
    IFP_TRY(prepare_select(reader, table, "", false, &select));
    size_t bytes = reader->text_bytes;
    while (bytes <= MAX_TOTAL_TEXT_BYTES && sqlite3_step(select) == SQLITE_ROW)
        for (int i = 0; i < (int)table->column_count; i++)
            if (sqlite3_column_type(select, i) == SQLITE_TEXT)
                bytes += (size_t)sqlite3_column_bytes(select, i);
    IFP_TRY(ifp_reader_check(reader, sqlite3_finalize(select)));
    return check_total_text(reader, bytes);
}

static ifp_status keep_text(profile_reader *reader, const char *text, size_t length,
                            const char **kept)
{
    uint64_t hash = ifp_hash_bytes(length, text, ifp_min_size(length, MAX_HASHED_BYTES));
    const char **recent = &reader->recent_texts[hash % IFP_COUNT(reader->recent_texts)];
    if (!*recent || strcmp(*recent, text) != 0)
        *recent = ifp_arena_strndup(&reader->profile->memory, text, length);
    *kept = *recent;
    return ifp_reader_check(reader, *kept ? SQLITE_OK : SQLITE_NOMEM);
}

static ifp_status read_text(profile_reader *reader, const schema_table *table, sqlite3_value *value,
                            int place, const char **field)
{
    const char *text = (const char *)sqlite3_value_text(value);
    size_t length = (size_t)sqlite3_value_bytes(value);
    if (!text || length > PROFILE_MAX_TEXT_BYTES)
        return ifp_reader_check(reader, text ? SQLITE_TOOBIG : SQLITE_NOMEM);
    if (strlen(text) != length)
        return damaged(reader, table->name, table->columns[place].name, "holds a NUL byte");
    reader->text_bytes += length;
    IFP_TRY(check_total_text(reader, reader->text_bytes));
    return keep_text(reader, text, length, field);
}

/* Returns what is wrong with the value, or NULL. */
static const char *integer_problem(const profile_reader *reader, const schema_table *table,
                                   const schema_column *column, int64_t value, size_t row_index)
{
    if (!ifp_schema_allows_integer(column, value))
        return "is out of range";
    if (reader->latest_s > 0)
        return NULL; /* ifp_latest_renumber() sees to the ids */
    if (column->type == COLUMN_ID && (uint64_t)value != row_index)
        return "does not count up from 0, each value once";
    bool links = column->type == COLUMN_LINK && value != IFP_UNKNOWN;
    if ((links || column->type == COLUMN_REFERENCE) &&
        (uint64_t)value >= reader->row_counts[column->target])
        return "names a row that does not exist";
    if (links && table == &ifp_schema[column->target] && (uint64_t)value >= row_index)
        return "does not name an earlier row";
    return NULL;
}

static ifp_status read_field(profile_reader *reader, const schema_table *table,
                             sqlite3_stmt *select, int place, size_t row_index, char *row)
{
    const schema_column *column = &table->columns[place];
    void *field = row + column->offset;
    /* Faster than asking the statement twice, and safe, as one thread has the connection. */
    sqlite3_value *value = sqlite3_column_value(select, place);
    int stored = sqlite3_value_type(value);
    const char *problem = "has a value of the wrong type";
    if (stored == SQLITE_NULL) {
        ifp_field_set_unknown(column, row);
        problem = schema_required(column) ? "is NULL" : NULL;
    } else if (column->type == COLUMN_TEXT) {
        if (stored == SQLITE_TEXT)
            return read_text(reader, table, value, place, field);
    } else if (column->type == COLUMN_CHOICE) {
        *(int64_t *)field =
            ifp_schema_choice(column->words, (const char *)sqlite3_value_text(value));
        problem = stored == SQLITE_TEXT ? NULL : problem;
    } else if (column->type == COLUMN_REAL) {
        if (stored == SQLITE_FLOAT || stored == SQLITE_INTEGER) {
            *(double *)field = sqlite3_value_double(value);
            problem = ifp_schema_allows_real(column, *(double *)field) ? NULL : "is out of range";
        }
    } else if (stored == SQLITE_INTEGER) {
        *(int64_t *)field = sqlite3_value_int64(value);
        problem = integer_problem(reader, table, column, *(int64_t *)field, row_index);
    }
    return problem ? damaged(reader, table->name, column->name, problem) : IFP_OK;
}

/* SQLite trusts the order of the file's own trees, which may be false. */
static bool key_precedes(const schema_table *table, const char *first, const char *second)
{
    int order = 0;
    for (const schema_column *column = table->columns; column->key && order == 0; column++)
        order = ifp_compare_fields(column, first, second);
    return order < 0;
}

static ifp_status read_rows(profile_reader *reader, const schema_table *table, sqlite3_stmt *select,
                            char *rows, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        int code = sqlite3_step(select);
        if (code != SQLITE_ROW)
            return ifp_reader_check(reader, code == SQLITE_DONE ? SQLITE_CORRUPT : code);
        char *row = rows + index * table->row_bytes;
        for (size_t i = 0; i < table->column_count; i++)
            IFP_TRY(read_field(reader, table, select, (int)i, index, row));
        if (!table->order && index > 0 && !key_precedes(table, row - table->row_bytes, row))
            return damaged(reader, table->name, NULL, "has a key twice, or out of order");
    }
    return IFP_OK;
}

/* For a table that is read in another order than its key's. */
static ifp_status check_unique(const profile_reader *reader, const schema_table *table)
{
    ifp_text key = {0};
    ifp_schema_key_list(table, " COLLATE BINARY", &key);
    int64_t repeated = 0;
    ifp_status status = ifp_reader_check(reader, key.failed ? SQLITE_NOMEM : SQLITE_OK);
    if (status == IFP_OK && key.length > 0)
        status =
            query_integer(reader, &repeated, "SELECT 1 FROM %s GROUP BY %s HAVING count(*) > 1",
                          table->name, key.data);
    ifp_text_release(&key);
    return repeated ? damaged(reader, table->name, NULL, "has a key twice") : status;
}

/* Most of a large job's rows are spans that its merge would drop. */
static ifp_status skip_spans(profile_reader *reader, const schema_table *table, size_t *count)
{
    const ifp_profile *profile = reader->profile;
    bool skippable = *count > reader->most_spans && profile->phases.count > 0;
    for (size_t i = 1; i < profile->phases.count; i++)
        skippable &= profile->phases.rows[i].process == profile->phases.rows[0].process;
    bool present[PROFILE_MAX_COLUMNS] = {false};
    if (skippable)
        IFP_TRY(find_columns(reader, table, present));
    for (size_t i = 0; i < table->column_count; i++)
        skippable &= present[i];
    int64_t first = 0;
    if (skippable)
        IFP_TRY(query_integer(reader, &first,
                              "SELECT count(*) FROM (SELECT 1 FROM spans WHERE pass = 0 LIMIT %zu)",
                              reader->most_spans + 1));
    if ((size_t)first > reader->most_spans) {
        reader->unread_spans = *count;
        *count = 0;
    }
    return IFP_OK;
}

static ifp_status read_into(profile_reader *reader, const schema_table *table,
                            const char *condition, char *rows, size_t count)
{
    if (count == 0)
        return IFP_OK;
    if (table->order && reader->file_bytes > MAX_TOTAL_TEXT_BYTES)
        IFP_TRY(check_before_sorting(reader, table));
    sqlite3_stmt *select = NULL;
    IFP_TRY(prepare_select(reader, table, condition, true, &select));
    ifp_status status = read_rows(reader, table, select, rows, count);
    sqlite3_finalize(select);
    return status == IFP_OK && table->order ? check_unique(reader, table) : status;
}

/* `kind` is the table's, if it has ids. */
static ifp_status read_array(profile_reader *reader, const schema_table *table, ifp_row_kind kind,
                             const char *condition, size_t count, any_rows *out)
{
    char *rows = ifp_arena_alloc(&reader->profile->memory, count, table->row_bytes);
    IFP_TRY(rows ? read_into(reader, table, condition, rows, count)
                 : ifp_reader_check(reader, SQLITE_NOMEM));
    if (reader->latest_s > 0 && !ifp_latest_renumber(reader, table, kind, rows, &count))
        return ifp_reader_check(reader, SQLITE_NOMEM);
    *out = (any_rows){rows, count};
    return IFP_OK;
}

ifp_status ifp_reader_read_table(profile_reader *reader, ifp_row_kind kind)
{
    const schema_table *table = &ifp_schema[kind];
    if (kind == IFP_ROW_SPAN)
        IFP_TRY(skip_spans(reader, table, &reader->row_counts[kind]));
    size_t count = reader->row_counts[kind];
    if (kind == IFP_ROW_RUN)
        return count > 0 ? read_into(reader, table, "", (char *)&reader->profile->run, count)
                         : damaged(reader, table->name, NULL, "has no row");
    any_rows rows = {0};
    IFP_TRY(read_array(reader, table, kind, condition_of(reader, kind).text, count, &rows));
    ifp_set_rows(reader->profile, kind, rows);
    return IFP_OK;
}

/* `out` is an IFP_ROWS. */
static ifp_status read_history_table(profile_reader *reader, const schema_table *table,
                                     const char *condition, void *out)
{
    size_t count = 0;
    any_rows rows = {0};
    IFP_TRY(count_rows(reader, table, condition, &count));
    IFP_TRY(read_array(reader, table, IFP_ROW_RUN, condition, count, &rows));
    memcpy(out, &rows, sizeof rows);
    return IFP_OK;
}

ifp_status ifp_reader_read_buckets(profile_reader *reader)
{
    ifp_history *history = &reader->profile->history;
    IFP_TRY(read_history_table(reader, &ifp_buckets_table, "", &history->buckets));
    const ifp_bucket *buckets = history->buckets.rows;
    size_t count = history->buckets.count;
    for (size_t i = 0; i < count; i++) {
        if (buckets[i].end_s <= buckets[i].start_s ||
            (i > 0 && buckets[i].start_s != buckets[i - 1].end_s))
            return damaged(reader, "buckets", NULL, "do not follow each other");
        double before_s = i > 0 ? (buckets[i - 1].start_s + buckets[i].start_s) / 2 : -INFINITY;
        if (before_s <= buckets[count - 1].end_s - reader->latest_s) /* the nearest border */
            reader->since_s = buckets[i].start_s;
    }
    reader->latest_s = count > 0 ? reader->latest_s : 0;
    return IFP_OK;
}

ifp_status ifp_reader_read_gains(profile_reader *reader)
{
    ifp_history *history = &reader->profile->history;
    sql_condition condition =
        reader->latest_s > 0 ? ifp_latest_gains(reader->since_s) : (sql_condition){0};
    gains_table gains;
    for (ifp_row_kind kind = 0; history->buckets.count > 0 && kind < IFP_ROW_KIND_COUNT; kind++)
        if (ifp_gains_table(kind, &gains))
            IFP_TRY(
                read_history_table(reader, &gains.table, condition.text, &history->gains[kind]));
    return IFP_OK;
}
