/* The bandwidth between NUMA nodes, for a run whose own CPUs or memory policy could not show it. */
#ifndef CEILINGS_BORROW_H
#define CEILINGS_BORROW_H

#include <inferprof/profile.h>

/** Such rows are no limits of the run's own, and go into no entry of the cache. */
#define BORROWED_SOURCE "inferprof, unconfined"

/** Adds them from the cache's entry that has the most, among those without a memory policy. */
void ifp_borrow_numa_ceilings(ifp_profile *profile);

#endif
