/* The one table type that every analyzer returns and every report format prints. */
#ifndef INFERPROF_TABLE_H
#define INFERPROF_TABLE_H

#include <inferprof/status.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** Values are stored in the base unit named here; a report may scale them for people. */
typedef enum {
    IFP_UNIT_TEXT,
    IFP_UNIT_ID, /* a number that names something, such as a thread */
    IFP_UNIT_COUNT,
    IFP_UNIT_NUMBER, /* such as an average of counts, or a ratio */
    IFP_UNIT_SECONDS,
    IFP_UNIT_PERCENT, /* 0 to 100 */
    IFP_UNIT_BYTES,
    IFP_UNIT_OPS,
    IFP_UNIT_GB_PER_S,
    IFP_UNIT_GOP_PER_S,
    IFP_UNIT_TOKENS_PER_S,
    IFP_UNIT_WATTS,
    IFP_UNIT_JOULES,
    /* As collective benchmarks print them. */
    IFP_UNIT_MICROSECONDS,
    IFP_UNIT_MESSAGE_BYTES, /* shown exactly, as by ifp_format_message_size() */
    IFP_UNIT_LINK_GB_PER_S, /* shown with two decimals */
    IFP_UNIT_ERROR,         /* shown with an exponent */
} ifp_unit;

enum {
    IFP_COLUMN_BAR = 1,       /* a percentage worth drawing as a bar */
    IFP_COLUMN_MODELLED = 2,  /* derived from a model of the work, not measured */
    IFP_COLUMN_DATA_ONLY = 4, /* for JSON and CSV; left out of what people read */
    IFP_COLUMN_DETAIL = 8,    /* left out of the one-screen summary */
    IFP_COLUMN_CODE = 16,     /* a command, path or the like */
    IFP_COLUMN_SYMBOL = 32,   /* a name that may be very long, of which people need the start */
};

typedef struct {
    const char *key; /* in JSON and CSV; in JSON, "a.b" is the key b of the row's object a */
    const char *title;
    ifp_unit unit;
    unsigned flags;
    const char *help;
} ifp_column;

typedef enum {
    IFP_CELL_EMPTY,   /* does not apply to this row; null in JSON */
    IFP_CELL_UNKNOWN, /* `text` gives the reason and the remedy; null in JSON */
    IFP_CELL_BOOLEAN, /* `integer` */
    IFP_CELL_INTEGER,
    IFP_CELL_REAL,    /* finite */
    IFP_CELL_TEXT,    /* any bytes: may be a user's, and need not be UTF-8 */
    IFP_CELL_CPUS,    /* `cpus`, ascending, with the list form in `text`; an array in JSON */
    IFP_CELL_PER_CPU, /* `cpus` and `values`; in JSON an object keyed by CPU number */
    IFP_CELL_TABLE,   /* `table`, for programs: a section shows it to people on its own */
} ifp_cell_kind;

typedef struct ifp_table ifp_table;

typedef struct {
    ifp_cell_kind kind;
    unsigned count; /* of cpus and values */
    union {
        int64_t integer;
        double real;
        const ifp_table *table;
    };
    const char *text;
    const unsigned *cpus;
    const double *values; /* in the number of a folded row: the least and the greatest, else NULL */
} ifp_cell;

typedef struct {
    unsigned depth;        /* a row is the child of the nearest earlier row that is less deep */
    const ifp_cell *cells; /* [column_count] */
} ifp_row;

typedef enum {
    IFP_TABLE_ROWS,   /* an array of objects in JSON */
    IFP_TABLE_TREE,   /* the same, with children under "children" */
    IFP_TABLE_RECORD, /* exactly one row, shown as a list of names and values; a JSON object */
} ifp_table_shape;

struct ifp_table {
    const char *key; /* in JSON, and the name of its CSV */
    const char *title;
    const char *help;
    ifp_table_shape shape;
    const ifp_column *columns;
    size_t column_count;
    const ifp_row *rows;
    size_t row_count;
    const char *note; /* what a reader must know, such as why it is empty or cut; may be NULL */
};

/** The index of the column with this key, or -1. */
int ifp_table_column(const ifp_table *table, const char *key);

/** NULL if there is no such row or column. */
const ifp_cell *ifp_table_cell(const ifp_table *table, size_t row, const char *key);

/** An integer's or a real's value; NAN for any other cell, and for NULL. */
double ifp_cell_number(const ifp_cell *cell);

#endif
