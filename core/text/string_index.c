#include "string_index.h"

#include <inferprof/clock.h>
#include <inferprof/random.h>
#include <string.h>

typedef struct ifp_index_slot {
    uint32_t check; /* the hash's upper half, which spares most comparisons */
    int32_t number; /* the position plus 1; 0 in a free slot */
} slot;

static uint64_t hash_bytes(uint64_t seed, const char *bytes, size_t length)
{
    uint64_t hash = ifp_mix64(seed + length);
    uint64_t word = 0;
    for (; length >= sizeof word; bytes += sizeof word, length -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = ifp_mix64(hash ^ word);
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | (unsigned char)bytes[length - 1];
    return ifp_mix64(hash ^ word);
}

/* The slot that holds these bytes, or else the free one where they belong. */
static slot *locate(const ifp_string_index *index, const char *bytes, size_t length, uint64_t hash)
{
    for (size_t at = hash;; at++) {
        slot *found = &index->slots[at & index->slot_mask];
        if (found->number == 0)
            return found;
        const ifp_string *string = &index->strings[found->number - 1];
        if (found->check == hash >> 32 && string->length == length &&
            memcmp(string->bytes, bytes, length) == 0)
            return found;
    }
}

bool ifp_string_index_build(ifp_string_index *index, const ifp_string *strings, size_t count,
                            ifp_arena *arena)
{
    size_t slot_count = 2;
    while (slot_count < count + count / 2 + 1)
        slot_count *= 2;
    /* With a seed that changes, no file can be made whose strings all collide. */
    *index = (ifp_string_index){.strings = strings,
                                .slots = ifp_arena_alloc(arena, slot_count, sizeof(slot)),
                                .slot_mask = slot_count - 1,
                                .seed = ifp_now_ns()};
    if (!index->slots)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (strings[i].length == 0)
            continue;
        uint64_t hash = hash_bytes(index->seed, strings[i].bytes, strings[i].length);
        slot *place = locate(index, strings[i].bytes, strings[i].length, hash);
        if (place->number == 0)
            *place = (slot){(uint32_t)(hash >> 32), (int32_t)i + 1};
    }
    return true;
}

int32_t ifp_string_index_find(const ifp_string_index *index, const char *bytes, size_t length)
{
    return locate(index, bytes, length, hash_bytes(index->seed, bytes, length))->number - 1;
}
