/* The ways to place a program's threads on a machine that are worth measuring. */
#ifndef INFERPROF_PLAN_H
#define INFERPROF_PLAN_H

#include <inferprof/memory.h>
#include <inferprof/topology.h>

#define IFP_MAX_PLACEMENTS 64

typedef enum {
    IFP_MEMORY_DEFAULT,
    IFP_MEMORY_INTERLEAVE,
    IFP_MEMORY_BIND
} ifp_memory_policy;
typedef enum {
    IFP_WAIT_DEFAULT,
    IFP_WAIT_ACTIVE,
    IFP_WAIT_PASSIVE
} ifp_wait_policy;

typedef struct {
    const char *name; /* short, and unique in its plan */
    unsigned threads;
    const unsigned *cpus; /* [threads] the operating system's numbers; NULL when unpinned */
    ifp_memory_policy memory;
    const char *numa_nodes; /* the list that `memory` applies to; NULL for the default policy */
    ifp_wait_policy wait;
    unsigned replicas; /* that divide `threads` and `cpus` among them; 0 for one team */
} ifp_placement;

static inline unsigned ifp_placement_replicas(const ifp_placement *placement)
{
    return placement->replicas > 1 ? placement->replicas : 1;
}

/** The threads of one replica. */
static inline unsigned ifp_placement_team(const ifp_placement *placement)
{
    return placement->threads / ifp_placement_replicas(placement);
}

typedef struct {
    const ifp_placement *placements; /* the likeliest to win first; no two are the same */
    size_t count;                    /* from 1 to IFP_MAX_PLACEMENTS */
    ifp_arena memory;                /* release this when done */
} ifp_plan;

/**
 * Uses only `allowed`, or if that is NULL the CPUs that the topology allows. The quota may be NAN.
 * A placement lists fast cores first and SMT siblings last. One that differs from another only by a
 * policy has a name that ends in +interleave, +membind, +active or +passive.
 */
ifp_status ifp_plan_placements(const ifp_topology *topology, const ifp_cpuset *allowed,
                               double cpu_quota, ifp_plan *out, ifp_error *err);

/**
 * Adds placements named dp-RxT, of R replicas with T threads each, after the first of a plan that
 * ifp_plan_placements() made from the same arguments. The plan is the caller's even on failure.
 */
ifp_status ifp_plan_replicas(const ifp_topology *topology, const ifp_cpuset *allowed,
                             double cpu_quota, size_t most_replicas, ifp_plan *plan,
                             ifp_error *err);

#endif
