/* A team as its members see it, inside a job that they all run. */
#ifndef RUNTIME_WORKER_H
#define RUNTIME_WORKER_H

#include <inferprof/team.h>

#define IFP_NO_LAYER (-1)

typedef struct {
    ifp_team *team;
    unsigned member;
    unsigned members; /* that take part in this step */
    uint64_t bytes;   /* a kernel adds what it does in this step to these two */
    uint64_t ops;
    /* The step is over, and others may be in a later one: read nothing that the job writes. */
    bool late;
    /* The rest is team.c's. */
    bool needs_all;
    const ifp_observer *observer;
    uint64_t start;
    uint64_t steps;   /* that the team has reported */
    uint64_t skipped; /* for the next span */
    unsigned round;
    unsigned absent;    /* members that this one arrives for: 0 but for the lead */
    unsigned exhausted; /* shares found empty in this step, counting from its own */
} ifp_worker;

typedef void ifp_job(ifp_worker *worker, void *context);

/** Ends the caller's serial step as `step`, then runs `job`, which ends with a step, on all. */
void ifp_team_dispatch(ifp_team *team, ifp_step step, ifp_job *job, void *context);
/** All of them, asleep or not. */
unsigned ifp_team_members(const ifp_team *team);
/** Sizes the team for passes of so many tokens, from the current serial step on. Returns the size.
 */
unsigned ifp_team_size_to(ifp_team *team, size_t tokens);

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

/** Waits for the team, and reports this member's span. */
void ifp_worker_end_step(ifp_worker *worker, ifp_step step, int layer);

/** The first of the `count` items that fall to a member; member + 1 gives the end. */
static inline size_t ifp_share_start(size_t count, unsigned member, unsigned members)
{
    return count * member / members;
}

/**
 * Hands out each of a step's `count` items once: first this member's share, in order, then what a
 * few others have not reached, from the far end. One loop a step; false when it is over.
 */
bool ifp_worker_take(ifp_worker *worker, size_t count, size_t *item);

#endif
