/* `batched-bench`: prefill and decode speed for several sequences at once. */
#include "drill.h"

#include <inferprof/checked.h>
#include <inttypes.h>
#include <string.h>

#define WARMUP_TOKENS 16

typedef struct {
    const ifp_job_options *job;
    const ifp_batched_options *options;
    bool as_jsonl;
    size_t kv_limit;
    ifp_meter meter;
    ifp_drill drill;
} batched_bench;

typedef struct {
    size_t prompt, generated, sequences;
    size_t prompts; /* that are really run */
    size_t kv_positions;
    double prefill_s, decode_s;
} row;

/* Prompts are the outermost loop, and sequences the innermost. */
static bool row_at(const ifp_batched_options *o, size_t index, row *out)
{
    size_t per_prompt = o->generated.count * o->sequences.count;
    if (index >= o->prompts.count * per_prompt)
        return false;
    row r = {.prompt = (size_t)o->prompts.values[index / per_prompt],
             .generated = (size_t)o->generated.values[index % per_prompt / o->sequences.count],
             .sequences = (size_t)o->sequences.values[index % o->sequences.count]};
    r.prompts = o->shared_prompt ? 1 : r.sequences;
    r.kv_positions = (o->unified ? r.prompts : r.sequences) * r.prompt + r.sequences * r.generated;
    *out = r;
    return true;
}

static void print_header(const batched_bench *b)
{
    if (b->as_jsonl)
        return;
    const ifp_session *session = b->drill.session;
    fprintf(b->job->output,
            "\nmain: n_kv_max = %zu, n_batch = %" PRId64 ", n_ubatch = %zu, flash_attn = 1, "
            "is_pp_shared = %d, is_tg_separate = %d, n_gpu_layers = 0, n_threads = %u, "
            "n_threads_batch = %u\n\n"
            "|%6s | %6s | %4s | %6s | %8s | %8s | %8s | %8s | %8s | %8s |\n"
            "|-------|--------|------|--------|----------|----------|----------|----------|"
            "----------|----------|\n",
            b->kv_limit, b->job->batch, ifp_job_batch(b->job), b->options->shared_prompt,
            b->options->separate, session->threads, session->batch_threads, "PP", "TG", "B", "N_KV",
            "T_PP s", "S_PP t/s", "T_TG s", "S_TG t/s", "T s", "S t/s");
    fflush(b->job->output);
}

static double speed(size_t tokens, double seconds)
{
    return tokens > 0 ? (double)tokens / seconds : 0;
}

static void print_row(const batched_bench *b, const row *r)
{
    size_t read = r->prompts * r->prompt, made = r->sequences * r->generated;
    double total_s = r->prefill_s + r->decode_s;
    const ifp_session *session = b->drill.session;
    if (b->as_jsonl)
        fprintf(b->job->output,
                "{\"n_kv_max\": %zu, \"n_batch\": %" PRId64
                ", \"n_ubatch\": %zu, \"flash_attn\": 1, "
                "\"is_pp_shared\": %d, \"n_gpu_layers\": 0, \"n_threads\": %u, "
                "\"n_threads_batch\": %u, ",
                b->kv_limit, b->job->batch, ifp_job_batch(b->job), b->options->shared_prompt,
                session->threads, session->batch_threads);
    fprintf(b->job->output,
            b->as_jsonl ? "\"pp\": %zu, \"tg\": %zu, \"pl\": %zu, \"n_kv\": %zu, \"t_pp\": %f, "
                          "\"speed_pp\": %f, \"t_tg\": %f, \"speed_tg\": %f, \"t\": %f, "
                          "\"speed\": %f}\n"
                        : "|%6zu | %6zu | %4zu | %6zu | %8.3f | %8.2f | %8.3f | %8.2f | %8.3f | "
                          "%8.2f |\n",
            r->prompt, r->generated, r->sequences, r->kv_positions, r->prefill_s,
            speed(read, r->prefill_s), r->decode_s, speed(made, r->decode_s), total_s,
            speed(read + made, total_s));
    fflush(b->job->output);
}

static ifp_status measure_row(batched_bench *b, row *r, ifp_error *err)
{
    ifp_drill *drill = &b->drill;
    IFP_TRY(ifp_drill_prefill(drill, 1, ifp_min_size(WARMUP_TOKENS, r->prompt + r->generated), NULL,
                              err));
    ifp_drill_rewind(drill, 1, 0);
    if (r->prompt > 0) {
        ifp_drill_phase(drill, "prefill");
        IFP_TRY(ifp_drill_prefill(drill, r->prompts, r->prompt, &r->prefill_s, err));
    }
    if (r->generated == 0)
        return IFP_OK;
    if (r->prompts < r->sequences) {
        ifp_drill_phase(drill, "fill");
        ifp_engine_fan_out(drill->session->engine, r->sequences);
    }
    ifp_drill_phase(drill, "decode");
    size_t together = b->options->separate ? 1 : r->sequences;
    for (size_t first = 0; first < r->sequences; first += together)
        IFP_TRY(ifp_drill_decode(drill, first, together, r->generated, &r->decode_s, err));
    return IFP_OK;
}

static ifp_status run_rows(ifp_session *session, void *context, ifp_error *err)
{
    (void)session;
    batched_bench *b = context;
    print_header(b);
    row r;
    for (size_t index = 0; row_at(b->options, index, &r); index++) {
        char label[64], reason[96];
        snprintf(label, sizeof label, "pp%zu+tg%zu x %zu", r.prompt, r.generated, r.sequences);
        snprintf(reason, sizeof reason, "it needs %zu KV positions, and -c allows %zu",
                 r.kv_positions, b->kv_limit);
        if (r.kv_positions > b->kv_limit) {
            ifp_drill_report_unfit(&b->drill, label, reason);
        } else if (ifp_drill_start_row(&b->drill, label, r.sequences,
                                       ifp_max_size(r.prompt + r.generated, 1),
                                       ifp_job_batch(b->job))) {
            IFP_TRY(measure_row(b, &r, err));
            ifp_meter_clear(&b->meter);
            print_row(b, &r);
        }
    }
    return IFP_OK;
}

ifp_status ifp_job_batched_bench(const ifp_job_options *job, const ifp_batched_options *options,
                                 ifp_error *err)
{
    batched_bench b = {.job = job,
                       .options = options,
                       .as_jsonl = strcmp(options->format, "jsonl") == 0,
                       .kv_limit = (size_t)options->context,
                       .meter.log = job->log,
                       .drill.meter = &b.meter};
    if (!b.as_jsonl && strcmp(options->format, "md") != 0)
        return ifp_fail(err, IFP_ERR_USAGE, "--output-format takes md or jsonl, not '%s'",
                        options->format);
    row r;
    if (!row_at(options, 0, &r))
        return ifp_fail(err, IFP_ERR_USAGE,
                        "give -npp, -ntg and -npl, such as -npp 128 -ntg 32 -npl 1,8");
    for (size_t index = 0; row_at(options, index, &r); index++) {
        if (options->context == 0)
            b.kv_limit = ifp_max_size(b.kv_limit, r.kv_positions);
        if (r.kv_positions > b.kv_limit)
            continue;
        b.meter.total[IFP_WORK_PROMPT_TOKENS] += (double)(WARMUP_TOKENS + r.prompts * r.prompt);
        b.meter.total[IFP_WORK_DECODE_PASSES] +=
            (double)(r.generated * (options->separate ? r.sequences : 1));
    }
    IFP_TRY(ifp_drill_run(&b.drill, job, run_rows, &b, err));
    return ifp_drill_verdict(&b.drill, err);
}
