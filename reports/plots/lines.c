#include "plots/script.h"

#include "cell.h"

#include <math.h>
#include <string.h>

enum {
    HEIGHT_PX = 250
};

static size_t mark_count(const ifp_script *script)
{
    return script->chart->marks && !script->for_terminal ? script->chart->marks->row_count : 0;
}

static double mark_value(const ifp_script *script, size_t row, const char *key)
{
    return ifp_cell_number(ifp_table_cell(script->chart->marks, row, key));
}

/* Each cause becomes a series, after those of the lines. */
static void put_marks(ifp_script *script, ifp_axis x, ifp_axis y)
{
    const ifp_chart *chart = script->chart;
    ifp_plot *plot = &script->plot;
    size_t first = plot->series_count;
    ifp_text_puts(&script->commands, "$marks << END\n");
    for (size_t row = 0; row < mark_count(script); row++) {
        const char *cause = ifp_cell_label(script->page, chart->marks, row, "cause");
        size_t series = first;
        while (series < plot->series_count && strcmp(plot->series[series], cause) != 0)
            series++;
        if (series == IFP_MOST_SERIES)
            continue;
        plot->series[series] = cause;
        plot->series_count += series == plot->series_count;
        ifp_text_printf(&script->commands, "%.12g %g %zu\n",
                        mark_value(script, row, chart->x) / x.factor,
                        mark_value(script, row, chart->y[0]) / y.factor, IFP_INK_SERIES + series);
    }
    ifp_text_puts(&script->commands, "END\n");
}

static void put_lines_plot(ifp_script *script, size_t line_count)
{
    for (size_t i = 0; i < line_count; i++) {
        ifp_text_printf(&script->commands, "%s $data using 1:%zu with ", i ? "," : "plot", i + 2);
        if (script->for_terminal)
            ifp_text_printf(&script->commands, "points pointtype '%c'", IFP_SERIES_MARKS[i]);
        else if (script->chart->kind == IFP_CHART_POINTS)
            ifp_text_printf(&script->commands, "points pt 7 ps 0.6 linecolor rgb %zu",
                            IFP_INK_SERIES + i);
        else
            ifp_text_printf(&script->commands, "%s linewidth 1.5 linecolor rgb %zu",
                            script->row_count > 64 ? "lines" : "linespoints pt 7 ps 0.5",
                            IFP_INK_SERIES + i);
    }
    if (mark_count(script) > 0)
        ifp_text_puts(&script->commands,
                      ", $marks using 1:2:3 with points pt 13 ps 1.1 linecolor rgb variable");
    ifp_text_putc(&script->commands, '\n');
}

bool ifp_script_lines(ifp_script *script)
{
    const ifp_chart *chart = script->chart;
    ifp_plot *plot = &script->plot;
    ifp_text *out = &script->commands;
    ifp_script_name_series(script);
    ifp_axis x = {NAN, NAN, 1};
    ifp_axis y = {NAN, NAN, 1};
    for (size_t row = 0; row < script->row_count; row++) {
        ifp_axis_include(&x, ifp_script_value(script, row, chart->x));
        for (size_t i = 0; i < plot->series_count; i++)
            ifp_axis_include(&y, ifp_script_value(script, row, chart->y[i]));
    }
    for (size_t row = 0; row < mark_count(script); row++) {
        ifp_axis_include(&x, mark_value(script, row, chart->x));
        ifp_axis_include(&y, mark_value(script, row, chart->y[0]));
    }
    if (isnan(x.low) || isnan(y.low))
        return false;
    ifp_axis_include(&y, 0);
    const ifp_column *x_column = ifp_script_column(script, chart->x);
    plot->x_title = ifp_axis_finish(script, &x, x_column, NULL);
    plot->y_title =
        ifp_axis_finish(script, &y, ifp_script_column(script, chart->y[0]), chart->y_title);

    if (script->for_terminal)
        ifp_script_begin_text(script);
    else
        ifp_script_begin_svg(script, HEIGHT_PX, "ytics");
    ifp_script_x_steps(script, x,
                       x_column->unit == IFP_UNIT_ID || x_column->unit == IFP_UNIT_COUNT);
    /* gnuplot's own choice is too dense for a low plot. */
    double step = ifp_round_step(y.high - y.low, 5);
    double margin = chart->kind == IFP_CHART_POINTS ? (x.high - x.low) / 30 : 0;
    ifp_text_printf(out, "set xrange [%.12g:%.12g]\nset yrange [%g:%g]\nset ytics %g\n",
                    x.low - margin, x.high + margin, floor(y.low / step) * step,
                    ceil(y.high / step) * step, step);
    ifp_text_puts(out, "$data << END\n");
    for (size_t row = 0; row < script->row_count; row++) {
        ifp_text_printf(out, "%.12g", ifp_script_value(script, row, chart->x) / x.factor);
        for (size_t i = 0; i < plot->series_count; i++)
            ifp_text_printf(out, " %g", ifp_script_value(script, row, chart->y[i]) / y.factor);
        ifp_text_putc(out, '\n');
    }
    ifp_text_puts(out, "END\n");
    size_t line_count = plot->series_count;
    if (mark_count(script) > 0)
        put_marks(script, x, y);
    put_lines_plot(script, line_count);
    return true;
}
