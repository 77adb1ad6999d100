/* A change of speed, and how sure it is. */
#ifndef ANALYZERS_COMPARE_NOISE_H
#define ANALYZERS_COMPARE_NOISE_H

#include <inferprof/measures.h>

typedef struct {
    double ratio;     /* of speeds: above 1 is faster */
    double low, high; /* its 95% interval; NAN unless both measures have repeats */
} ifp_speedup;

ifp_speedup ifp_speedup_of(const ifp_measure *measure, const ifp_measure *baseline);

#endif
