/* A server's requests: their totals and latencies, under the keys of `vllm bench serve`. */
#include "facts/requests.h"
#include "table/wording.h"
#include "views/views.h"

#include <inttypes.h>

#define SHOWN_REQUESTS 32
#define MOST_CAUSES 3
#define OFF_SHARE 0.1      /* of a length that was asked for */
#define BUSY_CLIENT_PCT 25 /* of a CPU; from here on it may be late to read a chunk */
#define WHY_NO_COUNTS "The server did not say how many tokens each request had."

#define MS_COLUMN(key)                                                                             \
    {                                                                                              \
        key, key, IFP_UNIT_NUMBER, IFP_COLUMN_DATA_ONLY, "In milliseconds."                        \
    }
#define MS_COLUMNS(name)                                                                           \
    MS_COLUMN("mean_" name "_ms"), MS_COLUMN("median_" name "_ms"), MS_COLUMN("std_" name "_ms"),  \
        MS_COLUMN("p90_" name "_ms"), MS_COLUMN("p99_" name "_ms"), MS_COLUMN("max_" name "_ms")

static const ifp_column serving_columns[] = {
    {"completed", "Completed requests", IFP_UNIT_COUNT, 0, "All other figures are of these alone."},
    {"failed", "Failed requests", IFP_UNIT_COUNT, 0, "Refused, broken off, timed out or not sent."},
    {"duration", "Duration", IFP_UNIT_SECONDS, 0,
     "From the start of the load to the end of its last request. A window has its own part of "
     "that."},
    {"total_input_tokens", "Input tokens", IFP_UNIT_COUNT, 0, "By the server's count."},
    {"total_cached_tokens", "Cached tokens", IFP_UNIT_COUNT, 0,
     "Input tokens that came from the prompt cache, and took no work."},
    {"total_output_tokens", "Output tokens", IFP_UNIT_COUNT, 0, "By the server's count."},
    {"request_throughput", "Requests a second", IFP_UNIT_NUMBER, 0, "Over the duration."},
    {"request_goodput", "Goodput", IFP_UNIT_NUMBER, 0,
     "Requests a second that met all the limits of --goodput."},
    {"output_throughput", "Output throughput", IFP_UNIT_TOKENS_PER_S, 0,
     "Output tokens of all requests, over the duration."},
    {"total_token_throughput", "Total throughput", IFP_UNIT_TOKENS_PER_S, 0,
     "Input and output tokens, over the duration."},
    {"max_output_tokens_per_s", "Peak output throughput", IFP_UNIT_TOKENS_PER_S, 0,
     "The most output tokens that arrived in one whole second of the load."},
    {"max_concurrent_requests", "Most requests in flight", IFP_UNIT_COUNT, 0, "At one instant."},
    {"client_cpu_pct", "Client's CPU", IFP_UNIT_PERCENT, 0,
     "The share of one CPU that sending and timing the load took."},
    {"load", "Load", IFP_UNIT_TEXT, 0, "What serve-bench was asked to send."},
    {"seed", "Seed", IFP_UNIT_ID, 0, "With this --seed, the prompts and arrivals are the same."},
    {"num_prompts", "Prompts", IFP_UNIT_COUNT, IFP_COLUMN_DATA_ONLY, "As asked for."},
    {"max_concurrency", "Limit in flight", IFP_UNIT_COUNT, IFP_COLUMN_DATA_ONLY, "As asked for."},
    {"request_rate", "Arrivals a second", IFP_UNIT_NUMBER, IFP_COLUMN_DATA_ONLY, "As asked for."},
    {"percentiles_note", "Percentiles", IFP_UNIT_TEXT, IFP_COLUMN_DATA_ONLY,
     "Why some of them are unknown."},
    MS_COLUMNS("ttft"),
    MS_COLUMNS("tpot"),
    MS_COLUMNS("itl"),
    MS_COLUMNS("e2el"),
    MS_COLUMNS("queue"),
};

