#include "tracker.h"

#include <inferprof/clock.h>
#include <math.h>

#define BLIND_BATCHES 4 /* within which every request under way has shown itself */
#define ROW_SPAN_S 1.0

static void put_request(const request_tracker *tracker, tracked_request *request,
                        request_sink *sink, bool has_ended)
{
    request->has_changed = !has_ended;
    if (!request->has_row || request->number + KEPT_REQUESTS < sink->requests)
        return;
    bool decodes = request->stage == REQUEST_DECODING, has_gap = request->max_gap_ns > 0;
    bool is_whole = has_ended && !request->is_cut && request->stage != REQUEST_PROMPT;
    bool is_read = decodes || (is_whole && request->parts == 1);
    /* How much of a draft was accepted shows only in the next batch. */
    bool is_counted = decodes && request->latest.outputs == 1;
    ifp_request_row row = {
        .id = (int64_t)(request->number % KEPT_REQUESTS),
        .process = tracker->process,
        .start_s = ifp_seconds(request->start_ns - sink->origin_ns),
        .queue_s = NAN,
        .ttft_s = decodes ? ifp_seconds(request->first_token_ns - request->start_ns) : NAN,
        .e2e_s = is_whole ? ifp_seconds(request->latest_ns - request->start_ns) : NAN,
        .max_gap_s = has_gap ? ifp_seconds(request->max_gap_ns) : NAN,
        .max_gap_start_s = has_gap ? ifp_seconds(request->max_gap_start_ns - sink->origin_ns) : NAN,
        .prompt_tokens = is_read ? request->cached_tokens + request->read_tokens : IFP_UNKNOWN,
        .cached_tokens = request->cached_tokens,
        .output_tokens = is_whole && is_counted ? request->output_tokens : IFP_UNKNOWN,
        .slot = request->latest.sequence < 0 ? IFP_UNKNOWN : request->latest.sequence,
    };
    ifp_profile_writer_put(sink->writer, IFP_ROW_REQUEST, &row);
}

static void put_batches(const request_tracker *tracker, const request_sink *sink)
{
    if (tracker->row.batches > 0 && tracker->row_number + KEPT_BATCH_ROWS >= sink->batch_rows)
        ifp_profile_writer_put(sink->writer, IFP_ROW_BATCH, &tracker->row);
}

static bool goes_on(const tracked_request *request, batch_part part, bool follows_shift)
{
    batch_part latest = request->latest;
    int64_t next = (int64_t)latest.position + latest.tokens;
    if (request->stage == REQUEST_PROMPT)
        return part.position == next || (latest.is_media && part.position >= latest.position);
    if (part.outputs != part.tokens)
        return false;
    /* A draft goes on from its first rejected token. An embedding starts again from 0. */
    bool was_draft = latest.outputs > 1 && part.position > 0 && part.position >= latest.position;
    return part.position == next || (part.position < next && (was_draft || follows_shift));
}

/* Without sequences, the latest request that a part can go on with is the likeliest. */
static tracked_request *find_request(request_tracker *tracker, batch_part part, bool follows_shift)
{
    tracked_request *found = NULL;
    for (size_t i = 0; i < tracker->request_count; i++) {
        tracked_request *request = &tracker->requests[i];
        if (request->latest.sequence == part.sequence && request->batch != tracker->batches &&
            goes_on(request, part, follows_shift) && (!found || request->batch > found->batch))
            found = request;
    }
    return found;
}

/* It takes the place of its sequence's last request, or else of the oldest. */
static tracked_request *begin_request(request_tracker *tracker, request_sink *sink, batch_head head,
                                      batch_part part)
{
    tracked_request *place = NULL, *oldest = tracker->requests;
    for (size_t i = 0; i < tracker->request_count; i++) {
        tracked_request *request = &tracker->requests[i];
        place = part.sequence >= 0 && request->latest.sequence == part.sequence ? request : place;
        oldest = request->batch < oldest->batch ? request : oldest;
    }
    if (!place && tracker->request_count < BATCH_MAX_PARTS)
        place = &tracker->requests[tracker->request_count++];
    else if ((place = place ? place : oldest)->has_changed)
        put_request(tracker, place, sink, true);
    *place = (tracked_request){
        .stage = REQUEST_PROMPT,
        .has_row = head.start_ns >= sink->origin_ns &&
                   (part.position == 0 || tracker->batches > tracker->blind_until),
        .number = sink->requests,
        .start_ns = head.start_ns,
        .cached_tokens = part.position,
    };
    sink->requests += place->has_row;
    return place;
}

