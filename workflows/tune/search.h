/*
 * Which trial comes next, whom to drop and when to stop. It runs nothing and reads no clock, and a
 * candidate is only a number to it. Candidate 0 is the baseline.
 *
 * The search races the other candidates in rounds. The proof then sets each goal's winner against
 * the baseline in fresh pairs. How many depends on the time alone, never on the scores.
 */
#ifndef TUNE_SEARCH_H
#define TUNE_SEARCH_H

#include <inferprof/statistics.h>

#define TUNE_BASELINE 0
#define TUNE_NOBODY (-1)
#define TUNE_GOALS 2 /* the main score, and prefill's */
#define TUNE_MAX_CANDIDATES 256
#define TUNE_MAX_ROUNDS 16
#define TUNE_MAX_PAIRS 40
#define TUNE_CONFIDENCE 0.99

typedef enum {
    TUNE_FINISHED,
    TUNE_FAILED,
    TUNE_CUT_OFF, /* at its time limit */
    TUNE_STOPPED, /* by the user or the budget, so it says nothing of the candidate */
} ifp_trial_outcome;

typedef struct {
    ifp_trial_outcome outcome;
    double wall_s;
    double merits[TUNE_GOALS]; /* higher is better; NAN for a goal that the program lacks */
    bool misplaced;
} ifp_trial_result;

typedef struct {
    int candidate;
    int rival; /* in the proof, the challenger of this pair; else TUNE_NOBODY */
    double limit_s;
    bool limit_is_budget; /* so that reaching it is TUNE_STOPPED */
} ifp_trial_order;

typedef enum {
    TUNE_UNTRIED,
    TUNE_KEPT,
    TUNE_DROPPED, /* as slower */
    TUNE_BROKEN,
    TUNE_MISPLACED,
    TUNE_UNAVAILABLE, /* set by the caller, before the start */
} ifp_entrant_state;

typedef struct {
    ifp_entrant_state state;
    size_t finished, failures;
    double merits[TUNE_GOALS][TUNE_MAX_ROUNDS];
    double wall_s;  /* of its latest trial that finished or was cut off */
    double least_s; /* its shortest finished trial */
} ifp_entrant;

typedef struct {
    int challenger;
    size_t started;         /* pairs */
    size_t pairs;           /* that gave ratios */
    size_t cut_pairs;       /* in which the baseline was cut off */
    size_t baseline_losses; /* in which only the baseline failed */
    double ratios[TUNE_GOALS][TUNE_MAX_PAIRS];
} ifp_duel;

typedef struct {
    double budget_s;
    /* The caller's. Wall time says nothing of the score, so the proof never cuts the baseline off.
     */
    bool awaits_baseline;
    int count;
    ifp_entrant entrants[TUNE_MAX_CANDIDATES];
    int round, turn;
    bool proving;
    int winners[TUNE_GOALS];
    ifp_duel duels[TUNE_GOALS]; /* goals with one winner share the first */
    size_t duel_count, duel_turn;
    bool mid_pair;
    ifp_trial_result first_half;
} ifp_search;

void ifp_search_start(ifp_search *search, int candidate_count, double budget_s);

/** Whether each candidate has had its first turn, and `count` may grow before the next trial. */
bool ifp_search_takes_more(const ifp_search *search);

/** False when all is done. Otherwise run *out, and report it before asking again. */
bool ifp_search_next(ifp_search *search, double elapsed_s, ifp_trial_order *out);
void ifp_search_report(ifp_search *search, const ifp_trial_order *order,
                       const ifp_trial_result *result);

/** The median in the search; NAN without a value. */
double ifp_search_merit(const ifp_search *search, int candidate, size_t goal);
/** The best candidate so far other than the baseline, or TUNE_NOBODY. */
int ifp_search_leader(const ifp_search *search, size_t goal);

typedef enum {
    TUNE_BETTER,
    TUNE_NO_BETTER,
    TUNE_UNPROVEN,
    TUNE_BASELINE_FAILED,
} ifp_verdict_kind;

typedef struct {
    ifp_verdict_kind kind;
    int challenger, best;
    size_t pairs, cut_pairs;
    ifp_ratio speedup; /* the challenger's; a lower bound if there are cut pairs */
} ifp_tuning_verdict;

/** An `interrupted` proof has no interval, since whoever stopped it may have watched the scores. */
ifp_tuning_verdict ifp_search_verdict(const ifp_search *search, size_t goal, bool interrupted);

#endif
