/* A machine's CPUs, and the cores, caches, NUMA nodes and sockets that they belong to. */
#ifndef INFERPROF_TOPOLOGY_H
#define INFERPROF_TOPOLOGY_H

#include <inferprof/cpuset.h>

#define IFP_TOPOLOGY_MAX_XML_BYTES (16 << 20)
#define IFP_TOPOLOGY_MAX_DEVICES 16384

/**
 * One hardware thread. `core`, `cache` and `socket` count from 0 in topology order across the whole
 * machine, and are below the topology's counts. They and `numa_node` are -1 where the machine has
 * none for this CPU, or does not say.
 */
typedef struct {
    int number; /* the operating system's */
    int core;
    int cache;            /* the last-level data cache */
    int cache_level;      /* 3 for an L3; 0 without a cache */
    uint64_t cache_bytes; /* 0 if unknown */
    int numa_node;        /* the operating system's number, as numactl takes it; may have gaps */
    int socket;
    bool slow; /* the machine has a faster kind of core; a higher boost clock makes no kind */
    uint64_t l1_bytes, l2_bytes; /* its core's share of these data caches; 0 if unknown */
} ifp_cpu;

typedef struct {
    unsigned number; /* the operating system's */
    bool lacks_memory;
    ifp_cpuset cpu_nodes; /* the `numa_node` of each CPU that it is attached to; empty if unknown */
} ifp_numa_node;

typedef struct {
    unsigned domain, bus, slot, function;
    size_t first_cpu, cpu_count; /* the stretch of the topology's `cpus` that it is attached to */
} ifp_pci_device;

typedef struct {
    const ifp_cpu *cpus; /* in topology order: those that share a core or a cache are neighbours */
    size_t cpu_count;    /* at least 1 */
    size_t core_count, cache_count, socket_count;
    const ifp_numa_node *numa_nodes; /* those without CPUs included */
    size_t numa_node_count;
    uint64_t memory_bytes; /* 0 if unknown */
    const char *cpu_model; /* NULL if unknown */
    const char *xml;       /* hwloc's, without serial numbers, addresses or other identifiers */
    /* What the cgroup allows, or allowed where the XML was made. An affinity mask, which
     * ifp_cpuset_of_thread() reads, may narrow the CPUs further. */
    ifp_cpuset allowed_cpus;
    ifp_cpuset allowed_numa_nodes;
    const ifp_pci_device *devices; /* none, except from ifp_topology_with_devices() */
    size_t device_count;
} ifp_topology;

/** This machine, with the CPUs that we may not use. Release *out with ifp_topology_free(). */
ifp_status ifp_topology_load(ifp_topology **out, ifp_error *err);

/*
 * From hwloc's XML, or a synthetic description such as "pack:2 numa:2 l3:1 core:8 pu:2". The text
 * may be damaged: hwloc can crash on that, so it is read in a short-lived child process.
 */
ifp_status ifp_topology_from_xml(const char *xml, ifp_topology **out, ifp_error *err);
ifp_status ifp_topology_from_synthetic(const char *description, ifp_topology **out, ifp_error *err);

void ifp_topology_free(ifp_topology *topology);

/** The CPU with this operating system number, or NULL. */
const ifp_cpu *ifp_topology_find(const ifp_topology *topology, int64_t number);

/** How many physical cores have one of `cpus`. A CPU of no known core counts as a core. */
size_t ifp_topology_count_cores(const ifp_topology *topology, const ifp_cpuset *cpus);

#endif
