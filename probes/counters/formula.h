/* How PAPI derives a preset from native events. */
#ifndef PROBES_COUNTERS_FORMULA_H
#define PROBES_COUNTERS_FORMULA_H

#include "events.h"

/**
 * `kind` is such as "DERIVED_SUB"; for "DERIVED_POSTFIX", `postfix` is such as "N0|N1|2|*|+|".
 * False unless the result is a weighted sum of the terms: a rate cannot be added up over threads.
 */
bool ifp_formula_weights(const char *kind, const char *postfix, size_t term_count,
                         double weights[EVENT_MAX_TERMS]);

#endif
