/* The timeline of thread states: in each lane, an area for each state. */
#include "html/lanes.h"

#include "escape.h"

#include <inferprof/checked.h>
#include <math.h>
#include <string.h>

static size_t lane_end(const ifp_chart *chart, size_t first)
{
    const char *name = ifp_table_cell(chart->table, first, chart->y[1])->text;
    size_t end = first + 1;
    while (end < chart->table->row_count &&
           strcmp(ifp_table_cell(chart->table, end, chart->y[1])->text, name) == 0)
        end++;
    return end;
}

static long x_at(const ifp_lanes *lanes, size_t row, const char *key)
{
    return lround(ifp_lanes_x(lanes, ifp_lanes_value(lanes, row, key)));
}

/** The area under the shares up to y[last], 100 units high. A box is never too thin to see. */
static void put_area(const ifp_lanes *lanes, size_t first, size_t end, size_t last)
{
    const ifp_chart *chart = lanes->chart;
    ifp_text *out = &lanes->page->out;
    long left = x_at(lanes, first, chart->x), height = 0;
    ifp_text_printf(out, "<path fill=\"var(--series-%zu)\" d=\"M%ld 0", last - IFP_LANE_FIRST_PART,
                    left);
    for (size_t row = first; row < end; row++) {
        double sum = 0;
        for (size_t i = IFP_LANE_FIRST_PART; i <= last; i++)
            sum += ifp_lanes_value(lanes, row, chart->y[i]);
        long own = lround(fmin(sum, 100));
        if (own != height)
            ifp_text_printf(out, "H%ldV%ld", x_at(lanes, row, chart->x), own);
        height = own;
    }
    long right = x_at(lanes, end - 1, chart->y[0]);
    ifp_text_printf(out, "H%ldV0Z\"/>", right > left ? right : left + 1);
}

static void put_lane(const ifp_lanes *lanes, size_t lane, size_t first, size_t end)
{
    ifp_page *page = lanes->page;
    const ifp_chart *chart = lanes->chart;
    const char *name = ifp_cell_label(page, chart->table, first, chart->y[1]);
    size_t pitch_px = lanes->pitch_px, height_px = pitch_px - pitch_px / 6;
    size_t top_px = lane * pitch_px + IFP_LANE_LABEL_PX / 2;
    if (lane % ifp_div_up(IFP_LANE_LABEL_PX, pitch_px) == 0)
        ifp_html(page, "<text x=\"-8\" y=\"$\" text-anchor=\"end\">$</text>",
                 ifp_arena_format(&page->memory, "%zu", top_px + height_px / 2 + 4),
                 ifp_shorten(page, name, IFP_LANE_LONGEST_NAME));
    ifp_text_printf(&page->out, "<g transform=\"matrix(1 0 0 -%.2f 0 %zu)\">",
                    (double)height_px / 100, top_px + height_px);
    ifp_html(page, "<title>$ $</title>", chart->y_title, name);
    size_t count = IFP_LANE_FIRST_PART;
    while (chart->y[count])
        count++;
    while (count-- > IFP_LANE_FIRST_PART)
        put_area(lanes, first, end, count);
    ifp_html(page, "</g>\n");
}

static size_t count_lanes(const ifp_lanes *lanes)
{
    size_t count = 0;
    for (size_t row = 0; row < lanes->chart->table->row_count; row = lane_end(lanes->chart, row))
        count++;
    return count;
}

static void draw(const ifp_lanes *lanes)
{
    for (size_t lane = 0, first = 0; first < lanes->chart->table->row_count; lane++) {
        size_t end = lane_end(lanes->chart, first);
        put_lane(lanes, lane, first, end);
        first = end;
    }
}

const ifp_lanes_style ifp_state_lanes = {
    count_lanes, draw, {0, 1, 2, 3, 4, 5}, .all_lanes_px = 640, .tallest_lane_px = 48,
};
