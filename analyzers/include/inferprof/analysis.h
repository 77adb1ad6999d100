/* Everything that a report shows, computed from one profile. Reports only lay it out. */
#ifndef INFERPROF_ANALYSIS_H
#define INFERPROF_ANALYSIS_H

#include <inferprof/memory.h>
#include <inferprof/table.h>

typedef enum {
    IFP_CHART_LINES,        /* x is a number */
    IFP_CHART_STACKED_BARS, /* x is a label; one bar a row */
    IFP_CHART_TIMELINE,     /* one box a row, from x to y[0], in lane y[1], coloured by y[2] */
    IFP_CHART_STATES, /* the same, lane after lane, each box split by the percentages y[2]... */
    /* Log-log points at x and y[0]. Neighbouring rows with the same text y[1] are a series, which
     * is a line if the flag y[2] is set. */
    IFP_CHART_ROOFLINE,
    IFP_CHART_POINTS, /* as lines, but not joined */
    /* Log-log lines of y[0] against x. Neighbouring rows with the same text y[1] are a line. */
    IFP_CHART_LOG_LINES,
    /* Of a tree: a box named x and y[0] wide under its parent's, set apart if the flag y[1] is. */
    IFP_CHART_FLAME,
    /* One bar a row, named y[1], in the first free lane: from x through the lengths y[2]... to
     * y[0]. The rows are in the order of x. */
    IFP_CHART_STAGES,
} ifp_chart_kind;

/** In a timeline, y[1] and y[2] are text. This y[2] marks a wait; any other is a kernel. */
#define IFP_TIMELINE_WAITING "waiting"

/** A plot of some columns of a table. */
typedef struct {
    const char *title;
    const char *help;
    ifp_chart_kind kind;
    const ifp_table *table;
    const char *x;    /* a column key */
    const char *y[8]; /* column keys, one a series; NULL after the last */
    const char *y_title;
    /* For lines, or NULL: points to draw over them, at x and y[0], in a series for each "cause". */
    const ifp_table *marks;
} ifp_chart;

/** Tables and charts on one subject, in reading order. */
typedef struct {
    const char *key;
    const char *title;
    const char *help;
    const ifp_table *const *tables;
    size_t table_count;
    const ifp_chart *charts;
    size_t chart_count;
} ifp_section;

/** A headline number. */
typedef struct {
    ifp_column column;
    ifp_cell value;
    const char *detail; /* a few words of context; may be NULL */
} ifp_figure;

/** Large tables that only some formats need, so that they are made on request. */
enum {
    IFP_EXTRA_TRACE = 1,
    IFP_EXTRA_STACKS = 2,
};

/** The kinds of a trace's rows that name a process or a track. Any other row is an event. */
#define IFP_TRACE_PROCESS "process"
#define IFP_TRACE_TRACK "track"

typedef struct {
    const char *title;          /* the model, or else the program */
    const char *subtitle;       /* threads, instruction set, host */
    const char *const *notices; /* must be seen: synthetic weights, a failed or incomplete run */
    size_t notice_count;
    const char *const *verdicts; /* the answer, in a few sentences */
    size_t verdict_count;
    const ifp_figure *figures;
    size_t figure_count;
    const ifp_table *const *brief; /* short tables for the one-screen summary */
    size_t brief_count;
    const ifp_section *sections; /* what people read */
    size_t section_count;
    const ifp_table *const *tables; /* what programs read: JSON's keys and the CSV files */
    size_t table_count;
    bool tables_only;    /* JSON has no other keys */
    bool lacks_ceilings; /* the run did inference on CPUs, and has no ceilings or beat them */
    /* A tree of node > socket > NUMA node > cache > core > CPU, to draw the machine from. Columns:
     * kind ("node", "socket", "numa", "cache", "core", "cpu"), label, allowed, busy_pct (of the
     * run's wall time), useful_pct, spin_pct, runqueue_pct, threads (short names of those that ran
     * there, the longest first). */
    const ifp_table *machine;
    /* With IFP_EXTRA_TRACE. Columns: kind, name, pid, tid, start_s, time_s, then an event's
     * details. */
    const ifp_table *trace;
    /* With IFP_EXTRA_STACKS: a tree of frames. Columns: name, and samples where a stack ends. */
    const ifp_table *stacks;
    ifp_arena memory;
} ifp_analysis;

void ifp_analysis_free(ifp_analysis *analysis);

/** One of `tables`, or NULL. */
const ifp_table *ifp_analysis_table(const ifp_analysis *analysis, const char *key);

#endif
