/* Finds numbers in a program's output by a user's pattern, for `--metric`. It does no I/O. */
#ifndef INFERPROF_METRIC_H
#define INFERPROF_METRIC_H

#include <inferprof/status.h>
#include <stdbool.h>
#include <stddef.h>

/** What one line gave. Each figure is the first number in its group, and is positive or NAN. */
typedef struct {
    double first;           /* of the first group that took part; without groups, of the match */
    double prefill, decode; /* of the groups with these names */
    bool names_phases;      /* the pattern has either of those groups */
} ifp_metric_match;

typedef void ifp_metric_sink(void *context, const ifp_metric_match *match);
typedef struct ifp_metric ifp_metric;

/** For one stream. `pattern` is PCRE2's. Release *out with ifp_metric_close(). */
ifp_status ifp_metric_open(const char *pattern, ifp_metric_sink *sink, void *context,
                           ifp_metric **out, ifp_error *err);

/** Takes pieces of any size, and calls the sink for each line that gives a number. */
void ifp_metric_feed(ifp_metric *metric, const char *bytes, size_t length);

/** Ends the last line, after which the reader is as new. */
void ifp_metric_finish(ifp_metric *metric);

void ifp_metric_close(ifp_metric *metric);

#endif
