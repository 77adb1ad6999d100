/* A server's requests, once each, whoever saw them. */
#ifndef ANALYZERS_FACTS_REQUESTS_H
#define ANALYZERS_FACTS_REQUESTS_H

#include "facts/facts.h"

#include <inferprof/serving.h>

/**
 * A request is queued from `start_s` for `queue_s`, in prefill until `start_s + ttft_s`, and
 * decoding until `start_s + e2e_s`. Any of those three lengths may be NAN.
 */
typedef struct {
    /* By their starts, with ids in that order. If our client sent a load, these are its requests
     * alone; otherwise they are those that the server showed. */
    ifp_request_row *rows;
    size_t count;
    const ifp_serving_row *load; /* NULL if the load was somebody else's */
    bool may_go_on; /* past the end of a window, which lacks those that were in flight then */
    ifp_serving_totals totals;
} ifp_run_requests;

/** The distribution of a latency. Its figures are NAN if `count` is 0. */
typedef struct {
    double count;
    double mean_s, std_s, median_s, p90_s, p99_s, max_s;
} ifp_latency_spread;

typedef enum {
    IFP_LATENCY_QUEUE,
    IFP_LATENCY_TTFT,
    IFP_LATENCY_TPOT,
    IFP_LATENCY_ITL, /* over all gaps between chunks; the others have one value a request */
    IFP_LATENCY_E2E,
    IFP_LATENCY_COUNT,
} ifp_request_latency;

/** Sorts a copy of the rows, so call it once in a view or a rule. */
ifp_run_requests ifp_read_requests(const ifp_facts *facts);

/** Adds what the server showed to the client's sorted rows, as ifp_read_requests() does. */
void ifp_join_requests(const ifp_facts *facts, ifp_run_requests *requests);

/** Over the completed requests. Percentiles are interpolated between ranks, as NumPy's are. */
ifp_latency_spread ifp_spread_of(const ifp_facts *facts, const ifp_run_requests *requests,
                                 ifp_request_latency latency);

/** The most requests that were in flight at one instant; NAN if no request's end is known, or if
 * they `may_go_on`. */
double ifp_peak_concurrency(const ifp_facts *facts, const ifp_run_requests *requests);

/** Whether the profile is of a load on a server that nothing watched. */
static inline bool ifp_is_load_alone(const ifp_profile *profile)
{
    return profile->serving.count > 0 && profile->processes.count == 0;
}

bool ifp_has_goodput_limits(const ifp_serving_row *load);

/** Such as "16 chat requests of 128 tokens in and 64 out, up to 4 at a time". */
const char *ifp_describe_load(ifp_builder *builder, const ifp_serving_row *load);

#endif
