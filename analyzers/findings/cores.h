/* How a team used a node's cores, and the advice to use one CPU of each. */
#ifndef ANALYZERS_FINDINGS_CORES_H
#define ANALYZERS_FINDINGS_CORES_H

#include "findings/node_usage.h"

typedef struct {
    size_t shared, idle_fast;
    double most_shared_s;
    ifp_cpuset shared_cpus;
    ifp_cpuset one_each, one_each_fast; /* the first allowed CPU of each core */
    ifp_cpuset own, near; /* the CPUs of the cores that it worked on, and of their NUMA nodes */
} ifp_core_use;

ifp_core_use ifp_survey_cores(const ifp_node_facts *node, const ifp_node_team *team);
/** Advises one thread on each of the nearest `cpus`, and no more threads than there were. */
ifp_finding ifp_advise_cpus(const ifp_facts *facts, const ifp_node_team *team,
                            const ifp_core_use *use, const char *advice, const ifp_cpuset *cpus);

#endif
