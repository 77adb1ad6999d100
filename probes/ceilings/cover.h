/* Which ceilings of a larger set of CPUs hold for a part of it. */
#ifndef CEILINGS_COVER_H
#define CEILINGS_COVER_H

#include "schedule.h"

#include <inferprof/profile.h>

/**
 * Keeps the rows whose threads were placed as `part` would place as many, and returns their number.
 * That is 0 unless they give bandwidth and both peaks for all of its cores: a figure for fewer
 * would pass for its limit.
 */
size_t ifp_keep_covering(const ifp_topology *topology, const schedule *part, ifp_ceiling_row *rows,
                         size_t count);

#endif
