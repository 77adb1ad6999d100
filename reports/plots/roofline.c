#include "plots/script.h"

#include "cell.h"
#include "escape.h"

#include <math.h>

enum {
    HEIGHT_PX = 300,
    MOST_SERIES = sizeof IFP_SERIES_MARKS - 1
};

static void put_series(ifp_script *script, size_t index, bool is_roof)
{
    ifp_text *out = &script->commands;
    ifp_text_printf(out, " $data index %zu with ", index);
    if (script->for_terminal)
        ifp_text_printf(out, "points pointtype '%c',", IFP_SERIES_MARKS[index]);
    else if (is_roof)
        ifp_text_printf(out, "lines linewidth 1.5 linecolor rgb %zu,", IFP_INK_SERIES + index);
    else
        ifp_text_printf(out, "points pointtype 7 pointsize %g linecolor rgb %zu,",
                        0.4 + 0.15 * (double)index, IFP_INK_SERIES + index);
}

/* Points often coincide, so the earlier ones are smaller and lie on top. */
static void put_plot(ifp_script *script, const bool is_roof[MOST_SERIES])
{
    ifp_text_puts(&script->commands, "plot");
    for (int roofs = 1; roofs >= 0; roofs--)
        for (size_t i = script->plot.series_count; i-- > 0;)
            if (is_roof[i] == roofs)
                put_series(script, i, is_roof[i]);
    ifp_text_puts(&script->commands, " NaN\n");
}

bool ifp_script_roofline(ifp_script *script)
{
    const ifp_chart *chart = script->chart;
    if (!ifp_script_column(script, chart->y[1]) || !ifp_script_column(script, chart->y[2]))
        return false;
    ifp_axis x = {NAN, NAN, 1};
    ifp_axis y = {NAN, NAN, 1};
    bool is_roof[MOST_SERIES] = {0};
    size_t last_rows[MOST_SERIES] = {0};
    ifp_script_log_data(script, &x, &y, last_rows);
    for (size_t i = 0; i < script->plot.series_count; i++)
        is_roof[i] = ifp_table_cell(chart->table, last_rows[i], chart->y[2])->integer;
    if (script->plot.series_count == 0)
        return false;
    script->plot.x_title = ifp_column_title(script->page, ifp_script_column(script, chart->x));
    script->plot.y_title = ifp_printable(script->page, chart->y_title);
    if (script->for_terminal)
        ifp_script_begin_text(script);
    else
        ifp_script_begin_svg(script, HEIGHT_PX, "xtics ytics");
    ifp_text_printf(&script->commands,
                    "set logscale xy\nunset mxtics\nunset mytics\nset format '%%g'\n"
                    "set xrange [%g:%g]\nset yrange [%g:%g]\n",
                    x.low / 1.1, x.high * 1.1, pow(10, floor(log10(y.low))), y.high * 1.5);
    put_plot(script, is_roof);
    return true;
}
