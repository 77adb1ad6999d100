/* An analysis, laid out for people or for programs. No metric is computed here. */
#ifndef INFERPROF_REPORT_H
#define INFERPROF_REPORT_H

#include <inferprof/analysis.h>
#include <stdio.h>

typedef enum {
    IFP_REPORT_SUMMARY, /* one screen of text */
    IFP_REPORT_TEXT,
    IFP_REPORT_MARKDOWN, /* a summary for a bug report */
    IFP_REPORT_HTML,
    IFP_REPORT_JSON,
    IFP_REPORT_CSV,
    IFP_REPORT_PERFETTO, /* Chrome's trace events */
    IFP_REPORT_FOLDED,   /* stacks for flame graphs */
    IFP_REPORT_JUNIT,    /* of an analysis that has the table "checks" */
    IFP_REPORT_FRAME,    /* of a live view, from ifp_analyze_live() */
} ifp_report_format;

typedef struct {
    ifp_report_format format;
    const char *table;   /* text, Markdown, JSON and CSV: only this table; NULL for all */
    unsigned columns;    /* of the terminal; 0 for 100 */
    bool colour;         /* text may use terminal colours */
    unsigned lines;      /* that a frame may take; 0 for any number */
    size_t skipped_rows; /* of a frame's first table */
} ifp_report_options;

#define IFP_REPORT_FORMAT_NAMES "text, summary, markdown, html, json, csv, perfetto or folded"

/** False if `name` is not among those. */
bool ifp_report_format_named(const char *name, ifp_report_format *out);

/** Whether a file that starts with this text is one of our HTML reports, of any release. */
bool ifp_report_is_page(const char *start, size_t length);

/** The IFP_EXTRA_* tables that an analysis must have for this format. */
unsigned ifp_report_extras(ifp_report_format format);

/** The caller checks `stream` for write errors. */
ifp_status ifp_report_write(const ifp_analysis *analysis, const ifp_report_options *options,
                            FILE *stream, ifp_error *err);

/** Whether gnuplot runs, and draws the plots. The error says why not. */
ifp_status ifp_report_check_plots(ifp_error *err);

#endif
