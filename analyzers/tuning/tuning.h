/* The analysis of a tuning: candidates, trials and choices in place of a run's threads. */
#ifndef ANALYZERS_TUNING_TUNING_H
#define ANALYZERS_TUNING_TUNING_H

#include "table/layout.h"
#include "table/numbers.h"
#include <inferprof/profile.h>

#define IFP_BASELINE 0

typedef struct {
    const ifp_profile *profile;
    double *scratch; /* [trials] */
} ifp_trial_scores;

/** `choice` is 0 for the main score and 1 for prefill's. */
static inline double ifp_trial_score(const ifp_trial_row *trial, int64_t choice)
{
    return choice == 0 ? trial->score : trial->prefill_score;
}

/** As typed, if the tuning has just run. */
static inline const char *ifp_candidate_name(const ifp_profile *profile, int64_t candidate)
{
    return ifp_profile_typed_line(profile, profile->candidates.rows[candidate].name);
}

/** A winner was lucky in the search, so `fresh` prefers the proof's trials. NAN without any. */
double ifp_median_score(const ifp_trial_scores *scores, int64_t candidate, int64_t choice,
                        bool fresh);

void ifp_lay_out_tuning(const ifp_profile *profile, ifp_layout *layout);
void ifp_lay_out_plan(const ifp_profile *profile, ifp_layout *layout);

/** Title, notices and verdicts. */
void ifp_word_tuning(const ifp_profile *profile, ifp_layout *layout);
void ifp_add_trials(const ifp_profile *profile, ifp_layout *layout);

/** Gives the score columns of a draft the unit and title of what was measured. */
void ifp_name_scores(const ifp_profile *profile, ifp_draft *draft);

const char *ifp_score_title(const ifp_choice_row *choice);

/** The latest trial that shows whether the placement took effect, else the latest, else NULL. */
const ifp_trial_row *ifp_placement_witness(const ifp_profile *profile, int64_t candidate);

#endif
