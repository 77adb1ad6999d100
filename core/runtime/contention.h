/*
 * When a member should yield. One that is preempted while it holds an item stops the team until it
 * runs again, a time slice later. So where other threads compete for its CPU it works in turns that
 * are shorter than a slice, and offers the CPU between them, when it holds nothing.
 */
#ifndef RUNTIME_CONTENTION_H
#define RUNTIME_CONTENTION_H

#include <stdbool.h>
#include <stdint.h>

/** Running totals, in ticks and steps. */
typedef struct {
    uint64_t now, slept, steps;
} ifp_tally;

typedef struct {
    uint64_t window_ticks, turn_ticks;
    ifp_tally window_start;
    uint64_t cpu_ns;       /* the thread's, likewise */
    unsigned windows_left; /* for which the CPU counts as contended */
    double step_s;         /* a moving average */
} ifp_contention;

/** Starts to watch the calling thread. */
void ifp_contention_start(ifp_contention *self, ifp_tally tally);

/** Returns whether the thread should work in turns. Makes a system call once in some milliseconds.
 */
bool ifp_contention_update(ifp_contention *self, ifp_tally tally);

#endif
