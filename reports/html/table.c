#include "html/html.h"

#include <math.h>
#include <string.h>

/* A browser lays out this many rows at once; JSON and CSV have them all. */
enum {
    MOST_ROWS = 2000,
    MOST_UNSCROLLED_ROWS = 32,
    MOST_UNWRAPPED_BYTES = 36,
};

static const char *class_of(const ifp_view_column *column)
{
    if (column->numeric)
        return column->column->flags & IFP_COLUMN_BAR ? "num bar" : "num";
    if (column->column->flags & IFP_COLUMN_SYMBOL)
        return "code symbol";
    return column->column->flags & IFP_COLUMN_CODE ? "code" : "text";
}

static bool is_long(ifp_shown shown)
{
    return strlen(shown.value) > MOST_UNWRAPPED_BYTES;
}

/* The box keeps short text on one line and wraps long text, which a cell alone cannot. */
static const char *box_for(const ifp_column *column, ifp_shown shown)
{
    if (strcmp(column->key, "result") == 0 && strcmp(shown.value, "fail") == 0)
        return "<div class=\"failed\">";
    return is_long(shown) && !(column->flags & IFP_COLUMN_SYMBOL) ? "<div class=\"long\">"
                                                                  : "<div>";
}

static void put_cell(ifp_page *page, const ifp_view *view, size_t row, size_t index)
{
    const ifp_view_column *column = &view->columns[index];
    double number = ifp_cell_number(&view->table->rows[row].cells[column->index]);
    ifp_html(page, "<td class=\"$\"", class_of(column));
    if (!isnan(number))
        ifp_text_printf(&page->out, " data-v=\"%.10g\"", number);
    if (column->column->flags & IFP_COLUMN_SYMBOL)
        ifp_html_optional(page, " title=\"$\"", column->cells[row].value);
    ifp_html(page, ">");
    if (!isnan(number) && (column->column->flags & IFP_COLUMN_BAR))
        ifp_text_printf(&page->out, "<i style=\"--fill:%.1f%%\"></i>", fmin(fmax(number, 0), 100));
    ifp_html(page, column->numeric ? "" : box_for(column->column, column->cells[row]));
    ifp_html_value(page, column->cells[row]);
    ifp_html(page, column->numeric ? "</td>" : "</div></td>");
}

static void put_rows(ifp_page *page, const ifp_view *view)
{
    bool tree = view->table->shape == IFP_TABLE_TREE;
    ifp_html(page, "<div class=\"scroll$\"><table class=\"$\" aria-label=\"$\"><thead><tr>",
             view->row_count > MOST_UNSCROLLED_ROWS ? " tall" : "", tree ? "tree" : "rows",
             view->table->title);
    for (size_t i = 0; i < view->column_count; i++) {
        ifp_html(page, "<th scope=\"col\" class=\"$\">", class_of(&view->columns[i]));
        ifp_html_term(page, view->columns[i].title, view->columns[i].column);
        ifp_html(page, "</th>");
    }
    ifp_html(page, "</tr></thead><tbody>\n");
    for (size_t row = 0; row < view->row_count; row++) {
        if (tree)
            ifp_text_printf(&page->out, "<tr style=\"--depth:%u\">", ifp_view_depth(view, row));
        else
            ifp_html(page, "<tr>");
        for (size_t i = 0; i < view->column_count; i++)
            put_cell(page, view, row, i);
        ifp_html(page, "</tr>\n");
    }
    ifp_html(page, "</tbody></table></div>\n");
}

static void put_record(ifp_page *page, const ifp_view *view)
{
    ifp_html(page, "<dl class=\"record\">\n");
    for (size_t i = 0; i < view->column_count; i++) {
        const ifp_view_column *column = &view->columns[i];
        bool code = (column->column->flags & IFP_COLUMN_CODE) && !column->cells[0].reason;
        bool whole_line = code || column->cells[0].reason || is_long(column->cells[0]);
        ifp_html(page, whole_line ? "<div class=\"long\"><dt>" : "<div><dt>");
        ifp_html_term(page, column->title, column->column);
        ifp_html(page, code ? "</dt><dd class=\"code\">" : "</dt><dd>");
        ifp_html_value(page, column->cells[0]);
        ifp_html_optional(page, "<span class=\"reason\">$</span>", column->cells[0].reason);
        ifp_html(page, "</dd></div>\n");
    }
    ifp_html(page, "</dl>\n");
}

void ifp_html_table(ifp_page *page, const ifp_table *table)
{
    ifp_view view = ifp_view_make(page, table, IFP_COLUMN_DATA_ONLY, MOST_ROWS);
    ifp_html_card(page, "wide", table->title, table->help);
    if (view.column_count > 0)
        (table->shape == IFP_TABLE_RECORD ? put_record : put_rows)(page, &view);
    if (view.row_count < table->row_count)
        ifp_text_printf(&page->out,
                        "<p class=\"note\">The first %zu of %zu rows. The text report has all.</p>",
                        view.row_count, table->row_count);
    else if (view.row_count > MOST_UNSCROLLED_ROWS)
        ifp_text_printf(&page->out, "<p class=\"note\">The table has %zu rows.</p>",
                        view.row_count);
    ifp_notes notes = ifp_view_notes(page, &view);
    for (size_t i = 0; i < notes.count; i++)
        ifp_html(page, "<p class=\"note\">$</p>", notes.lines[i]);
    if (notes.modelled)
        ifp_html(page, "<p class=\"note\">" IFP_MODELLED_NOTE "</p>");
    ifp_html(page, "</article>\n");
}
