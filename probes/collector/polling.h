/* Brings the live threads' accounts up to date from /proc, and reads new processes' commands. */
#ifndef COLLECTOR_POLLING_H
#define COLLECTOR_POLLING_H

#include "tasks.h"

/**
 * Adds what perf's records lack: affinity masks, and the time from a wake-up to a CPU. After
 * `records_were_lost` it also makes up the totals, and ends the threads that have vanished.
 */
void ifp_poll_beside_perf(ifp_tasks *tasks, bool records_were_lost);

/** Does it all from /proc. */
void ifp_poll_alone(ifp_tasks *tasks);

/**
 * Takes the kernel's totals as the thread itself read them at `ns`, on `cpu`. Returns how much of
 * that CPU time lies within the run.
 */
uint64_t ifp_poll_take_report(ifp_tasks *tasks, ifp_thread *thread, int cpu, ifp_task_totals totals,
                              uint64_t ns);

#endif