static const ifp_column latency_columns[] = {
    {"latency", "Latency", IFP_UNIT_TEXT, 0, "Which time the row is about."},
    {"count", "Count", IFP_UNIT_COUNT, 0, "Completed requests, or gaps between their chunks."},
    {"mean_s", "Mean", IFP_UNIT_SECONDS, 0, "Their average."},
    {"median_s", "Median", IFP_UNIT_SECONDS, 0, "Half of them took less."},
    {"p90_s", "P90", IFP_UNIT_SECONDS, 0, "90% of them took less."},
    {"p99_s", "P99", IFP_UNIT_SECONDS, 0, "99% of them took less."},
    {"max_s", "Longest", IFP_UNIT_SECONDS, 0, "The longest of them."},
};

static const ifp_column request_columns[] = {
    {"id", "Request", IFP_UNIT_ID, 0, "From 0, in the order of their starts."},
    {"start_s", "Start", IFP_UNIT_SECONDS, 0,
     "When serve-bench sent it, or else when its first batch began; from the start of the run."},
    {"queue_s", "Queued", IFP_UNIT_SECONDS, 0, "Until the server began on its prompt."},
    {"ttft_s", "First token", IFP_UNIT_SECONDS, 0, "From its start."},
    {"tpot_s", "Per token", IFP_UNIT_SECONDS, 0, "The mean time of its tokens after the first."},
    {"max_gap_s", "Longest gap", IFP_UNIT_SECONDS, 0, "From one chunk of tokens to the next."},
    {"e2e_s", "Whole", IFP_UNIT_SECONDS, 0, "Until its last token, or its failure."},
    {"prompt_tokens", "Prompt", IFP_UNIT_COUNT, 0, "Its tokens, cached ones included."},
    {"cached_tokens", "Cached", IFP_UNIT_COUNT, 0, "Those that came from the prompt cache."},
    {"output_tokens", "Output", IFP_UNIT_COUNT, 0, "The tokens of its answer."},
    {"error", "Error", IFP_UNIT_TEXT, 0, "Why it failed."},
};

static const ifp_table_plan serving_plan = {"serving", "Serving", "What the requests add up to.",
                                            IFP_TABLE_RECORD, IFP_VOCABULARY(serving_columns)};

static const ifp_table_plan latency_plan = {
    "request_latency", "Latency of requests",
    "Under serve-bench, a request's time to first token (TTFT) includes any queueing. Its time per "
    "output token (TPOT) is the mean over its later tokens, and so hides the stalls that the gaps "
    "between chunks (ITL) show.",
    IFP_VOCABULARY(latency_columns)};

static const ifp_table_plan requests_plan = {"requests", "Requests",
                                             "Each request, without any warm-up of serve-bench's.",
                                             IFP_VOCABULARY(request_columns)};

static const struct {
    const char *key, *title, *why_unknown;
} latencies[IFP_LATENCY_COUNT] = {
    [IFP_LATENCY_QUEUE] = {"queue", "Queued", "The server did not show when it began on a prompt."},
    [IFP_LATENCY_TTFT] = {"ttft", "First token (TTFT)", "No first token was seen."},
    [IFP_LATENCY_TPOT] = {"tpot", "Per token (TPOT)",
                          "It takes an answer in several chunks, and the server's count of its "
                          "tokens."},
    [IFP_LATENCY_ITL] = {"itl", "Between chunks (ITL)",
                         "It takes a whole load of serve-bench's, with answers in several chunks."},
    [IFP_LATENCY_E2E] = {"e2el", "Whole request", "No request's end was seen."},
};

