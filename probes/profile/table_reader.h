/* Reads the tables of an untrusted file, and checks every value against the schema. */
#ifndef PROBES_PROFILE_TABLE_READER_H
#define PROBES_PROFILE_TABLE_READER_H

#include "database.h"
#include "fields.h"
#include "trailer.h"

typedef struct {
    sqlite3 *database;
    ifp_trailer trailer;
    const char *path;
    int64_t file_bytes;
    ifp_profile *profile;
    ifp_error *err;
    size_t row_counts[IFP_ROW_KIND_COUNT];
    size_t text_bytes;
    size_t most_spans, unread_spans; /* see ifp_profile_load_part() */
    bool reads_history;
    /* Only the rows that a window from `since_s` on needs are read, if `latest_s` is positive. */
    double latest_s, since_s;
    const int64_t *read_ids[IFP_ROW_KIND_COUNT]; /* then the file's id for each row that was read */
    const char *recent_texts[256];               /* by hash: a few names fill millions of rows */
} profile_reader;

/** Fills in row_counts[kind], or refuses a table that is past its limit. */
ifp_status ifp_reader_count_rows(profile_reader *reader, ifp_row_kind kind);

/** Call once counted, in the order of ifp_row_kind, in which references point backwards. */
ifp_status ifp_reader_read_table(profile_reader *reader, ifp_row_kind kind);

/** The buckets, which come first. With `latest_s` this sets `since_s`, or else clears `latest_s`.
 */
ifp_status ifp_reader_read_buckets(profile_reader *reader);
/** The rest of the history, which comes last. */
ifp_status ifp_reader_read_gains(profile_reader *reader);

/** IFP_OK for SQLite's codes of success; otherwise fills reader->err. */
ifp_status ifp_reader_check(const profile_reader *reader, int code);

/** As ifp_profile_load(), but the tables after `last` and the history are left empty. */
ifp_status ifp_profile_load_until(const char *path, ifp_row_kind last, ifp_profile **out,
                                  ifp_error *err);

/**
 * As ifp_profile_load(), without the history. But if all phases are one process's, and their first
 * passes alone have more than `most_spans` spans, the spans are only counted, in *unread_spans.
 */
ifp_status ifp_profile_load_part(const char *path, size_t most_spans, ifp_profile **out,
                                 size_t *unread_spans, ifp_error *err);

#endif
