/* Reads the logs of collective benchmarks (docs/collectives.md). */
#ifndef INFERPROF_COLL_LOG_H
#define INFERPROF_COLL_LOG_H

#include <inferprof/collectives.h>

#define IFP_COLL_MAX_LOG_BYTES 512000000
#define IFP_COLL_MAX_JSON_BYTES 64000000
#define IFP_COLL_MAX_JSON_ITEMS 2000000 /* keys and values */
#define IFP_COLL_MAX_RUNS 20000
#define IFP_COLL_MAX_ROWS 200000
#define IFP_COLL_MAX_RANK_LINES 300000
#define IFP_COLL_MAX_RANKS 1000000

/** What the user says of a log's runs. It counts where the log does not show otherwise. */
typedef struct {
    const ifp_collective *collective; /* NULL, like the label, if not given */
    int64_t ranks, nodes;             /* 0 if not given */
    const char *label;
} ifp_coll_given;

/**
 * Fills the coll_ tables of a new profile from `text`, which is UTF-8 and has a NUL after its
 * `length` bytes. There is at least one run, which may have no rows. Release *out with
 * ifp_profile_free().
 */
ifp_status ifp_coll_log_read(const char *name, const char *text, size_t length,
                             const ifp_coll_given *given, ifp_profile **out, ifp_error *err);

#endif
