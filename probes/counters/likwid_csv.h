/* What `likwid-perfctr -O` prints. */
#ifndef PROBES_COUNTERS_LIKWID_CSV_H
#define PROBES_COUNTERS_LIKWID_CSV_H

#include <inferprof/profile.h>

#define LIKWID_MAX_VALUES 1000000

/** Start from {0}. */
typedef struct {
    ifp_cpu_metric_row *rows;
    size_t count, capacity;
    ifp_arena memory;
} likwid_results;

/**
 * Reads the tables of raw counts and of metrics, and skips statistics, marked regions and all other
 * lines. It fails if there is no such table, or one is cut short.
 */
ifp_status ifp_likwid_parse(const char *text, likwid_results *out, ifp_error *err);
void ifp_likwid_results_release(likwid_results *results);

#endif
