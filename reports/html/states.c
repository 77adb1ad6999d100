/* The timeline of thread states. Plain SVG, because a lane needs a handful of paths, not a plot. */
#include "html/html.h"

#include "escape.h"
#include "plots/plot.h"

#include <inferprof/checked.h>
#include <math.h>
#include <string.h>

enum {
    FIRST_SHARE = 2, /* among the chart's y columns */
    LONGEST_NAME = 16,
    LEAST_LEFT_PX = 76,
    LETTER_PX = 8,
    FULL_WIDTH_PX = 1000,
    RIGHT_PX = 14,
    AXIS_PX = 22,
    LABEL_PX = 14,
    ALL_LANES_PX = 640,
    TALLEST_LANE_PX = 48,
    LOWEST_LANE_PX = 3,
    MOST_TICKS = 10,
    MOST_NARROW_TICKS = 5,
};

typedef struct {
    ifp_page *page;
    const ifp_chart *chart;
    double end_s;
    size_t lane_count;
    size_t pitch_px;
    int left_px, width_px;
} drawing;

static double value_at(const drawing *picture, size_t row, const char *key)
{
    return fmax(0, ifp_cell_number(ifp_table_cell(picture->chart->table, row, key)));
}

static size_t lane_end(const ifp_chart *chart, size_t first)
{
    const char *name = ifp_table_cell(chart->table, first, chart->y[1])->text;
    size_t end = first + 1;
    while (end < chart->table->row_count &&
           strcmp(ifp_table_cell(chart->table, end, chart->y[1])->text, name) == 0)
        end++;
    return end;
}

static long x_at(const drawing *picture, size_t row, const char *key)
{
    return lround(value_at(picture, row, key) / picture->end_s * picture->width_px);
}

/** The area under the shares up to y[last], 100 units high. A box is never too thin to see. */
static void put_area(const drawing *picture, size_t first, size_t end, size_t last)
{
    const ifp_chart *chart = picture->chart;
    ifp_text *out = &picture->page->out;
    long left = x_at(picture, first, chart->x), height = 0;
    ifp_text_printf(out, "<path fill=\"var(--series-%zu)\" d=\"M%ld 0", last - FIRST_SHARE, left);
    for (size_t row = first; row < end; row++) {
        double sum = 0;
        for (size_t i = FIRST_SHARE; i <= last; i++)
            sum += value_at(picture, row, chart->y[i]);
        long own = lround(fmin(sum, 100));
        if (own != height)
            ifp_text_printf(out, "H%ldV%ld", x_at(picture, row, chart->x), own);
        height = own;
    }
    long right = x_at(picture, end - 1, chart->y[0]);
    ifp_text_printf(out, "H%ldV0Z\"/>", right > left ? right : left + 1);
}

static void put_lane(const drawing *picture, size_t lane, size_t first, size_t end)
{
    ifp_page *page = picture->page;
    const ifp_chart *chart = picture->chart;
    const char *name = ifp_cell_label(page, chart->table, first, chart->y[1]);
    size_t pitch_px = picture->pitch_px, height_px = pitch_px - pitch_px / 6;
    size_t top_px = lane * pitch_px + LABEL_PX / 2;
    if (lane % ifp_div_up(LABEL_PX, pitch_px) == 0)
        ifp_html(page, "<text x=\"-8\" y=\"$\" text-anchor=\"end\">$</text>",
                 ifp_arena_format(&page->memory, "%zu", top_px + height_px / 2 + 4),
                 ifp_shorten(page, name, LONGEST_NAME));
    ifp_text_printf(&page->out, "<g transform=\"matrix(1 0 0 -%.2f 0 %zu)\">",
                    (double)height_px / 100, top_px + height_px);
    ifp_html(page, "<title>$ $</title>", chart->y_title, name);
    size_t count = FIRST_SHARE;
    while (chart->y[count])
        count++;
    while (count-- > FIRST_SHARE)
        put_area(picture, first, end, count);
    ifp_html(page, "</g>\n");
}

