/* Dividing a machine among replicas. */
#ifndef INFERPROF_PARTS_H
#define INFERPROF_PARTS_H

#include <inferprof/memory.h>
#include <inferprof/topology.h>

#define IFP_MAX_CPU_PARTS 4096

typedef struct {
    ifp_cpuset set;
    /* The same CPUs in the order in which threads take them: one of each core, fast cores first
     * and caches in turn, then their SMT siblings. */
    const unsigned *cpus;
    unsigned cpu_count, core_count; /* at least 1 */
    int numa_node;                  /* the lowest of its nodes; -1 if unknown */
    bool spans_nodes;
} ifp_part;

typedef struct {
    const ifp_part *parts; /* neighbours on the machine are neighbours here */
    size_t count;
    ifp_arena memory; /* release this when done */
} ifp_division;

/**
 * Cuts `allowed` (NULL: what the topology allows) into `count` parts: between NUMA nodes, then
 * between last-level caches, then between cores, with fast and slow cores dealt out evenly. A node
 * or cache that is much smaller than a part stays unused. Parts share a core only if there are more
 * of them than cores, and a CPU only if there are more than CPUs.
 */
ifp_status ifp_divide_cpus(const ifp_topology *topology, const ifp_cpuset *allowed, size_t count,
                           ifp_division *out, ifp_error *err);

#endif
