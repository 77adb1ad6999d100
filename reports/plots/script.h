/* From a chart to gnuplot's commands. */
#ifndef REPORTS_SCRIPT_H
#define REPORTS_SCRIPT_H

#include "plots/plot.h"

/* Colours in a script are stand-ins, which become the page's CSS variables in the SVG. */
enum {
    IFP_INK_TEXT = 0x010100,
    IFP_INK_AXIS,
    IFP_INK_GRID,
    IFP_INK_SERIES = 0x010200
};

typedef struct {
    ifp_page *page;
    const ifp_chart *chart;
    bool for_terminal;
    ifp_plot plot;
    size_t row_count; /* the first rows of the table, which are drawn */
    ifp_text commands;
    const char **labels; /* printable; the script calls label i "@i@" */
    size_t label_count;
} ifp_script;

/** Fills `commands`, which the caller releases. False if there is nothing to draw. */
bool ifp_script_write(ifp_script *script);

#endif
