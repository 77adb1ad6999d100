#include "writer_state.h"

#include <endian.h>
#include <errno.h>
#include <inferprof/profile_meaning.h>
#include <inferprof/profile_merge.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define JOURNAL_SUFFIX "-journal"
#define LAST_COMMIT_PATIENCE_MS 30000

bool ifp_writer_check(ifp_profile_writer *writer, int code)
{
    if (code != SQLITE_OK && code != SQLITE_DONE && writer->failure.status == IFP_OK)
        ifp_error_set(&writer->failure, code == SQLITE_NOMEM ? IFP_ERR_MEMORY : IFP_ERR_IO, 0,
                      "%s: cannot write the profile: %s", writer->path,
                      ifp_database_cause(writer->database, code));
    return writer->failure.status == IFP_OK;
}

static ifp_status report(const ifp_profile_writer *writer, ifp_error *err)
{
    if (err && writer->failure.status != IFP_OK)
        *err = writer->failure;
    return writer->failure.status;
}

static bool execute(ifp_profile_writer *writer, const char *sql)
{
    return ifp_writer_check(writer, sqlite3_exec(writer->database, sql, NULL, NULL, NULL));
}

bool ifp_writer_begin(ifp_profile_writer *writer)
{
    return writer->failure.status == IFP_OK &&
           (!sqlite3_get_autocommit(writer->database) || execute(writer, "BEGIN"));
}

size_t ifp_writer_change(ifp_profile_writer *writer, const char *format, ...)
{
    ifp_arena memory = {0};
    va_list arguments;
    va_start(arguments, format);
    const char *sql = ifp_arena_vprintf(&memory, format, arguments);
    va_end(arguments);
    bool done = ifp_writer_check(writer, sql ? SQLITE_OK : SQLITE_NOMEM) &&
                ifp_writer_begin(writer) && execute(writer, sql);
    ifp_arena_release(&memory);
    return done ? (size_t)sqlite3_changes(writer->database) : 0;
}

/* Without spilling, the file changes only during a commit, which is what the trailer
 * covers. Not syncing is safe against the death of the process. */
static bool connect_to(ifp_profile_writer *writer, const char *path)
{
    return ifp_writer_check(writer, ifp_database_open(path, "mode=rw", &writer->database)) &&
           ifp_writer_check(writer,
                            ifp_trailer_write_commits(&writer->trailer, writer->database)) &&
           ifp_writer_check(writer,
                            sqlite3_busy_timeout(writer->database, LAST_COMMIT_PATIENCE_MS)) &&
           execute(writer, "PRAGMA journal_mode = DELETE; PRAGMA synchronous = OFF;"
                           "PRAGMA cache_spill = OFF; PRAGMA temp_store = MEMORY");
}

static void disconnect(ifp_profile_writer *writer)
{
    for (size_t kind = 0; kind < IFP_ROW_KIND_COUNT; kind++) {
        sqlite3_finalize(writer->inserts[kind]);
        writer->inserts[kind] = NULL;
    }
    ifp_history_disconnect(writer->history);
    sqlite3_close(writer->database);
    writer->database = NULL;
}

static bool has_key(const schema_table *table)
{
    return table->columns[0].key;
}

static void append_create(const schema_table *table, ifp_text *sql)
{
    ifp_text_printf(sql, "CREATE TABLE %s (", table->name);
    for (size_t i = 0; i < table->column_count; i++) {
        const schema_column *column = &table->columns[i];
        const char *type = column->type == COLUMN_REAL                    ? "REAL"
                           : column->type == COLUMN_TEXT || column->words ? "TEXT"
                                                                          : "INTEGER";
        ifp_text_printf(sql, "%s\n  %s %s%s", i ? "," : "", column->name, type,
                        schema_required(column) ? " NOT NULL" : "");
        if (column->type == COLUMN_REFERENCE)
            ifp_text_printf(sql, " REFERENCES %s", ifp_schema[column->target].name);
    }
    if (has_key(table)) {
        ifp_text_puts(sql, ",\n  PRIMARY KEY (");
        ifp_schema_key_list(table, "", sql);
        ifp_text_putc(sql, ')');
    }
    ifp_text_puts(sql, table->order ? "\n);" : "\n) WITHOUT ROWID;");
}

void ifp_writer_create(ifp_profile_writer *writer, const schema_table *table)
{
    ifp_text sql = {0};
    append_create(table, &sql);
    if (ifp_writer_check(writer, sql.failed ? SQLITE_NOMEM : SQLITE_OK) && ifp_writer_begin(writer))
        execute(writer, sql.data);
    ifp_text_release(&sql);
}

static void create_tables(ifp_profile_writer *writer)
{
    char sql[64];
    snprintf(sql, sizeof sql, "PRAGMA page_size = %d", TRAILER_PAGE_BYTES);
    execute(writer, sql);
    ifp_writer_change(writer, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                      PROFILE_APPLICATION_ID, PROFILE_VERSION);
    for (size_t kind = 0; kind < IFP_ROW_KIND_COUNT; kind++)
        ifp_writer_create(writer, &ifp_schema[kind]);
    ifp_writer_change(writer, "INSERT INTO run DEFAULT VALUES");
}

