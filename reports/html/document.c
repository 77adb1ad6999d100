/* The page: the answer first, then the machine, then each section's charts and tables. */
#include "html/html.h"

#include "plots/plot.h"

#include <inferprof/report.h>
#include <string.h>

#define GENERATOR "<meta name=\"generator\" content=\"inferprof "

bool ifp_report_is_page(const char *start, size_t length)
{
    static const char doctype[] = "<!DOCTYPE html>";
    return length > sizeof doctype && memcmp(start, doctype, strlen(doctype)) == 0 &&
           strstr(start, GENERATOR);
}

static void put_head(ifp_page *page)
{
    ifp_html(page,
             "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
             "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
             "style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:\">\n"
             "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n" GENERATOR
                 IFP_VERSION "\">\n"
             "<link rel=\"icon\" href=\"data:,\"><title>$ · inferprof</title>\n",
             page->analysis->title);
    ifp_text_printf(&page->out, "<style>\n%s</style></head>\n", (const char *)ifp_report_css);
}

static bool has_machine(const ifp_analysis *analysis)
{
    return analysis->machine && (analysis->machine->row_count > 0 || analysis->machine->note);
}

static void put_navigation(ifp_page *page)
{
    const ifp_analysis *analysis = page->analysis;
    ifp_html(page, "<nav aria-label=\"Sections\"><div><span class=\"brand\"><i></i>inferprof</span>"
                   "<div class=\"links\"><a href=\"#overview\">Overview</a>");
    if (has_machine(analysis))
        ifp_html(page, "<a href=\"#machine\">Machine</a>");
    for (size_t i = 0; i < analysis->section_count; i++) {
        const ifp_section *section = &analysis->sections[i];
        if (ifp_section_has_content(section))
            ifp_html(page, "<a href=\"#section-$\">$</a>", section->key, section->title);
    }
    ifp_html(page, "</div><button id=\"theme\" aria-label=\"Dark theme\" title=\"Switch between "
                   "light and dark\" hidden>"
                   "</button></div></nav>\n");
}

static void put_figure(ifp_page *page, const ifp_figure *figure)
{
    ifp_shown shown = ifp_show_value(page, &figure->column, &figure->value);
    ifp_html(page, "<div class=\"tile\"><dt>");
    ifp_html_term(page, ifp_column_title(page, &figure->column), &figure->column);
    ifp_html(page, "</dt><dd class=\"value\">");
    ifp_html_value(page, shown);
    ifp_html(page, "</dd>");
    ifp_html_optional(page, "<dd>$</dd>", shown.reason ? shown.reason : figure->detail);
    ifp_html(page, "</div>\n");
}

static void put_findings(ifp_page *page, const ifp_table *findings)
{
    ifp_html(page, "<h2 class=\"minor\">$</h2><ul class=\"findings\">\n", findings->title);
    for (size_t row = 0; row < findings->row_count; row++) {
        const char *severity = ifp_cell_label(page, findings, row, "severity");
        ifp_html(page, "<li data-severity=\"$\"><div><b>$</b><code>$</code>", severity, severity,
                 ifp_cell_label(page, findings, row, "id"));
        ifp_finding_parts parts = ifp_finding_parts_of(page, findings, row);
        ifp_html_optional(page, "<p class=\"cost\">costs $</p>", parts.cost);
        ifp_html(page, "</div><div><p>$</p>", ifp_cell_label(page, findings, row, "message"));
        ifp_html_optional(page, "<p class=\"fix\"><b>Fix</b> $</p>", parts.advice);
        ifp_html_optional(page, "<p class=\"paste\"><code>$</code></p>", parts.command);
        ifp_html(page, "</div></li>\n");
    }
    ifp_html(page, "</ul>");
    ifp_html_optional(page, "<p class=\"note\">$</p>\n", findings->note);
}

static void put_overview(ifp_page *page)
{
    const ifp_analysis *analysis = page->analysis;
    ifp_html(page, "<section id=\"overview\"><h1>$</h1>", analysis->title);
    ifp_html_optional(page, "<p class=\"subtitle\">$</p>\n", analysis->subtitle);
    for (size_t i = 0; i < analysis->notice_count; i++)
        ifp_html(page, "<p class=\"notice\" role=\"note\">$</p>\n", analysis->notices[i]);
    const ifp_table *findings = ifp_analysis_table(analysis, "findings");
    if (findings && (findings->row_count > 0 || findings->note))
        put_findings(page, findings);
    ifp_html(page, "<ul class=\"verdicts\">");
    for (size_t i = 0; i < analysis->verdict_count; i++)
        ifp_html(page, "<li>$</li>\n", analysis->verdicts[i]);
    ifp_html(page, "</ul><dl class=\"tiles\">");
    for (size_t i = 0; i < analysis->figure_count; i++)
        put_figure(page, &analysis->figures[i]);
    ifp_html(page, "</dl>\n");
    ifp_html(page, "</section>\n");
}

