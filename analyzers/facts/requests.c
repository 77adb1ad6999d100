#include "facts/requests.h"

#include "table/wording.h"

#include <inttypes.h>
#include <stdlib.h>

#define ROUNDING_S 1e-6

static double known_count(int64_t count)
{
    return count >= 0 ? (double)count : NAN;
}

static double mean_token_time(const ifp_request_row *request)
{
    return ifp_quotient(request->e2e_s - request->ttft_s, known_count(request->output_tokens) - 1);
}

double ifp_request_tpot_s(const ifp_request_row *request)
{
    bool came_at_once = request->by_client && !(request->max_gap_s > 0);
    return request->error || came_at_once ? NAN : mean_token_time(request);
}

bool ifp_has_goodput_limits(const ifp_serving_row *load)
{
    return !isnan(load->goodput_ttft_s) || !isnan(load->goodput_tpot_s) ||
           !isnan(load->goodput_e2e_s);
}

/* 1 or 0, and NAN if the time is unknown. */
static double is_within(double time_s, double limit_s)
{
    if (isnan(limit_s))
        return 1;
    return isnan(time_s) ? NAN : (double)(time_s <= limit_s);
}

static double is_good(const ifp_request_row *request, const ifp_serving_row *load)
{
    double tpot_s = request->output_tokens == 1 ? 0 : mean_token_time(request);
    return is_within(request->ttft_s, load->goodput_ttft_s) *
           is_within(tpot_s, load->goodput_tpot_s) * is_within(request->e2e_s, load->goodput_e2e_s);
}

/* Without a load, the duration begins no sooner than `from_s` and ends no sooner than `to_s`. */
static ifp_serving_totals total_within(const ifp_request_row *requests, size_t count,
                                       const ifp_serving_row *load, double from_s, double to_s)
{
    ifp_serving_totals totals = {0};
    bool has_limits = load && ifp_has_goodput_limits(load);
    double first_s = NAN, last_s = NAN, good = has_limits ? 0 : NAN;
    for (size_t i = 0; i < count; i++) {
        const ifp_request_row *request = &requests[i];
        first_s = fmin(first_s, request->start_s);
        last_s = fmax(last_s, request->start_s + request->e2e_s);
        totals.failed += request->error != NULL;
        if (request->error || isnan(request->e2e_s))
            continue;
        totals.completed++;
        totals.input_tokens += known_count(request->prompt_tokens);
        totals.cached_tokens += known_count(request->cached_tokens);
        totals.output_tokens += known_count(request->output_tokens);
        good += has_limits ? is_good(request, load) : 0;
    }
    double duration_s =
        load ? ifp_between(load->start_s, load->end_s) : fmax(last_s, to_s) - fmax(first_s, from_s);
    totals.duration_s = duration_s;
    totals.request_throughput = ifp_quotient((double)totals.completed, duration_s);
    totals.request_goodput = ifp_quotient(good, duration_s);
    totals.output_throughput = ifp_quotient(totals.output_tokens, duration_s);
    totals.total_token_throughput =
        ifp_quotient(totals.input_tokens + totals.output_tokens, duration_s);
    return totals;
}

ifp_serving_totals ifp_total_requests(const ifp_request_row *requests, size_t count,
                                      const ifp_serving_row *load)
{
    return total_within(requests, count, load, NAN, NAN);
}

static int by_start(const void *left, const void *right)
{
    const ifp_request_row *a = left, *b = right;
    int order = ifp_compare(a->start_s, b->start_s);
    return order ? order : ifp_compare_integers(a->id, b->id);
}

ifp_run_requests ifp_read_requests(const ifp_facts *facts)
{
    const ifp_profile *profile = facts->profile;
    ifp_run_requests requests = {
        .rows = ifp_build_array(facts->builder, profile->requests.count, sizeof *requests.rows),
        .load = profile->serving.count > 0 ? profile->serving.rows : NULL};
    for (size_t i = 0; requests.rows && i < profile->requests.count; i++)
        if (profile->requests.rows[i].by_client == (requests.load != NULL))
            requests.rows[requests.count++] = profile->requests.rows[i];
    if (requests.count > 0)
        qsort(requests.rows, requests.count, sizeof *requests.rows, by_start);
    for (size_t i = 0; i < requests.count; i++)
        requests.rows[i].id = (int64_t)i;
    if (requests.load)
        ifp_join_requests(facts, &requests);
    const ifp_run_row *run = &profile->run;
    double from_s = ifp_run_start_s(run), to_s = from_s + run->wall_s;
    requests.may_go_on = to_s < run->whole_s - ROUNDING_S &&
                         (!requests.load || requests.load->end_s >= to_s - ROUNDING_S);
    requests.totals = total_within(requests.rows, requests.count, requests.load,
                                   from_s > 0 ? from_s : NAN, requests.may_go_on ? to_s : NAN);
    return requests;
}

/* So many values that are alike. */
typedef struct {
    double value_s, count;
} bin;

