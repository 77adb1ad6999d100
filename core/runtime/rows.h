/* Rows of working memory, one for each token, and how they are laid out in an engine's buffers. */
#ifndef RUNTIME_ROWS_H
#define RUNTIME_ROWS_H

#include <inferprof/checked.h>
#include <inferprof/kernels.h>
#include <inferprof/memory.h>

/** A row of floats for each token. The stride is a multiple of 32, for a matrix's last panel. */
typedef struct {
    float *values;
    size_t stride;
} ifp_float_rows;

static inline float *ifp_buffer_row(ifp_float_rows rows, size_t token)
{
    return rows.values + token * rows.stride;
}

/** The part of `rows` from a token and a panel's first output on. */
static inline ifp_float_rows ifp_rows_from(ifp_float_rows rows, size_t token, size_t panel)
{
    return (ifp_float_rows){ifp_buffer_row(rows, token) + panel * IFP_PANEL_ROWS, rows.stride};
}

static inline size_t ifp_whole_panels(size_t count)
{
    return ifp_round_up(count, IFP_PANEL_ROWS);
}

/** `to` may be `from`. */
static inline void ifp_scale_into(float *to, const float *from, float factor, size_t count)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        to[i] = from[i] * factor;
}

/** A row of input blocks for each token. */
typedef struct {
    char *blocks;
    size_t stride_bytes;
} ifp_input_rows;

static inline ifp_input_rows ifp_as_inputs(ifp_float_rows rows)
{
    return (ifp_input_rows){(char *)rows.values, rows.stride * sizeof(float)};
}

/** A projection's inputs, in the forms that it takes. */
typedef struct {
    ifp_input_rows forms[IFP_INPUT_FORMS];
} ifp_inputs;

static inline void *ifp_input_at(const ifp_inputs *inputs, ifp_input_form form, size_t token,
                                 size_t block)
{
    const ifp_input_rows *rows = &inputs->forms[form];
    return rows->blocks + token * rows->stride_bytes + block * ifp_input_block_bytes(form);
}

/** Hands out consecutive pieces of `memory`. If that is NULL, it only adds up their sizes. */
typedef struct {
    char *memory;
    size_t used;
} ifp_buffer_cursor;

/* The limits on shapes and options keep these products far from wrapping. */
_Static_assert(sizeof(size_t) == 8, "a 64-bit target is required");

static inline void *ifp_take(ifp_buffer_cursor *at, size_t count, size_t item_bytes)
{
    void *items = at->memory ? at->memory + at->used : NULL;
    at->used += ifp_round_up(count * item_bytes, IFP_CACHE_LINE);
    return items;
}

static inline ifp_float_rows ifp_take_rows(ifp_buffer_cursor *at, size_t tokens, size_t columns)
{
    /* With a large power of two for a stride, all tokens would compete for a few cache sets. */
    size_t stride = ifp_whole_panels(columns) | IFP_PANEL_ROWS;
    return (ifp_float_rows){ifp_take(at, columns ? tokens * stride : 0, sizeof(float)), stride};
}

/** Only the forms that are `wanted` take memory. */
static inline ifp_inputs ifp_take_inputs(ifp_buffer_cursor *at, const bool wanted[IFP_INPUT_FORMS],
                                         size_t tokens, size_t columns)
{
    ifp_inputs inputs;
    size_t blocks = ifp_div_up(columns, IFP_BLOCK_COLUMNS) | 1; /* as in ifp_take_rows() */
    for (ifp_input_form form = 0; form < IFP_INPUT_FORMS; form++) {
        size_t stride_bytes = blocks * ifp_input_block_bytes(form);
        inputs.forms[form] =
            (ifp_input_rows){ifp_take(at, wanted[form] ? tokens : 0, stride_bytes), stride_bytes};
    }
    return inputs;
}

#endif
