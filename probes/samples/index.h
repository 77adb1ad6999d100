/* A hash table from a pair of numbers to a place in an array. */
#ifndef PROBES_SAMPLES_INDEX_H
#define PROBES_SAMPLES_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NONE (-1)

/** Start from {0}. */
typedef struct {
    struct index_slot *slots;
    size_t capacity, count;
} pair_index;

/** NONE if the pair is absent. */
int32_t ifp_index_find(const pair_index *index, uint32_t first, uint64_t second);
/** The pair must be absent. False when memory runs out. */
bool ifp_index_add(pair_index *index, uint32_t first, uint64_t second, int32_t value);
/** Leaves it empty, and ready for use again. */
void ifp_index_release(pair_index *index);

/** How many items start at or below `address`. Each begins with a uint64_t, in rising order. */
size_t ifp_count_up_to(const void *items, size_t count, size_t item_bytes, uint64_t address);
/** Sorts such items. */
void ifp_sort_by_address(void *items, size_t count, size_t item_bytes);

#endif
