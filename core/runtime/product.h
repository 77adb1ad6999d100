/* The work of one item: a panel times some tokens' inputs, finished while it is in the cache. */
#ifndef RUNTIME_PRODUCT_H
#define RUNTIME_PRODUCT_H

#include "steps.h"

/** Consecutive rows of inputs: at most IFP_ITEM_TOKENS. */
typedef struct {
    const ifp_inputs *inputs;
    size_t first, count;
    bool rereads; /* another slice counts the panel's bytes */
} ifp_input_slice;

typedef struct {
    size_t unit;
    ifp_input_slice slice;
} ifp_product_item;

/** As ifp_worker_take(), for all of a projection's units and all of the pass's tokens. */
bool ifp_take_product_item(const ifp_pass *pass, const ifp_projection *projection,
                           const ifp_inputs *inputs, ifp_product_item *item);

/** One of the member's own tiles, a panel wide. */
static inline ifp_float_rows ifp_tile(const ifp_pass *pass, size_t index)
{
    return (ifp_float_rows){.values = pass->scratch->tiles[index], .stride = IFP_PANEL_ROWS};
}

/** The part of a target from a token and a panel's first output on. */
static inline ifp_target ifp_target_from(ifp_target target, size_t token, size_t panel)
{
    target.rows = ifp_rows_from(target.rows, token, panel);
    target.factors = target.factors ? target.factors + token : NULL;
    return target;
}

/** Gives 32 results for each of `count` tokens to a target, from its start. */
void ifp_target_put(const ifp_pass *pass, ifp_target target, ifp_float_rows results, size_t count);

/** Gives panel x inputs + bias to a target, from its start, and counts the bytes and operations. */
void ifp_panel_product(const ifp_pass *pass, const ifp_matrix *matrix, size_t panel,
                       ifp_input_slice slice, ifp_target target);

/**
 * Takes a unit of a paired gate and up through the layer's activation, using both tiles. The 32
 * results for each token become `block` of its row of `hidden`, in the form that `down` takes.
 */
void ifp_panel_gated(const ifp_pass *pass, const ifp_projection *gate_up, size_t unit,
                     ifp_input_slice slice, const ifp_projection *down, const ifp_inputs *hidden,
                     size_t first_row, size_t block);

#endif
