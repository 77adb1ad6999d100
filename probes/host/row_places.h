/* Bounds a table by reusing ids. It keeps the first rows, the latest, and heavy ones between. */
#ifndef PROBES_HOST_ROW_PLACES_H
#define PROBES_HOST_ROW_PLACES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    size_t quarter; /* of the ids: one for the first rows, one for heavy ones, two for the latest */
    uint64_t taken;
    struct ifp_row_place *latest, *heavy;
} ifp_row_places;

/** For at most `limit` rows, which is 4 or more. False without memory. */
bool ifp_row_places_open(ifp_row_places *places, size_t limit);
/** The id for the next row: a new one, or that of a row which it is to replace. */
int64_t ifp_row_places_take(ifp_row_places *places, double weight);
void ifp_row_places_release(ifp_row_places *places);

#endif
