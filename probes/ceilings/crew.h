/*
 * Pinned threads that repeat one step of work for a while. They never wait for each other: each
 * counts what it finished in each window of the same clock, and the odd or the even ones, whichever
 * did more, are the result.
 */
#ifndef CEILINGS_CREW_H
#define CEILINGS_CREW_H

#include <inferprof/status.h>
#include <stdbool.h>
#include <stdint.h>

#define CREW_WINDOWS 5 /* the first is a warm-up */

typedef struct {
    void *context;
    int cpu;
} crew_member;

typedef struct {
    unsigned window; /* in which the step starts */
    bool time_is_up;
    bool done; /* starts as time_is_up; a step may change it */
} crew_turn;

/** Returns how much work it did. */
typedef uint64_t crew_step(void *context, crew_turn *turn);

typedef struct {
    double rate;      /* work a second, of all members together */
    double cpu_share; /* of the time, that the members had their CPUs */
} crew_result;

/** Each member takes at least one step. */
ifp_status ifp_crew_run(const crew_member *members, unsigned count, crew_step *step, double seconds,
                        crew_result *out, ifp_error *err);

#endif
