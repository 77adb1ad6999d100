#include "client.h"

#include <inferprof/clock.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LOOK_INTERVAL_S 0.05
#define LINGER_S 0.05 /* for a server to end its answer after [DONE] */
#define SPARE_BYTES (4 * IFP_MAX_EVENT_BYTES)
#define BYTES_A_TOKEN 16384

struct ifp_flight {
    ifp_http_call call; /* first, so that a call's address is its flight's */
    ifp_client *client;
    ifp_flight *next;
    int64_t id;
    char *body;
    double start_s, read_s;
    ifp_stream answer;
    ifp_text refusal; /* the body of an HTTP error */
};

ifp_status ifp_client_open(ifp_client *client, ifp_error *err)
{
    client->origin_ns = ifp_now_ns();
    return ifp_http_client_open(client->plan, &client->http, err);
}

static void free_flight(ifp_client *client, ifp_flight *flight)
{
    ifp_http_call_close(client->http, &flight->call);
    ifp_stream_release(&flight->answer);
    ifp_text_release(&flight->refusal);
    free(flight->body);
    free(flight);
    client->flight_count--;
}

void ifp_client_close(ifp_client *client)
{
    for (ifp_flight *flight; (flight = client->flights);) {
        client->flights = flight->next;
        free_flight(client, flight);
    }
    ifp_http_client_close(client->http);
    ifp_text_release(&client->message);
}

double ifp_client_now_s(const ifp_client *client)
{
    return ifp_seconds(ifp_now_ns() - client->origin_ns);
}

void ifp_client_enter(ifp_client *client, ifp_load_stage stage)
{
    const ifp_load_watcher *watcher = client->watcher;
    client->stage = stage;
    client->next_look_s = ifp_client_now_s(client) + LOOK_INTERVAL_S;
    if (watcher->look && client->order == IFP_LOAD_GO_ON)
        client->order = watcher->look(watcher->context, stage);
}

/* The look comes first, so that what an ended server sent is read before it is given up. */
void ifp_client_wait(ifp_client *client, double until_s)
{
    if (ifp_client_now_s(client) >= client->next_look_s)
        ifp_client_enter(client, client->stage);
    ifp_http_exchange(client->http, fmin(until_s, client->next_look_s) - ifp_client_now_s(client));
}

void ifp_client_call(ifp_client *client, ifp_http_call *call, double until_s)
{
    ifp_http_call_start(client->http, call);
    while (!call->has_ended && client->order == IFP_LOAD_GO_ON &&
           ifp_client_now_s(client) < until_s)
        ifp_client_wait(client, until_s);
    ifp_http_call_close(client->http, call);
}

static bool take_answer(ifp_http_call *call, const char *bytes, size_t length)
{
    ifp_flight *flight = (ifp_flight *)call;
    if (call->code != 200) {
        ifp_text_append(&flight->refusal, bytes, length);
        return !flight->refusal.failed && flight->refusal.length <= IFP_MAX_EVENT_BYTES;
    }
    if (flight->answer.is_done)
        return true;
    size_t chunks = flight->answer.chunk_count;
    flight->read_s = ifp_client_now_s(flight->client);
    ifp_stream_feed(&flight->answer, bytes, length, flight->read_s);
    if (flight->answer.chunk_count > chunks)
        flight->client->active_s = flight->read_s;
    return !flight->answer.error;
}

ifp_status ifp_client_send(ifp_client *client, int64_t id, char *body, ifp_error *err)
{
    ifp_flight *flight = body ? malloc(sizeof *flight) : NULL;
    if (!flight) {
        free(body);
        return ifp_fail_memory(err);
    }
    size_t most_bytes = SPARE_BYTES + BYTES_A_TOKEN * (size_t)client->plan->serving.output_len;
    *flight = (ifp_flight){.call = {.url = client->plan->url, .body = body, .take = take_answer},
                           .client = client,
                           .next = client->flights,
                           .id = id,
                           .body = body,
                           .start_s = ifp_client_now_s(client),
                           .answer = ifp_stream_begin(most_bytes)};
    client->flights = flight;
    if (client->flight_count++ == 0)
        client->active_s = flight->start_s;
    ifp_http_call_start(client->http, &flight->call);
    return IFP_OK;
}

