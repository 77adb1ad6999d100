/* Our own collective benchmark (docs/collective-runs.md). Only the program that links MPI runs it.
 */
#ifndef INFERPROF_COLL_RUN_H
#define INFERPROF_COLL_RUN_H

#include <inferprof/launch.h>

#define IFP_COLL_PROGRAM "inferprof-coll"

/** nccl-tests' flags, with words and sizes as they were typed. */
typedef struct {
    const char *collectives, *types, *operations; /* "all", or names between commas */
    const char *min_bytes, *max_bytes, *step_bytes;
    const char *root; /* a rank; "-1" or "all" for each in turn */
    int64_t step_factor;
    int64_t iterations, aggregated, warm_ups, checks, blocking;
    int64_t cycles;  /* 0 for ever */
    int64_t average; /* over the ranks: 0 for rank 0's time, 1 the mean, 2 the least, 3 the most */
    int64_t timeout_s; /* for a size; 0 for none. It ends the process */
    bool pairs;        /* after each sweep, its last size in every pair of hosts */
    const char *backend, *library, *algorithm, *label; /* each may be NULL */
    const char *command;                               /* the shell line, for the profile */
    FILE *table;                                       /* NULL for no text */
} ifp_coll_run_options;

/**
 * All ranks call this between ifp_fabric_start() and ifp_fabric_stop(), and get the same status,
 * which is a failure too if results were wrong. Only rank 0 prints and saves. If the back end fails
 * in mid-run, this says so on launch->path_stream and ends the job.
 */
ifp_status ifp_coll_run(const ifp_coll_run_options *options, const ifp_launch_options *launch,
                        ifp_error *err);

#endif
