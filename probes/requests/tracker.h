/*
 * Tells one server's requests from its batches. A request is a prompt, read in one or more parts of
 * which the last wants logits, and then a token in each batch. Any other part begins a new one.
 */
#ifndef PROBES_REQUESTS_TRACKER_H
#define PROBES_REQUESTS_TRACKER_H

#include "batch_log.h"

#include <inferprof/profile_writer.h>

#define KEPT_REQUESTS 100000
#define KEPT_BATCH_ROWS 200000

/** Where the rows of all of a run's servers go. A later row takes the id of the oldest. */
typedef struct {
    ifp_profile_writer *writer;
    uint64_t origin_ns;            /* nothing that began earlier gets a row */
    uint64_t requests, batch_rows; /* so far */
} request_sink;

typedef enum {
    REQUEST_PROMPT,
    REQUEST_DECODING,
    REQUEST_ALL_OUTPUTS, /* its prompt wants logits throughout, so no first token stands out */
} request_stage;

typedef struct {
    request_stage stage;
    bool has_row, has_changed;
    bool is_cut; /* some of its batches were lost */
    uint64_t number;
    batch_part latest;
    uint64_t batch, parts; /* the latest that it was in; how many it was in */
    uint64_t start_ns, first_token_ns, latest_ns;
    uint64_t max_gap_ns, max_gap_start_ns;
    int64_t cached_tokens, read_tokens, output_tokens;
    int64_t prompts_before; /* the server's `prompt_tokens` at `latest_ns` */
} tracked_request;

/** Start from zeros, with `process` set. */
typedef struct {
    int64_t process;
    tracked_request requests[BATCH_MAX_PARTS];
    size_t request_count;
    uint64_t batches, latest_ns;
    uint64_t blind_until; /* before this batch, a request may have begun unseen */
    int64_t prompt_tokens;
    ifp_batch_row row; /* open for more batches like it, unless it has none */
    uint64_t row_number;
} request_tracker;

void ifp_tracker_add(request_tracker *tracker, request_sink *sink, batch_head head,
                     const batch_part *parts);
/** Some batches were lost. */
void ifp_tracker_interrupt(request_tracker *tracker, request_sink *sink);
/** Puts the rows that have changed. Unless the server `is_idle`, its latest requests go on. */
void ifp_tracker_save(request_tracker *tracker, request_sink *sink, bool is_idle);

#endif
