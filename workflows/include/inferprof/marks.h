/* The marks in a user's command: {threads}, {replicas}, {cpus}, and OneView's <OMP_NUM_THREADS>. */
#ifndef INFERPROF_MARKS_H
#define INFERPROF_MARKS_H

#include <inferprof/plan.h>

/* A command ends with NULL. Here it may also be NULL. */
bool ifp_marks_threads(const char *const *command);
bool ifp_marks_replicas(const char *const *command);
/** Whether {name} is one of these marks. */
bool ifp_is_placement_mark(const char *name);

/**
 * The words are in `memory`. {cpus} is a CPU for each thread, as in 0,2,4, or if the placement is
 * unpinned the caller's CPUs, as in 0-7.
 */
ifp_status ifp_replace_marks(const ifp_placement *placement, const char *const *command,
                             ifp_arena *memory, const char *const **out, ifp_error *err);

/**
 * The same with the values of a tuning's baseline, or the count that the command itself gives to
 * OMP_NUM_THREADS. A recorded script or prompt must stay as it is, so a mark in braces counts only
 * as a whole word, or as the whole value of an --option=.
 */
ifp_status ifp_replace_marks_for_recording(const char *const *command, ifp_arena *memory,
                                           const char *const **out, ifp_error *err);

#endif
