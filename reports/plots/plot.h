/* Charts, drawn by gnuplot. It is given only numbers: every word is set beside or into its output.
 */
#ifndef REPORTS_PLOT_H
#define REPORTS_PLOT_H

#include "page.h"

enum {
    IFP_MOST_SERIES = 12,
    IFP_NARROW_PLOT_PX = 340,
    /* A larger chart is not drawn a second time for phones, which then scroll it. */
    IFP_MOST_NARROW_ROWS = 2500
};

/** What stands for each series of a plot in a terminal. */
#define IFP_SERIES_MARKS "*o#x%=@&"

/** The words are printable. Series i has the CSS colour --series-i. */
typedef struct {
    const char *picture;        /* NULL if there is none */
    const char *narrow_picture; /* the same for a phone, or NULL */
    const char *note;           /* why there is none, or what it leaves out; may be NULL */
    const char *x_title;
    const char *y_title;
    const char *series[IFP_MOST_SERIES];
    size_t series_count;
    bool has_waits; /* in the colour --waiting */
    bool wide;      /* drawn for the full width of the page rather than half */
} ifp_plot;

/**
 * <svg> elements whose ids no other plot of the page has. `wide` asks for the full width. A
 * timeline gives its kernels the colours that they have in `previous`, which may be zeroed.
 */
ifp_plot ifp_plot_svg(ifp_page *page, const ifp_chart *chart, bool wide, const ifp_plot *previous);
/** The least of 1, 2 or 5 times a power of ten that covers `span` in at most so many steps. */
double ifp_round_step(double span, double most_steps);
/** Whether the chart has too much in it for half the page. */
bool ifp_chart_is_wide(const ifp_chart *chart);

/** Lines of text. Bars and timelines are illegible as text, and get neither picture nor note. */
ifp_plot ifp_plot_text(ifp_page *page, const ifp_chart *chart);

#endif
