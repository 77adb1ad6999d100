/* The state of one tuning, which its parts share. */
#ifndef TUNE_TUNING_H
#define TUNE_TUNING_H

#include "candidates.h"
#include "trial.h"

#include <inferprof/profile_writer.h>
#include <inferprof/tune.h>

typedef struct {
    const ifp_tune_options *options;
    const char *const *command; /* what trials run */
    const char *const *shown;   /* what the launch lines run */
    ifp_candidates candidates;
    ifp_search search;
    ifp_score_reader *reader;
    ifp_score first_score; /* the first, whose layout all others must have; no name before it */
    uint64_t start_ns;
    uint64_t load_seed;
    ifp_profile_writer *writer;
    ifp_redactor *redactor;
    ifp_run_row run;
    ifp_candidate_row rows[TUNE_MAX_CANDIDATES];
    int64_t trial_count;
    ifp_arena memory;
} ifp_tuning;

double ifp_tuning_elapsed_s(const ifp_tuning *tuning);
bool ifp_tuning_lower_is_better(const ifp_tuning *tuning);

/* engine.c */

/** Sets `command` and `shown`, with a short run of the model to size the trials. */
ifp_status ifp_tuning_use_engine(ifp_tuning *tuning, ifp_error *err);
/** A line with -t and -tb, or NULL if no one placement holds both. */
const char *ifp_tuning_engine_line(ifp_tuning *tuning, int for_decode, int for_prefill);

/* candidate_rows.c */

/** Sets a located candidate's name, and its row but for the state. */
ifp_status ifp_describe_candidate(ifp_tuning *tuning, int index, ifp_error *err);
/** What the profile keeps of a line, given one built from harmless words. NULL gives NULL. */
const char *ifp_line_to_store(ifp_tuning *tuning, const char *typed, const char *harmless);

/* trial_log.c */

/** Puts the machine, and prepares the row of the run. */
void ifp_trial_log_begin(ifp_tuning *tuning, const ifp_record_options *record);
void ifp_trial_log_add_trial(ifp_tuning *tuning, const ifp_trial_order *order, double start_s,
                             const ifp_trial *trial);
/** Commits, with the verdicts as they stand. Until the `last`, these are unproven. */
ifp_status ifp_trial_log_save(ifp_tuning *tuning, bool last, ifp_error *err);

#endif
