/* The stages of a load: waiting for the server, warming it up, and measuring. */
#include "progress.h"
#include "tally.h"
#include "workload.h"

#include <inferprof/clock.h>
#include <inferprof/printable.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define STARTING_S 600
#define RETRY_S 0.1
#define VACANCY_S 5
#define HTTP_NOT_READY 503

typedef struct {
    const ifp_load_options *options;
    ifp_client client;
    ifp_load_result result;
    const char *model;
    ifp_prompt_size size;
    double ready_by_s;
    const char *why_unsent; /* if set, no request is sent, and each fails with this */
} loading;

static void say(const loading *state, const char *format, ...) IFP_PRINTF(2, 3);

static void say(const loading *state, const char *format, ...)
{
    FILE *log = state->client.watcher->log;
    if (!log)
        return;
    ifp_arena memory = {0};
    va_list arguments;
    va_start(arguments, format);
    const char *line = ifp_arena_vprintf(&memory, format, arguments);
    va_end(arguments);
    ifp_print_line(log, "%s", line ? line : "");
    ifp_arena_release(&memory);
}

/* The terminal may be a build's log, so not even it gets the key. */
static void pass_on_message(loading *state)
{
    ifp_text *message = &state->client.message;
    const char *key = state->client.plan->key;
    for (char *found = message->data; key && found && (found = strstr(found, key));
         found += strlen(key))
        memset(found, '*', strlen(key));
    if (message->length > 0)
        say(state, "note: the server said: %s", message->data);
    ifp_text_clear(message);
}

/* False if there is no time for another try. */
static bool pause_to_retry(loading *state)
{
    ifp_client *client = &state->client;
    double until_s = ifp_client_now_s(client) + RETRY_S;
    if (until_s > state->ready_by_s)
        return false;
    while (client->order == IFP_LOAD_GO_ON && ifp_client_now_s(client) < until_s)
        ifp_client_wait(client, until_s);
    return client->order == IFP_LOAD_GO_ON;
}

typedef struct {
    ifp_http_call call; /* first, so that its address is this one's */
    ifp_text body;
} listing;

static bool take_listing(ifp_http_call *call, const char *bytes, size_t length)
{
    ifp_text *body = &((listing *)call)->body;
    ifp_text_append(body, bytes, length);
    return !body->failed && body->length <= IFP_MAX_EVENT_BYTES;
}

/* Of several, the first might be any size, or be paid for. */
static ifp_status choose_model(loading *state, const ifp_text *body, ifp_error *err)
{
    json_t *root = json_loadb(ifp_text_string(body), body->length, 0, NULL);
    const json_t *models = json_object_get(root, "data");
    const char *first = json_string_value(json_object_get(json_array_get(models, 0), "id"));
    ifp_status status = IFP_OK;
    if (first && json_array_size(models) > 1)
        status = ifp_fail(err, IFP_ERR_USAGE,
                          "the server has %zu models; name one, such as --model %.100s",
                          json_array_size(models), first);
    else if (first && !(state->model = ifp_arena_strdup(&state->result.memory, first)))
        status = ifp_fail_memory(err);
    json_decref(root);
    return status;
}

/* Any answer will do but the one that servers give while they load a model. */
static ifp_status await_server(loading *state, ifp_error *err)
{
    ifp_client *client = &state->client;
    bool waits = state->ready_by_s > 0, is_ready;
    if (waits)
        say(state, "waiting for the server at %s", client->plan->address);
    listing list = {0};
    do {
        list.call = (ifp_http_call){.url = client->plan->models_url, .take = take_listing};
        ifp_text_clear(&list.body);
        ifp_client_call(client, &list.call, waits ? state->ready_by_s : client->idle_timeout_s);
        is_ready = list.call.code != 0 && list.call.code != HTTP_NOT_READY;
    } while (!is_ready && pause_to_retry(state));
    ifp_status status =
        list.call.code == 200 && !state->model ? choose_model(state, &list.body, err) : IFP_OK;
    ifp_text_release(&list.body);
    const char *cause = list.call.code ? "HTTP 503" : list.call.error;
    if (waits && !is_ready && client->order == IFP_LOAD_GO_ON)
        state->why_unsent = ifp_arena_format(&state->result.memory,
                                             "not sent: the server was not ready after %g s (%s)",
                                             state->ready_by_s, cause ? cause : "no answer");
    return status;
}