static void put_spread(ifp_draft *serving, ifp_draft *latency, ifp_request_latency kind,
                       ifp_latency_spread spread, const char *why_none)
{
    const struct {
        const char *name;
        double value_s, least_count; /* with fewer, a percentile is little more than the longest */
    } figures[] = {{"mean", spread.mean_s, 1}, {"median", spread.median_s, 1},
                   {"std", spread.std_s, 1},   {"p90", spread.p90_s, 10},
                   {"p99", spread.p99_s, 100}, {"max", spread.max_s, 1}};
    ifp_builder *builder = serving->builder;
    if (spread.count > 0) {
        ifp_draft_row(latency, 0);
        ifp_put_text(latency, "latency", latencies[kind].title);
        ifp_put_number(latency, "count", spread.count);
    }
    for (size_t i = 0; i < IFP_COUNT(figures); i++) {
        const char *name = figures[i].name,
                   *why = ifp_text_or(why_none, latencies[kind].why_unknown);
        double value_s = spread.count >= figures[i].least_count ? figures[i].value_s : NAN;
        if (spread.count > 0 && isnan(value_s)) {
            why = "Too few requests: P90 takes 10 values, and P99 100.";
            ifp_put_text(serving, "percentiles_note", why);
        }
        ifp_put_number_or(serving, ifp_build_text(builder, "%s_%s_ms", name, latencies[kind].key),
                          1000 * value_s, why);
        if (spread.count > 0 && strcmp(name, "std") != 0)
            ifp_put_number_or(latency, ifp_build_text(builder, "%s_s", name), value_s, why);
    }
}

static double client_cpu_pct(const ifp_serving_row *load)
{
    return ifp_percent(load->client_cpu_s, load->end_s - load->start_s);
}

static void put_totals(const ifp_facts *facts, const ifp_run_requests *requests, ifp_draft *draft)
{
    const ifp_serving_totals *totals = &requests->totals;
    const char *why = totals->duration_s > 0 ? WHY_NO_COUNTS : "No request was sent and ended.";
    ifp_put_number(draft, "completed", (double)totals->completed);
    ifp_put_number(draft, "failed", (double)totals->failed);
    ifp_put_number(draft, "duration", totals->duration_s);
    ifp_put_number_or(draft, "total_input_tokens", totals->input_tokens, WHY_NO_COUNTS);
    ifp_put_number_or(draft, "total_cached_tokens", totals->cached_tokens,
                      "The server did not say how much of each prompt was cached.");
    ifp_put_number_or(draft, "total_output_tokens", totals->output_tokens, WHY_NO_COUNTS);
    ifp_put_number_or(draft, "request_throughput", totals->request_throughput, why);
    ifp_put_number_or(draft, "output_throughput", totals->output_throughput, why);
    ifp_put_number_or(draft, "total_token_throughput", totals->total_token_throughput, why);
    ifp_put_number_or(draft, "max_concurrent_requests", ifp_peak_concurrency(facts, requests),
                      requests->may_go_on ? "A window lacks the requests that end after it."
                                          : "No request's end was seen.");
    const ifp_serving_row *load = requests->load;
    if (!load)
        return;
    if (ifp_has_goodput_limits(load))
        ifp_put_number_or(draft, "request_goodput", totals->request_goodput, why);
    ifp_put_number(draft, "max_output_tokens_per_s", load->peak_tokens_per_s);
    ifp_put_number(draft, "client_cpu_pct", client_cpu_pct(load));
    ifp_put_text(draft, "load", ifp_describe_load(facts->builder, load));
    ifp_put_integer(draft, "seed", load->seed);
    ifp_put_integer(draft, "num_prompts", load->num_prompts);
    ifp_put_integer(draft, "max_concurrency", load->max_concurrency);
    ifp_put_optional_number(draft, "request_rate", load->request_rate);
}

static const ifp_table *request_table(ifp_builder *builder, const ifp_run_requests *requests)
{
    ifp_draft draft = ifp_draft_begin(builder, &requests_plan);
    bool has_queue = false;
    for (size_t i = 0; i < requests->count; i++) {
        const ifp_request_row *row = &requests->rows[i];
        has_queue |= !isnan(row->queue_s);
        ifp_draft_row(&draft, 0);
        ifp_put_integer(&draft, "id", row->id);
        ifp_put_number(&draft, "start_s", row->start_s);
        ifp_put_optional_number(&draft, "queue_s", row->queue_s);
        ifp_put_optional_number(&draft, "ttft_s", row->ttft_s);
        ifp_put_optional_number(&draft, "tpot_s", ifp_request_tpot_s(row));
        ifp_put_optional_number(&draft, "max_gap_s", row->max_gap_s);
        ifp_put_optional_number(&draft, "e2e_s", row->e2e_s);
        ifp_put_optional_text(&draft, "error", row->error);
        if (row->error)
            continue;
        ifp_put_integer(&draft, "prompt_tokens", row->prompt_tokens);
        ifp_put_integer(&draft, "cached_tokens", row->cached_tokens);
        ifp_put_integer(&draft, "output_tokens", row->output_tokens);
    }
    if (!has_queue)
        ifp_draft_hide(&draft, "queue_s");
    if (requests->totals.failed == 0)
        ifp_draft_hide(&draft, "error");
    return ifp_draft_finish(&draft);
}

