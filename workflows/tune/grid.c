#include "grid.h"

#include <math.h>
#include <string.h>

#define LATER_LINES_SHARE 0.3 /* of the budget, within which lines follow the first pass */
#define SMALL_PRODUCT 16      /* so many combinations of values are all worth a trial */
#define GAIN_OF_A_CHANGE 1.03 /* less, in one trial, is no reason to leave the user's value */

static int placement_axis(const ifp_grid *grid)
{
    return grid->axes - 1;
}

static int best_point(const ifp_grid *grid, const ifp_search *search, size_t goal)
{
    int best = TUNE_NOBODY;
    double best_merit = 0;
    for (int i = 0; i < search->count; i++) {
        double merit = ifp_search_merit(search, i, goal);
        for (int axis = 0; axis < grid->axes; axis++)
            merit /= grid->points[i].at[axis] > 0 ? GAIN_OF_A_CHANGE : 1;
        if (search->entrants[i].state == TUNE_KEPT && merit > best_merit) {
            best = i;
            best_merit = merit;
        }
    }
    return best;
}

/* A placement that cannot run, or did not take effect, will not do so with other values. */
static bool is_news(const ifp_grid *grid, const ifp_search *search, const ifp_grid_point *point)
{
    int last = placement_axis(grid);
    for (int i = 0; i < search->count; i++)
        if (memcmp(&grid->points[i], point, sizeof *point) == 0 ||
            (grid->points[i].at[last] == point->at[last] &&
             search->entrants[i].state >= TUNE_MISPLACED))
            return false;
    return true;
}

static void add_line(ifp_grid *grid, ifp_search *search, int through, int axis)
{
    ifp_grid_point point = grid->points[through];
    for (int i = 0; i < grid->lengths[axis] && search->count < TUNE_MAX_CANDIDATES; i++) {
        point.at[axis] = (uint8_t)i;
        if (is_news(grid, search, &point))
            grid->points[search->count++] = point;
    }
}

/* Each goal has a best point of its own: a batch size may matter to prefill alone. */
static void add_next_lines(ifp_grid *grid, ifp_search *search)
{
    int axis = grid->lines++ % grid->axes;
    for (size_t goal = 0; goal < TUNE_GOALS; goal++) {
        int best = best_point(grid, search, goal);
        if (best != TUNE_NOBODY || goal == 0)
            add_line(grid, search, best == TUNE_NOBODY ? TUNE_BASELINE : best, axis);
    }
}

bool ifp_grid_add_first_line(ifp_grid *grid, ifp_search *search)
{
    if (grid->lines >= grid->axes)
        return false;
    add_next_lines(grid, search);
    return true;
}

static bool is_small(const ifp_grid *grid)
{
    double product = 1;
    for (int axis = 0; axis < placement_axis(grid); axis++)
        product *= grid->lengths[axis];
    return product <= SMALL_PRODUCT;
}

/* Two values may help only together. This reaches all combinations, the baseline's nearest first.
 */
static void add_line_off_the_path(ifp_grid *grid, ifp_search *search)
{
    const int before = search->count;
    for (int i = 0; i < before; i++)
        for (int axis = 0; axis < placement_axis(grid) && search->count == before; axis++)
            if (grid->points[i].at[placement_axis(grid)] == 0)
                add_line(grid, search, i, axis);
}

bool ifp_grid_grow(ifp_grid *grid, ifp_search *search, double elapsed_s)
{
    if (!ifp_search_takes_more(search))
        return false;
    const int before = search->count;
    bool has_leader = ifp_search_leader(search, 0) != TUNE_NOBODY;
    bool has_time = !has_leader || elapsed_s < search->budget_s * LATER_LINES_SHARE;
    for (int i = 0; i < grid->axes && search->count == before; i++)
        if (grid->lines < grid->axes || has_time)
            add_next_lines(grid, search);
    if (search->count == before && has_time && (!has_leader || is_small(grid)))
        add_line_off_the_path(grid, search);
    return search->count > before;
}
