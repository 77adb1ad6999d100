/* The passes that took much longer than their like, and why (docs/slow-tokens.md). */
#ifndef ANALYZERS_FACTS_SLOW_PASSES_H
#define ANALYZERS_FACTS_SLOW_PASSES_H

#include "facts/phases.h"

typedef struct {
    const ifp_pass_row *row;
    const ifp_phase_facts *phase; /* one of the run's, so with replicas the job's */
    double usual_s;
    bool has_prompt; /* it read one that held decoding up, which is then its cause */
    /* The heaviest of the losses of one cause that explain its excess, or NULL. */
    const ifp_disturbance_row *evidence;
    size_t losses;
} ifp_slow_pass;

typedef struct {
    ifp_slow_pass *all; /* the greatest excess first */
    size_t count;
    size_t judged; /* passes that had a like, slow or not */
} ifp_run_slow_passes;

static inline double ifp_excess_s(const ifp_slow_pass *pass)
{
    return pass->row->time_s - pass->usual_s;
}

#endif
