/*
 * Which combinations of values and placements enter the search. Each list of values is an axis,
 * and the placements are the last. The grid adds one line of points at a time, along the next axis
 * and through the best point so far, so a pass costs the sum of the axes' lengths and not their
 * product. Like the search, it runs nothing.
 */
#ifndef TUNE_GRID_H
#define TUNE_GRID_H

#include "search.h"

#include <inferprof/tune.h>

#define TUNE_MAX_AXES (IFP_MAX_VARIED + 1)

typedef struct {
    uint8_t at[TUNE_MAX_AXES]; /* all 0 for the baseline */
} ifp_grid_point;

/** Set `axes` and `lengths`, and leave the rest zero. The search starts with the baseline alone. */
typedef struct {
    int axes;
    int lengths[TUNE_MAX_AXES];
    int lines;                                  /* that have had their turn */
    ifp_grid_point points[TUNE_MAX_CANDIDATES]; /* [the search's count] */
} ifp_grid;

/** Adds candidates to a search that has tried those it had. False if it adds none. */
bool ifp_grid_grow(ifp_grid *grid, ifp_search *search, double elapsed_s);

/** Adds the next line of the first pass whatever the search is doing. False after the last. */
bool ifp_grid_add_first_line(ifp_grid *grid, ifp_search *search);

#endif
