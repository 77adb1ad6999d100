/* Gathers the measured requests into a load's rows. */
#ifndef WORKFLOWS_SERVE_TALLY_H
#define WORKFLOWS_SERVE_TALLY_H

#include "client.h"

typedef struct {
    ifp_load_result *result; /* whose `serving.start_s` is set */
    ifp_request_row *rows;   /* by their numbers; `by_client` is 0 until one has ended */
    ifp_chunk_gap_row *bins; /* `mean_s` holds their sum */
    double *tokens_by_second;
    size_t second_count;
    bool lacks_tokens; /* a count is unknown, or memory ran out */
} ifp_load_tally;

/** After success, end with ifp_load_tally_finish(). */
ifp_status ifp_load_tally_begin(ifp_load_result *result, ifp_load_tally *out, ifp_error *err);
/** An ifp_request_taker. `answer` may be NULL for a request that failed. */
void ifp_load_tally_add(void *tally, const ifp_request_row *row, const ifp_stream *answer);
/** Completes the result. */
void ifp_load_tally_finish(ifp_load_tally *tally);

#endif
