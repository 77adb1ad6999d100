/* What `machine` measured: bandwidth, peaks and the barrier's cost. */
#include "table/wording.h"
#include "views/views.h"

#include <string.h>

#define MAX_ROWS 1024 /* a measurement has 128 at most */
#define AGREEMENT_PCT 10

static const ifp_column columns[] = {
    {"kind", "Kind", IFP_UNIT_TEXT, 0, "read, int8, float, bf16 or barrier."},
    {"level", "Level", IFP_UNIT_TEXT, 0, "What held the data that was read."},
    {"cpu_numa_node", "CPUs' node", IFP_UNIT_ID, 0, "The NUMA node on which the threads ran."},
    {"memory_numa_node", "Memory's node", IFP_UNIT_ID, 0, "The NUMA node that held the data."},
    {"threads", "Threads", IFP_UNIT_COUNT, 0, "Each was pinned to a CPU of its own."},
    {"cpus", "CPUs", IFP_UNIT_TEXT, 0, "On which the threads ran."},
    {"isa", "Instructions", IFP_UNIT_TEXT, 0, "The instruction set of the measuring loop."},
    {"gb_per_s", "Read", IFP_UNIT_GB_PER_S, 0, "Read by all the threads together."},
    {"gop_per_s", "Peak", IFP_UNIT_GOP_PER_S, 0, "On registers alone; a multiply-add counts as 2."},
    {"int8_gop_per_s", "int8", IFP_UNIT_GOP_PER_S, 0,
     "8-bit arithmetic on registers alone; a multiply-add counts as 2."},
    {"float_gop_per_s", "Float", IFP_UNIT_GOP_PER_S, 0,
     "32-bit arithmetic on registers alone; a multiply-add counts as 2."},
    {"bf16_gop_per_s", "BF16", IFP_UNIT_GOP_PER_S, 0,
     "BF16 dot products on registers alone, where the CPU has them."},
    {"barrier_s", "Barrier", IFP_UNIT_SECONDS, 0, "One spin barrier, when no thread is late."},
    {"source", "Source", IFP_UNIT_TEXT, 0, "The program that measured it."},
    {"measured_at", "Measured", IFP_UNIT_TEXT, 0, "In UTC."},
    {"note", "Note", IFP_UNIT_TEXT, 0, "Why the true limit may differ."},
};

static const ifp_table_plan all_plan = {
    "ceilings",
    "Ceilings",
    "Every measurement.",
    IFP_VOCABULARY(columns),
    IFP_PICK("kind", "level", "cpu_numa_node", "memory_numa_node", "threads", "cpus", "isa",
             "gb_per_s", "gop_per_s", "barrier_s", "source", "measured_at", "note"),
};

static const ifp_table_plan threads_plan = {
    "ceilings_by_threads",
    "Limits by thread count",
    "Memory bandwidth bounds decode, and the int8 peak bounds prefill. Threads are spread over "
    "NUMA nodes and caches, one to a core until every core has one.",
    IFP_VOCABULARY(columns),
    IFP_PICK("threads", "gb_per_s", "int8_gop_per_s", "float_gop_per_s", "bf16_gop_per_s",
             "barrier_s"),
};

static const ifp_table_plan caches_plan = {
    "cache_bandwidth",
    "Bandwidth of the caches",
    "Each thread reads data that fills half of its share of the cache.",
    IFP_VOCABULARY(columns),
    IFP_PICK("level", "threads", "gb_per_s"),
};

static const ifp_table_plan numa_plan = {
    "numa_bandwidth",
    "Bandwidth by NUMA node",
    "All cores of one node read the memory of one node.",
    IFP_VOCABULARY(columns),
    IFP_PICK("cpu_numa_node", "memory_numa_node", "threads", "gb_per_s"),
};

typedef struct {
    const char *kind;
    const char *key;       /* in the table by threads */
    const char *plain_key; /* in the others */
    double scale;
    const char *title;
    ifp_unit unit;
} quantity;

