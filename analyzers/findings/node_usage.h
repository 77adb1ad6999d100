/* How the run and other programs used one node's CPUs: what the rules about placement start from.
 */
#ifndef ANALYZERS_FINDINGS_NODE_USAGE_H
#define ANALYZERS_FINDINGS_NODE_USAGE_H

#include "findings/cpu_groups.h"

typedef struct {
    const ifp_thread_facts *thread;
    ifp_states states; /* while the team worked */
} ifp_team_member;

/** The threads that compute together, busy or not, and their time on each CPU. */
typedef struct {
    ifp_team_member *members;
    size_t count;                   /* 0 if there are none, or the node's topology is unknown */
    const ifp_process_row *process; /* NULL if they belong to several */
    double time_s;                  /* for which they worked */
    double spin_s;                  /* their mean; unknown if any member's is */
    const double *cpu_s;            /* [IFP_MAX_CPUS], by the CPU's number */
} ifp_node_team;

typedef struct {
    const ifp_node_facts *node;
    ifp_node_team team;
    ifp_cpu_group all;
    ifp_cpu_group tightest; /* of those that share a mask and outnumber it; empty if none do */
    ifp_cpuset usable;      /* what the run could have had, pinned otherwise */
    size_t usable_count;
    const ifp_node_load_row *load; /* may be NULL */
    double *other_s;               /* [IFP_MAX_CPUS] busy with other programs; NULL if unknown */
    double steal_s;                /* of the CPUs of `all`, weighted by our use of each */
} ifp_node_usage;

/** Calls `visit` for each node that had busy threads. `usage` lasts until it returns. */
void ifp_visit_nodes(const ifp_facts *facts,
                     void (*visit)(const ifp_facts *facts, const ifp_node_usage *usage,
                                   void *context),
                     void *context);

/** Whether the tightest group needs other CPUs rather than fewer threads. */
bool ifp_is_misplaced(const ifp_node_usage *usage);
size_t ifp_count_cores(const ifp_node_usage *usage, const ifp_cpuset *cpus);
/** All the CPUs of the NUMA nodes that have one of `cpus`. Those of no known node make one. */
ifp_cpuset ifp_widen_to_numa_nodes(const ifp_node_facts *node, const ifp_cpuset *cpus);
/** The share of the time that other programs kept a CPU busy; 0 if unknown. */
double ifp_other_share(const ifp_node_usage *usage, size_t cpu);
/** Their load on these CPUs together, in CPUs; NAN if unknown. */
double ifp_other_load(const ifp_node_usage *usage, const ifp_cpuset *cpus);
/** Their cores, less those that this load takes, where it is known. */
size_t ifp_count_free_cores(const ifp_node_usage *usage, const ifp_cpuset *cpus);
/** The number in one of Slurm's variables; 0 if unknown. */
size_t ifp_slurm_count(const ifp_facts *facts, const ifp_node_usage *usage, const char *name);
/** The CPUs that Slurm gave the busy threads; 0 if unknown. */
size_t ifp_slurm_grant(const ifp_facts *facts, const ifp_node_usage *usage);

/* inherited_pinning.c */
/** The ancestor that OpenMP pinned to the group's CPUs, and that passed them on; else NULL. */
const ifp_process_row *ifp_pinned_by(const ifp_facts *facts, const ifp_node_usage *usage,
                                     const ifp_cpu_group *group);
/** The fix for that, and `message` with the cause added. */
ifp_finding ifp_advise_unpinning(const ifp_facts *facts, const ifp_cpu_group *group,
                                 const ifp_process_row *parent, const char *message);

#endif
