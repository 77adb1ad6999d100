/* The parts of the HTML report. */
#ifndef REPORTS_HTML_H
#define REPORTS_HTML_H

#include "view.h"

/** report.css and report.js, embedded by the build. */
extern const unsigned char ifp_report_css[];
extern const unsigned char ifp_report_js[];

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
/** A card for a chart of kind IFP_CHART_STATES. */
void ifp_html_states(ifp_page *page, const ifp_chart *chart);
void ifp_html_machine(ifp_page *page, const ifp_table *machine);

#endif