static void notice_failures(const ifp_run_requests *requests, ifp_layout *layout)
{
    const char *causes[MOST_CAUSES] = {0}, *list = NULL;
    size_t counts[MOST_CAUSES] = {0}, others = requests->totals.failed;
    for (size_t i = 0; i < requests->count; i++) {
        const char *error = requests->rows[i].error;
        size_t place = 0;
        while (error && place < MOST_CAUSES && causes[place] && strcmp(causes[place], error) != 0)
            place++;
        if (error && place < MOST_CAUSES) {
            causes[place] = error;
            counts[place]++;
            others--;
        }
    }
    ifp_builder *builder = layout->builder;
    for (size_t i = 0; i < MOST_CAUSES && causes[i]; i++)
        list = ifp_join(builder, list, ", ",
                        causes[1] ? ifp_build_text(builder, "%s (%zu)", causes[i], counts[i])
                                  : causes[i]);
    if (list)
        ifp_layout_notice(layout, ifp_build_text(builder, "%zu of %zu request%s failed: %s%s.",
                                                 requests->totals.failed, requests->count,
                                                 ifp_plural((double)requests->count), list,
                                                 others > 0 ? ", and other causes" : ""));
}

/* Where the load that ran is not the one that was asked for. */
static void notice_differences(const ifp_run_requests *requests, ifp_layout *layout)
{
    ifp_builder *builder = layout->builder;
    const ifp_serving_row *load = requests->load;
    const ifp_serving_totals *totals = &requests->totals;
    if (load->interrupted == 1)
        ifp_layout_notice(layout, "The load was interrupted. The requests that were in flight are "
                                  "left out, so the throughput is too low.");
    if (totals->completed == 0)
        return;
    double count = (double)totals->completed;
    double input = totals->input_tokens / count, output = totals->output_tokens / count;
    double cached = totals->cached_tokens / count;
    double asked = (double)load->input_len + (double)load->prefix_len;
    if (isnan(output))
        ifp_layout_notice(layout, "The server did not count the tokens, so their throughput and "
                                  "times are unknown.");
    if (fabs(output - (double)load->output_len) > OFF_SHARE * (double)load->output_len)
        ifp_layout_notice(layout,
                          ifp_build_text(builder,
                                         "Answers had %s tokens on average, not the %" PRId64
                                         " asked for: not every server obeys ignore_eos.",
                                         ifp_say_number(output).text, load->output_len));
    if (fabs(input - asked) > fmax(2, OFF_SHARE * asked))
        ifp_layout_notice(
            layout,
            ifp_build_text(builder, "Prompts had %s tokens on average, not the %.0f asked for.",
                           ifp_say_number(input).text, asked));
    if (cached > OFF_SHARE * input)
        ifp_layout_notice(layout,
                          ifp_build_text(builder, "%s of the prompts' tokens came from the cache.",
                                         ifp_say_percent(ifp_percent(cached, input)).text));
    if (client_cpu_pct(load) >= BUSY_CLIENT_PCT && totals->duration_s >= 1)
        ifp_layout_notice(layout,
                          ifp_build_text(builder,
                                         "The client took %s of a CPU, so some of each latency may "
                                         "be its own.",
                                         ifp_say_percent(client_cpu_pct(load)).text));
}

