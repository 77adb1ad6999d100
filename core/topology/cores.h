/* The physical cores that a plan may use, and the orders in which it takes them. */
#ifndef TOPOLOGY_CORES_H
#define TOPOLOGY_CORES_H

#include <inferprof/memory.h>
#include <inferprof/topology.h>

typedef enum {
    IFP_RANK_COMPACT,  /* neighbours first */
    IFP_RANK_IN_CACHE, /* among the cores that share its last-level cache */
    IFP_RANK_IN_NODE,  /* in its NUMA node, taking the caches in turn */
    IFP_RANK_IN_SOCKET,
    IFP_RANK_SPREAD, /* taking sockets, nodes and caches in turn */
    IFP_RANK_KINDS,
} ifp_ranking;

typedef struct {
    const ifp_cpu *cpu;           /* its first allowed hardware thread */
    size_t ranks[IFP_RANK_KINDS]; /* from 0; fast cores come before slow ones */
} ifp_core;

typedef struct {
    ifp_core *cores; /* in topology order */
    size_t count;
    size_t fast_count; /* `count` if all are of one kind */
    /* Every allowed CPU: one of each fast core, one of each slow core, then their siblings. */
    const ifp_cpu **cpus;
    size_t cpu_count;
} ifp_core_list;

/** The number of the cache, node or socket that `rank` counts within: -1 if unknown. */
int ifp_core_domain(const ifp_core *core, ifp_ranking rank);

/** The arrays are in `memory`. False if that runs out. */
bool ifp_list_cores(const ifp_topology *topology, const ifp_cpuset *allowed, ifp_arena *memory,
                    ifp_core_list *out);

#endif
