#include "drill.h"

#include <inferprof/checked.h>
#include <inferprof/clock.h>
#include <inferprof/printable.h>
#include <inferprof/random.h>
#include <stdlib.h>

typedef struct {
    ifp_drill *drill;
    ifp_session_body *body;
    void *context;
} drill_run;

/* A timed phase ends with its last pass, so that printing the row is no part of its speed. */
static void end_untimed_step(ifp_drill *drill)
{
    if (!drill->phase_is_timed)
        ifp_session_end_step(drill->session, IFP_STEP_SETUP);
    drill->phase_is_timed = false;
}

static ifp_status run_rows(ifp_session *session, void *context, ifp_error *err)
{
    const drill_run *run = context;
    ifp_drill *drill = run->drill;
    drill->session = session;
    drill->tokens = calloc(IFP_MAX_BATCH, sizeof *drill->tokens);
    if (!drill->tokens)
        return ifp_fail_memory(err);
    ifp_status status = run->body(session, run->context, err);
    free(drill->tokens);
    ifp_meter_clear(drill->meter);
    end_untimed_step(drill);
    return status;
}

ifp_status ifp_drill_run(ifp_drill *drill, const ifp_job_options *job, ifp_session_body *body,
                         void *context, ifp_error *err)
{
    ifp_model *model;
    IFP_TRY(ifp_model_open(job->model, &model, err));
    drill->model = ifp_model_describe(model);
    drill->vocab_size = drill->model->config.vocab_size;
    drill_run run = {drill, body, context};
    ifp_status status = ifp_session_run(job, model, IFP_LEAST_ROOM, run_rows, &run, err);
    ifp_model_close(model);
    return status;
}

ifp_status ifp_drill_run_replica(ifp_drill *drill, ifp_replica *replica, ifp_session_body *body,
                                 void *context, ifp_error *err)
{
    drill->replica = replica;
    drill->random = (uint64_t)replica->number << 32;
    return run_rows(replica->session, &(drill_run){drill, body, context}, err);
}

ifp_status ifp_drill_verdict(const ifp_drill *drill, ifp_error *err)
{
    return drill->rows_run > 0 ? IFP_OK : ifp_fail(err, IFP_ERR_LIMIT, "no row fits");
}

void ifp_drill_phase(ifp_drill *drill, const char *name)
{
    end_untimed_step(drill);
    ifp_session_next_phase(drill->session, name);
}

ifp_status ifp_drill_meet(ifp_drill *drill, const char *objection, ifp_meeting *out, ifp_error *err)
{
    end_untimed_step(drill);
    return ifp_replica_meet(drill->replica, objection, out, err);
}

void ifp_drill_report_unfit(ifp_drill *drill, const char *label, const char *reason)
{
    char key[96];
    snprintf(key, sizeof key, "not run: %s", label);
    ifp_session_setting(drill->session, "engine", key, "%s", reason);
    ifp_meter_clear(drill->meter);
    ifp_print_line(drill->meter->log, "%s does not fit, and was not run: %s", label, reason);
}

static ifp_engine_options open_row(ifp_drill *drill, const char *label, size_t sequences,
                                   size_t context, size_t batch)
{
    snprintf(drill->meter->label, sizeof drill->meter->label, "%s", label);
    ifp_probe_section(drill->session->probe, label);
    drill->batch = ifp_min_size(batch, sequences * context);
    return (ifp_engine_options){.sequences = sequences,
                                .context = context,
                                .batch = drill->batch,
                                .outputs = ifp_min_size(sequences, drill->batch)};
}

static bool count_row(ifp_drill *drill, const char *label, const char *objection)
{
    if (objection[0])
        ifp_drill_report_unfit(drill, label, objection);
    else
        drill->rows_run++;
    return !objection[0];
}

bool ifp_drill_start_row(ifp_drill *drill, const char *label, size_t sequences, size_t context,
                         size_t batch)
{
    ifp_engine_options room = open_row(drill, label, sequences, context, batch);
    ifp_drill_phase(drill, "warm-up");
    ifp_error reason = {0};
    ifp_session_resize(drill->session, room, &reason);
    return count_row(drill, label, reason.message);
}

