/* The parts that the summary and the full text are made of. */
#ifndef REPORTS_TERMINAL_H
#define REPORTS_TERMINAL_H

#include "view.h"

typedef enum {
    IFP_STYLE_PLAIN,
    IFP_STYLE_STRONG,
    IFP_STYLE_FAINT,
    IFP_STYLE_HEADING,
    IFP_STYLE_WARNING,
    IFP_STYLE_CRITICAL,
} ifp_style;

/* layout.c. Every string is already printable. */

typedef struct {
    const char **lines;
    size_t count;
} ifp_lines;

/** Breaks at spaces and after commas, and inside a word only if it is wider than `width`. */
ifp_lines ifp_wrap(ifp_page *page, const char *text, size_t width);
void ifp_print_styled(ifp_page *page, ifp_style style, const char *text);
void ifp_print_spaces(ifp_page *page, size_t count);
void ifp_print_padded(ifp_page *page, ifp_style style, const char *text, size_t width, bool right);
/** Drops trailing spaces. */
void ifp_print_newline(ifp_page *page);
void ifp_print_rule(ifp_page *page, size_t width);
/** Wraps `text` to the page under a hanging `lead`, and cuts it after `most_lines`. */
void ifp_print_paragraph(ifp_page *page, ifp_style style, const char *lead, const char *text,
                         size_t most_lines);
size_t ifp_lines_since(const ifp_page *page, size_t offset);

/* table.c */

/** Columns that do not fit beside the others continue below them. */
void ifp_print_full_table(ifp_page *page, const ifp_table *source);
/**
 * A line a row, the first column headed by the table's title; what does not fit is left out.
 * Returns whether a column is marked as modelled, which the caller explains.
 */
bool ifp_print_brief_table(ifp_page *page, const ifp_table *source, size_t most_rows);

/* overview.c */

/** The title and notices, with no sentence longer than `most_lines`. */
void ifp_print_title(ifp_page *page, size_t most_lines);
/** Verdicts and figures, likewise. */
void ifp_print_overview(ifp_page *page, size_t most_lines);
void ifp_print_findings(ifp_page *page, const ifp_table *findings, size_t most_rows,
                        size_t most_lines);

#endif