static const char *explain_code(long code)
{
    if (code >= 300 && code < 400)
        return "a redirect, which is not followed";
    if (code == 401 || code == 403)
        return "not allowed; the key comes from " IFP_API_KEY_VARIABLE;
    if (code == 404 || code == 405)
        return "no such endpoint or model";
    if (code == 429 || code == 503)
        return "the server is busy or not ready";
    return code >= 500 ? "the server failed" : "the server refused the request";
}

/* NULL if it succeeded. No cause holds a word of the server's. */
static const char *find_cause(ifp_client *client, ifp_flight *flight, double now_s)
{
    const ifp_http_call *call = &flight->call;
    ifp_stream *answer = &flight->answer;
    if (call->code >= 200 && call->code != 200) {
        ifp_read_error_message(&flight->refusal, &answer->message);
        return ifp_arena_format(client->texts, "HTTP %ld: %s", call->code,
                                explain_code(call->code));
    }
    if (!answer->is_done && !answer->error) {
        if (call->error)
            return call->error;
        if (!call->has_ended)
            return client->order == IFP_LOAD_SERVER_ENDED
                       ? IFP_SERVER_ENDED
                       : ifp_arena_format(client->texts, "timed out: no token came for %g s",
                                          client->idle_timeout_s);
    }
    ifp_stream_end(answer, now_s);
    return answer->error;
}

ifp_request_row ifp_request_begun(int64_t id, double start_s)
{
    return (ifp_request_row){.id = id,
                             .process = IFP_UNKNOWN,
                             .by_client = 1,
                             .start_s = start_s,
                             .queue_s = NAN,
                             .ttft_s = NAN,
                             .e2e_s = NAN,
                             .max_gap_s = NAN,
                             .max_gap_start_s = NAN,
                             .prompt_tokens = IFP_UNKNOWN,
                             .cached_tokens = IFP_UNKNOWN,
                             .output_tokens = IFP_UNKNOWN,
                             .slot = IFP_UNKNOWN};
}

static ifp_request_row make_row(ifp_client *client, ifp_flight *flight, double now_s)
{
    const ifp_stream *answer = &flight->answer;
    ifp_request_row row = ifp_request_begun(flight->id, flight->start_s);
    row.error = find_cause(client, flight, now_s);
    row.e2e_s = (row.error ? now_s : answer->last_token_s) - row.start_s;
    if (answer->chunk_count > 0)
        row.ttft_s = answer->chunks_s[0] - row.start_s;
    for (size_t i = 1; i < answer->chunk_count; i++) {
        double gap_s = answer->chunks_s[i] - answer->chunks_s[i - 1];
        if (i == 1 || gap_s > row.max_gap_s) {
            row.max_gap_s = gap_s;
            row.max_gap_start_s = answer->chunks_s[i - 1];
        }
    }
    if (row.error)
        return row;
    row.prompt_tokens = answer->prompt_tokens;
    row.cached_tokens = answer->cached_tokens;
    row.output_tokens = answer->output_tokens;
    /* What the server's own times leave over. The first tokens may have had no text. */
    if (!isnan(answer->prefill_s))
        row.queue_s = fmax(0, fmin(row.ttft_s, row.e2e_s - answer->decode_s) - answer->prefill_s);
    return row;
}

size_t ifp_client_collect(ifp_client *client, ifp_request_taker *take, void *context)
{
    double now_s = ifp_client_now_s(client);
    bool gives_up =
        client->order == IFP_LOAD_SERVER_ENDED || now_s - client->active_s > client->idle_timeout_s;
    size_t count = 0;
    for (ifp_flight **link = &client->flights, *flight; (flight = *link);) {
        if (!gives_up && !flight->call.has_ended &&
            !(flight->answer.is_done && now_s - flight->read_s > LINGER_S)) {
            link = &flight->next;
            continue;
        }
        ifp_request_row row = make_row(client, flight, now_s);
        client->latest_code = flight->call.code;
        if (client->message.length == 0)
            ifp_text_puts(&client->message, ifp_text_string(&flight->answer.message));
        take(context, &row, &flight->answer);
        *link = flight->next;
        free_flight(client, flight);
        count++;
    }
    return count;
}

double ifp_client_work_in_flight(const ifp_client *client)
{
    double work = 0, tokens = (double)client->plan->serving.output_len;
    for (const ifp_flight *flight = client->flights; flight; flight = flight->next)
        work += fmin(1, (double)flight->answer.chunk_count / tokens);
    return work;
}
