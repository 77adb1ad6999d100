#include "index.h"

#include <stdlib.h>

struct index_slot {
    uint64_t second;
    uint32_t first;
    int32_t value_plus_one; /* 0 in a free slot */
};

static struct index_slot *slot_for(const pair_index *index, uint32_t first, uint64_t second)
{
    uint64_t hash = (second ^ second >> 29) * 0x9e3779b97f4a7c15U + first;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93U;
    for (size_t at = hash >> 32;; at++) {
        struct index_slot *slot = &index->slots[at & (index->capacity - 1)];
        if (!slot->value_plus_one || (slot->first == first && slot->second == second))
            return slot;
    }
}

int32_t ifp_index_find(const pair_index *index, uint32_t first, uint64_t second)
{
    return index->count ? slot_for(index, first, second)->value_plus_one - 1 : NONE;
}

bool ifp_index_add(pair_index *index, uint32_t first, uint64_t second, int32_t value)
{
    if (index->count >= index->capacity / 4 * 3) {
        pair_index larger = {.capacity = index->capacity ? 2 * index->capacity : 256,
                             .count = index->count};
        larger.slots = calloc(larger.capacity, sizeof *larger.slots);
        if (!larger.slots)
            return false;
        for (size_t i = 0; i < index->capacity; i++)
            if (index->slots[i].value_plus_one)
                *slot_for(&larger, index->slots[i].first, index->slots[i].second) = index->slots[i];
        free(index->slots);
        *index = larger;
    }
    *slot_for(index, first, second) = (struct index_slot){second, first, value + 1};
    index->count++;
    return true;
}

void ifp_index_release(pair_index *index)
{
    free(index->slots);
    *index = (pair_index){0};
}

size_t ifp_count_up_to(const void *items, size_t count, size_t item_bytes, uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * item_bytes) <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static int by_address(const void *first, const void *second)
{
    uint64_t a = *(const uint64_t *)first;
    uint64_t b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

void ifp_sort_by_address(void *items, size_t count, size_t item_bytes)
{
    if (count > 1)
        qsort(items, count, item_bytes, by_address);
}
