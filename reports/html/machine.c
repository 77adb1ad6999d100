/* The machine as nested boxes, with a tile for each CPU. */
#include "html/html.h"

#include <math.h>
#include <string.h>

enum {
    MOST_ROOMY_CPUS = 16,
    MOST_NAMED_CPUS = 256,
    MOST_CPUS = 4096
};

static bool is_cpu(ifp_page *page, const ifp_table *machine, size_t row)
{
    return strcmp(ifp_cell_label(page, machine, row, "kind"), "cpu") == 0;
}

static void put_cpu(ifp_page *page, const ifp_table *machine, size_t row, bool dense)
{
    const char *label = ifp_cell_label(page, machine, row, "label");
    const char *threads = ifp_cell_label(page, machine, row, "threads");
    const ifp_cell *allowed = ifp_table_cell(machine, row, "allowed");
    bool barred = allowed && allowed->kind == IFP_CELL_BOOLEAN && !allowed->integer;
    const ifp_cell *busy = ifp_table_cell(machine, row, "busy_pct");
    double busy_pct = ifp_cell_number(busy);
    const char *use = ifp_cell_label(page, machine, row, "busy_pct");
    bool unknown = busy && busy->kind == IFP_CELL_UNKNOWN;

    ifp_html(page, "<div class=\"cpu$$\" title=\"$", barred ? " barred" : "",
             busy_pct > 65 ? " hot" : "", label);
    ifp_html_optional(page, ". Busy: $", use);
    ifp_html_optional(page, ": $", unknown ? busy->text : NULL);
    ifp_html_optional(page, ". Threads: $", threads);
    ifp_html_optional(page, ". $", barred ? "Not allowed for this run" : NULL);
    ifp_text_printf(&page->out, "\" style=\"--busy:%.2f\">", fmin(fmax(busy_pct, 0), 100) / 100);
    const char *number = strrchr(label, ' ');
    ifp_html(page, "<b>$</b><em>$</em><span>", dense && number ? number + 1 : label,
             unknown ? IFP_UNKNOWN_MARK : use);
    /* A name such as R12:T191 is wider than a small tile. */
    for (const char *colon; (colon = strchr(threads, ':')); threads = colon + 1)
        ifp_html(page, "$:<wbr>",
                 ifp_arena_format(&page->memory, "%.*s", (int)(colon - threads), threads));
    ifp_html(page, "$</span></div>", threads);
}

/* Draws the rows from *next up to `end` that are at least `depth` deep. */
static void put_parts(ifp_page *page, const ifp_table *machine, size_t *next, size_t end,
                      unsigned depth, bool dense)
{
    while (*next < end && machine->rows[*next].depth >= depth) {
        size_t row = (*next)++;
        if (is_cpu(page, machine, row)) {
            put_cpu(page, machine, row, dense);
            continue;
        }
        ifp_html(page, "<div class=\"part\" data-kind=\"$\"><p>$</p><div>",
                 ifp_cell_label(page, machine, row, "kind"),
                 ifp_cell_label(page, machine, row, "label"));
        put_parts(page, machine, next, end, machine->rows[row].depth + 1, dense);
        ifp_html(page, "</div></div>\n");
    }
}

void ifp_html_machine(ifp_page *page, const ifp_table *machine)
{
    size_t cpus = 0;
    size_t end = 0;
    for (; end < machine->row_count && cpus < MOST_CPUS; end++)
        cpus += is_cpu(page, machine, end);
    ifp_html_card(page, "wide", machine->title, machine->help);
    if (cpus > 0) {
        bool dense = cpus > MOST_ROOMY_CPUS;
        bool vast = cpus > MOST_NAMED_CPUS;
        ifp_html(page, "<ul class=\"legend\"><li class=\"axis\">$</li>",
                 vast ? "A tile is a CPU: point at it for its threads. A stack of tiles is a core."
                 : dense
                     ? "A tile is a CPU, with its number and threads; a stack of tiles is a core."
                     : "");
        ifp_html(page, "<li>Idle<i class=\"ramp\"></i>busy for the whole run"
                       "</li><li><i class=\"barred\"></i>Not allowed</li></ul>\n");
        ifp_html(page, "<div class=\"machine $$\">", dense ? "dense" : "roomy",
                 vast ? " vast" : "");
        size_t next = 0;
        put_parts(page, machine, &next, end, 0, dense);
        ifp_html(page, "</div>");
    }
    if (end < machine->row_count)
        ifp_text_printf(&page->out, "<p class=\"note\">The first %d CPUs are drawn.</p>",
                        MOST_CPUS);
    ifp_html_optional(page, "<p class=\"note\">$</p>", machine->note);
    ifp_html(page, "</article>\n");
}