static void keep_row(void *kept, const ifp_request_row *row, const ifp_stream *answer)
{
    (void)answer;
    *(ifp_request_row *)kept = *row;
}

/* A failure here is left for the load to meet again, where it is kept with its cause. */
static ifp_status warm_up(loading *state, ifp_error *err)
{
    ifp_client *client = &state->client;
    const ifp_serving_row *serving = &client->plan->serving;
    int64_t count = state->why_unsent ? 0 : state->options->num_warmups;
    ifp_client_enter(client, IFP_LOAD_WARMING_UP);
    state->size = ifp_prompt_size_first(serving, count);
    if (count > 0 && client->order == IFP_LOAD_GO_ON)
        say(state, "warming up");
    for (int64_t done = 0; done < count && client->order == IFP_LOAD_GO_ON;) {
        char *body =
            ifp_request_body(client->plan, state->model, &state->size, serving->num_prompts + done);
        IFP_TRY(ifp_client_send(client, 0, body, err));
        ifp_request_row row;
        while (!ifp_client_collect(client, keep_row, &row)) {
            if (client->order == IFP_LOAD_STOP)
                return IFP_OK;
            ifp_client_wait(client, INFINITY);
        }
        if (client->latest_code == HTTP_NOT_READY && pause_to_retry(state)) {
            ifp_text_clear(&client->message);
            continue;
        }
        if (count > 1)
            ifp_prompt_size_adjust(&state->size, serving, row.prompt_tokens);
        done++;
        if (row.error) {
            say(state, "note: the warm-up failed: %s", row.error);
            break;
        }
    }
    return IFP_OK;
}

/* Sending one request a turn keeps the reading of the others' tokens on time. */
static ifp_status send_all(loading *state, const double *arrivals_s, ifp_load_tally *tally,
                           ifp_error *err)
{
    ifp_client *client = &state->client;
    const ifp_serving_row *serving = &state->result.serving;
    const int64_t count = serving->num_prompts;
    ifp_load_progress progress = ifp_load_progress_begin(client->watcher->log);
    ifp_status status = IFP_OK;
    int64_t sent = 0;
    for (bool is_busy = true; status == IFP_OK && client->order != IFP_LOAD_STOP;) {
        is_busy |= ifp_client_collect(client, ifp_load_tally_add, tally) > 0;
        if (client->order == IFP_LOAD_SERVER_ENDED)
            state->why_unsent = "not sent: " IFP_SERVER_ENDED;
        if (state->why_unsent || (sent == count && client->flight_count == 0))
            break;
        ifp_load_progress_show(&progress, client, &state->result,
                               serving->start_s + arrivals_s[count - 1]);
        bool has_room = sent < count && (int64_t)client->flight_count < serving->max_concurrency;
        double due_s = has_room ? serving->start_s + arrivals_s[sent] : INFINITY;
        if (due_s <= ifp_client_now_s(client)) {
            char *body = ifp_request_body(client->plan, state->model, &state->size, sent);
            status = ifp_client_send(client, sent++, body, err);
            is_busy = true;
        }
        ifp_client_wait(client, is_busy ? 0 : due_s);
        is_busy = false;
    }
    ifp_load_progress_end(&progress);
    for (; state->why_unsent && sent < count; sent++) {
        ifp_request_row row = ifp_request_begun(sent, serving->end_s);
        row.error = state->why_unsent;
        ifp_load_tally_add(tally, &row, NULL);
    }
    return status;
}

