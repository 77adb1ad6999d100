#include "trial_load.h"

#include <inferprof/memory.h>
#include <math.h>
#include <stdatomic.h>

/* Shared with the client's process, which fills in all but the options. */
struct ifp_load_link {
    const ifp_load_options *options;
    _Atomic ifp_load_stage stage;
    ifp_status status;
    ifp_error error;
    ifp_load_score result;
};
typedef struct ifp_load_link load_link;

static ifp_load_order note_stage(void *context, ifp_load_stage stage)
{
    ((load_link *)context)->stage = stage;
    return IFP_LOAD_GO_ON;
}

/* A launch that sheds requests could be quick with the rest, so one failure leaves no score. */
static ifp_load_score judge(const ifp_load_result *load, bool has_limits)
{
    ifp_load_score out = {
        .score = has_limits
                     ? (ifp_score){IFP_SCORE_METRIC, load->request_goodput, "goodput", NAN}
                     : (ifp_score){IFP_SCORE_SPEEDS, load->output_throughput, "throughput", NAN}};
    if (load->failed > 0)
        snprintf(out.problem, sizeof out.problem, "%zu of %zu requests failed: %s", load->failed,
                 load->failed + load->completed, load->first_error);
    else if (has_limits && out.score.value == 0)
        snprintf(out.problem, sizeof out.problem, "no request met the limits of --goodput");
    else if (!(out.score.value > 0))
        snprintf(out.problem, sizeof out.problem, "the server gave no counts of tokens");
    return out;
}

static int run_client(void *context)
{
    load_link *link = context;
    const ifp_load_watcher watcher = {.is_starting = true, .look = note_stage, .context = link};
    ifp_load_result load;
    link->status = ifp_load_server(link->options, &watcher, &load, &link->error);
    if (link->status == IFP_OK) {
        link->result = judge(&load, link->options->goodput != NULL);
        ifp_arena_release(&load.memory);
    }
    return 0;
}

ifp_status ifp_trial_load_start(const ifp_load_options *options, ifp_trial_load *out,
                                ifp_error *err)
{
    load_link *link = ifp_shared_alloc(sizeof *link);
    if (!link)
        return ifp_fail_memory(err);
    *link = (load_link){options, IFP_LOAD_WAITING,
                        .result = {{.value = NAN, .prefill = NAN}, "the load did not finish"}};
    *out = (ifp_trial_load){{.task = run_client, .context = link}, link};
    ifp_status status = ifp_supervisor_start(&out->supervisor, err);
    if (status != IFP_OK)
        ifp_pages_free(link, sizeof *link);
    return status;
}

bool ifp_trial_load_has_ended(const ifp_trial_load *load)
{
    return ifp_supervisor_follow(&load->supervisor, 0);
}

ifp_load_stage ifp_trial_load_stage(const ifp_trial_load *load)
{
    return load->link->stage;
}

ifp_status ifp_trial_load_stop(ifp_trial_load *load, ifp_load_score *out, ifp_error *err)
{
    load_link *link = load->link;
    ifp_supervisor_stop(&load->supervisor);
    ifp_status status = link->status;
    if (status == IFP_OK)
        *out = link->result;
    else
        ifp_error_set(err, status, 0, "%s", link->error.message);
    ifp_pages_free(link, sizeof *link);
    return status;
}
