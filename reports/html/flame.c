/* A flame graph as boxes that CSS places, and that flame.js zooms and searches. */
#include "html/html.h"

#include "escape.h"

#include <inferprof/checked.h>
#include <inferprof/hash.h>
#include <math.h>

enum {
    LONGEST_NAME = 120,
    DEEPEST = 256,
    SHADES = 4,
};

static double width_of(const ifp_chart *chart, size_t row)
{
    return fmax(0, ifp_cell_number(ifp_table_cell(chart->table, row, chart->y[0])));
}

static void put_box(ifp_page *page, const ifp_chart *chart, size_t row, double left, double whole)
{
    const ifp_table *table = chart->table;
    const char *name = ifp_shorten(page, ifp_cell_label(page, table, row, chart->x), LONGEST_NAME);
    const ifp_cell *apart = ifp_table_cell(table, row, chart->y[1]);
    ifp_shown amount = ifp_show_value(page, &table->columns[ifp_table_column(table, chart->y[0])],
                                      ifp_table_cell(table, row, chart->y[0]));
    double share = width_of(chart, row) / whole;
    ifp_text_printf(&page->out, "<div%s style=\"--x:%.6f;--w:%.6f;--d:%u;--s:%u\"",
                    apart && apart->integer ? " class=\"apart\"" : "", left / whole, share,
                    table->rows[row].depth,
                    (unsigned)(ifp_hash_text(IFP_HASH_START, name) % SHADES));
    ifp_html(page, " title=\"$: $, $%\">$</div>\n", name, ifp_shown_text(page, amount),
             ifp_arena_format(&page->memory, "%.*f", share < 0.01 ? 2 : 1, 100 * share), name);
}

void ifp_html_flame(ifp_page *page, const ifp_chart *chart)
{
    const ifp_table *table = chart->table;
    double whole = 0;
    size_t levels = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        whole += table->rows[row].depth == 0 ? width_of(chart, row) : 0;
        levels = ifp_max_size(levels, ifp_min_size(table->rows[row].depth + 1, DEEPEST));
    }
    if (!(whole > 0))
        return;
    ifp_html_card(page, "wide", chart->title, chart->help);
    ifp_html(page,
             "<ul class=\"legend\"><li class=\"axis\">$</li>"
             "<li><i style=\"background:var(--series-0)\"></i>Working</li>"
             "<li><i style=\"background:var(--series-1)\"></i>$</li></ul>",
             chart->y_title, table->columns[ifp_table_column(table, chart->y[1])].title);
    ifp_text_printf(&page->out, "<div class=\"flame\"><div style=\"--levels:%zu\">\n", levels);
    double left[DEEPEST + 1] = {0}; /* of the next box at each depth */
    for (size_t row = 0; row < table->row_count; row++) {
        unsigned depth = table->rows[row].depth;
        if (depth >= DEEPEST)
            continue;
        put_box(page, chart, row, left[depth], whole);
        left[depth + 1] = left[depth];
        left[depth] += width_of(chart, row);
    }
    ifp_html(page, "</div></div>");
    ifp_html_optional(page, "<p class=\"note\">$</p>", table->note);
    ifp_html(page, "</article>\n");
}