static bool is_profile(const char *start, size_t length)
{
    static const char magic[] = "SQLite format 3";
    const size_t id_offset = 68;
    uint32_t id = htobe32(PROFILE_APPLICATION_ID);
    return length >= id_offset + sizeof id && memcmp(start, magic, sizeof magic) == 0 &&
           memcmp(start + id_offset, &id, sizeof id) == 0;
}

ifp_status ifp_profile_check_target(const char *path, ifp_error *err)
{
    struct stat info;
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode))
        return ifp_fail(err, IFP_ERR_USAGE, "%s: a profile must be a regular file", path);
    char *target = realpath(path, NULL);
    size_t name_bytes = strlen(basename(target ? target : path));
    free(target);
    if (name_bytes + strlen(JOURNAL_SUFFIX) > NAME_MAX)
        return ifp_fail(err, IFP_ERR_USAGE, "%s: the name is too long for a profile", path);
    return ifp_check_replaceable(path, is_profile, "an inferprof profile", err);
}

static ifp_status start(ifp_profile_writer *writer, const char *path, ifp_output_mode mode,
                        ifp_error *err)
{
    IFP_TRY(ifp_profile_check_target(path, err));
    IFP_TRY(ifp_output_open(path, mode, &writer->output, err));
    writer->home = ifp_home_find(&writer->memory);
    writer->path = ifp_arena_format(&writer->memory, "%s", writer->output.path);
    writer->journal = ifp_arena_format(&writer->memory, "%s" JOURNAL_SUFFIX, writer->path);
    if (writer->memory.failed)
        return ifp_fail_memory(err);
    if (connect_to(writer, writer->output.temporary))
        create_tables(writer);
    return report(writer, err);
}

ifp_status ifp_profile_writer_open(const char *path, ifp_output_mode mode, ifp_profile_writer **out,
                                   ifp_error *err)
{
    ifp_profile_writer *writer = calloc(1, sizeof *writer);
    if (!writer)
        return ifp_fail_memory(err);
    ifp_status status = start(writer, path, mode, err);
    if (status == IFP_OK)
        *out = writer;
    else
        ifp_profile_writer_close(writer);
    return status;
}

static int prepare_insert(ifp_profile_writer *writer, const schema_table *table,
                          sqlite3_stmt **insert)
{
    ifp_text sql = {0};
    ifp_text_printf(&sql, "INSERT INTO %s VALUES (?", table->name);
    for (size_t i = 1; i < table->column_count; i++)
        ifp_text_puts(&sql, ", ?");
    ifp_text_putc(&sql, ')');
    if (has_key(table)) {
        /* Unlike a REPLACE, an update leaves the row in its place. */
        ifp_text_puts(&sql, " ON CONFLICT (");
        ifp_schema_key_list(table, "", &sql);
        const char *separator = ") DO UPDATE SET ";
        for (size_t i = 0; i < table->column_count; i++) {
            if (!table->columns[i].key) {
                ifp_text_printf(&sql, "%s%s = ?%zu", separator, table->columns[i].name, i + 1);
                separator = ", ";
            }
        }
    }
    return ifp_database_prepare(writer->database, &sql, insert);
}

/* Paths turn up in many columns, and in messages. */
static int bind_without_home(const ifp_home *home, sqlite3_stmt *insert, int place,
                             const char *text)
{
    ifp_text hidden = {0};
    ifp_home_hide(home, text, &hidden);
    if (!hidden.failed)
        return sqlite3_bind_text(insert, place, hidden.data, -1, free);
    ifp_text_release(&hidden);
    return SQLITE_NOMEM;
}

static int bind(const ifp_home *home, sqlite3_stmt *insert, int place, const schema_column *column,
                const void *field)
{
    if (column->type == COLUMN_TEXT) {
        const char *text = *(const char *const *)field;
        if (text && strlen(text) <= PROFILE_MAX_TEXT_BYTES)
            return column->is_command || !strchr(text, '/')
                       ? sqlite3_bind_text(insert, place, text, -1, SQLITE_STATIC)
                       : bind_without_home(home, insert, place, text);
    } else if (column->type == COLUMN_CHOICE) {
        const char *word = ifp_schema_word(column->words, *(const int64_t *)field);
        return sqlite3_bind_text(insert, place, word, -1, SQLITE_STATIC);
    } else if (column->type == COLUMN_REAL) {
        if (ifp_schema_allows_real(column, *(const double *)field))
            return sqlite3_bind_double(insert, place, *(const double *)field);
    } else if (ifp_schema_allows_integer(column, *(const int64_t *)field)) {
        return sqlite3_bind_int64(insert, place, *(const int64_t *)field);
    }
    return sqlite3_bind_null(insert, place);
}

bool ifp_writer_bind(ifp_profile_writer *writer, sqlite3_stmt *statement, int place,
                     const schema_column *column, const void *row)
{
    return ifp_writer_check(
        writer, bind(&writer->home, statement, place, column, (const char *)row + column->offset));
}

