/* What a run's rows say about its collective and its number of ranks. */
#ifndef PROBES_COLLECTIVES_EVIDENCE_H
#define PROBES_COLLECTIVES_EVIDENCE_H

#include "reader.h"

/** Inclusive; empty if low > high. */
typedef struct {
    int64_t low, high;
} log_range;

typedef struct {
    log_range ranks;    /* for which the rows could be this collective's */
    bool from_counts;   /* size over count gave them, and not the bandwidths */
    bool is_as_printed; /* the rows also have the habits of this collective's program */
} log_fit;

log_fit ifp_log_fit(const log_draft *draft, const ifp_collective *collective);

static inline bool log_range_has(log_range range, int64_t value)
{
    return value >= range.low && value <= range.high;
}

#endif