static const quantity quantities[] = {
    {"read", "gb_per_s", "gb_per_s", 1e-9, "Memory bandwidth", IFP_UNIT_GB_PER_S},
    {"int8", "int8_gop_per_s", "gop_per_s", 1e-9, "int8 peak", IFP_UNIT_GOP_PER_S},
    {"float", "float_gop_per_s", "gop_per_s", 1e-9, "Float peak", IFP_UNIT_GOP_PER_S},
    {"bf16", "bf16_gop_per_s", "gop_per_s", 1e-9, "BF16 peak", IFP_UNIT_GOP_PER_S},
    {"barrier", "barrier_s", "barrier_s", 1, "Barrier", IFP_UNIT_SECONDS},
};

typedef struct {
    const ifp_ceiling_row *begin, *end;
} ceilings;

static bool is_ours(const ifp_ceiling_row *row)
{
    return strcmp(row->source, "inferprof") == 0;
}

static bool is_any(const ifp_ceiling_row *row)
{
    (void)row;
    return true;
}

static bool is_of_cache(const ifp_ceiling_row *row)
{
    return row->level && strcmp(row->level, "memory") != 0;
}

static bool is_of_numa_node(const ifp_ceiling_row *row)
{
    return row->cpu_numa_node != IFP_UNKNOWN || row->memory_numa_node != IFP_UNKNOWN;
}

static bool is_in_series(const ifp_ceiling_row *row, const quantity *of)
{
    return is_ours(row) && !is_of_cache(row) && !is_of_numa_node(row) &&
           (!of || strcmp(row->kind, of->kind) == 0);
}

static void put_row(ifp_draft *draft, const ifp_ceiling_row *row)
{
    const char *const texts[][2] = {
        {"kind", row->kind},     {"level", row->level}, {"cpus", row->cpus},
        {"isa", row->isa},       {"note", row->note},   {"measured_at", row->measured_at},
        {"source", row->source},
    };
    ifp_draft_row(draft, 0);
    for (size_t i = 0; i < IFP_COUNT(texts); i++)
        if (texts[i][1])
            ifp_put_text(draft, texts[i][0], texts[i][1]);
    ifp_put_integer(draft, "threads", row->threads);
    if (is_of_numa_node(row)) {
        ifp_put_integer(draft, "cpu_numa_node", row->cpu_numa_node);
        ifp_put_integer(draft, "memory_numa_node", row->memory_numa_node);
    }
    for (const quantity *of = quantities; of < quantities + IFP_COUNT(quantities); of++)
        if (strcmp(row->kind, of->kind) == 0)
            ifp_put_number(draft, of->plain_key, row->value * of->scale);
}

static const ifp_table *list_rows(ifp_builder *builder, const ifp_table_plan *plan, ceilings all,
                                  bool (*belongs)(const ifp_ceiling_row *row))
{
    ifp_draft draft = ifp_draft_begin(builder, plan);
    for (const ifp_ceiling_row *row = all.begin; row < all.end; row++)
        if (belongs(row))
            put_row(&draft, row);
    return ifp_draft_finish(&draft);
}

/* The least thread count above `threads`, or 0. */
static int64_t next_count(ceilings all, int64_t threads)
{
    int64_t next = 0;
    for (const ifp_ceiling_row *row = all.begin; row < all.end; row++)
        if (is_in_series(row, NULL) && row->threads > threads && (!next || row->threads < next))
            next = row->threads;
    return next;
}

static void add_series(ifp_layout *layout, ceilings all)
{
    ifp_draft draft = ifp_draft_begin(layout->builder, &threads_plan);
    ifp_draft_retitle(&draft, "gb_per_s", "Memory");
    for (int64_t threads = 0; (threads = next_count(all, threads));) {
        ifp_draft_row(&draft, 0);
        ifp_put_integer(&draft, "threads", threads);
        for (const ifp_ceiling_row *row = all.begin; row < all.end; row++)
            for (const quantity *of = quantities; of < quantities + IFP_COUNT(quantities); of++)
                if (row->threads == threads && is_in_series(row, of))
                    ifp_put_number(&draft, of->key, row->value * of->scale);
    }
    if (all.begin == all.end)
        draft.table.note = "None is known for these CPUs: `inferprof machine` measures them.";
    else if (all.begin->measured_at)
        draft.table.note =
            ifp_build_text(layout->builder, "Measured at %s.", all.begin->measured_at);
    const ifp_table *table = ifp_draft_finish(&draft);
    ifp_layout_table(layout, table);
    if (table->row_count > 1)
        ifp_layout_chart(
            layout,
            (ifp_chart){.title = "Memory bandwidth by thread count",
                        .help = "Where the line levels off, more threads cannot speed up decode.",
                        .kind = IFP_CHART_LINES,
                        .table = table,
                        .x = "threads",
                        .y = {"gb_per_s"},
                        .y_title = "Memory bandwidth"});
}

