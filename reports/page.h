/* What every format writes into, and the formats themselves. */
#ifndef REPORTS_PAGE_H
#define REPORTS_PAGE_H

#include <inferprof/analysis.h>
#include <inferprof/text.h>

/** Writers do not check each allocation: `out` and `memory` tell of a failure at the end. */
typedef struct {
    const ifp_analysis *analysis;
    const ifp_table *only; /* the one table asked for, or NULL */
    size_t columns;
    size_t lines, skipped_rows; /* as in ifp_report_options */
    bool colour;
    ifp_text out;
    ifp_arena memory;
    const char *gnuplot_trouble; /* it is missing or hangs, so later plots do not try it */
    unsigned plot_count;
} ifp_page;

/** Findings are shown once, near the top, rather than where a section lists them. */
bool ifp_is_findings(const ifp_table *table);
/** A finding's fix, apart from the shell line that ends it, and its cost. Each may be "". */
typedef struct {
    const char *advice, *command, *cost;
} ifp_finding_parts;

ifp_finding_parts ifp_finding_parts_of(ifp_page *page, const ifp_table *findings, size_t row);
bool ifp_section_has_content(const ifp_section *section);

void ifp_write_summary(ifp_page *page);
void ifp_write_frame(ifp_page *page);
void ifp_write_text(ifp_page *page);
void ifp_write_markdown(ifp_page *page);
void ifp_write_html(ifp_page *page);
void ifp_write_json(ifp_page *page);
void ifp_write_csv(ifp_page *page);
void ifp_write_perfetto(ifp_page *page);
void ifp_write_folded(ifp_page *page);
void ifp_write_junit(ifp_page *page);

#endif
