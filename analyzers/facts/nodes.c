#include "facts/sources/sources.h"

#include <inferprof/checked.h>
#include <string.h>

typedef struct {
    ifp_builder *builder;
    ifp_node_facts *node;
    size_t *slots; /* [IFP_MAX_CPUS]: 1 + the index in node->cpus, or 0 */
} cpu_index;

/** Adds the CPU if it is new. NULL on failure. */
static ifp_cpu_facts *find_cpu(cpu_index *index, unsigned number)
{
    ifp_node_facts *node = index->node;
    if (number >= IFP_MAX_CPUS)
        return NULL;
    if (index->slots[number] == 0) {
        ifp_cpu_facts cpu = {
            .place =
                {.number = (int)number, .core = -1, .cache = -1, .numa_node = -1, .socket = -1},
        };
        if (!ifp_build_append(index->builder, &node->cpus, &node->cpu_count, &cpu, sizeof cpu))
            return NULL;
        index->slots[number] = node->cpu_count;
    }
    return &node->cpus[index->slots[number] - 1];
}

static void add_visitor(ifp_visitors *visitors, const ifp_thread_facts *thread, double time_s)
{
    size_t capacity = IFP_COUNT(visitors->top);
    size_t rank = ifp_min_size(visitors->count++, capacity);
    for (; rank > 0 && visitors->top[rank - 1].time_s < time_s; rank--)
        if (rank < capacity)
            visitors->top[rank] = visitors->top[rank - 1];
    if (rank < capacity) {
        visitors->top[rank].thread = thread;
        visitors->top[rank].time_s = time_s;
    }
}

static void place_thread(cpu_index *index, const ifp_thread_facts *thread)
{
    for (unsigned i = 0; i < thread->cpu_time.count; i++) {
        ifp_cpu_facts *cpu = find_cpu(index, thread->cpu_time.cpus[i]);
        if (!cpu)
            return;
        cpu->busy_s += thread->cpu_time.values[i];
        double share = fmin(1, thread->cpu_time.values[i] / thread->time_s);
        if (thread->cpu_time.values[i] > 0) {
            cpu->spin_s += share * (thread->works ? thread->spin_s : fmax(thread->spin_s, 0));
            cpu->runqueue_s += share * thread->runqueue_s;
        }
        add_visitor(&cpu->ran, thread, thread->cpu_time.values[i]);
    }
    for (unsigned i = 0; i < thread->requested.count; i++) {
        ifp_cpu_facts *cpu = find_cpu(index, thread->requested.cpus[i]);
        if (cpu)
            add_visitor(&cpu->asked, thread, 0);
    }
}

/** `before` is the previous node, or NULL. */
static void read_topology(ifp_builder *builder, ifp_node_facts *node, const ifp_node_facts *before)
{
    node->why_no_place = "The machine's topology was not recorded.";
    if (!node->row->topology_xml)
        return;
    /* A cluster's nodes are mostly the same, and each reading forks this large process. */
    if (before && before->row->topology_xml &&
        strcmp(before->row->topology_xml, node->row->topology_xml) == 0) {
        node->topology = before->topology;
        node->why_no_place = before->why_no_place;
        return;
    }
    ifp_error error;
    ifp_status status = ifp_topology_from_xml(node->row->topology_xml, &node->topology, &error);
    if (status == IFP_OK)
        node->why_no_place = "The machine's topology does not say.";
    else
        node->why_no_place =
            ifp_build_text(builder, "The profile's topology cannot be read: %s", error.message);
}

static void list_cpus(const ifp_facts *facts, cpu_index *index)
{
    ifp_node_facts *node = index->node;
    for (size_t i = 0; node->topology && i < node->topology->cpu_count; i++) {
        ifp_cpu_facts *cpu = find_cpu(index, (unsigned)node->topology->cpus[i].number);
        if (cpu)
            cpu->place = node->topology->cpus[i];
    }
    for (unsigned i = 0; i < node->allowed.count; i++) {
        ifp_cpu_facts *cpu = find_cpu(index, node->allowed.cpus[i]);
        if (cpu)
            cpu->allowed = true;
    }
    for (size_t i = 0; facts->threads.all && i < node->processes.count; i++) {
        ifp_selection threads = facts->threads.of_process[node->processes.rows[i]];
        for (size_t j = 0; j < threads.count; j++)
            place_thread(index, &facts->threads.all[threads.rows[j]]);
    }
}

/* If no thread was seen anywhere, the CPUs were not watched: they need not have been idle. */
static void doubt_idle_node(ifp_node_facts *node)
{
    for (size_t i = 0; i < node->cpu_count; i++)
        if (node->cpus[i].ran.count > 0)
            return;
    for (size_t i = 0; i < node->cpu_count; i++)
        node->cpus[i].busy_s = node->cpus[i].spin_s = node->cpus[i].runqueue_s = NAN;
}

void ifp_read_nodes(ifp_facts *facts)
{
    const ifp_profile *profile = facts->profile;
    ifp_builder *builder = facts->builder;
    facts->nodes = ifp_build_array(builder, profile->nodes.count, sizeof *facts->nodes);
    const ifp_selection *processes =
        IFP_GROUP(builder, profile->processes, ifp_process_row, node, profile->nodes.count);
    const ifp_selection *ranks =
        IFP_GROUP(builder, profile->ranks, ifp_rank_row, node, profile->nodes.count);
    size_t *slots = ifp_build_array(builder, IFP_MAX_CPUS, sizeof *slots);

    for (size_t i = 0; builder->status == IFP_OK && i < profile->nodes.count; i++) {
        ifp_node_facts *node = &facts->nodes[i];
        node->row = &profile->nodes.rows[i];
        node->label = node->row->host ? node->row->host : ifp_build_text(builder, "node %zu", i);
        node->processes = processes[i];
        node->ranks = ranks[i];
        node->allowed = ifp_cpu_list_cell(builder, node->row->allowed_cpus);
        read_topology(builder, node, i > 0 ? node - 1 : NULL);
        memset(slots, 0, IFP_MAX_CPUS * sizeof *slots);
        list_cpus(facts, &(cpu_index){builder, node, slots});
        doubt_idle_node(node);
    }
}
