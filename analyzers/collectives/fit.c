/*
 * time = latency + size / bandwidth. Libraries switch protocols with the size, so no one line fits
 * a whole sweep. Each term is therefore fitted at the end of the sweep where it dominates, and is
 * left unknown if it does not dominate there.
 */
#include "collectives/sweeps.h"

#include <inferprof/statistics.h>

#define FEWEST_POINTS 3
/* The ends: sizes within these factors of the least and the greatest. */
#define SMALL_END 16
#define LARGE_END 4
#define LEAST_SPAN 1.5
/* The share of the time that may grow with the size at the small end, or not at the large end. */
#define MOST_SIZE_SHARE 0.1
#define MOST_FIXED_SHARE 0.3

/* Seconds a byte: the median slope between points half the stretch apart, so that one disturbed
 * size does not tilt it. */
static double slope_of(const ifp_point *points, size_t count, double *scratch)
{
    size_t gap = (count + 1) / 2;
    if ((double)points[count - 1].bytes < LEAST_SPAN * (double)points[0].bytes)
        return NAN;
    for (size_t i = 0; i + gap < count; i++)
        scratch[i] = (points[i + gap].time_s - points[i].time_s) /
                     (double)(points[i + gap].bytes - points[i].bytes);
    return ifp_median(scratch, count - gap);
}

static double fit_latency(ifp_curve curve, double *scratch)
{
    const ifp_point *points = curve.points;
    size_t count = FEWEST_POINTS;
    while (count < curve.count && points[count].bytes / SMALL_END <= points[0].bytes)
        count++;
    double slope = ifp_clamp(slope_of(points, count, scratch), 0, NAN);
    if (!(slope * (double)points[0].bytes <= MOST_SIZE_SHARE * points[0].time_s))
        return NAN;
    for (size_t i = 0; i < count; i++)
        scratch[i] = points[i].time_s - slope * (double)points[i].bytes;
    double latency_s = ifp_median(scratch, count);
    return latency_s > 0 ? latency_s : NAN;
}

static double fit_bandwidth(ifp_curve curve, double *scratch)
{
    const ifp_point *last = &curve.points[curve.count - 1];
    size_t first = curve.count - FEWEST_POINTS;
    while (first > 0 && curve.points[first - 1].bytes >= last->bytes / LARGE_END)
        first--;
    double slope = slope_of(curve.points + first, curve.count - first, scratch);
    double fixed_share = 1 - slope * (double)last->bytes / last->time_s;
    return fabs(fixed_share) <= MOST_FIXED_SHARE ? 1 / slope : NAN;
}

ifp_fit ifp_fit_curve(ifp_builder *builder, ifp_curve curve)
{
    ifp_fit fit = {NAN, NAN, NAN, IFP_UNKNOWN};
    double *scratch = ifp_build_array(builder, curve.count, sizeof *scratch);
    if (!scratch || curve.count < FEWEST_POINTS)
        return fit;
    fit.latency_s = fit_latency(curve, scratch);
    fit.bytes_per_s = fit_bandwidth(curve, scratch);
    for (const ifp_point *point = curve.points; point < curve.points + curve.count; point++) {
        double model_s = fit.latency_s + (double)point->bytes / fit.bytes_per_s;
        double misfit_pct = 100 * fabs(model_s / point->time_s - 1);
        if (misfit_pct >= 0 && !(misfit_pct <= fit.misfit_pct)) {
            fit.misfit_pct = misfit_pct;
            fit.misfit_bytes = point->bytes;
        }
    }
    return fit;
}
