/* Size arithmetic. The checked forms return false when the result would wrap. */
#ifndef INFERPROF_CHECKED_H
#define INFERPROF_CHECKED_H

#include <stdbool.h>
#include <stddef.h>

static inline bool ifp_checked_add(size_t a, size_t b, size_t *sum)
{
    return !__builtin_add_overflow(a, b, sum);
}

static inline bool ifp_checked_mul(size_t a, size_t b, size_t *product)
{
    return !__builtin_mul_overflow(a, b, product);
}

static inline size_t ifp_div_up(size_t value, size_t step)
{
    return value / step + (value % step != 0);
}

/** The caller has bounded `value`. */
static inline size_t ifp_round_up(size_t value, size_t step)
{
    return ifp_div_up(value, step) * step;
}

static inline size_t ifp_min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t ifp_max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}

#endif
