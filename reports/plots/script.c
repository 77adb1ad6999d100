#include "plots/script.h"

#include "cell.h"
#include "escape.h"

#include <inferprof/checked.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    HALF_WIDTH_PX = 520,
    FULL_WIDTH_PX = 1090,
    HEIGHT_PX = 250,
    MOST_LEVEL_BARS = 24, /* more than these stand upright */
    MOST_LANES = 512,
    MOST_ROWS = 10000,
    MOST_BARS = 1024,
    LABEL_COLUMNS = 26,
};

static double value_at(const ifp_script *script, size_t row, const char *key)
{
    return ifp_cell_number(ifp_table_cell(script->chart->table, row, key));
}

static const ifp_column *column_of(const ifp_script *script, const char *key)
{
    int index = key ? ifp_table_column(script->chart->table, key) : -1;
    return index < 0 ? NULL : &script->chart->table->columns[index];
}

typedef struct {
    double low;
    double high;
    double factor; /* base units in one unit of the axis */
} axis;

static void include(axis *range, double value)
{
    range->low = fmin(range->low, value); /* these ignore NaN */
    range->high = fmax(range->high, value);
}

/* Chooses the axis's unit, and returns its title with that unit. */
static const char *finish_axis(ifp_script *script, axis *range, const ifp_column *column,
                               const char *title)
{
    ifp_scale scale = ifp_scale_for(column->unit, fmax(range->high, -range->low), false);
    *range = (axis){range->low / scale.factor, range->high / scale.factor, scale.factor};
    if (range->high == range->low)
        range->high += 1;
    title = ifp_printable(script->page, title ? title : column->title);
    if (!*scale.unit || strstr(title, scale.unit) == title)
        return title;
    return ifp_page_printf(script->page, "%s (%s)", title, scale.unit);
}

static void name_series(ifp_script *script)
{
    ifp_plot *plot = &script->plot;
    for (size_t i = 0; i < IFP_COUNT(script->chart->y); i++) {
        const ifp_column *column = column_of(script, script->chart->y[i]);
        if (!column)
            break;
        plot->series[plot->series_count++] = ifp_column_title(script->page, column);
    }
}

static void begin_svg(ifp_script *script, size_t height_px, const char *grid)
{
    ifp_text_printf(&script->commands,
                    "set terminal svg size %d,%zu dynamic noenhanced font 'sans-serif,12'\n"
                    "unset key\nset border 1 linecolor rgb %d\n"
                    "set tics nomirror scale 0 textcolor rgb %d\nset xtics offset 0,0.2\n"
                    "set grid %s back linetype 1 linecolor rgb %d\n"
                    "set tmargin 0.6\nset bmargin 1.5\nset rmargin 2.5\n",
                    script->plot.wide ? FULL_WIDTH_PX : HALF_WIDTH_PX, height_px, IFP_INK_AXIS,
                    IFP_INK_TEXT, grid, IFP_INK_GRID);
}

static void put_lines_plot(ifp_script *script)
{
    for (size_t i = 0; i < script->plot.series_count; i++) {
        ifp_text_printf(&script->commands, "%s $data using 1:%zu with ", i ? "," : "plot", i + 2);
        if (script->for_terminal)
            ifp_text_printf(&script->commands, "points pointtype '%c'", IFP_SERIES_MARKS[i]);
        else
            ifp_text_printf(&script->commands, "%s linewidth 1.5 linecolor rgb %zu",
                            script->row_count > 64 ? "lines" : "linespoints pt 7 ps 0.5",
                            IFP_INK_SERIES + i);
    }
    ifp_text_putc(&script->commands, '\n');
}

