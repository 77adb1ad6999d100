#include "noise.h"

#include <inferprof/statistics.h>

#define CONFIDENCE 0.95

ifp_speedup ifp_speedup_of(const ifp_measure *measure, const ifp_measure *baseline)
{
    ifp_ratio repeats = ifp_unpaired_ratio(measure->repeats_s, measure->repeat_count,
                                           baseline->repeats_s, baseline->repeat_count, CONFIDENCE);
    /* A profile may keep only its first repetitions, so they give the width and not the centre. */
    double ratio = baseline->time_s / measure->time_s;
    double margin = repeats.high / repeats.ratio;
    return (ifp_speedup){ratio, ratio / margin, ratio * margin};
}
