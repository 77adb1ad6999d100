/* Finds the settings and placement that make a program fastest, and proves it (docs/tuning.md). */
#ifndef INFERPROF_TUNE_H
#define INFERPROF_TUNE_H

#include <inferprof/launch.h>
#include <inferprof/load.h>
#include <signal.h>

#define IFP_MAX_VARIED 8

typedef struct {
    /* Either a command, NULL-terminated, in which {threads}, {replicas} and {cpus} are replaced; or
     * a model as ifp_model_resolve() gives it, for our engine. */
    const char *const *command;
    const char *model;
    const char *const *varied; /* each is NAME=A,B,C, for {NAME} in the command */
    size_t varied_count;
    const ifp_load_options *load; /* if set, the command is a server, and is scored under this */
    int64_t sequences;            /* that run at once, and so the most replicas; 0 if not given */
    const char *metric; /* NULL for the printed speeds, else the wall time; "wall"; or a pattern */
    bool lower_is_better; /* for a pattern */
    const char *only;     /* names of candidates between commas; NULL for all */
    double budget_s;
    const volatile sig_atomic_t *stop; /* once set, the tuning ends with the best so far */
    FILE *log;                         /* gets a line for each trial */
} ifp_tune_options;

/**
 * Tunes, saves the profile and reports as `launch` says; its `record.command` is the line that the
 * profile shows. After the reports it fails if it was stopped, or if no trial finished.
 */
ifp_status ifp_tune(const ifp_tune_options *options, const ifp_launch_options *launch,
                    ifp_error *err);

/**
 * Reports the candidates of `topology`: hwloc's XML file, a synthetic one, or NULL for ours. Of
 * `tuning`, only the command and the sequences count.
 */
ifp_status ifp_report_plan(const char *topology, const ifp_tune_options *tuning,
                           const ifp_report_options *options, FILE *stream, ifp_error *err);

#endif