static bool write_lines(ifp_script *script)
{
    const ifp_chart *chart = script->chart;
    ifp_plot *plot = &script->plot;
    ifp_text *out = &script->commands;
    name_series(script);
    axis x = {NAN, NAN, 1};
    axis y = {NAN, NAN, 1};
    for (size_t row = 0; row < script->row_count; row++) {
        include(&x, value_at(script, row, chart->x));
        for (size_t i = 0; i < plot->series_count; i++)
            include(&y, value_at(script, row, chart->y[i]));
    }
    if (isnan(x.low) || isnan(y.low))
        return false;
    include(&y, 0);
    const ifp_column *x_column = column_of(script, chart->x);
    plot->x_title = finish_axis(script, &x, x_column, NULL);
    plot->y_title = finish_axis(script, &y, column_of(script, chart->y[0]), chart->y_title);

    if (script->for_terminal)
        ifp_text_printf(out,
                        "set terminal dumb nofeed noenhanced size %zu,16\nunset key\n"
                        "set border 3 back\nset tics nomirror scale 0\n",
                        ifp_min_size(script->page->columns, 120));
    else
        begin_svg(script, HEIGHT_PX, "ytics");
    if ((x_column->unit == IFP_UNIT_ID || x_column->unit == IFP_UNIT_COUNT) && x.high - x.low < 8)
        ifp_text_puts(out, "set xtics 1\n");
    /* Four or five steps of 1, 2 or 5: gnuplot's own choice is too dense for a low plot. */
    double step = pow(10, floor(log10((y.high - y.low) / 5)));
    double steps = (y.high - y.low) / step;
    step *= steps > 25 ? 10 : steps > 10 ? 5 : steps > 5 ? 2 : 1;
    ifp_text_printf(out, "set xrange [%.12g:%.12g]\nset yrange [%g:%g]\nset ytics %g\n", x.low,
                    x.high, floor(y.low / step) * step, ceil(y.high / step) * step, step);
    ifp_text_puts(out, "$data << END\n");
    for (size_t row = 0; row < script->row_count; row++) {
        ifp_text_printf(out, "%.12g", value_at(script, row, chart->x) / x.factor);
        for (size_t i = 0; i < plot->series_count; i++)
            ifp_text_printf(out, " %g", value_at(script, row, chart->y[i]) / y.factor);
        ifp_text_putc(out, '\n');
    }
    ifp_text_puts(out, "END\n");
    put_lines_plot(script);
    return true;
}

/* Puts the labels at 0, 1, 2... on an axis, or as many of them as `room_px` holds. */
static void put_label_axis(ifp_script *script, char name, size_t room_px)
{
    size_t widest = 1;
    for (size_t i = 0; i < script->label_count; i++) {
        script->labels[i] = ifp_shorten(script->page, script->labels[i], LABEL_COLUMNS);
        widest = ifp_max_size(widest, ifp_display_width(script->labels[i]));
    }
    size_t label_px = name == 'y' ? 15 : 7 * widest + 14;
    size_t stride = ifp_div_up(script->label_count * label_px, room_px);
    ifp_text *out = &script->commands;
    ifp_text_printf(out, "set %ctics (", name);
    for (size_t i = 0; i < script->label_count; i += stride)
        ifp_text_printf(out, "%s'@%zu@' %zu", i > 0 ? ", " : "", i, i);
    double end = (double)script->label_count - 0.4;
    if (name == 'y')
        ifp_text_printf(out, ")\nset yrange [%g:-0.6]\nset lmargin %g\n", end, 0.86 * widest + 2);
    else
        ifp_text_printf(out, ")\nset xrange [-0.6:%g]\n", end);
}

/* A box that spans [from, to] along the axis of values, at `place` on the axis of labels. */
static void put_box(ifp_script *script, double from, double to, size_t place, size_t series)
{
    if (to > from)
        ifp_text_printf(&script->commands, "%.9g %.9g %zu %zu\n", from, to, place,
                        IFP_INK_SERIES + series);
}

static void put_boxes_plot(ifp_script *script, bool upright, double thickness)
{
    ifp_text_printf(&script->commands,
                    "h = %g\nplot $data using %s:4 with boxxyerror fillstyle solid noborder "
                    "linecolor rgb variable\n",
                    thickness / 2, upright ? "3:1:($3-h):($3+h):1:2" : "1:3:1:2:($3-h):($3+h)");
}

/* The sum of the first `count` series; unknown parts take no room. */
static double stack_height(const ifp_script *script, size_t row, size_t count)
{
    double height = 0;
    for (size_t i = 0; i < count; i++)
        height += fmax(0, value_at(script, row, script->chart->y[i]));
    return height;
}

static bool write_bars(ifp_script *script)
{
    const ifp_chart *chart = script->chart;
    ifp_plot *plot = &script->plot;
    name_series(script);
    script->row_count = ifp_min_size(script->row_count, MOST_BARS);
    script->labels = ifp_page_alloc(script->page, script->row_count, sizeof *script->labels);
    axis values = {0, 0, 1};
    for (size_t row = 0; script->labels && row < script->row_count; row++) {
        script->labels[script->label_count++] =
            ifp_cell_label(script->page, chart->table, row, chart->x);
        include(&values, stack_height(script, row, plot->series_count));
    }
    if (values.high == 0)
        return false;
    const char *title =
        finish_axis(script, &values, column_of(script, chart->y[0]), chart->y_title);
    bool upright = script->row_count > MOST_LEVEL_BARS;
    plot->x_title = upright ? ifp_column_title(script->page, column_of(script, chart->x)) : title;
    plot->y_title = upright ? title : "";

    size_t height_px = upright ? HEIGHT_PX : 44 + ifp_min_size(30 * script->row_count, 440);
    begin_svg(script, height_px, upright ? "ytics" : "xtics");
    size_t width_px = plot->wide ? FULL_WIDTH_PX : HALF_WIDTH_PX;
    put_label_axis(script, upright ? 'x' : 'y', upright ? width_px - 70 : height_px - 40);
    ifp_text_printf(&script->commands, "set %crange [0:%.9g]\n$data << END\n", upright ? 'y' : 'x',
                    values.high * 1.02);
    for (size_t row = 0; row < script->row_count; row++) {
        for (size_t i = 0; i < plot->series_count; i++)
            put_box(script, stack_height(script, row, i) / values.factor,
                    stack_height(script, row, i + 1) / values.factor, row, i);
    }
    ifp_text_puts(&script->commands, "END\n");
    put_boxes_plot(script, upright, upright ? 0.8 : 0.66);
    return true;
}

