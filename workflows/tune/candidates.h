/* The launches that a tuning compares. */
#ifndef TUNE_CANDIDATES_H
#define TUNE_CANDIDATES_H

#include "grid.h"
#include "vary.h"

#include <inferprof/plan.h>
#include <inferprof/profile.h>
#include <inferprof/tune.h>

typedef struct {
    ifp_placement placement;
    bool is_placed;                     /* otherwise than the user's own launch */
    const char *values[IFP_MAX_VARIED]; /* one of each list */
    const char *name;                   /* as typed, so it may hold a secret */
    const char *const *argv;            /* what a trial runs; NULL if it cannot here */
    const char *reason;                 /* why it cannot be recommended */
} ifp_tune_candidate;

typedef struct {
    ifp_placement placements[IFP_MAX_PLACEMENTS + 1]; /* the user's own first */
    int placement_count;
    ifp_varied_lists lists;
    ifp_grid grid;                                 /* of those */
    ifp_tune_candidate items[TUNE_MAX_CANDIDATES]; /* the grid's points so far */
    int count;
    unsigned usable_cores;
    ifp_plan plan; /* release its memory, whatever the outcome */
} ifp_candidates;

/** For this process. It locates the baseline, and leaves `count` at 0. */
ifp_status ifp_list_candidates(const ifp_tune_options *options, ifp_candidates *list,
                               ifp_error *err);

/** Sets the placement and values of an item from its point. */
void ifp_locate_candidate(ifp_candidates *list, int index);

/** Fills in what the placement says. False if memory runs out. */
bool ifp_describe_placement(const ifp_placement *placement, ifp_arena *memory,
                            ifp_candidate_row *row);

#endif
