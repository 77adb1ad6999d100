/* The machine as nested boxes, with a tile for each CPU. */
#include "html/html.h"

#include <math.h>
#include <string.h>

enum {
    MOST_ROOMY_CPUS = 16,
    MOST_NAMED_CPUS = 256,
    MOST_CPUS = 4096,
    CROWDED_PCT = 10, /* of the run, that threads waited for a CPU */
};

static bool is_cpu(ifp_page *page, const ifp_table *machine, size_t row)
{
    return strcmp(ifp_cell_label(page, machine, row, "kind"), "cpu") == 0;
}

/** From 0 to 1; 0 if unknown. */
static double share_of(const ifp_table *machine, size_t row, const char *key)
{
    return fmin(fmax(ifp_cell_number(ifp_table_cell(machine, row, key)), 0), 100) / 100;
}

static bool is_known(const ifp_table *machine, size_t row, const char *key)
{
    return !isnan(ifp_cell_number(ifp_table_cell(machine, row, key)));
}

/** Such as "useful 70%, spin 20%"; "" if not even the busy time is known. */
static const char *use_of(ifp_page *page, const ifp_table *machine, size_t row)
{
    if (is_known(machine, row, "spin_pct"))
        return ifp_arena_format(&page->memory, "useful %.0f%%, spin %.0f%%",
                                100 * share_of(machine, row, "useful_pct"),
                                100 * share_of(machine, row, "spin_pct"));
    if (is_known(machine, row, "busy_pct"))
        return ifp_arena_format(&page->memory, "busy %.0f%%",
                                100 * share_of(machine, row, "busy_pct"));
    return "";
}

static void put_cpu(ifp_page *page, const ifp_table *machine, size_t row, bool dense)
{
    const char *label = ifp_cell_label(page, machine, row, "label");
    const char *threads = ifp_cell_label(page, machine, row, "threads");
    const ifp_cell *allowed = ifp_table_cell(machine, row, "allowed");
    bool barred = allowed && allowed->kind == IFP_CELL_BOOLEAN && !allowed->integer;
    const ifp_cell *busy = ifp_table_cell(machine, row, "busy_pct");
    bool unknown = busy && busy->kind == IFP_CELL_UNKNOWN;
    bool unsplit = share_of(machine, row, "busy_pct") > 0 && !is_known(machine, row, "spin_pct");
    bool crowded = 100 * share_of(machine, row, "runqueue_pct") >= CROWDED_PCT;
    const char *use = use_of(page, machine, row);

    ifp_html(page, "<div class=\"cpu$$$\" title=\"$", barred ? " barred" : "",
             unsplit ? " unsplit" : "", crowded ? " crowded" : "", label);
    ifp_html_optional(page, ": $", unknown ? busy->text : use);
    ifp_html_optional(page, ". Threads waited for it for $ of the run",
                      crowded ? ifp_cell_label(page, machine, row, "runqueue_pct") : NULL);
    ifp_html_optional(page, ". Threads: $", threads);
    ifp_html_optional(page, ". $", barred ? "Not allowed for this run" : NULL);
    ifp_text_printf(&page->out, "\" style=\"--busy:%.2f;--spin:%.2f\">",
                    share_of(machine, row, "busy_pct"), share_of(machine, row, "spin_pct"));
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
        const char *kind = ifp_cell_label(page, machine, row, "kind");
        ifp_html(page, "<div class=\"part\" data-kind=\"$\"><p>$", kind,
                 ifp_cell_label(page, machine, row, "label"));
        if (dense && strcmp(kind, "core") != 0 && strcmp(kind, "cache") != 0)
            ifp_html_optional(page, " <small>$</small>", use_of(page, machine, row));
        ifp_html(page, "</p><div>");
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
                 dense ? "A tile is a CPU, filled by its shares of the run; point at it for more. "
                         "A stack is a core."
                       : "A tile is filled by its shares of the run.");
        ifp_html(page, "<li><i class=\"useful\"></i>Useful</li><li><i class=\"spin\"></i>Spin</li>"
                       "<li><i class=\"unsplit\"></i>Useful or spin</li>"
                       "<li><i class=\"idle\"></i>Unused</li>"
                       "<li><i class=\"crowded\"></i>Threads waited for it</li>"
                       "<li><i class=\"barred\"></i>Not allowed</li></ul>\n");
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