/* The place of `name` among `names`, to which it is added if new; `most` if they are full. */
static size_t find_or_add(const char **names, size_t *count, size_t most, const char *name)
{
    size_t i = 0;
    while (i < *count && strcmp(names[i], name) != 0)
        i++;
    if (i == *count && i < most)
        names[(*count)++] = name;
    return i;
}

static size_t lane_of(ifp_script *script, size_t row)
{
    return find_or_add(
        script->labels, &script->label_count, MOST_LANES,
        ifp_cell_label(script->page, script->chart->table, row, script->chart->y[1]));
}

static size_t colour_of(ifp_script *script, size_t row)
{
    ifp_plot *plot = &script->plot;
    const char *name = ifp_cell_label(script->page, script->chart->table, row, script->chart->y[2]);
    size_t colour = find_or_add(plot->series, &plot->series_count, IFP_MOST_SERIES, name);
    if (colour < IFP_MOST_SERIES)
        return colour;
    plot->series[IFP_MOST_SERIES - 1] = "others";
    return IFP_MOST_SERIES - 1;
}

static int compare_labels(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static bool write_timeline(ifp_script *script)
{
    const ifp_chart *chart = script->chart;
    script->labels = ifp_page_alloc(script->page, MOST_LANES, sizeof *script->labels);
    if (!script->labels || !column_of(script, chart->y[1]) || !column_of(script, chart->y[2]))
        return false;
    axis time = {NAN, NAN, 1};
    for (size_t row = 0; row < script->row_count; row++) {
        if (lane_of(script, row) == MOST_LANES) {
            script->row_count = row;
            break;
        }
        include(&time, value_at(script, row, chart->x));
        include(&time, value_at(script, row, chart->y[0]));
    }
    if (!(time.high > time.low))
        return false;
    qsort(script->labels, script->label_count, sizeof *script->labels, compare_labels);
    script->plot.x_title = finish_axis(script, &time, column_of(script, chart->x), "Time");
    script->plot.y_title = ifp_printable(
        script->page, chart->y_title ? chart->y_title : column_of(script, chart->y[1])->title);

    size_t lanes_px = ifp_min_size(40 * script->label_count, 480);
    begin_svg(script, lanes_px + 44, "xtics");
    ifp_text_printf(&script->commands, "set format x '%%.9g'\nset xrange [%.9g:%.9g]\n", time.low,
                    time.high);
    ifp_text_puts(&script->commands, "$data << END\n");
    for (size_t row = 0; row < script->row_count; row++)
        put_box(script, value_at(script, row, chart->x) / time.factor,
                value_at(script, row, chart->y[0]) / time.factor, lane_of(script, row),
                colour_of(script, row));
    ifp_text_puts(&script->commands, "END\n");
    /* Last, because it shortens the labels that lane_of() looks up. */
    put_label_axis(script, 'y', lanes_px);
    put_boxes_plot(script, false, 0.8);
    return true;
}

bool ifp_chart_is_wide(const ifp_chart *chart)
{
    return chart->kind == IFP_CHART_TIMELINE ||
           (chart->kind == IFP_CHART_STACKED_BARS && chart->table->row_count > 2 * MOST_LEVEL_BARS);
}

bool ifp_script_write(ifp_script *script)
{
    static bool (*const writers[])(ifp_script *) = {
        [IFP_CHART_LINES] = write_lines,
        [IFP_CHART_STACKED_BARS] = write_bars,
        [IFP_CHART_TIMELINE] = write_timeline,
    };
    const ifp_chart *chart = script->chart;
    script->row_count = ifp_min_size(chart->table->row_count, MOST_ROWS);
    return column_of(script, chart->x) && column_of(script, chart->y[0]) &&
           writers[chart->kind](script);
}
