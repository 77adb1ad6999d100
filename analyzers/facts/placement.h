/* Between which NUMA nodes some threads' reads of weights went, and what that costs. */
#ifndef ANALYZERS_FACTS_PLACEMENT_H
#define ANALYZERS_FACTS_PLACEMENT_H

#include "facts/facts.h"

#define IFP_NUMA_NODE_LIMIT 1024 /* Linux's own */
#define IFP_LEAST_REMOTE 0.25    /* the share of reads above which their placement is a fault */

typedef struct {
    size_t cpu_node, memory_node; /* below that limit */
    double bytes;
} ifp_numa_path;

typedef struct {
    ifp_numa_path *paths;
    size_t count;
} ifp_numa_traffic;

/** Adds to the path of the same two nodes. */
void ifp_add_traffic(ifp_builder *builder, ifp_numa_traffic *traffic, ifp_numa_path path);

ifp_cpuset ifp_numa_nodes_with_cpus(const ifp_node_facts *node);
/** Those whose CPUs made more than a few of the reads. */
ifp_cpuset ifp_numa_nodes_in_use(ifp_numa_traffic traffic);
/** Likewise, by the threads' CPU time. */
ifp_cpuset ifp_busy_numa_nodes(const ifp_facts *facts, const ifp_node_facts *host,
                               ifp_selection threads);

/**
 * A node without CPUs, such as one of HBM, is local to the CPUs that it is attached to, and to all
 * where the topology does not say.
 */
bool ifp_is_remote(const ifp_node_facts *node, ifp_numa_path path);

typedef struct {
    ifp_numa_traffic traffic;
    double samples, bytes, remote_bytes;
    double mapped_bytes, mapped_remote_bytes;
    double strayed_bytes; /* read by a thread while it was away from its usual node */
} ifp_weight_reads;

/** Of threads of one host. All zero if none was sampled. */
ifp_weight_reads ifp_weight_reads_of(const ifp_facts *facts, const ifp_node_facts *host,
                                     ifp_selection threads);

/** NULL if the process has no such row. */
const ifp_memory_policy_row *ifp_memory_policy_of(const ifp_facts *facts, int64_t process);

/** Such as "interleave 0-1"; NULL if it is unknown. */
const char *ifp_say_memory_policy(const ifp_facts *facts, const ifp_memory_policy_row *row);

/** The least time that the traffic takes, and that it would take if all of it were local. */
typedef struct {
    double time_s, local_time_s;
} ifp_traffic_time;

/** Both are NAN unless the bandwidth between the host's NUMA nodes has been measured. */
ifp_traffic_time ifp_time_traffic(const ifp_facts *facts, const ifp_node_facts *node,
                                  ifp_numa_traffic traffic);

#endif
