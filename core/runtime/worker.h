/*
 * A team as its members see it, inside a job that they all run. A job is a row of steps:
 *
 *     for (size_t i; ifp_worker_take(worker, count, &i);)
 *         ...
 *     ifp_worker_end_step(worker, step, layer);
 *
 * A step ends when its items are done, so a member can miss steps. It then runs through their code
 * with `late` set, and gets no items. Hence these rules:
 *
 * - The row of steps does not depend on what the job computes. A step's count of items may.
 * - Shared memory is written only inside items. Before the loop, a member that is not late may read
 *   what earlier steps wrote, to prepare for this one step. After the last step it reads nothing.
 * - A member holds no lock or allocation across the two calls. They do not return to one that has
 *   missed the end of the job.
 * - A step that takes no items, or calls ifp_worker_need_all(), waits for every member.
 */
#ifndef RUNTIME_WORKER_H
#define RUNTIME_WORKER_H

#include "roster.h"

#define IFP_NO_LAYER (-1)

typedef struct {
    ifp_team *team;
    unsigned member;
    unsigned members; /* that take part in this step */
    unsigned share;   /* which of so many is its own */
    uint64_t bytes;   /* a kernel adds what it does in this step to these two */
    uint64_t ops;
    const ifp_observer *observer; /* NULL if there is none */
    /* The step is over, and others may be in a later one: read nothing that the job writes. */
    bool late;
    /* The rest is worker.c's. */
    bool needs_all;
    const ifp_roster *roster;
    unsigned group_start, group_size; /* the shares of its NUMA node */
    uint64_t step;                    /* that its code is in, counting all of the team's steps */
    unsigned exhausted;               /* shares found empty in this step, counting from its own */
} ifp_worker;

typedef void ifp_job(ifp_worker *worker, void *context);

/** Ends the caller's serial step as `step`, then runs `job`, which ends with a step, on all. */
void ifp_team_dispatch(ifp_team *team, ifp_step step, ifp_job *job, void *context);
/** All of them, asleep or not. */
unsigned ifp_team_members(const ifp_team *team);
/** Sizes the team for passes of so many tokens, from the current serial step on. Returns the size.
 */
unsigned ifp_team_size_to(ifp_team *team, size_t tokens);
/** Of the size that was last asked for. */
const ifp_roster *ifp_team_roster(const ifp_team *team);

bool ifp_team_is_observed(const ifp_team *team);
/**
 * In an observed team of one, reports a step that is already over. It starts where the last one
 * ended, and is all work; `span` gives its end, kernel, layer, counts and whether it is serial.
 */
void ifp_team_report_past(ifp_team *team, ifp_span span);

/** Makes the current step wait for every member, because each has work of its own in it. */
static inline void ifp_worker_need_all(ifp_worker *worker)
{
    worker->needs_all = true;
}

/** Counts `bytes` of weights, from `start` on, that the member has just read. */
static inline void ifp_worker_count_weights(ifp_worker *worker, const void *start, size_t bytes)
{
    worker->bytes += bytes;
    if (worker->observer && worker->observer->read)
        worker->observer->read(worker->observer->context, worker->member, start, bytes);
}

/** Waits until the step's work is done, and reports this member's span. */
void ifp_worker_end_step(ifp_worker *worker, ifp_step step, int layer);

/** The first of the `count` items that fall to a share; share + 1 gives the end. */
static inline size_t ifp_share_start(size_t count, unsigned share, unsigned members)
{
    return count * share / members;
}

/**
 * Hands out each of a step's `count` items once: first this member's share, in order, then what a
 * few others on its NUMA node have not reached, or the absent have left. Another node's items come
 * only when all its members stay away. One loop a step; false when it is over.
 */
bool ifp_worker_take(ifp_worker *worker, size_t count, size_t *item);

#endif
