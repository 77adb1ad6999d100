/* Keeps what the running totals gain in each bucket, and joins old buckets to bound their rows. */
#include "../latest.h"
#include "../writer_state.h"
#include "tables.h"

#include <math.h>
#include <string.h>

#define MAX_BUCKETS 200
#define FEWEST_BUCKETS 16 /* that are left, whatever their rows */
#define MAX_GAIN_ROWS 400000
#define EVEN_SHARE 0.125 /* of the run: buckets that are older than this are all equally wide */

typedef enum {
    READ_TOTALS, /* of a row in the schema's table */
    ADD_GAIN,
    COPY_BUCKET, /* into the one before */
    CLEAR_BUCKET,
    COUNT_BUCKET,
    STATEMENT_COUNT,
} statement_kind;

typedef struct {
    gains_table gains;
    sqlite3_stmt *statements[STATEMENT_COUNT]; /* compiled at first use */
    bool has_rows;
} kept_table;

typedef struct {
    ifp_bucket times;
    size_t rows;  /* at most */
    bool is_held; /* its end stays a border */
} bucket_entry;

struct history_writer {
    kept_table *tables[IFP_ROW_KIND_COUNT];
    sqlite3_stmt *insert_bucket;
    bucket_entry buckets[MAX_BUCKETS + 2]; /* the open one follows the `closed` ones */
    size_t closed;
};

static void create_tables(ifp_profile_writer *writer)
{
    ifp_writer_create(writer, &ifp_buckets_table);
    gains_table gains;
    for (ifp_row_kind kind = 0; kind < IFP_ROW_KIND_COUNT; kind++) {
        if (ifp_gains_table(kind, &gains))
            ifp_writer_create(writer, &gains.table);
        const char *name = ifp_schema[kind].name;
        sql_expression end;
        if (ifp_latest_end(kind, &end))
            ifp_writer_change(writer, "CREATE INDEX %s_by_end ON %s (%s)", name, name, end.text);
    }
}

void ifp_profile_writer_keep_history(ifp_profile_writer *writer)
{
    history_writer *history = ifp_arena_alloc(&writer->memory, 1, sizeof *history);
    for (ifp_row_kind kind = 0; history && kind < IFP_ROW_KIND_COUNT; kind++)
        if (ifp_schema[kind].window == WINDOW_TOTALS &&
            (history->tables[kind] = ifp_arena_alloc(&writer->memory, 1, sizeof(kept_table))))
            ifp_gains_table(kind, &history->tables[kind]->gains);
    if (!ifp_writer_check(writer, writer->memory.failed ? SQLITE_NOMEM : SQLITE_OK))
        return;
    writer->history = history;
    create_tables(writer);
}

static void put_rows(ifp_profile_writer *writer, const schema_table *table, const void *rows,
                     size_t count)
{
    sqlite3_stmt *insert = NULL;
    for (size_t i = 0; i < count; i++)
        ifp_writer_insert(writer, table, &insert, (const char *)rows + i * table->row_bytes);
    sqlite3_finalize(insert);
}

void ifp_history_put_all(ifp_profile_writer *writer, const ifp_history *history)
{
    if (history->buckets.count == 0)
        return;
    create_tables(writer);
    put_rows(writer, &ifp_buckets_table, history->buckets.rows, history->buckets.count);
    gains_table gains;
    for (ifp_row_kind kind = 0; kind < IFP_ROW_KIND_COUNT; kind++)
        if (ifp_gains_table(kind, &gains))
            put_rows(writer, &gains.table, history->gains[kind].rows, history->gains[kind].count);
}

void ifp_history_disconnect(history_writer *history)
{
    if (!history)
        return;
    for (size_t kind = 0; kind < IFP_ROW_KIND_COUNT; kind++) {
        for (size_t i = 0; history->tables[kind] && i < STATEMENT_COUNT; i++) {
            sqlite3_finalize(history->tables[kind]->statements[i]);
            history->tables[kind]->statements[i] = NULL;
        }
    }
    sqlite3_finalize(history->insert_bucket);
    history->insert_bucket = NULL;
}

