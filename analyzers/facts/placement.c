#include "facts/placement.h"

#include <stdlib.h>

#define MAX_PATHS 1024 /* all between 32 nodes */
#define LEAST_USE 0.05 /* of the reads, for a node to count as one that the threads use */

void ifp_add_traffic(ifp_builder *builder, ifp_numa_traffic *traffic, ifp_numa_path path)
{
    for (size_t i = 0; i < traffic->count; i++) {
        ifp_numa_path *known = &traffic->paths[i];
        if (known->cpu_node == path.cpu_node && known->memory_node == path.memory_node) {
            known->bytes += path.bytes;
            return;
        }
    }
    if (path.bytes > 0 && traffic->count < MAX_PATHS)
        ifp_build_append(builder, &traffic->paths, &traffic->count, &path, sizeof path);
}

static bool is_numa_node(int64_t number)
{
    return number >= 0 && number < IFP_NUMA_NODE_LIMIT;
}

ifp_cpuset ifp_numa_nodes_with_cpus(const ifp_node_facts *node)
{
    ifp_cpuset nodes = {0};
    for (size_t i = 0; i < node->cpu_count; i++)
        if (is_numa_node(node->cpus[i].place.numa_node))
            ifp_cpuset_add(&nodes, (size_t)node->cpus[i].place.numa_node);
    return nodes;
}

ifp_cpuset ifp_numa_nodes_in_use(ifp_numa_traffic traffic)
{
    double bytes[IFP_NUMA_NODE_LIMIT] = {0}, all = 0;
    for (size_t i = 0; i < traffic.count; i++) {
        bytes[traffic.paths[i].cpu_node] += traffic.paths[i].bytes;
        all += traffic.paths[i].bytes;
    }
    size_t count = 0;
    for (size_t i = 0; i < IFP_NUMA_NODE_LIMIT; i++)
        count += bytes[i] > 0;
    ifp_cpuset used = {0};
    for (size_t i = 0; i < IFP_NUMA_NODE_LIMIT; i++)
        if (bytes[i] > 0 && bytes[i] >= all * fmin(LEAST_USE, 0.5 / (double)count))
            ifp_cpuset_add(&used, i);
    return used;
}

ifp_cpuset ifp_busy_numa_nodes(const ifp_facts *facts, const ifp_node_facts *host,
                               ifp_selection threads)
{
    ifp_numa_traffic time = {0}; /* threads read in proportion to it */
    for (size_t i = 0; host->topology && i < threads.count; i++) {
        const ifp_thread_facts *thread = &facts->threads.all[threads.rows[i]];
        for (unsigned j = 0; j < thread->cpu_time.count; j++) {
            const ifp_cpu *cpu = ifp_topology_find(host->topology, thread->cpu_time.cpus[j]);
            if (cpu && is_numa_node(cpu->numa_node))
                ifp_add_traffic(
                    facts->builder, &time,
                    (ifp_numa_path){(size_t)cpu->numa_node, 0, thread->cpu_time.values[j]});
        }
    }
    return ifp_numa_nodes_in_use(time);
}

bool ifp_is_remote(const ifp_node_facts *node, ifp_numa_path path)
{
    const ifp_topology *topology = node->topology;
    if (!topology || path.cpu_node == path.memory_node)
        return false;
    for (size_t i = 0; i < topology->numa_node_count; i++) {
        const ifp_cpuset *near = &topology->numa_nodes[i].cpu_nodes;
        if (topology->numa_nodes[i].number == path.memory_node)
            return ifp_cpuset_has(near, path.memory_node) ||
                   (!ifp_cpuset_has(near, path.cpu_node) && ifp_cpuset_next(near, -1) >= 0);
    }
    return false;
}

/* Rows of both tables start with the id that they are sorted by. */
static int compare_ids(const void *id, const void *row)
{
    int64_t a = *(const int64_t *)id, b = *(const int64_t *)row;
    return (a > b) - (a < b);
}

static double busiest_node_bytes(const ifp_numa_traffic *traffic)
{
    double most = 0;
    for (size_t i = 0; i < traffic->count; i++) {
        double bytes = 0;
        for (size_t j = 0; j < traffic->count; j++)
            if (traffic->paths[j].cpu_node == traffic->paths[i].cpu_node)
                bytes += traffic->paths[j].bytes;
        most = fmax(most, bytes);
    }
    return most;
}

