/* The tree from which a report draws the machine. */
#include "views/views.h"

#define UNFOLDED_NODES 4

static const ifp_column columns[] = {
    {"kind", "Kind", IFP_UNIT_TEXT, 0, "node, socket, numa, cache, core or cpu."},
    {"label", "Part", IFP_UNIT_TEXT, 0, "The part's name and number."},
    {"allowed", "Allowed", IFP_UNIT_TEXT, 0,
     "Whether the command could use one of its CPUs when it started."},
    {"busy_pct", "Busy", IFP_UNIT_PERCENT, IFP_COLUMN_BAR,
     "The share of the run's wall time for which its threads ran here: the mean over the CPUs."},
    {"useful_pct", "Useful", IFP_UNIT_PERCENT, 0, "The part of Busy that was not spinning."},
    {"spin_pct", "Spin", IFP_UNIT_PERCENT, 0,
     "The rest. The spin of a thread that moved is shared out by its time on each CPU."},
    {"runqueue_pct", "Run queue", IFP_UNIT_PERCENT, 0,
     "Likewise, the time for which its threads were ready but had no CPU. It can pass 100%."},
    {"threads", "Ran here", IFP_UNIT_TEXT, 0, "The threads seen on the CPU, the longest first."},
};

static const ifp_table_plan plan = {
    "machine",
    "Machine",
    "Sockets, NUMA nodes, last-level caches, cores and CPUs, with what the run's threads did "
    "there.",
    IFP_TABLE_TREE,
    IFP_VOCABULARY(columns),
};

enum {
    SOCKET,
    NUMA_NODE,
    CACHE,
    CORE,
    CPU,
    LEVEL_COUNT,
};

static const struct {
    const char *kind;
    const char *title;
} levels[LEVEL_COUNT] = {
    [SOCKET] = {"socket", "Socket"}, [NUMA_NODE] = {"numa", "NUMA node"},
    [CACHE] = {"cache", "Cache"},    [CORE] = {"core", "Core"},
    [CPU] = {"cpu", "CPU"},
};

static int number_at(const ifp_cpu_facts *cpu, int level)
{
    const ifp_cpu *place = &cpu->place;
    const int numbers[LEVEL_COUNT] = {place->socket, place->numa_node, place->cache, place->core,
                                      place->number};
    return numbers[level];
}

static const char *make_label(ifp_builder *builder, const ifp_cpu_facts *cpu, int level)
{
    const ifp_cpu *place = &cpu->place;
    if (level == CACHE && place->cache_level > 0 && place->cache_bytes > 0)
        return ifp_build_text(builder, "L%d #%d (%.4g MiB)", place->cache_level, place->cache,
                              (double)place->cache_bytes / 0x1p20);
    return ifp_build_text(builder, "%s %d", levels[level].title, number_at(cpu, level));
}

static void add_part(const ifp_facts *facts, ifp_draft *draft, unsigned depth,
                     const ifp_node_facts *node, size_t first, size_t end)
{
    bool allowed = false;
    double busy_s = 0, spin_s = 0, runqueue_s = 0;
    for (size_t i = first; i < end; i++) {
        allowed |= node->cpus[i].allowed;
        busy_s += node->cpus[i].busy_s;
        spin_s += node->cpus[i].spin_s;
        runqueue_s += node->cpus[i].runqueue_s;
    }
    ifp_draft_row(draft, depth);
    ifp_put_cell(draft, "allowed", ifp_allowed_cell(node, allowed));
    double whole_s = facts->profile->run.wall_s * (double)(end - first);
    const char *why = ifp_text_or(facts->threads.why_no_spin, "No thread was watched.");
    ifp_put_number(draft, "busy_pct", ifp_percent(busy_s, whole_s));
    ifp_put_number_or(draft, "useful_pct", ifp_percent(busy_s - spin_s, whole_s), why);
    ifp_put_number_or(draft, "spin_pct", ifp_percent(spin_s, whole_s), why);
    ifp_put_number(draft, "runqueue_pct", ifp_percent(runqueue_s, whole_s));
}

/** The end of the CPUs from `first` on that share its part at `level`, and at the levels above. */
static size_t part_end(const ifp_node_facts *node, size_t first, int level)
{
    size_t end = first + 1;
    for (; end < node->cpu_count; end++)
        for (int above = 0; above <= level; above++)
            if (number_at(&node->cpus[end], above) != number_at(&node->cpus[first], above))
                return end;
    return end;
}

/* A level that the machine lacks is skipped. A cache that spans NUMA nodes appears in each. */
static void add_parts(const ifp_facts *facts, ifp_draft *draft, const ifp_node_facts *node)
{
    size_t ends[LEVEL_COUNT] = {0};
    for (size_t i = 0; i < node->cpu_count; i++) {
        const ifp_cpu_facts *cpu = &node->cpus[i];
        unsigned depth = 0;
        for (int level = 0; level < LEVEL_COUNT; level++) {
            if (number_at(cpu, level) < 0)
                continue;
            depth++;
            if (i < ends[level])
                continue;
            ends[level] = part_end(node, i, level);
            add_part(facts, draft, depth, node, i, ends[level]);
            ifp_put_text(draft, "kind", levels[level].kind);
            ifp_put_text(draft, "label", make_label(facts->builder, cpu, level));
        }
        ifp_put_cell(draft, "threads", ifp_visitors_cell(facts->builder, &cpu->ran));
    }
}

/** The first of each group of alike nodes, whole. */
static const ifp_table *fold_nodes(ifp_builder *builder, const ifp_table *all)
{
    ifp_likeness likeness = {.same = {"kind"}};
    ifp_groups groups = ifp_group_kinds(builder, ifp_row_kinds(builder, all, likeness),
                                        ifp_root_rows(builder, all), likeness);
    ifp_draft draft = ifp_draft_begin(builder, &plan);
    draft.table.note = all->note;
    draft.table.help = ifp_build_text(
        builder, "%s Of nodes whose CPUs were alike in use, the first is drawn.", plan.help);
    for (const ifp_selection *group = groups.items; group < groups.items + groups.count; group++) {
        size_t first = group->rows[0], end = ifp_subtree_end(all, first);
        for (size_t row = first; row < end; row++) {
            ifp_draft_row(&draft, all->rows[row].depth);
            for (size_t i = 0; i < IFP_COUNT(columns); i++)
                ifp_put_cell(&draft, columns[i].key, all->rows[row].cells[i]);
            if (row == first && group->count > 1)
                ifp_put_text(&draft, "label",
                             ifp_build_text(builder, "%s, and %zu more like it",
                                            ifp_table_cell(all, row, "label")->text,
                                            group->count - 1));
        }
    }
    return ifp_draft_finish(&draft);
}

void ifp_add_machine(const ifp_facts *facts, ifp_layout *layout)
{
    ifp_draft draft = ifp_draft_begin(facts->builder, &plan);
    for (size_t i = 0; i < facts->profile->nodes.count; i++) {
        const ifp_node_facts *node = &facts->nodes[i];
        add_part(facts, &draft, 0, node, 0, node->cpu_count);
        ifp_put_text(&draft, "kind", "node");
        ifp_put_text(&draft, "label", node->label);
        add_parts(facts, &draft, node);
        if (!node->topology)
            draft.table.note = node->why_no_place;
    }
    const ifp_table *all = ifp_draft_finish(&draft);
    ifp_layout_export(layout, all);
    layout->analysis->machine =
        facts->profile->nodes.count > UNFOLDED_NODES ? fold_nodes(facts->builder, all) : all;
}
