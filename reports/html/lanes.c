#include "html/lanes.h"

#include "plots/plot.h"

#include <inferprof/checked.h>
#include <math.h>
#include <string.h>

enum {
    LEAST_LEFT_PX = 76,
    LETTER_PX = 8,
    FULL_WIDTH_PX = 1000,
    RIGHT_PX = 14,
    AXIS_PX = 22,
    LOWEST_LANE_PX = 3,
    MOST_TICKS = 10,
    MOST_NARROW_TICKS = 5,
};

double ifp_lanes_value(const ifp_lanes *lanes, size_t row, const char *key)
{
    return fmax(0, ifp_cell_number(ifp_table_cell(lanes->chart->table, row, key)));
}

double ifp_lanes_x(const ifp_lanes *lanes, double at_s)
{
    return (at_s - lanes->start_s) / (lanes->end_s - lanes->start_s) * lanes->width_px;
}

/** Returns the unit of its numbers. */
static const char *put_axis(const ifp_lanes *lanes, size_t bottom_px)
{
    ifp_scale scale = ifp_scale_for(IFP_UNIT_SECONDS, lanes->end_s, false);
    double step = ifp_round_step((lanes->end_s - lanes->start_s) / scale.factor,
                                 lanes->width_px < FULL_WIDTH_PX ? MOST_NARROW_TICKS : MOST_TICKS);
    double first = ceil(lanes->start_s / scale.factor / step - 0.01);
    for (int i = 0; i <= MOST_TICKS && (first + i) * step * scale.factor <= lanes->end_s; i++) {
        double x = ifp_lanes_x(lanes, (first + i) * step * scale.factor);
        ifp_text_printf(&lanes->page->out,
                        "<path stroke=\"var(--grid)\" d=\"M%.1f 0V%zu\"/>"
                        "<text x=\"%.1f\" y=\"%zu\" text-anchor=\"middle\">%.9g</text>\n",
                        x, bottom_px + 4, x, bottom_px + AXIS_PX - 4, fabs(first + i) * step);
    }
    return scale.unit;
}

static bool is_drawn(const ifp_lanes *lanes, const char *key)
{
    for (size_t row = 0; row < lanes->chart->table->row_count; row++)
        if (ifp_lanes_value(lanes, row, key) > 0)
            return true;
    return false;
}

static void put_legend(const ifp_lanes *lanes, const ifp_lanes_style *style)
{
    ifp_page *page = lanes->page;
    const ifp_chart *chart = lanes->chart;
    const ifp_table *table = chart->table;
    ifp_html(page, "<ul class=\"legend\"><li class=\"axis\">$</li>", chart->y_title);
    for (size_t i = IFP_LANE_FIRST_PART; chart->y[i]; i++)
        if (is_drawn(lanes, chart->y[i]))
            ifp_html(page, "<li><i style=\"background:var(--series-$)\"></i>$</li>",
                     ifp_arena_format(&page->memory, "%u", style->colours[i - IFP_LANE_FIRST_PART]),
                     table->columns[ifp_table_column(table, chart->y[i])].title);
    ifp_html(page, "</ul>");
}

/** Returns the unit of time. */
static const char *put_svg(ifp_lanes lanes, const ifp_lanes_style *style, int width_px)
{
    lanes.width_px = width_px;
    size_t bottom_px = lanes.lane_count * lanes.pitch_px + IFP_LANE_LABEL_PX / 2;
    ifp_text_printf(&lanes.page->out,
                    "<svg viewBox=\"%d 0 %d %zu\" font-size=\"12\" fill=\"var(--muted)\">\n",
                    -lanes.left_px, lanes.left_px + width_px + RIGHT_PX, bottom_px + AXIS_PX);
    const char *unit = put_axis(&lanes, bottom_px);
    style->draw(&lanes);
    ifp_html(lanes.page, "</svg>");
    return unit;
}

bool ifp_chart_has_lanes(const ifp_chart *chart)
{
    return chart->kind == IFP_CHART_STATES || chart->kind == IFP_CHART_STAGES;
}

/** The axis that all of a section's charts of lanes have, and whether a phone gets its own. */
static ifp_lanes common_axis(ifp_page *page, const ifp_section *section, bool *is_small)
{
    ifp_lanes axis = {.page = page, .start_s = INFINITY};
    size_t letters = 0;
    *is_small = true;
    for (size_t i = 0; i < section->chart_count; i++) {
        const ifp_chart *chart = axis.chart = &section->charts[i];
        if (!ifp_chart_has_lanes(chart))
            continue;
        *is_small &= chart->table->row_count <= IFP_MOST_NARROW_ROWS;
        for (size_t row = 0; row < chart->table->row_count; row++) {
            axis.start_s = fmin(axis.start_s, ifp_lanes_value(&axis, row, chart->x));
            axis.end_s = fmax(axis.end_s, ifp_lanes_value(&axis, row, chart->y[0]));
            if (chart->kind == IFP_CHART_STATES)
                letters =
                    ifp_max_size(letters, strnlen(ifp_cell_raw_text(chart->table, row, chart->y[1]),
                                                  IFP_LANE_LONGEST_NAME));
        }
    }
    if (axis.start_s < axis.end_s / MOST_TICKS)
        axis.start_s = 0;
    axis.left_px = (int)ifp_max_size(LEAST_LEFT_PX, (letters + 1) * LETTER_PX);
    return axis;
}

void ifp_html_lanes(ifp_page *page, const ifp_section *section, const ifp_chart *chart)
{
    const ifp_lanes_style *style =
        chart->kind == IFP_CHART_STATES ? &ifp_state_lanes : &ifp_stage_lanes;
    bool is_small;
    ifp_lanes lanes = common_axis(page, section, &is_small);
    lanes.chart = chart;
    lanes.lane_count = style->count_lanes(&lanes);
    if (lanes.lane_count == 0 || !(lanes.end_s > lanes.start_s))
        return;
    lanes.pitch_px =
        ifp_max_size(ifp_min_size(style->all_lanes_px / lanes.lane_count, style->tallest_lane_px),
                     LOWEST_LANE_PX);

    ifp_html_card(page, "wide", chart->title, chart->help);
    put_legend(&lanes, style);
    ifp_html(page, "<div class=\"plot\" role=\"img\" aria-label=\"$\">", chart->title);
    const char *unit = put_svg(lanes, style, FULL_WIDTH_PX);
    if (is_small)
        put_svg(lanes, style, IFP_NARROW_PLOT_PX - lanes.left_px - RIGHT_PX);
    ifp_html(page, "</div><p class=\"axis\">Time ($)</p>", unit);
    ifp_html_optional(page, "<p class=\"note\">$</p>", chart->table->note);
    ifp_html(page, "</article>\n");
}
