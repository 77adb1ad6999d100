/* The one place that turns a cell into words and figures for people. */
#ifndef REPORTS_CELL_H
#define REPORTS_CELL_H

#include "page.h"

#define IFP_UNKNOWN_MARK "n/a"
#define IFP_MODELLED_MARK "~"
#define IFP_MODELLED_NOTE IFP_MODELLED_MARK " Modelled, not measured."

/** How the numbers of one column are written, so that they can be compared at a glance. */
typedef struct {
    double factor; /* base units in one shown unit */
    int decimals;
    const char *unit; /* "" for none */
} ifp_scale;

/** For values of up to `largest` in magnitude; `whole` if all are integers. */
ifp_scale ifp_scale_for(ifp_unit unit, double largest, bool whole);
ifp_scale ifp_column_scale(const ifp_table *table, size_t column);

/** All printable. */
typedef struct {
    const char *value;  /* IFP_UNKNOWN_MARK for an unknown, and "" where nothing applies */
    const char *unit;   /* "" unless the value is a number with a unit */
    const char *reason; /* why the value is unknown; NULL for any other cell */
} ifp_shown;

ifp_shown ifp_show_cell(ifp_page *page, const ifp_column *column, ifp_scale scale,
                        const ifp_cell *cell);
/** For a cell that stands alone. An unknown reads "unavailable". */
ifp_shown ifp_show_value(ifp_page *page, const ifp_column *column, const ifp_cell *cell);
/** The value and its unit. */
const char *ifp_shown_text(ifp_page *page, ifp_shown shown);

/** Printable, and marked if the column is modelled. */
const char *ifp_column_title(ifp_page *page, const ifp_column *column);

/** The printable text in a table's cell, or "" if the table has no such column. */
const char *ifp_cell_label(ifp_page *page, const ifp_table *table, size_t row, const char *key);

/** A text cell's own bytes, for a format that escapes them itself; "" for any other cell. */
const char *ifp_cell_raw_text(const ifp_table *table, size_t row, const char *key);

#endif
