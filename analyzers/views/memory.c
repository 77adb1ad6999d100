/* Major faults, swap, and the NUMA nodes of the large mappings. */
#include "views/placement.h"

static const ifp_column columns[] = {
    IFP_NODE_COLUMN,
    IFP_PID_COLUMN,
    {"name", "Process", IFP_UNIT_TEXT, 0, "The program's name."},
    {"major_faults", "Major faults", IFP_UNIT_COUNT, 0,
     "Page faults that waited for a disk or for swap. They are normal while a cold file is "
     "loaded."},
    {"first_fault_s", "From", IFP_UNIT_SECONDS, 0, "No fault came earlier in the run than this."},
    {"last_fault_s", "Until", IFP_UNIT_SECONDS, 0, "No fault came later in the run than this."},
    {"swap_bytes", "In swap", IFP_UNIT_BYTES, 0,
     "The most of its memory that was seen in swap. It is read only when there are faults."},
    {"kind", "Mappings", IFP_UNIT_TEXT, 0,
     "A mapped model file, or anonymous memory: copied weights, the KV cache and buffers."},
    {"numa_node", "NUMA node", IFP_UNIT_ID, 0, "The operating system's number for it."},
    {"bytes", "In memory", IFP_UNIT_BYTES, 0, "Estimated from the sample."},
    {"sampled_pages", "Pages sampled", IFP_UNIT_COUNT, 0, "Those that were found on this node."},
    {"at_s", "Sampled at", IFP_UNIT_SECONDS, 0, "From the start of the run."},
};

static const ifp_table_plan faults_plan = {
    "faults",
    "Major faults",
    "How often each process waited for a page to be read, and when.",
    IFP_VOCABULARY(columns),
    IFP_PICK("node", "pid", "name", "major_faults", "first_fault_s", "last_fault_s", "swap_bytes"),
};

static const ifp_table_plan pages_plan = {
    "pages",
    "Memory by NUMA node",
    "Where the pages of mappings of 32 MiB or more lay.",
    IFP_VOCABULARY(columns),
    IFP_PICK("node", "pid", "kind", "numa_node", "bytes", "sampled_pages", "at_s"),
};

static void add_process(const ifp_facts *facts, ifp_draft *draft, const ifp_process_row *process,
                        ifp_selection rows)
{
    double faults = 0, first_s = NAN, last_s = NAN, swap_bytes = NAN;
    for (size_t i = 0; i < rows.count; i++) {
        const ifp_fault_row *row = &facts->profile->faults.rows[rows.rows[i]];
        if (row->major_faults <= 0)
            continue;
        faults += (double)row->major_faults;
        first_s = fmin(first_s, row->start_s);
        last_s = fmax(last_s, row->end_s);
        swap_bytes = fmax(swap_bytes, ifp_known((double)row->swap_bytes));
    }
    ifp_draft_row(draft, 0);
    ifp_put_process(facts, draft, process);
    ifp_put_text(draft, "name", ifp_process_name(process));
    ifp_put_number(draft, "major_faults", faults);
    if (faults == 0)
        return;
    ifp_put_number(draft, "first_fault_s", first_s);
    ifp_put_number(draft, "last_fault_s", last_s);
    ifp_put_number(draft, "swap_bytes", swap_bytes);
}

static const ifp_table *fault_table(const ifp_facts *facts)
{
    const ifp_profile *profile = facts->profile;
    ifp_draft draft = ifp_draft_begin(facts->builder, &faults_plan);
    ifp_hide_sole_process(facts, &draft);
    const ifp_selection *rows = IFP_GROUP(facts->builder, profile->faults, ifp_fault_row, process,
                                          profile->processes.count);
    for (size_t i = 0; rows && i < profile->processes.count; i++)
        if (rows[i].count > 0)
            add_process(facts, &draft, &profile->processes.rows[i], rows[i]);
    return ifp_draft_finish(&draft);
}

static const char *why_no_pages(const ifp_facts *facts)
{
    const ifp_profile *profile = facts->profile;
    const char *rule = ifp_omission_rule(facts, "pages");
    if (rule)
        return rule;
    const ifp_topology *topology = profile->nodes.count > 0 ? facts->nodes[0].topology : NULL;
    if (profile->pages.count == 0 && topology && topology->numa_node_count > 1)
        return "No pages were sampled. That takes a mapping of 32 MiB, and half a second.";
    return NULL;
}

static const ifp_table *page_table(const ifp_facts *facts)
{
    const ifp_profile *profile = facts->profile;
    ifp_draft draft = ifp_draft_begin(facts->builder, &pages_plan);
    ifp_hide_sole_process(facts, &draft);
    for (size_t i = 0; i < profile->pages.count; i++) {
        const ifp_page_row *row = &profile->pages.rows[i];
        if (row->sampled_pages <= 0)
            continue;
        ifp_draft_row(&draft, 0);
        ifp_put_process(facts, &draft, &profile->processes.rows[row->process]);
        ifp_put_text(&draft, "kind", row->kind);
        ifp_put_integer(&draft, "numa_node", row->numa_node);
        ifp_put_integer(&draft, "bytes", row->bytes);
        ifp_put_integer(&draft, "sampled_pages", row->sampled_pages);
        ifp_put_number(&draft, "at_s", row->at_s);
    }
    draft.table.note = why_no_pages(facts);
    return ifp_draft_finish(&draft);
}

void ifp_add_memory(const ifp_facts *facts, ifp_layout *layout)
{
    ifp_add_weight_reads(facts, layout);
    ifp_layout_folded(layout, fault_table(facts), IFP_UNFOLDED_MEMBERS,
                      (ifp_likeness){.same = {"name"}});
    ifp_layout_folded(layout, page_table(facts), IFP_UNFOLDED_MEMBERS,
                      (ifp_likeness){.same = {"kind"}});
}
