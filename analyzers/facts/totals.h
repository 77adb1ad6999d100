/* Sums over all the timed phases of a run. */
#ifndef ANALYZERS_FACTS_TOTALS_H
#define ANALYZERS_FACTS_TOTALS_H

#include "facts/facts.h"

typedef struct {
    double tokens, time_s;
} ifp_role_total;

ifp_role_total ifp_total_of_role(const ifp_facts *facts, ifp_phase_role role);

/** Printed speeds may cover only some of the requests, so they do not count. */
double ifp_generated_tokens(const ifp_facts *facts);

/** Only `kernels` and `kernel_count` are set. */
ifp_phase_facts ifp_total_of_kernels(const ifp_facts *facts);

#endif
