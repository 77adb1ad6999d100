#include "bench_driver.h"

#include <inferprof/checked.h>
#include <inferprof/clock.h>
#include <inferprof/printable.h>
#include <inferprof/random.h>
#include <stdlib.h>

typedef struct {
    ifp_bench_driver *bench_driver;
    ifp_session_body *body;
    void *context;
} bench_driver_run;

/* A timed phase ends with its last pass, so that printing the row is no part of its speed. */
static void end_untimed_step(ifp_bench_driver *bench_driver)
{
    if (!bench_driver->phase_is_timed)
        ifp_session_end_step(bench_driver->session, IFP_STEP_SETUP);
    bench_driver->phase_is_timed = false;
}

static ifp_status run_rows(ifp_session *session, void *context, ifp_error *err)
{
    const bench_driver_run *run = context;
    ifp_bench_driver *bench_driver = run->bench_driver;
    bench_driver->session = session;
    bench_driver->tokens = calloc(IFP_MAX_BATCH, sizeof *bench_driver->tokens);
    if (!bench_driver->tokens)
        return ifp_fail_memory(err);
    ifp_status status = run->body(session, run->context, err);
    free(bench_driver->tokens);
    ifp_meter_clear(bench_driver->meter);
    end_untimed_step(bench_driver);
    return status;
}

ifp_status ifp_bench_driver_run(ifp_bench_driver *bench_driver, const ifp_job_options *job,
                                ifp_session_body *body, void *context, ifp_error *err)
{
    ifp_model *model;
    IFP_TRY(ifp_model_open(job->model, &model, err));
    bench_driver->model = ifp_model_describe(model);
    bench_driver->vocab_size = bench_driver->model->config.vocab_size;
    bench_driver_run run = {bench_driver, body, context};
    ifp_status status = ifp_session_run(job, model, IFP_LEAST_CAPACITY, run_rows, &run, err);
    ifp_model_close(model);
    return status;
}

ifp_status ifp_bench_driver_run_replica(ifp_bench_driver *bench_driver, ifp_replica *replica,
                                        ifp_session_body *body, void *context, ifp_error *err)
{
    bench_driver->replica = replica;
    bench_driver->random = (uint64_t)replica->number << 32;
    return run_rows(replica->session, &(bench_driver_run){bench_driver, body, context}, err);
}

ifp_status ifp_bench_driver_verdict(const ifp_bench_driver *bench_driver, ifp_error *err)
{
    return bench_driver->rows_run > 0 ? IFP_OK : ifp_fail(err, IFP_ERR_LIMIT, "no row fits");
}

void ifp_bench_driver_phase(ifp_bench_driver *bench_driver, const char *name)
{
    end_untimed_step(bench_driver);
    ifp_session_next_phase(bench_driver->session, name);
}

ifp_status ifp_bench_driver_meet(ifp_bench_driver *bench_driver, const char *objection,
                                 ifp_meeting *out, ifp_error *err)
{
    end_untimed_step(bench_driver);
    return ifp_replica_meet(bench_driver->replica, objection, out, err);
}

void ifp_bench_driver_report_unfit(ifp_bench_driver *bench_driver, const char *label,
                                   const char *reason)
{
    char key[96];
    snprintf(key, sizeof key, "not run: %s", label);
    ifp_session_setting(bench_driver->session, "engine", key, "%s", reason);
    ifp_meter_clear(bench_driver->meter);
    ifp_print_line(bench_driver->meter->log, "%s does not fit, and was not run: %s", label, reason);
}

static ifp_engine_options open_row(ifp_bench_driver *bench_driver, const char *label,
                                   size_t sequences, size_t context, size_t batch)
{
    snprintf(bench_driver->meter->label, sizeof bench_driver->meter->label, "%s", label);
    ifp_probe_section(bench_driver->session->probe, label, bench_driver->prompt_tokens,
                      bench_driver->generated_tokens);
    bench_driver->batch = ifp_min_size(batch, sequences * context);
    return (ifp_engine_options){.sequences = sequences,
                                .context = context,
                                .batch = bench_driver->batch,
                                .outputs = ifp_min_size(sequences, bench_driver->batch),
                                .marks = bench_driver->marks};
}

static bool count_row(ifp_bench_driver *bench_driver, const char *label, const char *objection)
{
    if (objection[0])
        ifp_bench_driver_report_unfit(bench_driver, label, objection);
    else
        bench_driver->rows_run++;
    return !objection[0];
}

