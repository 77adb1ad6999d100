/* What a server's requests add up to, by the formulas of `vllm bench serve`. */
#ifndef INFERPROF_SERVING_H
#define INFERPROF_SERVING_H

#include <inferprof/profile.h>

/** Tokens are those of the completed requests. What is unknown is NAN. */
typedef struct {
    size_t completed, failed; /* one that still runs is neither */
    double duration_s;
    double input_tokens, cached_tokens, output_tokens;
    double request_throughput, output_throughput, total_token_throughput; /* each a second */
    double request_goodput; /* completed requests a second within all limits; NAN without any */
} ifp_serving_totals;

/** The time per output token after the first. NAN for a failed request, or one of one chunk. */
double ifp_request_tpot_s(const ifp_request_row *request);

/** The duration is that of `load`. If that is NULL, it runs from the first start to the last end.
 */
ifp_serving_totals ifp_total_requests(const ifp_request_row *requests, size_t count,
                                      const ifp_serving_row *load);

#endif
