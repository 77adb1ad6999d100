/* Analyses built by hand, and their reports. */
#ifndef TESTS_REPORTS_FIXTURE_H
#define TESTS_REPORTS_FIXTURE_H

#include <inferprof/report.h>
#include <support.h>

#define TEXT(string)                                                                               \
    {                                                                                              \
        .kind = IFP_CELL_TEXT, .text = (string)                                                    \
    }
#define INTEGER(number)                                                                            \
    {                                                                                              \
        .kind = IFP_CELL_INTEGER, .integer = (number)                                              \
    }
#define REAL(number)                                                                               \
    {                                                                                              \
        .kind = IFP_CELL_REAL, .real = (number)                                                    \
    }
#define FLAG(value)                                                                                \
    {                                                                                              \
        .kind = IFP_CELL_BOOLEAN, .integer = (value)                                               \
    }
#define UNKNOWN(reason)                                                                            \
    {                                                                                              \
        .kind = IFP_CELL_UNKNOWN, .text = (reason)                                                 \
    }
#define EMPTY                                                                                      \
    {                                                                                              \
        .kind = IFP_CELL_EMPTY                                                                     \
    }
#define ROW(row_depth, ...)                                                                        \
    {                                                                                              \
        .depth = (row_depth), .cells = (const ifp_cell[])                                          \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
#define CONTENT(column_array, row_array)                                                           \
    .columns = (column_array), .column_count = IFP_COUNT(column_array), .rows = (row_array),       \
    .row_count = IFP_COUNT(row_array)

/** The tables run (a record), kernels, tree, tokens and findings; a machine; bars and lines. */
extern const ifp_analysis known_analysis;

/** Has `text` wherever an analysis can have a user's words. Valid until the next call. */
const ifp_analysis *analysis_of_text(const char *text);

/** The report, valid until the next call. */
const char *render_with(const ifp_analysis *analysis, ifp_report_options options);
#define render(analysis, ...) render_with(analysis, (ifp_report_options){.format = __VA_ARGS__})
const char *render_table(const ifp_table *table, ifp_report_format format, unsigned columns);

size_t count_of(const char *text, const char *part);
/** Fails on invalid UTF-8, and on any control character that is not in `allowed`. */
void assert_printable(const char *text, const char *allowed);
/** Fails if a line has more than `columns` characters. */
void assert_fits(const char *text, size_t columns);
/** Skips the calling test, saying so, if gnuplot is not installed. */
void need_gnuplot(void);

#endif