/** Returns the unit of its numbers. */
static const char *put_axis(const drawing *picture, size_t bottom_px)
{
    ifp_scale scale = ifp_scale_for(IFP_UNIT_SECONDS, picture->end_s, false);
    double end = picture->end_s / scale.factor;
    double step =
        ifp_round_step(end, picture->width_px < FULL_WIDTH_PX ? MOST_NARROW_TICKS : MOST_TICKS);
    for (int i = 0; i <= MOST_TICKS && i * step <= end; i++) {
        double x = i * step / end * picture->width_px;
        ifp_text_printf(&picture->page->out,
                        "<path stroke=\"var(--grid)\" d=\"M%.1f 0V%zu\"/>"
                        "<text x=\"%.1f\" y=\"%zu\" text-anchor=\"middle\">%g</text>\n",
                        x, bottom_px + 4, x, bottom_px + AXIS_PX - 4, i * step);
    }
    return scale.unit;
}

static void put_legend(ifp_page *page, const ifp_chart *chart)
{
    const ifp_table *table = chart->table;
    ifp_html(page, "<ul class=\"legend\"><li class=\"axis\">$</li>", chart->y_title);
    for (size_t i = FIRST_SHARE; chart->y[i]; i++)
        ifp_html(page, "<li><i style=\"background:var(--series-$)\"></i>$</li>",
                 ifp_arena_format(&page->memory, "%zu", i - FIRST_SHARE),
                 table->columns[ifp_table_column(table, chart->y[i])].title);
    ifp_html(page, "</ul>");
}

/** Returns the unit of time. */
static const char *put_svg(drawing picture, int width_px)
{
    ifp_page *page = picture.page;
    const ifp_chart *chart = picture.chart;
    picture.width_px = width_px;
    size_t bottom_px = picture.lane_count * picture.pitch_px + LABEL_PX / 2;
    ifp_text_printf(&page->out,
                    "<svg viewBox=\"%d 0 %d %zu\" font-size=\"12\" fill=\"var(--muted)\">\n",
                    -picture.left_px, picture.left_px + width_px + RIGHT_PX, bottom_px + AXIS_PX);
    const char *unit = put_axis(&picture, bottom_px);
    for (size_t lane = 0, first = 0; first < chart->table->row_count; lane++) {
        size_t end = lane_end(chart, first);
        put_lane(&picture, lane, first, end);
        first = end;
    }
    ifp_html(page, "</svg>");
    return unit;
}

void ifp_html_states(ifp_page *page, const ifp_chart *chart)
{
    drawing picture = {.page = page, .chart = chart};
    size_t rows = chart->table->row_count;
    for (size_t row = 0; row < rows; row++)
        picture.end_s = fmax(picture.end_s, value_at(&picture, row, chart->y[0]));
    size_t letters = 0;
    for (size_t row = 0; row < rows; row = lane_end(chart, row)) {
        letters = ifp_max_size(
            letters, strnlen(ifp_cell_label(page, chart->table, row, chart->y[1]), LONGEST_NAME));
        picture.lane_count++;
    }
    picture.left_px = (int)ifp_max_size(LEAST_LEFT_PX, (letters + 1) * LETTER_PX);
    if (picture.lane_count == 0 || !(picture.end_s > 0))
        return;
    picture.pitch_px = ifp_max_size(
        ifp_min_size(ALL_LANES_PX / picture.lane_count, TALLEST_LANE_PX), LOWEST_LANE_PX);

    ifp_html_card(page, "wide", chart->title, chart->help);
    put_legend(page, chart);
    ifp_html(page, "<div class=\"plot\" role=\"img\" aria-label=\"$\">", chart->title);
    const char *unit = put_svg(picture, FULL_WIDTH_PX);
    if (rows <= IFP_MOST_NARROW_ROWS)
        put_svg(picture, IFP_NARROW_PLOT_PX - picture.left_px - RIGHT_PX);
    ifp_html(page, "</div><p class=\"axis\">Time ($)</p></article>\n", unit);
}