void ifp_writer_insert(ifp_profile_writer *writer, const schema_table *table, sqlite3_stmt **insert,
                       const void *row)
{
    if (!ifp_writer_begin(writer) ||
        (!*insert && !ifp_writer_check(writer, prepare_insert(writer, table, insert))))
        return;
    for (size_t i = 0; i < table->column_count; i++)
        if (!ifp_writer_bind(writer, *insert, (int)i + 1, &table->columns[i], row))
            return;
    ifp_writer_check(writer, sqlite3_step(*insert));
    sqlite3_reset(*insert);
}

void ifp_profile_writer_put(ifp_profile_writer *writer, ifp_row_kind kind, const void *row)
{
    if (kind == IFP_ROW_RUN) {
        const ifp_run_row *run = row;
        writer->complete = run->complete == 1;
        ifp_writer_change(writer, "DELETE FROM run");
    }
    ifp_history_note(writer, kind, row);
    ifp_writer_insert(writer, &ifp_schema[kind], &writer->inserts[kind], row);
}

void ifp_profile_writer_put_process(ifp_profile_writer *writer, ifp_process_row row,
                                    const char *run_command)
{
    ifp_arena memory = {0};
    ifp_word_list words = {.memory = &memory};
    if (row.id == 0)
        ifp_describe_run_line(run_command, &words);
    ifp_describe_process(&row, NULL, &words);
    ifp_profile_writer_put(writer, IFP_ROW_PROCESS, &row);
    if (ifp_writer_check(writer,
                         memory.failed ? SQLITE_NOMEM : SQLITE_OK)) /* an exec changes the line */
        ifp_writer_change(writer, "DELETE FROM words WHERE process = %lld", (long long)row.id);
    for (size_t i = 0; i < words.count; i++)
        ifp_profile_writer_put(writer, IFP_ROW_WORD, &words.rows[i]);
    ifp_arena_release(&memory);
}

void ifp_profile_writer_put_all(ifp_profile_writer *writer, const ifp_profile *profile)
{
    ifp_profile_writer_put(writer, IFP_ROW_RUN, &profile->run);
    for (ifp_row_kind kind = IFP_ROW_RUN + 1; kind < IFP_ROW_KIND_COUNT; kind++) {
        any_rows table = ifp_rows_of(profile, kind);
        for (size_t i = 0; i < table.count; i++)
            ifp_profile_writer_put(writer, kind, table.rows + i * ifp_schema[kind].row_bytes);
    }
    ifp_history_put_all(writer, &profile->history);
}

/* SQLite names the journal after the file, so the file cannot move while it is open. */
static void publish(ifp_profile_writer *writer)
{
    disconnect(writer);
    /* The program may have made a file of that name since we started. */
    if (ifp_profile_check_target(writer->path, &writer->failure) == IFP_OK &&
        ifp_output_commit(&writer->output, &writer->failure) == IFP_OK) {
        /* A killed writer may have left one, which SQLite would now play into the new file. */
        if (unlink(writer->journal) != 0 && errno != ENOENT)
            ifp_error_set(&writer->failure, IFP_ERR_IO, errno, "%s: cannot remove",
                          writer->journal);
        else
            connect_to(writer, writer->path);
    }
}

static int sync_file(sqlite3 *database)
{
    sqlite3_file *file;
    int code = sqlite3_file_control(database, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    return code == SQLITE_OK ? file->pMethods->xSync(file, SQLITE_SYNC_NORMAL) : code;
}

ifp_status ifp_profile_writer_commit(ifp_profile_writer *writer, ifp_error *err)
{
    if (writer->failure.status != IFP_OK || sqlite3_get_autocommit(writer->database))
        return report(writer, err);
    sqlite3_busy_timeout(writer->database, writer->complete ? LAST_COMMIT_PATIENCE_MS : 0);
    int code = sqlite3_exec(writer->database, "COMMIT", NULL, NULL, NULL);
    if (code == SQLITE_BUSY && !writer->complete)
        return IFP_OK; /* the transaction stays open */
    if (!ifp_writer_check(writer, code))
        return report(writer, err);
    if (writer->output.temporary)
        publish(writer);
    else if (writer->complete)
        ifp_writer_check(writer, sync_file(writer->database));
    return report(writer, err);
}

void ifp_profile_writer_close(ifp_profile_writer *writer)
{
    if (!writer)
        return;
    disconnect(writer);
    ifp_output_discard(&writer->output);
    ifp_arena_release(&writer->memory);
    free(writer);
}

ifp_status ifp_profile_save(const ifp_profile *profile, const char *path, ifp_output_mode mode,
                            ifp_error *err)
{
    ifp_profile_writer *writer;
    IFP_TRY(ifp_profile_writer_open(path, mode, &writer, err));
    ifp_profile_writer_put_all(writer, profile);
    ifp_status status = ifp_profile_writer_commit(writer, err);
    ifp_profile_writer_close(writer);
    return status;
}
