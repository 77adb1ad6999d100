/* Asks hwloc, and puts the answer in plain memory that can pass from one process to another. */
#ifndef TOPOLOGY_DESCRIBE_H
#define TOPOLOGY_DESCRIBE_H

#include <inferprof/topology.h>

typedef enum {
    IFP_SOURCE_MACHINE,
    IFP_SOURCE_XML,
    IFP_SOURCE_SYNTHETIC,
} ifp_topology_source;

typedef struct {
    ifp_topology_source source;
    const char *text;
    bool with_devices; /* and without XML, which would list them */
} ifp_topology_query;

/** Large, but only the pages in use are touched. */
typedef struct {
    ifp_topology counts; /* its pointers are unused */
    char cpu_model[256];
    ifp_cpu cpus[IFP_MAX_CPUS];
    ifp_numa_node numa_nodes[IFP_MAX_CPUS];
    ifp_pci_device devices[IFP_TOPOLOGY_MAX_DEVICES];
    char xml[IFP_TOPOLOGY_MAX_XML_BYTES];
} ifp_description;

/** Fills a zeroed *description. Fails with IFP_ERR_LIMIT, or else IFP_ERR_FORMAT. */
ifp_status ifp_describe(const ifp_topology_query *query, ifp_description *description);

#endif
