#include "plots/script.h"

#include "cell.h"
#include "escape.h"

#include <math.h>

enum {
    HEIGHT_PX = 300,
    MOST_X_TICS = 6,
    MOST_NARROW_X_TICS = 4,
    MOST_Y_DECADES = 7
};

/* At powers of two. The labels are our own numbers, so they may go into the script. */
static void put_x_tics(ifp_script *script, ifp_axis x, bool bytes)
{
    int first = (int)fmax(0, floor(log2(x.low))), last = (int)fmin(62, ceil(log2(x.high)));
    int stride = (last - first) / (script->narrow ? MOST_NARROW_X_TICS : MOST_X_TICS) + 1;
    ifp_text *out = &script->commands;
    ifp_text_puts(out, "set xtics (");
    for (int power = first; power <= last; power += stride) {
        long long value = 1LL << power;
        ifp_text_puts(out, power > first ? ", " : "");
        if (bytes)
            ifp_text_printf(out, "'%s' ", ifp_format_message_size(value).text);
        ifp_text_printf(out, "%lld.0", value);
    }
    ifp_text_printf(out, ")\nset xrange [%g:%g]\n", exp2(first) / 1.1, exp2(last) * 1.1);
}

/* Powers of ten, with 2 and 5 between them where the values span little. */
static void put_y_tics(ifp_script *script, ifp_axis y)
{
    static const double steps[] = {1, 2, 5};
    int first = (int)floor(log10(y.low)), last = (int)ceil(log10(y.high * 1.1));
    size_t step_count = y.high / y.low < 100 ? IFP_COUNT(steps) : 1;
    double bottom = pow(10, first), top = pow(10, last);
    ifp_text *out = &script->commands;
    ifp_text_puts(out, "set ytics (");
    for (int power = first; power <= last; power += (last - first) / (MOST_Y_DECADES + 1) + 1) {
        for (size_t i = 0; i < step_count; i++) {
            double value = steps[i] * pow(10, power);
            ifp_text_printf(out, "%s%e", power > first || i > 0 ? ", " : "", value);
            bottom = value <= y.low ? value : bottom;
            top = value > y.high ? fmin(top, value) : top;
        }
    }
    ifp_text_printf(out, ")\nset yrange [%e:%e]\n", bottom / 1.01, top * 1.01);
}

bool ifp_script_log_lines(ifp_script *script)
{
    const ifp_chart *chart = script->chart;
    ifp_plot *plot = &script->plot;
    ifp_text *out = &script->commands;
    ifp_axis x = {NAN, NAN, 1};
    ifp_axis y = {NAN, NAN, 1};
    if (ifp_script_column(script, chart->y[1]))
        ifp_script_log_data(script, &x, &y, NULL);
    if (plot->series_count == 0)
        return false;
    const ifp_column *x_column = ifp_script_column(script, chart->x);
    plot->x_title = ifp_column_title(script->page, x_column);
    plot->y_title = ifp_printable(script->page, chart->y_title);
    if (script->for_terminal)
        ifp_script_begin_text(script);
    else
        ifp_script_begin_svg(script, HEIGHT_PX, "xtics ytics");
    ifp_text_puts(out, "set logscale xy\nunset mxtics\nunset mytics\nset format '%.8g'\n");
    put_x_tics(script, x, x_column->unit == IFP_UNIT_MESSAGE_BYTES);
    put_y_tics(script, y);
    for (size_t i = 0; i < plot->series_count; i++) {
        ifp_text_printf(out, "%s $data index %zu with ", i > 0 ? "," : "plot", i);
        if (script->for_terminal)
            ifp_text_printf(out, "points pointtype '%c'", IFP_SERIES_MARKS[i]);
        else
            ifp_text_printf(out, "linespoints pt 7 ps 0.4 linewidth 1.5 linecolor rgb %zu",
                            IFP_INK_SERIES + i);
    }
    ifp_text_putc(out, '\n');
    return true;
}