static void read_prompt(tracked_request *request, batch_head head, batch_part part,
                        ifp_batch_row *row)
{
    row->prompts++;
    row->prompt_tokens += part.tokens;
    request->read_tokens += part.tokens;
    if (part.outputs > 1)
        request->stage = REQUEST_ALL_OUTPUTS;
    if (part.outputs == 1 && request->stage == REQUEST_PROMPT) {
        request->stage = REQUEST_DECODING;
        request->first_token_ns = head.end_ns;
        request->output_tokens = 1;
    }
}

static void decode(tracked_request *request, batch_head head, batch_part part, ifp_batch_row *row)
{
    row->decoding++;
    bool was_draft = request->latest.outputs > 1 && part.position >= request->latest.position;
    request->output_tokens += was_draft ? part.position - request->latest.position : 1;
    if (head.end_ns - request->latest_ns > request->max_gap_ns) {
        request->max_gap_ns = head.end_ns - request->latest_ns;
        request->max_gap_start_ns = request->latest_ns;
    }
}

static void add_row(request_tracker *tracker, request_sink *sink, ifp_batch_row row)
{
    ifp_batch_row *open = &tracker->row;
    if (open->batches > 0 && open->prompts + row.prompts == 0 && open->decoding == row.decoding &&
        isnan(open->stall_s) && isnan(row.stall_s) && row.end_s - open->start_s <= ROW_SPAN_S) {
        open->batches++;
        open->time_s += row.time_s;
        open->end_s = row.end_s;
        return;
    }
    put_batches(tracker, sink);
    tracker->row_number = sink->batch_rows++;
    *open = row;
    open->id = (int64_t)(tracker->row_number % KEPT_BATCH_ROWS);
}

void ifp_tracker_add(request_tracker *tracker, request_sink *sink, batch_head head,
                     const batch_part *parts)
{
    if (head.start_ns < tracker->latest_ns || head.end_ns < head.start_ns)
        return;
    tracker->latest_ns = head.end_ns;
    tracker->batches++;
    ifp_batch_row row = {.process = tracker->process,
                         .start_s = ifp_seconds(head.start_ns - sink->origin_ns),
                         .end_s = ifp_seconds(head.end_ns - sink->origin_ns),
                         .batches = 1,
                         .time_s = ifp_seconds(head.end_ns - head.start_ns),
                         .stall_s = NAN,
                         .stall_tokens = IFP_UNKNOWN};
    tracked_request *members[BATCH_MAX_PARTS];
    uint64_t waiting_since_ns = UINT64_MAX;
    int64_t prompts_before = 0;
    for (size_t i = 0; i < head.part_count; i++) {
        tracked_request *request = find_request(tracker, parts[i], false);
        if (!request && head.follows_shift)
            request = find_request(tracker, parts[i], true);
        members[i] = request = request ? request : begin_request(tracker, sink, head, parts[i]);
        if (request->stage == REQUEST_DECODING && request->latest_ns < waiting_since_ns) {
            waiting_since_ns = request->latest_ns;
            prompts_before = request->prompts_before;
        }
        (request->stage == REQUEST_DECODING ? decode : read_prompt)(request, head, parts[i], &row);
        request->latest = parts[i];
        request->latest_ns = head.end_ns;
        request->batch = tracker->batches;
        request->parts++;
        request->has_changed = true;
    }
    tracker->prompt_tokens += row.prompt_tokens;
    for (size_t i = 0; i < head.part_count; i++)
        members[i]->prompts_before = tracker->prompt_tokens;
    if (row.decoding > 0 && tracker->prompt_tokens > prompts_before) {
        row.stall_s = ifp_seconds(head.end_ns - waiting_since_ns);
        row.stall_tokens = tracker->prompt_tokens - prompts_before;
    }
    if (head.start_ns >= sink->origin_ns && row.prompt_tokens <= INT32_MAX)
        add_row(tracker, sink, row);
}

void ifp_tracker_interrupt(request_tracker *tracker, request_sink *sink)
{
    for (size_t i = 0; i < tracker->request_count; i++) {
        tracked_request *request = &tracker->requests[i];
        request->is_cut = request->batch + BLIND_BATCHES > tracker->batches;
        if (request->has_changed)
            put_request(tracker, request, sink, true);
    }
    tracker->request_count = 0;
    tracker->blind_until = tracker->batches + BLIND_BATCHES;
}

void ifp_tracker_save(request_tracker *tracker, request_sink *sink, bool is_idle)
{
    for (size_t i = 0; i < tracker->request_count; i++) {
        tracked_request *request = &tracker->requests[i];
        if (request->has_changed)
            put_request(tracker, request, sink, is_idle || request->batch != tracker->batches);
    }
    put_batches(tracker, sink);
}
