/* Runs a program once, within a time limit, reading its score and watching its threads. */
#ifndef TUNE_TRIAL_H
#define TUNE_TRIAL_H

#include "launch/score.h"
#include "search.h"
#include "watch.h"

#include <inferprof/load.h>
#include <signal.h>

typedef struct {
    const char *const *argv;
    const ifp_placement *placement;
    double limit_s;
    ifp_score_reader *reader;
    const volatile sig_atomic_t *stop; /* ends the trial when it is set */
    /* If set, the program is a server, and the trial lasts until this load on it is done. */
    const ifp_load_options *load;
} ifp_trial_options;

typedef struct {
    ifp_trial_outcome outcome;
    double wall_s;
    int exit_code; /* -1 unless it ended by itself */
    ifp_score score;
    ifp_placement_check check;
    char reason[96];     /* "" if it finished */
    char last_line[256]; /* of its standard error, in printable ASCII; may hold a secret */
} ifp_trial;

/** A program that fails is not an error of this call. */
ifp_status ifp_trial_run(const ifp_trial_options *options, ifp_trial *out, ifp_error *err);

#endif
