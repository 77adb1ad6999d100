/* How much of the weights came from another NUMA node than the reader's. */
#include "views/placement.h"

#include "facts/placement.h"

static const ifp_column columns[] = {
    {"thread", "Thread", IFP_UNIT_TEXT, 0, "T and the thread's number in its team."},
    IFP_NODE_COLUMN,
    IFP_PID_COLUMN,
    {"tid", "TID", IFP_UNIT_ID, 0, "The operating system's number for the thread."},
    {"name", "Process", IFP_UNIT_TEXT, 0, "The program's name."},
    {"cpu_numa_nodes", "Ran on nodes", IFP_UNIT_TEXT, 0, "The NUMA nodes of its CPUs."},
    {"numa_node", "NUMA node", IFP_UNIT_ID, 0, "The one that held the pages."},
    {"bytes", "Weights read", IFP_UNIT_BYTES, 0,
     "Estimated from the samples. Weights count again in every pass that reads them."},
    {"share_pct", "Share", IFP_UNIT_PERCENT, IFP_COLUMN_BAR, "Of the process's reads of weights."},
    {"remote_pct", "Remote", IFP_UNIT_PERCENT, IFP_COLUMN_BAR,
     "The share that was read by a thread on another NUMA node than the page's. Memory without "
     "CPUs of its own is local to the CPUs that it is attached to."},
    {"mapped_pct", "From a mapped file", IFP_UNIT_PERCENT, 0,
     "The share that lay in the page cache, which outlasts the run. The rest was a copy."},
    {"policy", "Memory policy", IFP_UNIT_TEXT, 0,
     "As numactl sets it. By default it is local: a page goes to the node of its first user."},
    {"storage_bytes", "Read from storage", IFP_UNIT_BYTES, 0,
     "By the whole process. Far less than the model's size means that it was cached already."},
    {"samples", "Samples", IFP_UNIT_COUNT, 0, "Reads whose two nodes the kernel was asked for."},
};

static const ifp_table_plan process_plan = {
    "weight_reads",
    "Reads of weights",
    "Whether the threads found the weights on their own NUMA node.",
    IFP_VOCABULARY(columns),
    IFP_PICK("node", "pid", "name", "bytes", "remote_pct", "mapped_pct", "policy", "storage_bytes",
             "samples"),
};

static const ifp_table_plan node_plan = {
    "weight_reads_by_node",
    "Reads of weights by NUMA node",
    "Which nodes' memory served them.",
    IFP_VOCABULARY(columns),
    IFP_PICK("node", "pid", "numa_node", "bytes", "share_pct", "remote_pct"),
};

static const ifp_table_plan thread_plan = {
    "weight_reads_by_thread",
    "Reads of weights by thread",
    "A thread with many remote reads is slower, and the others wait for it.",
    IFP_VOCABULARY(columns),
    IFP_PICK("thread", "node", "pid", "tid", "cpu_numa_nodes", "bytes", "remote_pct", "samples"),
};

static void add_row(const ifp_facts *facts, ifp_draft *draft, const ifp_process_row *process,
                    double bytes, double remote_bytes)
{
    ifp_draft_row(draft, 0);
    ifp_put_process(facts, draft, process);
    ifp_put_number(draft, "bytes", bytes);
    ifp_put_number(draft, "remote_pct", ifp_percent(remote_bytes, bytes));
}

static void add_process(const ifp_facts *facts, ifp_draft *draft, const ifp_process_row *process,
                        const ifp_weight_reads *reads)
{
    const ifp_memory_policy_row *row = ifp_memory_policy_of(facts, process->id);
    add_row(facts, draft, process, reads->bytes, reads->remote_bytes);
    ifp_put_text(draft, "name", ifp_process_name(process));
    ifp_put_number(draft, "mapped_pct", ifp_percent(reads->mapped_bytes, reads->bytes));
    ifp_put_text(draft, "policy", row ? ifp_say_memory_policy(facts, row) : NULL);
    ifp_put_integer(draft, "storage_bytes", row ? row->storage_bytes : IFP_UNKNOWN);
    ifp_put_number(draft, "samples", reads->samples);
}

