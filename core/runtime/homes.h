/* Keeps each member of a team on one NUMA node, so that the memory it first touches stays near. */
#ifndef RUNTIME_HOMES_H
#define RUNTIME_HOMES_H

#include <inferprof/topology.h>

/**
 * Gives each of `count` members a node of the `allowed` CPUs, so that any first few of them are
 * spread in proportion to the nodes' cores. Member 0 gets the node of `first_cpu`, if it is
 * allowed.
 */
void ifp_choose_homes(const ifp_topology *topology, const ifp_cpuset *allowed, int first_cpu,
                      unsigned count, int *nodes);

/** Those of `cpus` that are on the node. */
ifp_cpuset ifp_cpus_on_node(const ifp_topology *topology, const ifp_cpuset *cpus, int node);

/** The node that has all of `cpus`; -1 if none does. */
int ifp_home_of(const ifp_topology *topology, const ifp_cpuset *cpus);

#endif
