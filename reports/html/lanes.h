/* Charts of lanes along the run's clock. Plain SVG, because a lane needs a few shapes, not a plot.
 */
#ifndef REPORTS_HTML_LANES_H
#define REPORTS_HTML_LANES_H

#include "html/html.h"

enum {
    IFP_LANE_FIRST_PART = 2, /* among the chart's y columns */
    IFP_LANE_LABEL_PX = 14,
    IFP_LANE_LONGEST_NAME = 16,
};

typedef struct {
    ifp_page *page;
    const ifp_chart *chart;
    double start_s, end_s;
    int left_px, width_px;
    size_t lane_count, pitch_px;
} ifp_lanes;

/** 0 if unknown. */
double ifp_lanes_value(const ifp_lanes *lanes, size_t row, const char *key);
double ifp_lanes_x(const ifp_lanes *lanes, double at_s);

/** What each kind of such a chart does for itself. */
typedef struct {
    size_t (*count_lanes)(const ifp_lanes *lanes);
    void (*draw)(const ifp_lanes *lanes);
    unsigned colours[6]; /* of its parts, as N in --series-N */
    size_t all_lanes_px, tallest_lane_px;
} ifp_lanes_style;

extern const ifp_lanes_style ifp_state_lanes, ifp_stage_lanes;

#endif
