/*
 * A mixture of experts. The router pairs each token with its experts, and sorts the pairs by
 * expert. They then go through gate and up, and through down, in waves that bound the buffers. A
 * token's results are added in the order of its experts' numbers, whatever else is in the batch.
 */
#ifndef RUNTIME_EXPERTS_H
#define RUNTIME_EXPERTS_H

#include "router_choice.h"
#include "steps.h"

#include <stdalign.h>

/* The router's matrix has few panels, so its items are pieces of them, and few tokens. */
#define IFP_ROUTER_COLUMNS 512
#define IFP_ROUTER_TOKENS 24

/** Consecutive pairs with one expert, in one wave: at most IFP_ITEM_TOKENS. */
typedef struct {
    uint32_t expert;
    uint32_t first, count;
    bool rereads; /* it is not the expert's first */
} ifp_expert_run;

/** Counts finished items, so that whoever finishes the last can use the results of all. */
typedef struct {
    alignas(IFP_CACHE_LINE) atomic_uint finished;
} ifp_item_counter;

/** True for the last of `items` callers, which also resets the counter. */
static inline bool ifp_is_last_item(ifp_item_counter *counter, size_t items)
{
    if (atomic_fetch_add_explicit(&counter->finished, 1, memory_order_acq_rel) + 1 < items)
        return false;
    atomic_store_explicit(&counter->finished, 0, memory_order_relaxed);
    return true;
}

struct ifp_expert_buffers {
    size_t wave_pairs;

    ifp_float_rows logits;      /* [batch][pieces][experts, in whole panels] */
    ifp_item_counter *slices;   /* of the router's items, for each IFP_ROUTER_TOKENS tokens */
    ifp_item_counter *routed;   /* one, of those slices */
    ifp_expert_choice *choices; /* [batch][used] */

    /* The router's result. */
    uint32_t *tokens; /* [batch * used], of the sorted pairs */
    float *weights;   /* likewise */
    ifp_expert_run *runs;
    uint32_t *wave_starts; /* [waves + 1], among the runs */

    ifp_inputs *gathered;     /* [threads], each with the inputs of one run */
    ifp_inputs hidden;        /* [wave_pairs][an expert's width] */
    float *results;           /* [chunks of the model's width][wave_pairs][a chunk] */
    ifp_item_counter *panels; /* of down's items, at each chunk's first panel */
};

/** Lays the buffers out. NULL if no layer has experts, or `at` only measures. */
ifp_expert_buffers *ifp_take_expert_buffers(ifp_buffer_cursor *at, const ifp_engine *engine,
                                            unsigned threads);

/** Chooses the experts of the pass's tokens, and sorts the pairs. */
void ifp_step_router(const ifp_pass *pass, ifp_inputs inputs);

#endif