bool ifp_bench_driver_start_row(ifp_bench_driver *bench_driver, const char *label, size_t sequences,
                                size_t context, size_t batch)
{
    ifp_engine_options capacity = open_row(bench_driver, label, sequences, context, batch);
    ifp_bench_driver_phase(bench_driver, "warm-up");
    ifp_error reason = {0};
    ifp_session_resize(bench_driver->session, capacity, &reason);
    return count_row(bench_driver, label, reason.message);
}

static ifp_status warm_up(ifp_bench_driver *bench_driver, size_t tokens, ifp_error *err)
{
    IFP_TRY(ifp_bench_driver_prefill(bench_driver, 1, tokens, NULL, err));
    ifp_bench_driver_rewind(bench_driver, 1, 0);
    return IFP_OK;
}

ifp_status ifp_bench_driver_start_shared_row(ifp_bench_driver *bench_driver, const char *label,
                                             size_t sequences, size_t context, size_t batch,
                                             size_t warm_up_tokens, bool *fits, ifp_error *err)
{
    if (bench_driver->replica->count == 1) {
        *fits = ifp_bench_driver_start_row(bench_driver, label, sequences, context, batch);
        return *fits && sequences > 0 ? warm_up(bench_driver, warm_up_tokens, err) : IFP_OK;
    }
    ifp_engine_options capacity = open_row(bench_driver, label, sequences, context, batch);
    ifp_bench_driver_phase(bench_driver, IFP_IDLE_PHASE);
    ifp_error reason = {0};
    ifp_meeting meeting;
    ifp_replica_vacate(bench_driver->replica, capacity, &reason);
    IFP_TRY(ifp_bench_driver_meet(bench_driver, reason.message, &meeting, err));
    if (!meeting.objection[0]) {
        if (sequences > 0) {
            ifp_bench_driver_phase(bench_driver, "warm-up");
            if (ifp_session_resize(bench_driver->session, capacity, &reason) == IFP_OK)
                IFP_TRY(warm_up(bench_driver, warm_up_tokens, err));
        }
        IFP_TRY(ifp_bench_driver_meet(bench_driver, reason.message, &meeting, err));
    }
    *fits = count_row(bench_driver, label, meeting.objection);
    return IFP_OK;
}

/* Feeds `tokens` to each of `count` sequences in turn, in passes as large as they may be. */
static ifp_status feed(ifp_bench_driver *bench_driver, ifp_work_kind kind, size_t first,
                       size_t count, size_t tokens, double *seconds, ifp_error *err)
{
    uint64_t began_ns = ifp_now_ns();
    for (size_t done = 0, size; done < count * tokens; done += size) {
        uint64_t start_ns = ifp_now_ns();
        size = ifp_min_size(bench_driver->batch, count * tokens - done);
        for (size_t i = 0; i < size; i++)
            bench_driver->tokens[i] =
                (ifp_batch_token){.token = (ifp_token)(ifp_random_next(&bench_driver->random) %
                                                       bench_driver->vocab_size),
                                  .sequence = (uint32_t)(first + (done + i) / tokens),
                                  .wants_logits = (done + i + 1) % tokens == 0};
        if (bench_driver->replica)
            IFP_TRY(ifp_exchange_check(bench_driver->replica->rank->exchange, err));
        IFP_TRY(ifp_engine_forward(bench_driver->session->engine, bench_driver->tokens, size, err));
        ifp_meter_advance(bench_driver->meter, kind,
                          (double)size / (kind == IFP_WORK_DECODE_PASSES ? (double)count : 1),
                          start_ns);
        ifp_session_end_step(bench_driver->session, IFP_STEP_SETUP);
        ifp_session_end_pass(bench_driver->session, size);
        bench_driver->phase_is_timed = seconds != NULL;
    }
    if (seconds)
        *seconds += ifp_seconds(ifp_now_ns() - began_ns);
    return IFP_OK;
}

ifp_status ifp_bench_driver_prefill(ifp_bench_driver *bench_driver, size_t sequences, size_t tokens,
                                    double *seconds, ifp_error *err)
{
    return feed(bench_driver, IFP_WORK_PROMPT_TOKENS, 0, sequences, tokens, seconds, err);
}

ifp_status ifp_bench_driver_decode(ifp_bench_driver *bench_driver, size_t first, size_t count,
                                   size_t steps, double *seconds, ifp_error *err)
{
    for (size_t step = 0; step < steps; step++)
        IFP_TRY(feed(bench_driver, IFP_WORK_DECODE_PASSES, first, count, 1, seconds, err));
    return IFP_OK;
}

void ifp_bench_driver_rewind(ifp_bench_driver *bench_driver, size_t sequences, size_t length)
{
    for (size_t sequence = 0; sequence < sequences; sequence++)
        ifp_engine_truncate(bench_driver->session->engine, sequence, length);
}
