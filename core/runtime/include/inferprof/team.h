/*
 * The engine's OpenMP threads. They stay in one parallel region for a whole job and move in steps,
 * each ending at our own barrier, so that every instant of every thread is work or a measured wait.
 */
#ifndef INFERPROF_TEAM_H
#define INFERPROF_TEAM_H

#include <inferprof/observer.h>
#include <inferprof/parts.h>
#include <inferprof/status.h>
#include <inferprof/step.h>
#include <stddef.h>

#define IFP_MAX_THREADS 1024

typedef struct ifp_team ifp_team;

/** The CPUs of OpenMP's places, or without binding those of the calling thread. */
ifp_cpuset ifp_usable_cpus(void);

/**
 * How many threads a request gives. A request of 0 means OMP_NUM_THREADS, or else one for each
 * physical core that the process may use, within its CPU quota. OMP_THREAD_LIMIT caps the result.
 */
unsigned ifp_team_size_for(unsigned requested);

typedef struct {
    unsigned threads; /* as for ifp_team_size_for() */
    /* Runs on the calling thread, which is member 0. The team lives until it returns. */
    ifp_status (*lead)(ifp_team *team, void *context, ifp_error *err);
    /* If set, each member calls it once before its first step, with the CPUs of its place
     * as a list, or NULL if it has none. */
    void (*join)(void *context, unsigned member, const char *place_cpus);
    void *context;
    uint64_t start_ticks; /* where each member's first span starts; 0 for now */
    /* For passes of more than one token; 0 for the same as `threads`. The team has the larger of
     * the two counts, and its last members sleep while the smaller is in use. */
    unsigned batch_threads;
    /* If set, it overrides OpenMP's places. Each member is pinned to one of its CPUs, or all to
     * the whole part if they outnumber those. */
    const ifp_part *part;
    bool roams; /* all have the whole part in any case */
} ifp_team_options;

/**
 * Returns what `lead` returns. Members that nothing binds are kept on one NUMA node each until
 * then, the caller too. The functions below are for `lead` to call.
 */
ifp_status ifp_team_run(const ifp_team_options *options, ifp_error *err);

/** Reports the current step, and all later ones, to `observer`; to nobody if it is NULL. */
void ifp_team_observe(ifp_team *team, const ifp_observer *observer);

/** Ends a step in which only the caller worked. Returns ifp_ticks() at its end. */
uint64_t ifp_team_end_serial(ifp_team *team, ifp_step step);

/**
 * Between these two the caller waits, and the team sleeps whatever its wait policy. For all members
 * that time is a wait without spin. Each ends an idle step; the second returns ifp_ticks() then.
 */
void ifp_team_begin_idle(ifp_team *team);
uint64_t ifp_team_end_idle(ifp_team *team);

#endif
