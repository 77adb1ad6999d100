/* The threads that compute together on one node, and their time on each of its CPUs. */
#ifndef ANALYZERS_FINDINGS_SQUAD_H
#define ANALYZERS_FINDINGS_SQUAD_H

#include "rules.h"

/** Less lost time than this is noise. */
#define IFP_LEAST_LOSS_S 0.25

typedef struct {
    const ifp_thread_facts *thread;
    ifp_states states; /* while the squad worked */
} ifp_squad_member;

typedef struct {
    const ifp_node_facts *node;
    const char *where; /* " on HOST" in a profile of several nodes; else "" */
    ifp_squad_member *members;
    size_t count;
    double time_s;       /* for which they worked */
    const double *cpu_s; /* [IFP_MAX_CPUS], by the CPU's number */
} ifp_squad;

typedef ifp_finding ifp_squad_rule(const ifp_study *study, const ifp_squad *squad);

/** Runs the rule on each node that has a topology and a squad, and returns the gravest finding. */
ifp_finding ifp_worst_squad(const ifp_study *study, ifp_squad_rule *rule);

/** The mean over the members; unknown if any member's is. */
double ifp_squad_spin(const ifp_squad *squad);

/** NULL if the members belong to several. */
const ifp_process_row *ifp_squad_process(const ifp_squad *squad);

#endif