static void add_thread(const ifp_facts *facts, const ifp_node_facts *host, int64_t thread,
                       ifp_weight_reads *sum)
{
    const ifp_weight_read_row *rows = facts->profile->weight_reads.rows;
    size_t count = facts->profile->weight_reads.count;
    const ifp_weight_read_row *row = bsearch(&thread, rows, count, sizeof *rows, compare_ids);
    while (row && row > rows && row[-1].thread == thread)
        row--;
    ifp_numa_traffic own = {0};
    for (; row && row < rows + count && row->thread == thread; row++) {
        if (!is_numa_node(row->cpu_numa_node) || !is_numa_node(row->memory_numa_node))
            continue;
        ifp_numa_path path = {(size_t)row->cpu_numa_node, (size_t)row->memory_numa_node,
                              (double)row->bytes};
        double remote_bytes = ifp_is_remote(host, path) ? path.bytes : 0;
        sum->samples += (double)row->samples;
        sum->bytes += path.bytes;
        sum->remote_bytes += remote_bytes;
        sum->mapped_bytes += row->mapped ? path.bytes : 0;
        sum->mapped_remote_bytes += row->mapped ? remote_bytes : 0;
        sum->strayed_bytes += path.bytes;
        ifp_add_traffic(facts->builder, &own, path);
        ifp_add_traffic(facts->builder, &sum->traffic, path);
    }
    sum->strayed_bytes -= busiest_node_bytes(&own);
}

ifp_weight_reads ifp_weight_reads_of(const ifp_facts *facts, const ifp_node_facts *host,
                                     ifp_selection threads)
{
    ifp_weight_reads sum = {0};
    for (size_t i = 0; facts->profile->weight_reads.count > 0 && i < threads.count; i++)
        add_thread(facts, host, facts->threads.all[threads.rows[i]].row->id, &sum);
    return sum;
}

const ifp_memory_policy_row *ifp_memory_policy_of(const ifp_facts *facts, int64_t process)
{
    const ifp_memory_policy_row *rows = facts->profile->memory_policies.rows;
    size_t count = facts->profile->memory_policies.count;
    return count > 0 ? bsearch(&process, rows, count, sizeof *rows, compare_ids) : NULL;
}

const char *ifp_say_memory_policy(const ifp_facts *facts, const ifp_memory_policy_row *row)
{
    if (!row->numa_nodes)
        return row->policy;
    return ifp_build_text(facts->builder, "%s %s", ifp_text_or(row->policy, "for nodes"),
                          row->numa_nodes);
}

/* Each path's `bytes` are those of one second. */
static ifp_numa_traffic measured_rates(const ifp_facts *facts, const ifp_node_facts *node)
{
    ifp_numa_traffic rates = {0};
    for (size_t i = 0; i < facts->profile->ceilings.count && rates.count < MAX_PATHS; i++) {
        const ifp_ceiling_row *row = &facts->profile->ceilings.rows[i];
        if (row->node != node->row->id || !is_numa_node(row->cpu_numa_node) ||
            !is_numa_node(row->memory_numa_node) || !(row->value > 0) || row->disturbed == 1 ||
            !ifp_same_text(row->level, "memory"))
            continue;
        ifp_numa_path rate = {(size_t)row->cpu_numa_node, (size_t)row->memory_numa_node,
                              row->value};
        ifp_build_append(facts->builder, &rates.paths, &rates.count, &rate, sizeof rate);
    }
    return rates;
}

/* On a large machine not every pair is measured. The others get the mean of their kind. */
static double rate_between(ifp_numa_traffic rates, size_t cpu_node, size_t memory_node)
{
    double sum = 0, count = 0;
    for (size_t i = 0; i < rates.count; i++) {
        const ifp_numa_path *rate = &rates.paths[i];
        if (rate->cpu_node == cpu_node && rate->memory_node == memory_node)
            return rate->bytes;
        if ((rate->cpu_node == rate->memory_node) == (cpu_node == memory_node)) {
            sum += rate->bytes;
            count++;
        }
    }
    return ifp_quotient(sum, count);
}

/* Threads meet at barriers, so the slowest node counts: for its own reads, or for serving all the
 * reads of its memory. */
ifp_traffic_time ifp_time_traffic(const ifp_facts *facts, const ifp_node_facts *node,
                                  ifp_numa_traffic traffic)
{
    ifp_numa_traffic rates = measured_rates(facts, node);
    struct {
        double reading_s, serving_s, local_s;
    } nodes[IFP_NUMA_NODE_LIMIT] = {0};
    ifp_traffic_time time = {0, 0};
    for (size_t i = 0; i < traffic.count; i++) {
        ifp_numa_path path = traffic.paths[i];
        size_t from = path.cpu_node, to = ifp_is_remote(node, path) ? path.memory_node : from;
        double reading_s = nodes[from].reading_s += path.bytes / rate_between(rates, from, to);
        double serving_s = nodes[to].serving_s += path.bytes / rate_between(rates, to, to);
        double local_s = nodes[from].local_s += path.bytes / rate_between(rates, from, from);
        if (isnan(reading_s + local_s))
            return (ifp_traffic_time){NAN, NAN};
        time.time_s = fmax(time.time_s, fmax(reading_s, serving_s));
        time.local_time_s = fmax(time.local_time_s, local_s);
    }
    return time;
}
