/*
 * PAPI knows what an event's name means on this CPU; the kernel does the counting. PAPI_attach()
 * would miss each thread's start, and fails without hardware counters.
 *
 * The library is loaded in a short-lived child, where it can print, crash or hang without harm.
 */
#ifndef PROBES_COUNTERS_PAPI_QUERY_H
#define PROBES_COUNTERS_PAPI_QUERY_H

#include "events.h"

#define PAPI_LIBRARY_VARIABLE "INFERPROF_PAPI"

/** Gives each named event its terms or a reason. Fails for a name that PAPI does not know. */
ifp_status ifp_papi_resolve(event_plan *plan, ifp_error *err);

typedef struct {
    char version[16];                 /* empty if the library did not start */
    char reason[EVENT_REASON_BYTES];  /* why it counts nothing; else empty */
    char presets[2048], natives[512]; /* those that count here, with ", " between */
} papi_survey;

void ifp_papi_survey(papi_survey *out);

/* In the child: papi_library.c, or papi_absent.c. */
typedef struct {
    event_plan plan;
    bool unknown[EVENTS_MAX];
    bool wants_lists;
    papi_survey survey;
    bool answered;
} papi_query;

void ifp_papi_answer(papi_query *query);

#endif
