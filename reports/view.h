/* A table as people see it, in text and in HTML alike: chosen columns, formatted cells, notes. */
#ifndef REPORTS_VIEW_H
#define REPORTS_VIEW_H

#include "cell.h"

/** All strings are printable. */
typedef struct {
    const ifp_column *column;
    size_t index; /* among the table's columns */
    const char *title;
    bool numeric;
    ifp_shown *cells; /* [row_count] */
} ifp_view_column;

typedef struct {
    const ifp_table *table;
    ifp_view_column *columns;
    size_t column_count;
    size_t row_count; /* the first rows of the table */
} ifp_view;

/** Leaves out columns that have one of `hidden_flags`, and those that apply to no row. */
ifp_view ifp_view_make(ifp_page *page, const ifp_table *table, unsigned hidden_flags,
                       size_t most_rows);

enum {
    IFP_MOST_REASONS = 8
};

typedef struct {
    const char *lines[IFP_MOST_REASONS + 2];
    size_t count;
    bool modelled; /* IFP_MODELLED_NOTE applies */
} ifp_notes;

/** What goes under the table: its own note, and why cells are unknown. */
ifp_notes ifp_view_notes(ifp_page *page, const ifp_view *view);

/** The depth of a row, which is 0 outside trees and small enough to indent by. */
unsigned ifp_view_depth(const ifp_view *view, size_t row);

#endif
