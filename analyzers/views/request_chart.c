/* Each request as a bar, above the threads' timeline. */
#include "facts/requests.h"
#include "views/views.h"

#include <inttypes.h>

#define MAX_BARS 2000

static const ifp_column columns[] = {
    {"start_s", "Start", IFP_UNIT_SECONDS, 0, "From the start of the run."},
    {"end_s", "End", IFP_UNIT_SECONDS, 0, "From the start of the run."},
    {"request", "Request", IFP_UNIT_TEXT, 0, "Its number and tokens."},
    {"queue_s", "Queued", IFP_UNIT_SECONDS, 0, "Until the server began on its prompt."},
    {"prefill_s", "Prefill", IFP_UNIT_SECONDS, 0, "From then until its first token."},
    {"unsplit_s", "Queued or prefill", IFP_UNIT_SECONDS, 0, "Both, with nothing to tell which."},
    {"decode_s", "Decoding", IFP_UNIT_SECONDS, 0, "From its first token to its last."},
    {"failed_s", "Failed", IFP_UNIT_SECONDS, 0, "All the time of a request that failed."},
};

static const ifp_table_plan plan = {
    "chart_requests",
    "Requests over time",
    "Each bar is a request, in the first free lane. Point at one for its times.",
    IFP_VOCABULARY(columns),
};

static const char *describe(ifp_builder *builder, const ifp_request_row *request)
{
    if (request->prompt_tokens < 0 || request->output_tokens < 0)
        return ifp_build_text(builder, "Request %" PRId64, request->id);
    return ifp_build_text(builder, "Request %" PRId64 ": %" PRId64 " tokens in, %" PRId64 " out",
                          request->id, request->prompt_tokens, request->output_tokens);
}

static double length_of(const ifp_request_row *request)
{
    return fmax(fmax(request->e2e_s, request->ttft_s), 0);
}

/* A client's clock starts before the queue, and a server's after it. */
static void add_bar(ifp_draft *draft, const ifp_request_row *request, bool by_client)
{
    double whole_s = length_of(request), good_s = request->error ? 0 : whole_s;
    double first_s = fmin(request->ttft_s, good_s);
    double queue_s = fmin(fmax(request->queue_s, 0), first_s);
    bool unsplit = by_client && isnan(request->queue_s);
    ifp_draft_row(draft, 0);
    ifp_put_number(draft, "start_s", request->start_s);
    ifp_put_number(draft, "end_s", request->start_s + whole_s);
    ifp_put_text(draft, "request", describe(draft->builder, request));
    ifp_put_number(draft, "queue_s", queue_s);
    ifp_put_number(draft, "prefill_s", unsplit ? 0 : first_s - queue_s);
    ifp_put_number(draft, "unsplit_s", unsplit ? first_s : 0);
    ifp_put_number(draft, "decode_s", good_s - first_s);
    ifp_put_number(draft, "failed_s", whole_s - good_s);
}

void ifp_add_request_chart(const ifp_facts *facts, ifp_layout *layout)
{
    ifp_run_requests requests = ifp_read_requests(facts);
    double *length_s = ifp_build_array(facts->builder, requests.count, sizeof *length_s);
    if (requests.count == 0 || !length_s)
        return;
    for (size_t i = 0; i < requests.count; i++)
        length_s[i] = length_of(&requests.rows[i]);
    ifp_selection drawn = ifp_select_spread(facts->builder, length_s, requests.count, MAX_BARS);
    ifp_draft draft = ifp_draft_begin(facts->builder, &plan);
    for (size_t i = 0; i < drawn.count; i++)
        add_bar(&draft, &requests.rows[drawn.rows[i]], requests.load != NULL);
    if (drawn.count < requests.count)
        draft.table.note = ifp_build_text(
            facts->builder,
            "%zu of the %zu requests are drawn, evenly from the fastest to the slowest. "
            "report --from --to shows a shorter time.",
            drawn.count, requests.count);
    ifp_chart chart = {
        .kind = IFP_CHART_STAGES,
        .table = ifp_draft_finish(&draft),
        .x = "start_s",
        .y = {"end_s", "request", "queue_s", "prefill_s", "unsplit_s", "decode_s", "failed_s"},
        .y_title = "Request",
    };
    ifp_layout_chart(layout, chart);
    ifp_add_state_timeline(facts, layout);
}

void ifp_add_timeline_without_requests(const ifp_facts *facts, ifp_layout *layout)
{
    if (ifp_read_requests(facts).count == 0)
        ifp_add_state_timeline(facts, layout);
}
