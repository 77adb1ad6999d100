/* One frame of a live view, which fills a terminal of any size and does not outgrow it. */
#include "text/terminal.h"

#include <inferprof/checked.h>

enum {
    ROWS_WITHOUT_HEIGHT = 10, /* of each table but the first */
    FEWEST_ROWS = 3,
    FINDING_LINES = 2,
    MOST_FINDINGS = 4,
    TABLE_EXTRA_LINES = 3, /* a blank one, the header and the footer */
};

static void put_findings(ifp_page *page, const ifp_table *findings, size_t most_lines)
{
    size_t start = page->out.length, count = ifp_min_size(findings->row_count, MOST_FINDINGS);
    for (size_t text_lines = FINDING_LINES;; count -= text_lines == 1, text_lines = 1) {
        ifp_print_newline(page);
        ifp_print_findings(page, findings, count, text_lines);
        if (count < findings->row_count) {
            ifp_text ids = {0};
            for (size_t row = count; row < findings->row_count; row++)
                ifp_text_printf(&ids, "%s%s", row > count ? ", " : "",
                                ifp_cell_label(page, findings, row, "id"));
            ifp_print_paragraph(page, IFP_STYLE_PLAIN, count ? "also      " : "found     ",
                                ifp_arena_keep(&page->memory, &ids), 1);
        }
        if (count == 0 || ifp_lines_since(page, start) <= most_lines)
            return;
        page->out.length = start;
    }
}

/* Takes as many rows as fit. */
static void put_table(ifp_page *page, const ifp_table *table, size_t most_lines)
{
    size_t start = page->out.length;
    for (size_t rows = ifp_min_size(table->row_count, most_lines); rows > 0; rows--) {
        ifp_print_newline(page);
        ifp_print_brief_table(page, table, rows);
        size_t lines = ifp_lines_since(page, start);
        if (lines <= most_lines)
            return;
        page->out.length = start;
        rows -= ifp_min_size(rows, lines - most_lines) - 1;
    }
}

static size_t lines_left(const ifp_page *page)
{
    return page->lines ? page->lines - ifp_min_size(page->lines, ifp_lines_since(page, 0))
                       : SIZE_MAX;
}

void ifp_write_frame(ifp_page *page)
{
    const ifp_analysis *analysis = page->analysis;
    ifp_print_title(page, 1);
    ifp_print_overview(page, 1);
    const ifp_table *first = NULL, *second = NULL;
    for (size_t i = 0; i < analysis->brief_count; i++) {
        if (ifp_is_findings(analysis->brief[i]))
            put_findings(page, analysis->brief[i], lines_left(page) / 3);
        else
            *(first ? &second : &first) = analysis->brief[i];
    }
    if (!first)
        return;
    ifp_table scrolled = *first;
    size_t skipped = ifp_min_size(page->skipped_rows, first->row_count - 1);
    scrolled.rows += skipped;
    scrolled.row_count -= skipped;
    if (skipped > 0)
        scrolled.title = ifp_arena_format(&page->memory, "%s from %zu", first->title, skipped + 1);
    size_t left = lines_left(page);
    size_t kept = second ? ifp_max_size(left / 3, FEWEST_ROWS + TABLE_EXTRA_LINES) : 0;
    put_table(page, &scrolled, left - ifp_min_size(kept, left / 2));
    if (second)
        put_table(page, second,
                  page->lines ? lines_left(page) : ROWS_WITHOUT_HEIGHT + TABLE_EXTRA_LINES);
}
