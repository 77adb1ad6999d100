/* The parts of the HTML report. */
#ifndef REPORTS_HTML_H
#define REPORTS_HTML_H

#include "view.h"

/** report.css, report.js and flame.js, embedded by the build. */
extern const unsigned char ifp_report_css[];
extern const unsigned char ifp_report_js[];
extern const unsigned char ifp_flame_js[];

/** Appends `markup` with each '$' replaced by the next argument, a string, escaped; NULL is empty.
 */
void ifp_html(ifp_page *page, const char *markup, ...);
/** The same for one argument, but nothing at all if `text` is NULL or empty. */
void ifp_html_optional(ifp_page *page, const char *markup, const char *text);

/** A name whose help shows on hover and on keyboard focus. */
void ifp_html_term(ifp_page *page, const char *name, const ifp_column *column);
void ifp_html_value(ifp_page *page, ifp_shown shown);
/** Opens a card, which "</article>" closes. */
void ifp_html_card(ifp_page *page, const char *classes, const char *title, const char *help);

void ifp_html_table(ifp_page *page, const ifp_table *table);
/** Whether it is of kind IFP_CHART_STATES or IFP_CHART_STAGES. */
bool ifp_chart_has_lanes(const ifp_chart *chart);
/** A card for such a chart, on the same axis as the others in its section. */
void ifp_html_lanes(ifp_page *page, const ifp_section *section, const ifp_chart *chart);
/** A card for a chart of kind IFP_CHART_FLAME. */
void ifp_html_flame(ifp_page *page, const ifp_chart *chart);
void ifp_html_machine(ifp_page *page, const ifp_table *machine);

#endif
