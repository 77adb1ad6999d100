#include "html/html.h"

#include "escape.h"

void ifp_html(ifp_page *page, const char *markup, ...)
{
    va_list arguments;
    va_start(arguments, markup);
    for (; *markup; markup++) {
        if (*markup == '$')
            ifp_escape_markup(&page->out, va_arg(arguments, const char *));
        else
            ifp_text_putc(&page->out, *markup);
    }
    va_end(arguments);
}

void ifp_html_optional(ifp_page *page, const char *markup, const char *text)
{
    if (text && *text)
        ifp_html(page, markup, text);
}

void ifp_html_term(ifp_page *page, const char *name, const ifp_column *column)
{
    ifp_html(page, "<span class=\"term\" tabindex=\"0\" title=\"$$\">$</span>", column->help,
             column->flags & IFP_COLUMN_MODELLED ? " " IFP_MODELLED_NOTE : "", name);
}

void ifp_html_value(ifp_page *page, ifp_shown shown)
{
    if (shown.reason) {
        ifp_html(page, "<span class=\"unknown\" title=\"Unavailable: $\">$</span>", shown.reason,
                 shown.value);
        return;
    }
    ifp_html(page, "$", shown.value);
    ifp_html_optional(page, "<small>$</small>", shown.unit);
}

void ifp_html_card(ifp_page *page, const char *classes, const char *title, const char *help)
{
    ifp_html(page, "<article class=\"card $\"><header><h3>$</h3>", classes, title);
    ifp_html_optional(page, "<p>$</p>", help);
    ifp_html(page, "</header>\n");
}