/* Parameters are numbered as the columns of the gains are. */
static void append_read(const schema_table *base, const schema_table *gains, ifp_text *sql)
{
    for (size_t i = 0; i < gains->column_count; i++)
        ifp_text_printf(sql, "%s%s", i ? ", " : "SELECT ",
                        gains->columns[i].is_total ? gains->columns[i].name : "0");
    ifp_text_printf(sql, " FROM %s WHERE 1", base->name);
    for (size_t i = 1; gains->columns[i].key; i++)
        ifp_text_printf(sql, " AND %s = ?%zu", gains->columns[i].name, i + 1);
}

/* A count may be taken out of a bucket again, but never to below 0. */
static void append_upsert(const schema_table *gains, bool copies, ifp_text *sql)
{
    ifp_text_printf(sql, "INSERT INTO %s %s?1", gains->name, copies ? "SELECT " : "VALUES (");
    for (size_t i = 1; i < gains->column_count; i++) {
        const schema_column *column = &gains->columns[i];
        if (copies)
            ifp_text_printf(sql, ", %s", column->name);
        else if (column->is_total && column->type == COLUMN_INTEGER)
            ifp_text_printf(sql, ", max(0, ?%zu)", i + 1);
        else
            ifp_text_printf(sql, ", ?%zu", i + 1);
    }
    if (copies)
        ifp_text_printf(sql, " FROM %s WHERE bucket_s = ?2", gains->name);
    ifp_text_puts(sql, copies ? " ON CONFLICT (" : ") ON CONFLICT (");
    ifp_schema_key_list(gains, "", sql);
    const char *separator = ") DO UPDATE SET ";
    for (size_t i = 0; i < gains->column_count; i++) {
        const schema_column *column = &gains->columns[i];
        const char *name = column->name;
        if (column->key)
            continue;
        ifp_text_printf(sql, "%s%s = ", separator, name);
        separator = ", ";
        if (!column->is_total)
            ifp_text_printf(sql, "excluded.%s", name);
        else if (column->type == COLUMN_INTEGER && !copies)
            ifp_text_printf(sql, "max(0, %s + ?%zu)", name, i + 1);
        else
            ifp_text_printf(sql, "%s + excluded.%s", name, name);
    }
}

/* NULL after a failure. */
static sqlite3_stmt *statement_for(ifp_profile_writer *writer, ifp_row_kind kind,
                                   statement_kind which)
{
    kept_table *kept = writer->history->tables[kind];
    const schema_table *gains = &kept->gains.table;
    if (!ifp_writer_begin(writer))
        return NULL;
    if (kept->statements[which])
        return kept->statements[which];
    ifp_text sql = {0};
    if (which == READ_TOTALS)
        append_read(&ifp_schema[kind], gains, &sql);
    else if (which == ADD_GAIN || which == COPY_BUCKET)
        append_upsert(gains, which == COPY_BUCKET, &sql);
    else
        ifp_text_printf(&sql, "%s FROM %s WHERE bucket_s = ?1",
                        which == CLEAR_BUCKET ? "DELETE" : "SELECT count(*)", gains->name);
    ifp_writer_check(writer,
                     ifp_database_prepare(writer->database, &sql, &kept->statements[which]));
    return kept->statements[which];
}

/* That column of the gains, as it lies in a row of the schema's table. */
static schema_column column_in_row(const schema_table *gains, size_t index)
{
    schema_column column = gains->columns[index];
    column.offset -= GAIN_ROW_OFFSET;
    return column;
}

