/* Fast and slow cores, from hwloc's kinds of CPU. */
#ifndef TOPOLOGY_KINDS_H
#define TOPOLOGY_KINDS_H

#include <hwloc.h>
#include <inferprof/topology.h>

/** Adds Intel's core types from Linux, where hwloc has none, so that they reach the XML too. */
void ifp_kinds_add_core_types(hwloc_topology_t machine);

void ifp_kinds_mark_slow(hwloc_topology_t machine, ifp_cpu *cpus, size_t count);

#endif
