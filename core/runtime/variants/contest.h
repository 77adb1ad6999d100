/* The variants of one type and regime, timed in rounds against the default, which is the first. */
#ifndef RUNTIME_VARIANTS_CONTEST_H
#define RUNTIME_VARIANTS_CONTEST_H

#include <inferprof/choices.h>

#define IFP_CONTEST_ROUNDS 64

typedef struct {
    ifp_variant variant;
    double speeds[IFP_CONTEST_ROUNDS];
} ifp_contestant;

typedef struct {
    ifp_tensor_type type;
    ifp_regime regime;
    ifp_contestant entries[IFP_MAX_VARIANTS];
    size_t count;
    size_t rounds; /* that all entries have finished */
} ifp_contest;

/**
 * Counts a round. Now and then it drops the slower half of the entries, and those that are plainly
 * no better than the default, so that the rest get more rounds in the time.
 */
void ifp_contest_end_round(ifp_contest *contest);

/** The fastest of those that beat the default beyond doubt; else the default. */
ifp_choice ifp_contest_winner(const ifp_contest *contest);

#endif
