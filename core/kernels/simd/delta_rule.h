/*
 * The recurrence of a gated delta net. Each value has a column of the state to itself, so a lane is
 * one value, and a panel of them stays in the L1 cache while the tokens go through it in turn.
 */
#include "vector.h"

typedef struct {
    vfloat of[PANEL_VECTORS];
} panel_row;

/* What the state recalls for a key, before it decays. */
INLINE panel_row recall(const float *state, size_t size, const float *key)
{
    panel_row sums = {0};
    for (size_t k = 0; k < size; k++, state += IFP_PANEL_ROWS) {
        UNROLL
        for (size_t v = 0; v < PANEL_VECTORS; v++)
            sums.of[v] = multiply_add(load_floats(state + v * LANES), splat(key[k]), sums.of[v]);
    }
    return sums;
}

/*
 * One sweep updates the state and reads the output from it. It also returns what recall() would for
 * the next token; or, after the `last`, fetches the panel that follows.
 */
INLINE panel_row take_token(float *state, size_t size, const ifp_delta_token *token, float *values,
                            panel_row recalled, bool last)
{
    const float *query = token->query, *key = token->key, *next_key = last ? NULL : token[1].key;
    vfloat decay = splat(token->decay);
    panel_row correction, output = {0}, next = {0};
    UNROLL
    for (size_t v = 0; v < PANEL_VECTORS; v++)
        correction.of[v] =
            multiply_add(recalled.of[v], -decay, load_floats(values + v * LANES)) * token->rate;
    for (size_t k = 0; k < size; k++, state += IFP_PANEL_ROWS) {
        if (last) {
            __builtin_prefetch(state + size * IFP_PANEL_ROWS, 0, 2);
            __builtin_prefetch(state + size * IFP_PANEL_ROWS + IFP_PANEL_ROWS / 2, 0, 2);
        }
        vfloat own_key = splat(key[k]), own_query = splat(query[k]);
        vfloat later_key = splat(last ? 0 : next_key[k]);
        UNROLL
        for (size_t v = 0; v < PANEL_VECTORS; v++) {
            vfloat s =
                multiply_add(correction.of[v], own_key, load_floats(state + v * LANES) * decay);
            store_floats(state + v * LANES, s);
            output.of[v] = multiply_add(s, own_query, output.of[v]);
            if (!last)
                next.of[v] = multiply_add(s, later_key, next.of[v]);
        }
    }
    UNROLL
    for (size_t v = 0; v < PANEL_VECTORS; v++)
        store_floats(values + v * LANES, output.of[v]);
    return next;
}

static void delta_rule(float *state, size_t size, const ifp_delta_token *tokens, size_t count)
{
    const ifp_delta_token *last = tokens + count - 1;
    for (size_t first = 0; first < size; first += IFP_PANEL_ROWS, state += size * IFP_PANEL_ROWS) {
        panel_row recalled = recall(state, size, tokens->key);
        for (const ifp_delta_token *token = tokens; token < last; token++)
            recalled = take_token(state, size, token, token->values + first, recalled, false);
        take_token(state, size, last, last->values + first, recalled, true);
    }
}
