/* What the parts of the writer share. After a failure, none of these does anything. */
#ifndef PROBES_PROFILE_WRITER_STATE_H
#define PROBES_PROFILE_WRITER_STATE_H

#include "database.h"
#include "fields.h"
#include "trailer.h"

#include <inferprof/home.h>

typedef struct history_writer history_writer;

struct ifp_profile_writer {
    sqlite3 *database;
    ifp_trailer trailer;
    sqlite3_stmt *inserts[IFP_ROW_KIND_COUNT]; /* compiled at first use */
    ifp_output output;                         /* the temporary file, until the first commit */
    const char *path, *journal;
    ifp_home home;
    history_writer *history; /* NULL unless totals are kept by bucket */
    ifp_arena memory;
    bool complete; /* as the run's row says */
    ifp_error failure;
};

/** Keeps the first failure among SQLite's codes. Returns whether there has been none. */
bool ifp_writer_check(ifp_profile_writer *writer, int code);
/** Opens a transaction, unless one is open. */
bool ifp_writer_begin(ifp_profile_writer *writer);
/** Runs SQL in the transaction, and returns how many rows its last statement changed. */
size_t ifp_writer_change(ifp_profile_writer *writer, const char *format, ...) IFP_PRINTF(2, 3);
void ifp_writer_create(ifp_profile_writer *writer, const schema_table *table);
bool ifp_writer_bind(ifp_profile_writer *writer, sqlite3_stmt *statement, int place,
                     const schema_column *column, const void *row);
/** *insert is compiled if it is NULL. */
void ifp_writer_insert(ifp_profile_writer *writer, const schema_table *table, sqlite3_stmt **insert,
                       const void *row);

/* history/writer.c */
/** Comes before a row is put, and adds what its totals have gained to the open bucket. */
void ifp_history_note(ifp_profile_writer *writer, ifp_row_kind kind, const void *row);
/** Writes a whole history, in place of keeping one. */
void ifp_history_put_all(ifp_profile_writer *writer, const ifp_history *history);
/** Finalizes its statements; `history` may be NULL. */
void ifp_history_disconnect(history_writer *history);

#endif