static ifp_status measure(loading *state, ifp_error *err)
{
    ifp_client *client = &state->client;
    ifp_serving_row *serving = &state->result.serving;
    double *arrivals_s =
        ifp_arena_alloc(&state->result.memory, (size_t)serving->num_prompts, sizeof *arrivals_s);
    if (!arrivals_s)
        return ifp_fail_memory(err);
    ifp_draw_arrivals(serving, arrivals_s);
    ifp_load_tally tally;
    IFP_TRY(ifp_load_tally_begin(&state->result, &tally, err));
    if (client->order == IFP_LOAD_GO_ON && !state->why_unsent)
        say(state, "sending %" PRId64 " request%s", serving->num_prompts,
            serving->num_prompts == 1 ? "" : "s");
    ifp_client_enter(client, IFP_LOAD_MEASURING);
    uint64_t cpu_ns = ifp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    serving->start_s = serving->end_s = ifp_client_now_s(client);
    ifp_status status = send_all(state, arrivals_s, &tally, err);
    serving->client_cpu_s = ifp_seconds(ifp_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
    serving->interrupted = client->order == IFP_LOAD_STOP;
    ifp_load_tally_finish(&tally);
    pass_on_message(state);
    return status;
}

static ifp_status run_stages(loading *state, ifp_error *err)
{
    IFP_TRY(ifp_client_open(&state->client, err));
    state->result.origin_ns = state->client.origin_ns;
    ifp_status status = await_server(state, err);
    if (status == IFP_OK)
        status = warm_up(state, err);
    if (status == IFP_OK)
        status = measure(state, err);
    ifp_client_close(&state->client);
    return status == IFP_OK && state->result.memory.failed ? ifp_fail_memory(err) : status;
}

ifp_status ifp_load_server(const ifp_load_options *options, const ifp_load_watcher *watcher,
                           ifp_load_result *out, ifp_error *err)
{
    ifp_load_plan plan;
    ifp_status status = ifp_load_plan_make(options, &plan, err);
    loading state = {
        .options = options,
        .client = {&plan, watcher, options->idle_timeout_s, .texts = &state.result.memory},
        .result.serving = plan.serving,
        .model = options->model,
        .ready_by_s = options->ready_timeout_s};
    if (isnan(state.ready_by_s))
        state.ready_by_s = watcher->is_starting ? STARTING_S : 0;

    struct rlimit files; /* each request in flight takes one */
    bool known = getrlimit(RLIMIT_NOFILE, &files) == 0;
    if (known)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    if (status == IFP_OK)
        status = run_stages(&state, err);
    if (known)
        setrlimit(RLIMIT_NOFILE, &files);
    ifp_load_plan_release(&plan);
    if (status == IFP_OK)
        *out = state.result;
    else
        ifp_arena_release(&state.result.memory);
    return status;
}

/* A server without a certificate that we trust holds the port all the same, so this takes no TLS.
 */
static ifp_status refuse_if_taken(ifp_client *client, ifp_error *err)
{
    const ifp_load_plan *plan = client->plan;
    const char *port = strrchr(plan->address, ':');
    bool has_port = port && !strchr(port, ']');
    ifp_text url = {0};
    ifp_text_printf(&url, "http://%s%s", plan->address, plan->is_secure && !has_port ? ":443" : "");
    if (url.failed)
        return ifp_fail_memory(err);
    ifp_http_call call = {.url = url.data, .only_connects = true};
    ifp_client_call(client, &call, VACANCY_S);
    ifp_text_release(&url);
    if (call.has_ended && !call.error)
        return ifp_fail(err, IFP_ERR_USAGE,
                        "another server already listens at %s, and would be measured in place of "
                        "this one; end it, or choose another port",
                        plan->address);
    return IFP_OK;
}

static ifp_status check(const ifp_load_options *options, bool must_be_vacant, ifp_error *err)
{
    ifp_load_plan plan;
    ifp_client client = {.plan = &plan, .watcher = &(ifp_load_watcher){0}};
    ifp_status status = ifp_load_plan_make(options, &plan, err);
    if (status == IFP_OK && (status = ifp_client_open(&client, err)) == IFP_OK) {
        status = must_be_vacant ? refuse_if_taken(&client, err) : IFP_OK;
        ifp_client_close(&client);
    }
    ifp_load_plan_release(&plan);
    return status;
}

ifp_status ifp_load_check(const ifp_load_options *options, ifp_error *err)
{
    return check(options, false, err);
}

ifp_status ifp_load_check_vacant(const ifp_load_options *options, ifp_error *err)
{
    return check(options, true, err);
}
