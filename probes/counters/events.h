/* Events by name, as the perf events that count them; and counting them in one thread. */
#ifndef PROBES_COUNTERS_EVENTS_H
#define PROBES_COUNTERS_EVENTS_H

#include "pmus.h"

#include <inferprof/status.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EVENTS_MAX 16
#define EVENT_MAX_TERMS 8
#define EVENT_NAME_BYTES 128
#define EVENT_REASON_BYTES 512

/** A weighted sum of perf events, as a PAPI preset may be. It holds no pointer. */
typedef struct {
    char name[EVENT_NAME_BYTES];
    char reason[EVENT_REASON_BYTES]; /* why it cannot be counted, and the remedy; else empty */
    size_t term_count;
    struct perf_event_attr terms[EVENT_MAX_TERMS];
    double weights[EVENT_MAX_TERMS];
    core_pmus pmus; /* the terms are opened on each of these; if there is none, as they are */
    bool partial;   /* some kinds of core do not count it */
} event_recipe;

typedef struct {
    size_t count;
    event_recipe events[EVENTS_MAX];
} event_plan;

/** What read() gives for one term. */
typedef struct {
    uint64_t value, enabled_ns, running_ns;
} term_reading;

/** An event's terms, weighted and added up. They share their times, being one perf group. */
typedef struct {
    double value;
    uint64_t enabled_ns, running_ns;
    bool never_waits; /* the kernel counts it in software, so it takes no turns */
    bool partial;     /* as in the recipe: the time that it missed is not made up for */
    uint8_t was_read; /* in a sum: without any time enabled, the thread never ran */
} event_reading;

typedef struct {
    size_t count;                             /* 0 when closed */
    int fds[MAX_CORE_PMUS * EVENT_MAX_TERMS]; /* the terms on one PMU, then on the next */
} event_counter;

/**
 * `names` are PAPI's, with commas between; or "none"; or NULL for the kernel's generic events,
 * which need no PAPI. Only a bad list or an unknown name fails: an event that this machine does not
 * count gets a reason. *plan starts zeroed.
 */
ifp_status ifp_events_plan(const char *names, event_plan *plan, ifp_error *err);

/** Gives the event a reason unless the calling thread can count it over some known work. */
void ifp_event_try(event_recipe *event);
void ifp_event_refuse(event_recipe *event, const char *format, ...) IFP_PRINTF(2, 3);

/**
 * Starts counting in thread `tid`, 0 for the caller's, while it is on `cpu`, -1 for any. With
 * `inherit` that includes all that the thread starts. On failure errno says why: ENOENT if that
 * CPU's kind of core does not count the event. A counter for one CPU is on one PMU.
 */
bool ifp_counter_open(const event_recipe *event, int tid, int cpu, bool inherit,
                      event_counter *out);
void ifp_counter_close(event_counter *counter);
bool ifp_counter_read(const event_recipe *event, const event_counter *counter, event_reading *out);

void ifp_reading_add_term(const event_recipe *event, size_t term, const term_reading *part,
                          event_reading *sum);
/** Scaled up for the time without a counter, unless it is partial; -1 if the event never held one.
 */
int64_t ifp_reading_count(const event_reading *reading);
double ifp_reading_running_share(const event_reading *reading);

#endif
