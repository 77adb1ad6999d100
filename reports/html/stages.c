/* Bars, such as requests, that pass through stages. Each takes the first lane that is free. */
#include "html/lanes.h"

#include <inferprof/checked.h>
#include <math.h>

enum {
    MOST_LANES = 128
};

/** With every lane taken, it is the one that will be free first. */
static size_t take_lane(const ifp_lanes *lanes, size_t row, double free_s[MOST_LANES])
{
    double start_s = ifp_lanes_value(lanes, row, lanes->chart->x);
    size_t lane = 0;
    for (size_t i = 1; i < MOST_LANES && free_s[lane] > start_s; i++)
        if (free_s[i] < free_s[lane])
            lane = i;
    free_s[lane] = ifp_lanes_value(lanes, row, lanes->chart->y[0]);
    return lane;
}

static size_t count_lanes(const ifp_lanes *lanes)
{
    double free_s[MOST_LANES] = {0};
    size_t count = 0;
    for (size_t row = 0; row < lanes->chart->table->row_count; row++)
        count = ifp_max_size(count, take_lane(lanes, row, free_s) + 1);
    return count;
}

/* A pixel is left free after a bar, to part it from the next, but no stage is too thin to see. */
static void put_bar(const ifp_lanes *lanes, size_t row, size_t lane)
{
    ifp_page *page = lanes->page;
    const ifp_chart *chart = lanes->chart;
    const ifp_table *table = chart->table;
    ifp_html(page, "<g><title>$", ifp_cell_label(page, table, row, chart->y[1]));
    for (size_t i = IFP_LANE_FIRST_PART; chart->y[i]; i++)
        if (ifp_lanes_value(lanes, row, chart->y[i]) > 0)
            ifp_html(page, "\n$: $", table->columns[ifp_table_column(table, chart->y[i])].title,
                     ifp_cell_label(page, table, row, chart->y[i]));
    ifp_html(page, "</title>");
    double at_s = ifp_lanes_value(lanes, row, chart->x);
    double last_px = ifp_lanes_x(lanes, ifp_lanes_value(lanes, row, chart->y[0])) - 1;
    for (size_t i = IFP_LANE_FIRST_PART; chart->y[i]; i++) {
        double length_s = ifp_lanes_value(lanes, row, chart->y[i]);
        double left_px = ifp_lanes_x(lanes, at_s);
        at_s += length_s;
        if (length_s > 0)
            ifp_text_printf(&page->out,
                            "<path fill=\"var(--series-%u)\" d=\"M%.1f %zuh%.1fv%zuH%.1fZ\"/>",
                            ifp_stage_lanes.colours[i - IFP_LANE_FIRST_PART], left_px,
                            lane * lanes->pitch_px + IFP_LANE_LABEL_PX / 2,
                            fmax(0.5, fmin(ifp_lanes_x(lanes, at_s), last_px) - left_px),
                            lanes->pitch_px - ifp_div_up(lanes->pitch_px, 5), left_px);
    }
    ifp_html(page, "</g>\n");
}

static void draw(const ifp_lanes *lanes)
{
    double free_s[MOST_LANES] = {0};
    for (size_t row = 0; row < lanes->chart->table->row_count; row++)
        put_bar(lanes, row, take_lane(lanes, row, free_s));
}

/* Its colours differ from those of the states, which are drawn below it. */
const ifp_lanes_style ifp_stage_lanes = {
    count_lanes, draw, {11, 5, 8, 4, 2, 9}, .all_lanes_px = 420, .tallest_lane_px = 24,
};
