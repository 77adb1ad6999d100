#include "plots/script.h"

#include "cell.h"

#include <inferprof/checked.h>
#include <math.h>

enum {
    MOST_LEVEL_BARS = 24, /* more than these stand upright */
    MOST_BARS = 1024,
    UPRIGHT_HEIGHT_PX = 300,
};

/* The sum of the first `count` series; unknown parts take no room. */
static double stack_height(const ifp_script *script, size_t row, size_t count)
{
    double height = 0;
    for (size_t i = 0; i < count; i++)
        height += fmax(0, ifp_script_value(script, row, script->chart->y[i]));
    return height;
}

bool ifp_script_bars(ifp_script *script)
{
    const ifp_chart *chart = script->chart;
    ifp_plot *plot = &script->plot;
    ifp_script_name_series(script);
    script->row_count = ifp_min_size(script->row_count, MOST_BARS);
    script->labels =
        ifp_arena_alloc(&script->page->memory, script->row_count, sizeof *script->labels);
    ifp_axis values = {0, 0, 1};
    for (size_t row = 0; script->labels && row < script->row_count; row++) {
        script->labels[script->label_count++] =
            ifp_cell_label(script->page, chart->table, row, chart->x);
        ifp_axis_include(&values, stack_height(script, row, plot->series_count));
    }
    if (values.high == 0)
        return false;
    const char *title =
        ifp_axis_finish(script, &values, ifp_script_column(script, chart->y[0]), chart->y_title);
    bool upright = script->row_count > MOST_LEVEL_BARS;
    plot->x_title =
        upright ? ifp_column_title(script->page, ifp_script_column(script, chart->x)) : title;
    plot->y_title = upright ? title : "";

    size_t height_px = upright ? UPRIGHT_HEIGHT_PX : 44 + ifp_min_size(28 * script->row_count, 440);
    ifp_script_begin_svg(script, height_px, upright ? "ytics" : "xtics");
    ifp_script_label_axis(script, upright ? 'x' : 'y',
                          upright ? ifp_script_width_px(script) - 70 : height_px - 40);
    if (!upright)
        ifp_script_x_steps(script, values, false);
    ifp_text_printf(&script->commands, "set %crange [0:%.9g]\n$data << END\n", upright ? 'y' : 'x',
                    values.high * 1.02);
    for (size_t row = 0; row < script->row_count; row++) {
        for (size_t i = 0; i < plot->series_count; i++)
            ifp_script_box(script, stack_height(script, row, i) / values.factor,
                           stack_height(script, row, i + 1) / values.factor, row,
                           IFP_INK_SERIES + i);
    }
    ifp_text_puts(&script->commands, "END\n");
    ifp_script_plot_boxes(script, upright, upright ? 0.8 : 0.66);
    return true;
}

bool ifp_chart_is_wide(const ifp_chart *chart)
{
    return chart->kind == IFP_CHART_TIMELINE || chart->kind == IFP_CHART_STATES ||
           chart->kind == IFP_CHART_STAGES || chart->kind == IFP_CHART_FLAME ||
           (chart->kind == IFP_CHART_STACKED_BARS && chart->table->row_count > 2 * MOST_LEVEL_BARS);
}