static void add_nodes(const ifp_facts *facts, ifp_draft *draft, const ifp_process_row *process,
                      const ifp_node_facts *host, const ifp_weight_reads *reads)
{
    const ifp_numa_path *paths = reads->traffic.paths;
    ifp_cpuset holders = {0};
    for (size_t i = 0; i < reads->traffic.count; i++)
        ifp_cpuset_add(&holders, paths[i].memory_node);
    for (int node = -1; (node = ifp_cpuset_next(&holders, node)) >= 0;) {
        double bytes = 0, remote_bytes = 0;
        for (size_t i = 0; i < reads->traffic.count; i++) {
            double served = paths[i].memory_node == (size_t)node ? paths[i].bytes : 0;
            bytes += served;
            remote_bytes += ifp_is_remote(host, paths[i]) ? served : 0;
        }
        add_row(facts, draft, process, bytes, remote_bytes);
        ifp_put_integer(draft, "numa_node", node);
        ifp_put_number(draft, "share_pct", ifp_percent(bytes, reads->bytes));
    }
}

static void add_thread(const ifp_facts *facts, ifp_draft *draft, const ifp_node_facts *host,
                       size_t index)
{
    const ifp_thread_facts *thread = &facts->threads.all[index];
    ifp_weight_reads reads = ifp_weight_reads_of(facts, host, (ifp_selection){&index, 1});
    if (reads.traffic.count == 0)
        return;
    ifp_cpuset nodes = {0};
    for (size_t i = 0; i < reads.traffic.count; i++)
        ifp_cpuset_add(&nodes, reads.traffic.paths[i].cpu_node);
    add_row(facts, draft, thread->process, reads.bytes, reads.remote_bytes);
    ifp_put_text(draft, "thread", thread->label);
    ifp_put_integer(draft, "tid", thread->row->tid);
    ifp_put_text(draft, "cpu_numa_nodes", ifp_cpus_cell(facts->builder, &nodes).text);
    ifp_put_number(draft, "samples", reads.samples);
}

void ifp_add_weight_reads(const ifp_facts *facts, ifp_layout *layout)
{
    const ifp_profile *profile = facts->profile;
    ifp_draft processes = ifp_draft_begin(facts->builder, &process_plan);
    ifp_draft nodes = ifp_draft_begin(facts->builder, &node_plan);
    ifp_draft threads = ifp_draft_begin(facts->builder, &thread_plan);
    ifp_hide_sole_process(facts, &processes);
    ifp_hide_sole_process(facts, &nodes);
    ifp_hide_sole_process(facts, &threads);
    for (size_t i = 0; profile->weight_reads.count > 0 && i < profile->processes.count; i++) {
        const ifp_process_row *process = &profile->processes.rows[i];
        ifp_selection own = facts->threads.of_process[i];
        const ifp_node_facts *host = &facts->nodes[process->node];
        ifp_weight_reads reads = ifp_weight_reads_of(facts, host, own);
        if (reads.traffic.count == 0 || !host->topology)
            continue;
        add_process(facts, &processes, process, &reads);
        add_nodes(facts, &nodes, process, host, &reads);
        for (size_t j = 0; j < own.count; j++)
            add_thread(facts, &threads, host, own.rows[j]);
    }
    processes.table.note = ifp_omission_rule(facts, "weight_reads");
    ifp_layout_folded(layout, ifp_draft_finish(&processes), IFP_UNFOLDED_MEMBERS,
                      (ifp_likeness){.same = {"name", "policy"}});
    ifp_layout_folded(layout, ifp_draft_finish(&nodes), IFP_UNFOLDED_MEMBERS,
                      (ifp_likeness){.same = {"numa_node"}});
    ifp_layout_folded(layout, ifp_draft_finish(&threads), IFP_UNFOLDED_THREADS,
                      (ifp_likeness){.same = {"cpu_numa_nodes"}});
}
