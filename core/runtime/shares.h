/* Hands out the items of a step. Each member has a share of them, and may take from the others'. */
#ifndef RUNTIME_SHARES_H
#define RUNTIME_SHARES_H

#include <inferprof/memory.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/** Items taken from the front (low half) and the back (high half) of one member's share. */
typedef struct {
    alignas(IFP_CACHE_LINE) _Atomic uint64_t taken;
} ifp_share;

static inline void ifp_share_reset(ifp_share *share)
{
    atomic_store_explicit(&share->taken, 0, memory_order_relaxed);
}

/** Takes one of the items from `first` up to `end`. False if all have been taken. */
static inline bool ifp_share_take(ifp_share *share, size_t first, size_t end, bool from_front,
                                  size_t *item)
{
    if (first == end)
        return false;
    uint64_t taken = atomic_fetch_add_explicit(&share->taken, from_front ? 1 : (uint64_t)1 << 32,
                                               memory_order_relaxed);
    size_t front = taken & UINT32_MAX;
    size_t back = taken >> 32;
    if (front + back >= end - first)
        return false;
    *item = from_front ? first + front : end - 1 - back;
    return true;
}

#endif
