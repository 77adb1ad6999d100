/* Follows a process and all that it starts, with perf's records or else /proc, at little cost. */
#ifndef PROBES_THREADS_COLLECTOR_H
#define PROBES_THREADS_COLLECTOR_H

#include "preload_reader.h"
#include "rings.h"
#include "tasks.h"

#include <inferprof/recorder.h>

typedef struct {
    ifp_tasks tasks;
    void (*on_reading)(void *context); /* ends each reading, and counts in its cost */
    void *context;
    ifp_rings *rings;                          /* NULL where perf is refused */
    ifp_error refusal;                         /* why */
    ifp_preload_reader *preload;               /* where the library is preloaded instead */
    ifp_error preload_failure;                 /* why it is not */
    uint64_t next_poll_ns;                     /* when ifp_collector_update() is next due */
    uint64_t next_reading_ns, next_listing_ns; /* of /proc */
    uint64_t deadline_ns;
    uint64_t longest_interval_ns; /* between two polls */
    uint64_t latest_poll_ns;
    int64_t lost_before; /* records, until that poll */
    const ifp_record_options *options;
    ifp_sampler_variables variables; /* all NULL without `preload` */
} ifp_collector;

/** Comes first. Start from zeros and `on_reading`, and release whatever the outcome. */
ifp_status ifp_collector_open(ifp_collector *collector, const ifp_record_options *options,
                              ifp_error *err);

/**
 * Starts the run's clock, and follows `pid`, a child of ours with one thread that waits for its
 * exec.
 */
ifp_status ifp_collector_start(ifp_collector *collector, int pid, ifp_error *err);
/** Instead of ifp_collector_start(), for the running process that the options name. */
ifp_status ifp_collector_attach(ifp_collector *collector, ifp_error *err);
/** For both of those: starts the run's clock, once it is known whether there are rings. */
void ifp_collector_begin(ifp_collector *collector);
/** Whether the duration has passed, or the process has ended. */
bool ifp_collector_is_done(const ifp_collector *collector);
void ifp_collector_release(ifp_collector *collector);

/** Readable when ifp_collector_update() should not wait for `next_poll_ns`; -1 if never. */
int ifp_collector_fd(const ifp_collector *collector);

/** Takes perf's records, and reads /proc if that is due, or if `everything` is wanted now. */
void ifp_collector_update(ifp_collector *collector, bool everything);

/** Fills the collector's name, note and lost events, and the kernel's total. The note lives in
 * *note. */
void ifp_collector_describe(const ifp_collector *collector, ifp_run_row *run, ifp_text *note);

#endif
