/* Collective benchmarks, judged against what was expected of them (docs/collective-checks.md). */
#ifndef INFERPROF_COLL_CHECK_H
#define INFERPROF_COLL_CHECK_H

#include <inferprof/coll_import.h>

/** Start from {0}. Without a file or a list, only the data and the runs' ends are checked. */
typedef struct {
    const char *path;            /* a JSON file, of our shape or ROCm CVS's; may be NULL */
    const char *list;            /* "8G=330,all_gather:16G=360"; may be NULL */
    const double *tolerance_pct; /* NULL: the file's, else 5 */
    const char *nic;             /* which part of a CVS file that has several; may be NULL */
    const char *placement;       /* "in-place", "out-of-place" or "both"; NULL: the file's */
    const char *unmatched; /* "fail" or "skip" an expectation without a run; NULL: by the file */
} ifp_coll_expected;

typedef struct {
    const char *const *operands; /* [count] logs, profiles, FILE:ranks=16, "-" for standard input */
    size_t count;
    const char *collective; /* for logs that do not say; may be NULL */
    int64_t ranks;          /* likewise; 0 if not given */
    ifp_coll_expected expected;
    const char *junit_path; /* written whole or not at all; may be NULL */
    ifp_report_options report;
    const char *output; /* a file, written whole or not at all; NULL for `stream` */
    FILE *stream;
    ifp_notify notify; /* told the verdict if the report goes to a file; may be NULL */
} ifp_coll_check_options;

/** Reads the expectations and no more, to find a mistake in them before a long build or run. */
ifp_status ifp_coll_validate_expected(const ifp_coll_expected *expected, ifp_error *err);

/** Writes the report and the JUnit file. A check that does not pass is no error of this call. */
ifp_status ifp_coll_check(const ifp_coll_check_options *options, bool *passed, ifp_error *err);

#endif