/* `amounts` has a value for each column of the gains; `row` gives those that are no totals. */
static void add_gain(ifp_profile_writer *writer, ifp_row_kind kind, bucket_entry *bucket,
                     const void *row, const double *amounts)
{
    kept_table *kept = writer->history->tables[kind];
    sqlite3_stmt *add = statement_for(writer, kind, ADD_GAIN);
    if (!add)
        return;
    sqlite3_bind_double(add, 1, bucket->times.start_s);
    for (size_t i = 1; i < kept->gains.table.column_count; i++) {
        schema_column column = column_in_row(&kept->gains.table, i);
        int place = (int)i + 1;
        double most = column.type == COLUMN_REAL ? IFP_PROFILE_MAX_SECONDS : 0x1p62;
        /* So little that no sum of buckets can pass the column's range. */
        bool is_sound = fabs(amounts[i]) <= (column.maximum ? (double)column.maximum : most) / 16;
        if (!column.is_total)
            ifp_writer_bind(writer, add, place, &column, row);
        else if (!is_sound && !schema_required(&column))
            sqlite3_bind_null(add, place);
        else if (column.type == COLUMN_REAL)
            sqlite3_bind_double(add, place, is_sound ? amounts[i] : 0);
        else
            sqlite3_bind_int64(add, place, is_sound ? (int64_t)amounts[i] : 0);
    }
    ifp_writer_check(writer, sqlite3_step(add));
    sqlite3_reset(add);
    kept->has_rows = true;
    bucket->rows++;
}

static bucket_entry *open_bucket(history_writer *history)
{
    return &history->buckets[history->closed];
}

static void read_amounts(const schema_table *gains, const void *row, double *amounts)
{
    for (size_t i = 1; i < gains->column_count; i++) {
        schema_column column = column_in_row(gains, i);
        amounts[i] = column.is_total ? ifp_field_number(&column, row) : 0;
    }
}

void ifp_history_note(ifp_profile_writer *writer, ifp_row_kind kind, const void *row)
{
    const schema_table *base = &ifp_schema[kind];
    if (!writer->history || !writer->history->tables[kind] || base->sums_layers)
        return;
    const schema_table *gains = &writer->history->tables[kind]->gains.table;
    sqlite3_stmt *read = statement_for(writer, kind, READ_TOTALS);
    if (!read)
        return;
    for (size_t i = 1; gains->columns[i].key; i++) {
        schema_column column = column_in_row(gains, i);
        ifp_writer_bind(writer, read, (int)i + 1, &column, row);
    }
    double amounts[1 + PROFILE_MAX_COLUMNS] = {0};
    read_amounts(gains, row, amounts);
    bool was_put = sqlite3_step(read) == SQLITE_ROW, has_changed = false;
    for (size_t i = 1; i < gains->column_count; i++) {
        /* Such a row says itself what is unknown, and a total may become known later. */
        if (schema_has_id(base) && isnan(amounts[i]))
            amounts[i] = 0;
        else if (was_put)
            amounts[i] -= sqlite3_column_double(read, (int)i);
        has_changed |= fabs(amounts[i]) > 0;
    }
    if (ifp_writer_check(writer, sqlite3_reset(read)) && (has_changed || !base->is_sparse))
        add_gain(writer, kind, open_bucket(writer->history), row, amounts);
}

void ifp_profile_writer_put_gains(ifp_profile_writer *writer, ifp_row_kind kind, void *rows,
                                  size_t count)
{
    if (!writer->history)
        return;
    count = ifp_sum_by_key(&ifp_schema[kind], rows, count);
    for (size_t i = 0; i < count; i++) {
        const void *row = (const char *)rows + i * ifp_schema[kind].row_bytes;
        double amounts[1 + PROFILE_MAX_COLUMNS] = {0};
        read_amounts(&writer->history->tables[kind]->gains.table, row, amounts);
        add_gain(writer, kind, open_bucket(writer->history), row, amounts);
    }
}

void ifp_profile_writer_backdate(ifp_profile_writer *writer, ifp_row_kind kind, const void *row,
                                 double start_s, double end_s)
{
    history_writer *history = writer->history;
    for (size_t at = history ? history->closed : 0; at-- > 0;) {
        bucket_entry *bucket = &history->buckets[at];
        double part_s = fmin(end_s, bucket->times.end_s) - fmax(start_s, bucket->times.start_s);
        if (!(part_s > 0))
            continue;
        const schema_table *gains = &history->tables[kind]->gains.table;
        double amounts[1 + PROFILE_MAX_COLUMNS] = {0};
        read_amounts(gains, row, amounts);
        for (size_t i = 1; i < gains->column_count; i++)
            amounts[i] *= part_s / (end_s - start_s);
        add_gain(writer, kind, bucket, row, amounts);
        for (size_t i = 1; i < gains->column_count; i++)
            amounts[i] = -amounts[i];
        add_gain(writer, kind, open_bucket(history), row, amounts);
    }
}

