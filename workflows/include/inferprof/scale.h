/* A scaling study: one command at several thread counts, each run under the recorder. */
#ifndef INFERPROF_SCALE_H
#define INFERPROF_SCALE_H

#include <inferprof/launch.h>

typedef struct {
    /* Its record.argv may hold {threads} and {cpus}. Each run's profile is boiled down and removed;
     * profile_path and the reports are the study's. */
    ifp_launch_options launch;
    const int64_t *threads; /* [thread_count] in any order */
    size_t thread_count;    /* 0 for 1, 2, 4... up to the usable cores */
    size_t repeats;
    bool unpinned;
    const char *metric; /* NULL, or as a tuning's; it replaces the printed speeds */
    bool lower_is_better;
    /* Gets a line for each run. It may hold any bytes of the program's. */
    void (*tell)(const char *line);
} ifp_scale_options;

typedef struct {
    size_t failed_runs;
    int signal; /* that stopped the study early, or 0 */
} ifp_scale_result;

/**
 * Runs that fail are no error of this call. It handles SIGINT, SIGTERM and SIGHUP meanwhile, and
 * points the standard streams elsewhere during each run, so it is for a program with one thread.
 */
ifp_status ifp_scale(const ifp_scale_options *options, ifp_scale_result *out, ifp_error *err);

#endif
