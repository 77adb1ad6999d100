/* Follows a process and all that it starts, with perf's records or else /proc, at little cost. */
#ifndef COLLECTOR_COLLECTOR_H
#define COLLECTOR_COLLECTOR_H

#include "rings.h"
#include "tasks.h"

typedef struct {
    ifp_tasks tasks;
    ifp_rings *rings;  /* NULL where perf is refused */
    ifp_error refusal; /* why */
    uint64_t next_poll_ns, next_listing_ns;
    uint64_t longest_interval_ns; /* between two polls */
    uint64_t latest_poll_ns;
} ifp_collector;

/**
 * Starts the run's clock, and follows `pid`, a child of ours with one thread that waits for its
 * exec. Start from {0}, and release whatever the outcome.
 */
ifp_status ifp_collector_start(ifp_collector *collector, int pid, ifp_error *err);
void ifp_collector_release(ifp_collector *collector);

/** Readable when ifp_collector_update() should not wait for `next_poll_ns`; -1 if never. */
int ifp_collector_fd(const ifp_collector *collector);

/** Takes perf's records, and reads /proc if that is due, or if `everything` is wanted now. */
void ifp_collector_update(ifp_collector *collector, bool everything);

/** Fills the collector's name, note and lost events. The note lives in *note. */
void ifp_collector_describe(const ifp_collector *collector, ifp_run_row *run, ifp_text *note);

#endif
