/* Telling a difference from noise. All values are positive and finite, such as speeds or times. */
#ifndef INFERPROF_STATISTICS_H
#define INFERPROF_STATISTICS_H

#include <inferprof/status.h>
#include <stdbool.h>
#include <stddef.h>

/** A ratio and its confidence interval. The bounds are NAN where there are too few values. */
typedef struct {
    double ratio, low, high;
} ifp_ratio;

/** Sorts `values`. NAN if there are none. */
double ifp_median(double *values, size_t count);

/**
 * The median of `ratios`, one from each pair of runs; sorts them. The interval is the sign test's,
 * which assumes nothing about the noise: it needs 6 pairs at a confidence of 0.95, and 8 at 0.99.
 */
ifp_ratio ifp_paired_ratio(double *ratios, size_t count, double confidence);

/**
 * The geometric mean of `b` over that of `a`, for runs that were not made in pairs. The interval is
 * Welch's on the logarithms, and needs two values on each side.
 */
ifp_ratio ifp_unpaired_ratio(const double *a, size_t a_count, const double *b, size_t b_count,
                             double confidence);

#endif
