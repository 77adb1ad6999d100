/* Turns what the collector knows into the profile's rows. */
#ifndef PROBES_THREADS_ROWS_H
#define PROBES_THREADS_ROWS_H

#include "recording.h"

#include <inferprof/inspect.h>

/** Puts this machine's row, with the program's limits, and the ceilings that the cache has for it.
 */
void ifp_put_node(const ifp_recording *recording);

/** Puts what may have changed, slices and samples too, and retires the threads that ended. */
void ifp_put_tasks(ifp_tasks *tasks, const ifp_run_row *run, ifp_profile_writer *writer);

#endif
