/* The file format as data. The writer and the reader make all their SQL from it. */
#ifndef PROBES_PROFILE_SCHEMA_H
#define PROBES_PROFILE_SCHEMA_H

#include <inferprof/profile_writer.h>

#define PROFILE_APPLICATION_ID 0x49465052 /* "IFPR" */
/* Adding a table, or a column that may be NULL, does not change the version. */
#define PROFILE_VERSION 1

#define PROFILE_MAX_TEXT_BYTES 32000000
#define PROFILE_MAX_COLUMNS 32

typedef enum {
    COLUMN_ID,        /* int64_t: the row's index */
    COLUMN_REFERENCE, /* int64_t: an id in an earlier table */
    COLUMN_LINK,      /* likewise, or an earlier row's, or IFP_UNKNOWN, which is stored as -1 */
    COLUMN_INTEGER,   /* int64_t: 0 to the column's maximum */
    COLUMN_LAYER,     /* likewise, but IFP_UNKNOWN is stored as -1, so that it can be in a key */
    COLUMN_CHOICE,    /* int64_t: an index into the column's words, or 0 for unknown */
    COLUMN_REAL,      /* double: 0 to the column's maximum */
    COLUMN_TEXT,      /* const char * */
} schema_type;

/** What becomes of a table's rows when the profiles of a job's ranks are merged. */
typedef enum {
    ROWS_OWN,     /* they are one rank's, and all are kept */
    ROWS_SHARED,  /* several ranks may describe one thing, which then gets one row */
    ROWS_OF_RUNS, /* a profile that has any is not of one run, and is refused */
} schema_rows;

/** In shared rows: how the ranks' values become one. */
typedef enum {
    JOIN_EQUAL, /* rows are of one thing if all such columns are equal */
    JOIN_FIRST, /* the first that is known */
    JOIN_LEAST,
    JOIN_MOST,
    JOIN_SUM,  /* unknown if any is */
    JOIN_CPUS, /* the union of CPU lists */
} schema_join;

/**
 * What a window of the run (inferprof/profile_window.h) has of a table. A row begins at its first
 * `moment`, and goes on to its `is_end` or for its `is_length`, if it has either. A row that refers
 * to one that is left out is left out too. One without a time has that of its first reference.
 */
typedef enum {
    WINDOW_NONE,   /* they cannot be cut: if one would be, all are left out, and `omissions` says so
                    */
    WINDOW_ALL,    /* they hold at any time */
    WINDOW_EVENTS, /* those that end in the window are kept whole */
    WINDOW_OVERLAPS,  /* so are those that overlap it, or one of its passes */
    WINDOW_STRETCHES, /* they are cut at its edges, and their totals in proportion */
    WINDOW_MEANS, /* likewise, but one that an edge cuts is left out if it is long for the window */
    WINDOW_TOTALS, /* they are cut at its edges, but the writer keeps their totals by time bucket */
} schema_window;

typedef struct {
    const char *name;
    const char *help;
    size_t offset;            /* in the row's struct */
    int64_t maximum;          /* 0: none for an integer, IFP_PROFILE_MAX_SECONDS for a real */
    const char *const *words; /* of a choice, from index 1 to a NULL */
    schema_type type;
    ifp_row_kind target; /* of a reference or a link */
    schema_join join;
    bool key;         /* part of what identifies the row; never NULL */
    bool required;    /* never NULL, though not in the key */
    bool is_signed;   /* a real that may be as far below 0 */
    bool is_positive; /* a real for which 0 means that it was not measured */
    bool moment; /* a real that counts from the start of the run, and moves with it in a merge */
    bool rank_number; /* an integer that a merge sets to the number of the row's rank */
    bool is_command;  /* a shell line, which is stored as it is put */
    /* For windows. */
    bool is_end;    /* the moment at which the row ends */
    bool is_length; /* the time from its beginning to its end */
    bool is_total;  /* a sum over the row's time */
    bool is_of_all; /* true only of all the row's time, as a maximum is: unknown once that is cut */
} schema_column;

typedef struct {
    const char *name;
    const char *help;
    const schema_column *columns; /* those of the key come first, and are not all */
    size_t column_count;
    size_t row_bytes;
    size_t offset; /* of its IFP_ROWS in ifp_profile; for `run`, of the row itself */
    size_t max_rows;
    const char *order; /* SQL; NULL for the key's order, in which the rows are then stored */
    schema_rows rows;
    schema_window window;
    bool is_sparse;   /* a row that has gained nothing is not kept for that bucket */
    bool sums_layers; /* by bucket, its totals are summed over the layers, by the probe itself */
} schema_table;

/** Indexed by ifp_row_kind. */
extern const schema_table ifp_schema[IFP_ROW_KIND_COUNT];

static inline bool schema_required(const schema_column *column)
{
    return column->key || column->required || column->type == COLUMN_REFERENCE ||
           column->type == COLUMN_LINK;
}

bool ifp_schema_allows_integer(const schema_column *column, int64_t value);
/** 0 for a word that this version does not know. */
int64_t ifp_schema_choice(const char *const *words, const char *word);
/** NULL for an unknown value. */
const char *ifp_schema_word(const char *const *words, int64_t value);
bool ifp_schema_allows_real(const schema_column *column, double value);
/** Appends the names of the key's columns, each followed by `suffix`, with commas between. */
void ifp_schema_key_list(const schema_table *table, const char *suffix, ifp_text *sql);

#endif