/* The highest value: the best rate, and the dearest barrier. */
static const ifp_ceiling_row *highest(ceilings all, const quantity *of)
{
    const ifp_ceiling_row *best = NULL;
    for (const ifp_ceiling_row *row = all.begin; row < all.end; row++)
        if (is_in_series(row, of) && (!best || row->value > best->value))
            best = row;
    return best;
}

static void add_figures(ifp_builder *builder, ifp_analysis *analysis, ceilings all)
{
    for (const quantity *of = quantities; of < quantities + IFP_COUNT(quantities); of++) {
        const ifp_ceiling_row *row = highest(all, of);
        if (!row)
            continue;
        ifp_figure figure = {
            .column = {of->key, of->title, of->unit, 0, "The highest at any thread count."},
            .value = {.kind = IFP_CELL_REAL, .real = row->value * of->scale},
            .detail = ifp_build_text(builder, "%d thread%s%s%s", (int)row->threads,
                                     ifp_plural((double)row->threads), row->isa ? ", " : "",
                                     row->isa ? row->isa : ""),
        };
        ifp_build_append(builder, &analysis->figures, &analysis->figure_count, &figure,
                         sizeof figure);
    }
}

static void add_notice(ifp_builder *builder, ifp_analysis *analysis, const char *note)
{
    for (size_t i = 0; i < analysis->notice_count; i++)
        if (strcmp(analysis->notices[i], note) == 0)
            return;
    ifp_build_append(builder, &analysis->notices, &analysis->notice_count, &note, sizeof note);
}

static void add_cross_check(ifp_layout *layout, ceilings all, const ifp_ceiling_row *theirs)
{
    for (const ifp_ceiling_row *ours = all.begin; ours < all.end; ours++) {
        if (!is_in_series(ours, &quantities[0]) || ours->threads != theirs->threads)
            continue;
        double excess_pct = 100 * (ours->value / theirs->value - 1);
        const char *verdict = ifp_build_text(
            layout->builder, "On %d thread%s inferprof read %s GB/s and %s %s GB/s: %s",
            (int)ours->threads, ifp_plural((double)ours->threads),
            ifp_say_number(ours->value * 1e-9).text, theirs->source,
            ifp_say_number(theirs->value * 1e-9).text,
            fabs(excess_pct) <= AGREEMENT_PCT ? "they agree within 10%."
            : excess_pct > 0 ? "ours tries huge pages and prefetching and drops slow stretches, "
                               "and theirs is a mean. Other load widens the gap."
                             : "our ceiling is too low. Measure again when the machine is quiet.");
        ifp_layout_verdict(layout, verdict);
        return;
    }
}

void ifp_add_ceiling_tables(const ifp_facts *facts, ifp_layout *layout)
{
    static const ifp_ceiling_row none;
    ifp_builder *builder = facts->builder;
    size_t count = facts->profile->ceilings.count;
    const ifp_ceiling_row *first = count > 0 ? facts->profile->ceilings.rows : &none;
    ceilings all = {first, first + (count < MAX_ROWS ? count : MAX_ROWS)};
    ifp_layout_export(layout, list_rows(builder, &all_plan, all, is_any));
    add_series(layout, all);
    ifp_layout_table(layout, list_rows(builder, &caches_plan, all, is_of_cache));
    ifp_layout_table(layout, list_rows(builder, &numa_plan, all, is_of_numa_node));
    add_figures(builder, layout->analysis, all);
    for (const ifp_ceiling_row *row = all.begin; row < all.end; row++) {
        if (row->note)
            add_notice(builder, layout->analysis, row->note);
        if (!is_ours(row) && !is_of_numa_node(row) && row->value > 0 &&
            strcmp(row->kind, "read") == 0)
            add_cross_check(layout, all, row);
    }
}