static void add_verdict(const ifp_facts *facts, const ifp_run_requests *requests,
                        const ifp_latency_spread *spreads, ifp_layout *layout)
{
    ifp_builder *builder = layout->builder;
    const ifp_serving_totals *totals = &requests->totals;
    if (totals->completed == 0 || isnan(totals->duration_s))
        return;
    const char *text = ifp_build_text(
        builder, "%zu request%s %s %s.", totals->completed, ifp_plural((double)totals->completed),
        ifp_run_is_window(&facts->profile->run) ? "ended within" : "took",
        ifp_say_seconds(totals->duration_s).text);
    double queue_s = spreads[IFP_LATENCY_QUEUE].mean_s, ttft_s = spreads[IFP_LATENCY_TTFT].mean_s;
    double e2e_s = spreads[IFP_LATENCY_E2E].mean_s;
    if (spreads[IFP_LATENCY_TTFT].count == (double)totals->completed && e2e_s > 0) {
        bool knows_queue = spreads[IFP_LATENCY_QUEUE].count == (double)totals->completed;
        const char *before =
            knows_queue
                ? ifp_build_text(
                      builder, "%s of their time queued, %s in prefill",
                      ifp_say_percent(ifp_percent(queue_s, e2e_s)).text,
                      ifp_say_percent(ifp_percent(fmax(0, ttft_s - queue_s), e2e_s)).text)
                : ifp_build_text(builder, "%s of their time %s",
                                 ifp_say_percent(ifp_percent(ttft_s, e2e_s)).text,
                                 requests->load ? "waiting for a first token" : "in prefill");
        text = ifp_build_text(builder, "%s They spent %s and %s decoding.", text, before,
                              ifp_say_percent(100 - ifp_percent(ttft_s, e2e_s)).text);
    }
    if (totals->request_goodput >= 0)
        text = ifp_build_text(builder, "%s %.0f met the limits.", text,
                              totals->request_goodput * totals->duration_s);
    ifp_layout_verdict(layout, text);
}

static void add_figure(ifp_layout *layout, const char *key, const char *title, ifp_unit unit,
                       double value, const char *detail)
{
    ifp_analysis *analysis = layout->analysis;
    ifp_figure figure = {{key, title, unit, 0, "Of the completed requests."},
                         {.kind = IFP_CELL_REAL, .real = value},
                         detail};
    if (isfinite(value))
        ifp_build_append(layout->builder, &analysis->figures, &analysis->figure_count, &figure,
                         sizeof figure);
}

void ifp_add_serving(const ifp_facts *facts, ifp_layout *layout)
{
    ifp_run_requests requests = ifp_read_requests(facts);
    const ifp_serving_totals *totals = &requests.totals;
    if (requests.count == 0 && !requests.load)
        return;
    ifp_draft serving = ifp_draft_begin(facts->builder, &serving_plan);
    ifp_draft latency = ifp_draft_begin(facts->builder, &latency_plan);
    ifp_draft_row(&serving, 0);
    put_totals(facts, &requests, &serving);
    ifp_latency_spread spreads[IFP_LATENCY_COUNT];
    for (ifp_request_latency kind = 0; kind < IFP_LATENCY_COUNT; kind++) {
        spreads[kind] = ifp_spread_of(facts, &requests, kind);
        put_spread(&serving, &latency, kind, spreads[kind],
                   totals->completed == 0 ? "No request was completed." : NULL);
    }
    const ifp_table *percentiles = ifp_draft_finish(&latency);
    ifp_layout_table(layout, percentiles);
    ifp_layout_brief(layout, percentiles);
    ifp_layout_table(layout, ifp_draft_finish(&serving));
    ifp_layout_top(layout, request_table(facts->builder, &requests), SHOWN_REQUESTS);

    notice_failures(&requests, layout);
    if (requests.load)
        notice_differences(&requests, layout);
    add_verdict(facts, &requests, spreads, layout);
    if (totals->completed == 0)
        return;
    add_figure(layout, "output_throughput", "Output", IFP_UNIT_TOKENS_PER_S,
               totals->output_throughput, "of all requests");
    add_figure(layout, "median_ttft_s", "First token", IFP_UNIT_SECONDS,
               spreads[IFP_LATENCY_TTFT].median_s, "median");
    add_figure(layout, "median_tpot_s", "Per token", IFP_UNIT_SECONDS,
               spreads[IFP_LATENCY_TPOT].median_s, "median");
    add_figure(layout, "request_goodput", "Goodput", IFP_UNIT_NUMBER, totals->request_goodput,
               "requests a second");
}
