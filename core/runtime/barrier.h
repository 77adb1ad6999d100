/*
 * A barrier that members may leave and enter again. A round has some shares of work, and it ends
 * when those are done and every member that is present has arrived. Nobody waits for the absent.
 *
 * It has two levels. Members arrive in their own group, whose counts stay in one node's caches, and
 * only the last of each group goes on to the count that all share.
 *
 * A waiting member spins for a while, then leaves and sleeps.
 */
#ifndef RUNTIME_BARRIER_H
#define RUNTIME_BARRIER_H

#include "roster.h"

#include <inferprof/memory.h>
#include <inferprof/team.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdint.h>

#define IFP_GROUP_SHARES IFP_MAX_THREADS /* all those of one group */
#define IFP_ALL_SHARES (2 * IFP_MAX_THREADS)

/* A barrier's generation has IFP_ROUND for each round that has ended, and this flag below that. */
#define IFP_SLEEPERS 1U
#define IFP_ROUND 2U

/** What the member that ends a step tells those in the next one. The barrier does not read it. */
typedef struct {
    uint64_t open_step;            /* counts the steps that have ended */
    uint64_t observed;             /* counts those of them that had an observer */
    _Atomic uint64_t short_handed; /* the latest step that some member missed, wholly or in part */
    uint64_t end;                  /* these three are of the last step that ended */
    int32_t layer;
    uint16_t kernel;
} ifp_step_news;

typedef struct {
    alignas(2 * IFP_CACHE_LINE) _Atomic uint64_t state; /* CPUs fetch lines in pairs */
} ifp_barrier_group;

typedef struct {
    ifp_barrier_group groups[IFP_MAX_GROUPS];
    alignas(IFP_CACHE_LINE) atomic_uint open_groups; /* unused if there is only one */
    alignas(IFP_CACHE_LINE) atomic_uint generation;
    unsigned group_count;
    ifp_step_news news; /* in the cache line that a waiter has just read */
    alignas(IFP_CACHE_LINE) _Atomic uint64_t spin_ticks; /* before sleeping */
    uint64_t gap_ticks; /* a spinner that loses this much time was off its CPU */
    /* For each CPU, modulo the size: who last waited long there, and in which round. */
    alignas(IFP_CACHE_LINE) atomic_uint long_waits[1024];
} ifp_barrier;

/** One member's waits. Times are ticks. */
typedef struct {
    unsigned member, group;
    bool yields;           /* others want its CPU, so it offers it to them as it spins */
    uint64_t now;          /* the caller sets it as a wait starts, and finds the end in it */
    _Atomic uint64_t spun; /* on a CPU, in all its waits; other members may read it */
    uint64_t slept;        /* in all its waits */
    uint64_t resumed;      /* when it last came back from sleeping or yielding */
} ifp_waiter;

/** Opens round 0, with all members present and a share for each. `spin_s` may be INFINITY. */
void ifp_barrier_init(ifp_barrier *barrier, const ifp_roster *roster, double spin_s);

void ifp_barrier_set_spin(ifp_barrier *barrier, double spin_s);

/** For the member that has ended a round. */
unsigned ifp_barrier_present(const ifp_barrier *barrier);

/** Whether some group has shares left, and no member present to do them. */
bool ifp_barrier_is_deserted(const ifp_barrier *barrier);

/**
 * Arrives, once in a round, with 0, 1, IFP_GROUP_SHARES or IFP_ALL_SHARES known to be done or in
 * the hands of present members. True if that ends the round: the caller is then alone until it
 * opens the next one.
 */
bool ifp_barrier_arrive(ifp_barrier *barrier, unsigned group, unsigned shares);

/** Leaves instead of arriving. The result is as above. */
bool ifp_barrier_leave(ifp_barrier *barrier, unsigned group);

/** With a share for each member of the roster, which has the same groups as the first. */
void ifp_barrier_open(ifp_barrier *barrier, const ifp_roster *roster);

/** After arriving in `round`. Returns with the member present in a later one, which is open. */
void ifp_barrier_await(ifp_barrier *barrier, ifp_waiter *waiter, unsigned round);

/** After leaving. Returns with the member present in an open round, which may be the same. */
void ifp_barrier_enter(ifp_barrier *barrier, ifp_waiter *waiter);

#endif