static ifp_status warm_up(ifp_drill *drill, size_t tokens, ifp_error *err)
{
    IFP_TRY(ifp_drill_prefill(drill, 1, tokens, NULL, err));
    ifp_drill_rewind(drill, 1, 0);
    return IFP_OK;
}

ifp_status ifp_drill_start_shared_row(ifp_drill *drill, const char *label, size_t sequences,
                                      size_t context, size_t batch, size_t warm_up_tokens,
                                      bool *fits, ifp_error *err)
{
    if (drill->replica->count == 1) {
        *fits = ifp_drill_start_row(drill, label, sequences, context, batch);
        return *fits && sequences > 0 ? warm_up(drill, warm_up_tokens, err) : IFP_OK;
    }
    ifp_engine_options room = open_row(drill, label, sequences, context, batch);
    ifp_drill_phase(drill, IFP_IDLE_PHASE);
    ifp_error reason = {0};
    ifp_meeting meeting;
    ifp_replica_vacate(drill->replica, room, &reason);
    IFP_TRY(ifp_drill_meet(drill, reason.message, &meeting, err));
    if (!meeting.objection[0]) {
        if (sequences > 0) {
            ifp_drill_phase(drill, "warm-up");
            if (ifp_session_resize(drill->session, room, &reason) == IFP_OK)
                IFP_TRY(warm_up(drill, warm_up_tokens, err));
        }
        IFP_TRY(ifp_drill_meet(drill, reason.message, &meeting, err));
    }
    *fits = count_row(drill, label, meeting.objection);
    return IFP_OK;
}

/* Feeds `tokens` to each of `count` sequences in turn, in passes as large as they may be. */
static ifp_status feed(ifp_drill *drill, ifp_work_kind kind, size_t first, size_t count,
                       size_t tokens, double *seconds, ifp_error *err)
{
    uint64_t began_ns = ifp_now_ns();
    for (size_t done = 0, size; done < count * tokens; done += size) {
        uint64_t start_ns = ifp_now_ns();
        size = ifp_min_size(drill->batch, count * tokens - done);
        for (size_t i = 0; i < size; i++)
            drill->tokens[i] = (ifp_batch_token){
                .token = (ifp_token)(ifp_random_next(&drill->random) % drill->vocab_size),
                .sequence = (uint32_t)(first + (done + i) / tokens),
                .wants_logits = (done + i + 1) % tokens == 0};
        if (drill->replica)
            IFP_TRY(ifp_exchange_check(drill->replica->rank->exchange, err));
        IFP_TRY(ifp_engine_forward(drill->session->engine, drill->tokens, size, err));
        ifp_meter_advance(drill->meter, kind,
                          (double)size / (kind == IFP_WORK_DECODE_PASSES ? (double)count : 1),
                          start_ns);
        ifp_session_end_step(drill->session, IFP_STEP_SETUP);
        ifp_session_end_pass(drill->session, size);
        drill->phase_is_timed = seconds != NULL;
    }
    if (seconds)
        *seconds += ifp_seconds(ifp_now_ns() - began_ns);
    return IFP_OK;
}

ifp_status ifp_drill_prefill(ifp_drill *drill, size_t sequences, size_t tokens, double *seconds,
                             ifp_error *err)
{
    return feed(drill, IFP_WORK_PROMPT_TOKENS, 0, sequences, tokens, seconds, err);
}

ifp_status ifp_drill_decode(ifp_drill *drill, size_t first, size_t count, size_t steps,
                            double *seconds, ifp_error *err)
{
    for (size_t step = 0; step < steps; step++)
        IFP_TRY(feed(drill, IFP_WORK_DECODE_PASSES, first, count, 1, seconds, err));
    return IFP_OK;
}

void ifp_drill_rewind(ifp_drill *drill, size_t sequences, size_t length)
{
    for (size_t sequence = 0; sequence < sequences; sequence++)
        ifp_engine_truncate(drill->session->engine, sequence, length);
}
