#include "row_places.h"

#include <stdlib.h>

typedef struct ifp_row_place {
    int64_t id;
    double weight;
} place;

bool ifp_row_places_open(ifp_row_places *places, size_t limit)
{
    size_t quarter = limit / 4;
    place *all = calloc(3 * quarter, sizeof *all);
    if (all)
        *places = (ifp_row_places){.quarter = quarter, .latest = all, .heavy = all + 2 * quarter};
    return all;
}

/* A row that is no longer among the latest contends with one heavy row, each in its turn. */
int64_t ifp_row_places_take(ifp_row_places *places, double weight)
{
    uint64_t turn = places->taken++;
    place added = {(int64_t)turn, weight};
    if (turn < places->quarter)
        return added.id;
    place *oldest = &places->latest[turn % (2 * places->quarter)];
    place *heavy = &places->heavy[turn % places->quarter];
    bool is_full = turn >= 4 * places->quarter;
    bool stays = !is_full || oldest->weight >= heavy->weight;
    if (is_full)
        added.id = stays ? heavy->id : oldest->id;
    if (stays)
        *heavy = *oldest;
    *oldest = added;
    return added.id;
}

void ifp_row_places_release(ifp_row_places *places)
{
    free(places->latest);
}
