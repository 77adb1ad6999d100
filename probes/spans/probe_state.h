/* The probe's private state, shared by probe.c, observer.c and phases.c. */
#ifndef PROBES_SPANS_PROBE_STATE_H
#define PROBES_SPANS_PROBE_STATE_H

#include "layout.h"

#include <inferprof/probe.h>

/* So many phases have their memory before the run starts; later ones get it as they start. */
#define PROBE_READY_PHASES 4

/* So many may gather later phases. The last gathers those that find none of their name. */
#define PROBE_GATHERING_PHASES 32

/* Thread 0's account of the open phase and pass. */
typedef struct {
    shared_phase *phase; /* NULL if none is open */
    shared_route route;
    uint64_t pass_first_step;
    uint32_t pass_sequences, pass_decoded_tokens;
    size_t next_slot, slot_limit;
    size_t recent_passes;
    size_t separate_phases; /* so many come before those that gather */
    /* Spans of the timeline for passes other than a phase's first: in all, and for this phase. */
    uint64_t spare_spans, phase_spare_spans;
    shared_section section;
} probe_progress;

typedef struct {
    alignas(IFP_CACHE_LINE) event_counter counters[EVENTS_MAX];
    event_reading last[EVENTS_MAX];
    const event_reading *partial; /* stays empty: its kernel began before the counters did */
} member_counters;

struct ifp_probe {
    /* A span reads only this first cache line, with copies of what it needs of `layout`. */
    alignas(IFP_CACHE_LINE) ifp_observer observer;
    char *lanes;
    uint32_t lane_bytes;
    uint32_t threads : 12, layers : 12, kernels : 7, watches_graphs : 1;
    /* routes[n % 2] takes over at step route_steps[n % 2]. While thread 0 prepares step n, a slow
     * member may still be reporting step n - 1, but no earlier one: hence two of each. */
    uint64_t route_steps[2];

    alignas(IFP_CACHE_LINE) shared_route routes[2];
    event_plan *plan;         /* NULL without events */
    member_counters *members; /* [threads] likewise */
    alignas(IFP_CACHE_LINE) shared_layout layout;
    alignas(IFP_CACHE_LINE) probe_progress progress;
};

/* The observer's callbacks. */
void ifp_probe_span(void *context, unsigned member, const ifp_span *span);
void ifp_probe_routed(void *context, const ifp_routed *routed);

/** Brings a member that has slept through some steps to the one that it is about to report. */
void ifp_probe_catch_up(const ifp_probe *probe, unsigned member, uint64_t skipped);

/** As ifp_probe_open(), with room for so many marked kernels. */
ifp_status ifp_probe_open_with_regions(const ifp_probe_options *options, uint32_t region_capacity,
                                       ifp_probe **out, ifp_error *err);

/* Event counts for each kernel (counting.c). */
/** Keeps the events that this machine counts. The caller frees *out, which is NULL for none. */
ifp_status ifp_probe_plan_events(const char *names, event_plan **out, ifp_error *err);
/** Without the memory for it, nothing is counted. */
void ifp_probe_start_counting(ifp_probe *probe);
void ifp_probe_open_counters(ifp_probe *probe, unsigned member);
void ifp_probe_stop_counting(ifp_probe *probe);

/** Takes the page faults of a range that holds only zeros so far. */
static inline void probe_touch(void *start, size_t bytes)
{
    volatile char *range = start;
    for (size_t at = 0; at < bytes; at += SHARED_PAGE_BYTES)
        range[at] = 0;
    if (bytes > 0)
        range[bytes - 1] = 0;
}

#endif
