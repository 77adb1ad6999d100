/* Carries out a schedule. */
#ifndef CEILINGS_MEASURE_H
#define CEILINGS_MEASURE_H

#include "schedule.h"

#include <inferprof/profile.h>

/**
 * Sets the profile's ceilings, in about `seconds`, and leaves room for one more row. A NUMA node on
 * which the pages did not land gets no row.
 */
ifp_status ifp_measure_schedule(const schedule *plan, double seconds, ifp_profile *profile,
                                ifp_error *err);

/** The set as a list, in the arena. */
const char *ifp_list_cpus(const ifp_cpuset *cpus, ifp_arena *memory);

#endif