static int by_value(const void *left, const void *right)
{
    return ifp_compare(((const bin *)left)->value_s, ((const bin *)right)->value_s);
}

static double value_at_rank(const bin *bins, size_t count, double rank)
{
    size_t i = 0;
    for (double passed = bins[0].count; passed <= rank && i + 1 < count; passed += bins[i].count)
        i++;
    return bins[i].value_s;
}

static double quantile(const bin *bins, size_t count, double values, double share)
{
    double rank = share * (values - 1), below = floor(rank);
    double low_s = value_at_rank(bins, count, below);
    return low_s + (rank - below) * (value_at_rank(bins, count, below + 1) - low_s);
}

static ifp_latency_spread spread_of_bins(bin *bins, size_t count)
{
    double values = 0, sum_s = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        values += bins[i].count;
        sum_s += bins[i].count * bins[i].value_s;
    }
    if (count == 0 || values == 0)
        return (ifp_latency_spread){0, NAN, NAN, NAN, NAN, NAN, NAN};
    double mean_s = sum_s / values;
    for (size_t i = 0; i < count; i++)
        squares += bins[i].count * (bins[i].value_s - mean_s) * (bins[i].value_s - mean_s);
    qsort(bins, count, sizeof *bins, by_value);
    return (ifp_latency_spread){.count = values,
                                .mean_s = mean_s,
                                .std_s = sqrt(squares / values),
                                .median_s = quantile(bins, count, values, 0.5),
                                .p90_s = quantile(bins, count, values, 0.9),
                                .p99_s = quantile(bins, count, values, 0.99),
                                .max_s = bins[count - 1].value_s};
}

static double latency_of(const ifp_request_row *request, ifp_request_latency latency)
{
    const double times_s[IFP_LATENCY_COUNT] = {[IFP_LATENCY_QUEUE] = request->queue_s,
                                               [IFP_LATENCY_TTFT] = request->ttft_s,
                                               [IFP_LATENCY_TPOT] = ifp_request_tpot_s(request),
                                               [IFP_LATENCY_E2E] = request->e2e_s};
    return request->error || isnan(request->e2e_s) ? NAN : times_s[latency];
}

ifp_latency_spread ifp_spread_of(const ifp_facts *facts, const ifp_run_requests *requests,
                                 ifp_request_latency latency)
{
    const ifp_chunk_gap_row *gaps = facts->profile->chunk_gaps.rows;
    size_t most = requests->count;
    if (latency == IFP_LATENCY_ITL) /* the gaps have no times, so they hold only of a whole load */
        most = requests->load && requests->load->client_cpu_s >= 0
                   ? facts->profile->chunk_gaps.count
                   : 0;
    bin *bins = ifp_build_array(facts->builder, most, sizeof *bins);
    size_t count = 0;
    for (size_t i = 0; bins && i < most; i++) {
        bins[count] = latency == IFP_LATENCY_ITL
                          ? (bin){gaps[i].mean_s, (double)gaps[i].gaps}
                          : (bin){latency_of(&requests->rows[i], latency), 1};
        count += !isnan(bins[count].value_s);
    }
    return spread_of_bins(bins, count);
}

double ifp_peak_concurrency(const ifp_facts *facts, const ifp_run_requests *requests)
{
    bin *ends = ifp_build_array(facts->builder, requests->count, sizeof *ends);
    size_t count = 0, begun = 0, ended = 0;
    for (size_t i = 0; ends && i < requests->count; i++)
        if (requests->rows[i].e2e_s > 0)
            ends[count++].value_s = requests->rows[i].start_s + requests->rows[i].e2e_s;
    if (count == 0 || requests->may_go_on)
        return NAN;
    qsort(ends, count, sizeof *ends, by_value);
    double peak = 0;
    for (size_t i = 0; i < requests->count; i++) {
        begun += requests->rows[i].e2e_s > 0;
        while (ended < count && ends[ended].value_s <= requests->rows[i].start_s)
            ended++;
        peak = fmax(peak, (double)begun - (double)ended);
    }
    return peak;
}

const char *ifp_describe_load(ifp_builder *builder, const ifp_serving_row *load)
{
    const char *text = ifp_build_text(builder, "%" PRId64 " %s request%s of %" PRId64,
                                      load->num_prompts, load->is_chat == 1 ? "chat" : "completion",
                                      ifp_plural((double)load->num_prompts), load->input_len);
    if (load->prefix_len > 0)
        text = ifp_build_text(builder, "%s + %" PRId64 " shared", text, load->prefix_len);
    text = ifp_build_text(builder, "%s tokens in and %" PRId64 " out", text, load->output_len);
    if (load->request_rate > 0)
        text = ifp_build_text(builder, "%s, %g a second", text, load->request_rate);
    if (load->max_concurrency < load->num_prompts || !(load->request_rate > 0))
        text =
            ifp_build_text(builder, "%s, up to %" PRId64 " at a time", text, load->max_concurrency);
    return text;
}
