/* Each node's CPUs, and who ran on them. */
#ifndef ANALYZERS_FACTS_NODES_H
#define ANALYZERS_FACTS_NODES_H

#include "facts/threads.h"
#include <inferprof/topology.h>

/** The few threads that weigh most on a CPU, the heaviest first, and how many there were in all. */
typedef struct {
    size_t count;
    struct {
        const ifp_thread_facts *thread;
        double time_s;
    } top[4];
} ifp_visitors;

typedef struct {
    ifp_cpu place;
    bool allowed;
    double busy_s;
    /* Its threads' totals, shared out by their time here. NAN if that of a busy one is unknown. */
    double spin_s, runqueue_s;
    ifp_visitors ran, asked;
} ifp_cpu_facts;

typedef struct {
    const ifp_node_row *row;
    const char *label;
    ifp_selection processes, ranks;
    ifp_cell allowed;
    ifp_topology *topology;   /* NULL if unknown; may be the previous node's */
    const char *why_no_place; /* for a CPU whose core, cache or the like is unknown */
    ifp_cpu_facts *cpus;      /* in topology order, then those that the topology lacks */
    size_t cpu_count;
} ifp_node_facts;

#endif