/* Returns whether there is a picture. `previous` is the section's latest plot. */
static bool put_chart(ifp_page *page, const ifp_chart *chart, bool wide, ifp_plot *previous)
{
    ifp_plot plot = ifp_plot_svg(page, chart, wide, previous);
    *previous = plot;
    ifp_html_card(page, wide ? "wide" : "half", chart->title, chart->help);
    if (plot.picture) {
        ifp_html(page, "<ul class=\"legend\"><li class=\"axis\">$</li>", plot.y_title);
        for (size_t i = 0; plot.series_count + plot.has_waits > 1 && i < plot.series_count; i++)
            ifp_html(page, "<li><i style=\"background:var(--series-$)\"></i>$</li>",
                     ifp_arena_format(&page->memory, "%zu", i), plot.series[i]);
        if (plot.has_waits)
            ifp_html(page, "<li><i style=\"background:var(--waiting)\"></i>$</li>",
                     IFP_TIMELINE_WAITING);
        ifp_html(page, "</ul><div><div class=\"plot\" role=\"img\" aria-label=\"$\">",
                 chart->title);
        ifp_text_puts(&page->out, plot.picture);
        ifp_text_puts(&page->out, plot.narrow_picture ? plot.narrow_picture : "");
        ifp_html(page, "</div><p class=\"axis\">$</p>", plot.x_title);
    }
    ifp_html_optional(page, "<p class=\"note\">$</p>", plot.note);
    ifp_html(page, plot.picture ? "</div></article>\n" : "</article>\n");
    return plot.picture != NULL;
}

/* Whether a section, or a chart before `chart`, already shows the chart's table. */
static bool table_is_shown(const ifp_section *section, size_t chart)
{
    const ifp_table *table = section->charts[chart].table;
    for (size_t i = 0; i < section->table_count; i++) {
        if (section->tables[i] == table)
            return true;
    }
    for (size_t i = 0; i < chart; i++) {
        if (section->charts[i].table == table)
            return true;
    }
    return table->row_count == 0;
}

static void put_charts(ifp_page *page, const ifp_section *section)
{
    bool second_of_pair = false;
    ifp_plot previous = {0};
    for (size_t i = 0; i < section->chart_count; i++) {
        const ifp_chart *chart = &section->charts[i];
        bool first_of_pair = !second_of_pair && i + 1 < section->chart_count &&
                             !ifp_chart_is_wide(chart) && !ifp_chart_is_wide(chart + 1);
        if (ifp_chart_has_lanes(chart))
            ifp_html_lanes(page, section, chart);
        else if (chart->kind == IFP_CHART_FLAME)
            ifp_html_flame(page, chart);
        else if (!put_chart(page, chart, !first_of_pair && !second_of_pair, &previous) &&
                 !table_is_shown(section, i))
            ifp_html_table(page, chart->table);
        second_of_pair = first_of_pair;
    }
}

static void put_section(ifp_page *page, const ifp_section *section)
{
    ifp_html(page, "<section id=\"section-$\"><h2>$</h2>", section->key, section->title);
    ifp_html_optional(page, "<p class=\"lead\">$</p>", section->help);
    ifp_html(page, "<div class=\"cards\">\n");
    put_charts(page, section);
    for (size_t i = 0; i < section->table_count; i++) {
        if (!ifp_is_findings(section->tables[i]))
            ifp_html_table(page, section->tables[i]);
    }
    ifp_html(page, "</div></section>\n");
}

void ifp_write_html(ifp_page *page)
{
    const ifp_analysis *analysis = page->analysis;
    put_head(page);
    ifp_html(page, "<body>");
    put_navigation(page);
    ifp_html(page, "<main>");
    put_overview(page);
    if (has_machine(analysis)) {
        ifp_html(page, "<section id=\"machine\"><div class=\"cards\">");
        ifp_html_machine(page, analysis->machine);
        ifp_html(page, "</div></section>\n");
    }
    for (size_t i = 0; i < analysis->section_count; i++) {
        if (ifp_section_has_content(&analysis->sections[i]))
            put_section(page, &analysis->sections[i]);
    }
    ifp_html(page, "</main><footer>Made by inferprof " IFP_VERSION ". Point at a name, or move to "
                   "it with Tab, for what it means. Click a column's name to sort.</footer>\n");
    ifp_text_printf(&page->out, "<script>\n%s%s</script></body></html>\n",
                    (const char *)ifp_report_js, (const char *)ifp_flame_js);
}
