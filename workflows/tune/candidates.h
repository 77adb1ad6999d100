/* The launches that a tuning compares. */
#ifndef TUNE_CANDIDATES_H
#define TUNE_CANDIDATES_H

#include "search.h"

#include <inferprof/profile.h>
#include <inferprof/tune.h>

typedef struct {
    ifp_placement placement;
    const char *const *argv; /* what a trial runs; NULL if it cannot here */
    const char *reason;      /* why it cannot be recommended */
} ifp_tune_candidate;

typedef struct {
    ifp_tune_candidate items[TUNE_MAX_CANDIDATES]; /* the baseline first */
    int count;
    unsigned usable_cores;
    ifp_plan plan; /* release its memory, whatever the outcome */
} ifp_candidates;

/** For this process. */
ifp_status ifp_list_candidates(const ifp_tune_options *options, ifp_candidates *list,
                               ifp_error *err);

/** Fills in what the placement says. False if memory runs out. */
bool ifp_describe_placement(const ifp_placement *placement, ifp_arena *memory,
                            ifp_candidate_row *row);

#endif
