/* The load on a trial's server. It comes from a process of its own, so that nothing that the tuner
 * does delays the reading of a token. */
#ifndef TUNE_TRIAL_LOAD_H
#define TUNE_TRIAL_LOAD_H

#include "launch/score.h"
#include "launch/supervisor.h"

#include <inferprof/load.h>

typedef struct {
    ifp_score score;
    char problem[96]; /* why there is no score, fit to be stored; "" if there is one */
} ifp_load_score;

typedef struct {
    ifp_supervisor supervisor;
    struct ifp_load_link *link;
} ifp_trial_load;

/** The server is starting. After success, end with ifp_trial_load_stop(). */
ifp_status ifp_trial_load_start(const ifp_load_options *options, ifp_trial_load *out,
                                ifp_error *err);
bool ifp_trial_load_has_ended(const ifp_trial_load *load);
ifp_load_stage ifp_trial_load_stage(const ifp_trial_load *load);

/** Fails only where no launch would do better. The score is the goodput if there are limits. */
ifp_status ifp_trial_load_stop(ifp_trial_load *load, ifp_load_score *out, ifp_error *err);

#endif