/* Returns what the statement counted. */
static size_t run_on_bucket(ifp_profile_writer *writer, ifp_row_kind kind, statement_kind which,
                            double first_s, double second_s)
{
    sqlite3_stmt *statement = statement_for(writer, kind, which);
    if (!statement)
        return 0;
    sqlite3_bind_double(statement, 1, first_s);
    if (which == COPY_BUCKET)
        sqlite3_bind_double(statement, 2, second_s);
    size_t count =
        sqlite3_step(statement) == SQLITE_ROW ? (size_t)sqlite3_column_int64(statement, 0) : 0;
    ifp_writer_check(writer, sqlite3_reset(statement));
    return count;
}

static void join_with_next(ifp_profile_writer *writer, size_t at)
{
    history_writer *history = writer->history;
    bucket_entry *first = &history->buckets[at], second = first[1];
    *first = (bucket_entry){{first->times.start_s, second.times.end_s}, 0, second.is_held};
    for (ifp_row_kind kind = 0; kind < IFP_ROW_KIND_COUNT; kind++) {
        if (!history->tables[kind] || !history->tables[kind]->has_rows)
            continue;
        run_on_bucket(writer, kind, COPY_BUCKET, first->times.start_s, second.times.start_s);
        run_on_bucket(writer, kind, CLEAR_BUCKET, second.times.start_s, 0);
        first->rows += run_on_bucket(writer, kind, COUNT_BUCKET, first->times.start_s, 0);
    }
    ifp_writer_change(writer,
                      "DELETE FROM buckets WHERE start_s = (SELECT start_s FROM buckets "
                      "ORDER BY start_s LIMIT 1 OFFSET %zu)",
                      at + 1);
    ifp_writer_insert(writer, &ifp_buckets_table, &history->insert_bucket, &first->times);
    memmove(first + 1, first + 2, (--history->closed - at) * sizeof *first);
}

/* The pair that would be narrowest for its age. A held border goes only if all are held. */
static size_t choose_pair(const history_writer *history)
{
    double now_s = history->buckets[history->closed].times.start_s, least = INFINITY;
    size_t best = 0;
    for (size_t at = 0; at + 2 < history->closed; at++) {
        const bucket_entry *first = &history->buckets[at], *second = first + 1;
        double age_s = fmin(now_s - second->times.end_s, EVEN_SHARE * now_s);
        double width = (second->times.end_s - first->times.start_s) / age_s;
        if (!first->is_held && width < least) {
            least = width;
            best = at;
        }
    }
    return best;
}

static bool is_overfull(const history_writer *history)
{
    size_t rows = 0;
    for (size_t i = 0; i < history->closed; i++)
        rows += history->buckets[i].rows;
    return history->closed > (rows > MAX_GAIN_ROWS ? FEWEST_BUCKETS : MAX_BUCKETS);
}

void ifp_profile_writer_end_bucket(ifp_profile_writer *writer, double end_s, bool is_held)
{
    history_writer *history = writer->history;
    if (!history)
        return;
    bucket_entry *bucket = open_bucket(history);
    /* Its start is its key, so it needs a length. */
    bucket->times.end_s = fmax(end_s, nextafter(bucket->times.start_s, INFINITY));
    bucket->is_held = is_held;
    ifp_writer_insert(writer, &ifp_buckets_table, &history->insert_bucket, &bucket->times);
    history->closed++;
    *open_bucket(history) = (bucket_entry){.times.start_s = bucket->times.end_s};
    /* A few at a time, as the recorder has to go on reading. */
    for (int joins = 0; joins < 3 && is_overfull(history); joins++)
        join_with_next(writer, choose_pair(history));
}
