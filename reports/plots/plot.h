/* Charts, drawn by gnuplot. It is given only numbers: every word is set beside or into its output.
 */
#ifndef REPORTS_PLOT_H
#define REPORTS_PLOT_H

#include "page.h"

enum {
    IFP_MOST_SERIES = 12
};

/** What stands for each series of a plot in a terminal. */
#define IFP_SERIES_MARKS "*o#x%=@&"

/** The words are printable. Series i has the CSS colour --series-i. */
typedef struct {
    const char *picture; /* NULL if there is none */
    const char *note;    /* why there is none, or what it leaves out; may be NULL */
    const char *x_title;
    const char *y_title;
    const char *series[IFP_MOST_SERIES];
    size_t series_count;
    bool has_waits; /* in the colour --waiting */
    bool wide;      /* drawn for the full width of the page rather than half */
} ifp_plot;

/** An <svg> element whose ids no other plot of the page has. `wide` asks for the full width. */
ifp_plot ifp_plot_svg(ifp_page *page, const ifp_chart *chart, bool wide);
/** Whether the chart has too much in it for half the page. */
bool ifp_chart_is_wide(const ifp_chart *chart);

/** Lines of text. Bars and timelines are illegible as text, and get neither picture nor note. */
ifp_plot ifp_plot_text(ifp_page *page, const ifp_chart *chart);

#endif
