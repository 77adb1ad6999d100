/*
 * One run of a graph on the CPU, as its threads see it. A step lasts from one node's hook to the
 * next, so barriers inside a node, and nodes fused into it, need no knowledge of their own.
 */
#ifndef PROBES_GGML_HOOKS_RUN_H
#define PROBES_GGML_HOOKS_RUN_H

#include "routing.h"
#include "team.h"

#include <stdatomic.h>

#define MAX_RUNS 64 /* at the same time */

typedef struct {
    const ggml_describer *describer;
    const ggml_graph *graph;
    size_t first_node, end_node; /* the part of it that runs */
    unsigned threads;            /* as planned */
    hook_team *team;
    /* Without a team, the one thread's steps go here. There is room for one for each node. */
    lone_step *lone_steps;
    pass_routing *routing;  /* thread 0 fills it */
    const ifp_probe *probe; /* the one in use, with or without a team; may be NULL */
} run_plan;

typedef struct {
    alignas(IFP_CACHE_LINE) _Atomic uint64_t serial; /* changes as a run begins, and as it ends */
    _Atomic(const void *) first_tensor;              /* by which threads find it */
    run_plan plan;
    uint64_t start;
    alignas(IFP_CACHE_LINE) atomic_uint claimed; /* members, where ggml gives no index */
    team_member lone_member;
} graph_run;

typedef struct {
    size_t lone_steps;
    bool is_whole;     /* every thread showed the same steps, and enough of them */
    bool saw_barriers; /* between all of them */
} run_outcome;

/** Each `slot` below MAX_RUNS serves one caller at a time. The part must have a computing node. */
void ifp_run_begin(size_t slot, const run_plan *plan, uint64_t ticks);
/** Ends every thread's last step. A run that was cut short has not read its remaining nodes. */
run_outcome ifp_run_end(size_t slot, uint64_t ticks, bool was_cut_short);

/** Whether the calling thread is at work in a run. */
bool ifp_run_is_joined(void);
/** For the child of a fork. */
void ifp_runs_forget(void);

/* For the hooks. Once a thread has joined they take no lock, and make no system call. */

#define UNKNOWN_INDEX (-1) /* and then `threads` is unknown too */

/** The calling thread, number `index` of `threads`, starts on a node. */
void ifp_run_meet_node(const void *tensor, int index, int threads);
/** Returns the time, for ifp_run_leave_barrier(); 0 outside a run. */
uint64_t ifp_run_reach_barrier(void);
void ifp_run_leave_barrier(uint64_t arrival);

#endif
