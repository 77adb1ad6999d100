/* `bench`: the speed of reading a prompt and of generating, for one sequence. */
#include "bench_driver.h"
#include "bench_table.h"

#include <errno.h>
#include <inferprof/checked.h>
#include <inferprof/memory.h>
#include <inferprof/process.h>
#include <inferprof/topology.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define USUAL_BATCH 2048
#define USUAL_MICRO_BATCH 512

/* In shared memory, so that each child process carries on where the last one stopped. */
typedef struct {
    const ifp_bench_options *options;
    const char *cpu;
    ifp_bench_table tables[2];
    ifp_meter meter;
    ifp_bench_driver bench_driver;
    ifp_error outcome;
    double seconds[]; /* [repetitions] */
} bench;

static size_t take_digit(const ifp_int_list *list, size_t *index)
{
    size_t value = (size_t)list->values[*index % list->count];
    *index /= list->count;
    return value;
}

/* In llama-bench's order. A test of no tokens is in the sequence, but is not run. */
static bool test_at(const ifp_bench_options *o, size_t index, ifp_bench_test *out)
{
    size_t kinds = o->prompts.count + o->generated.count + o->combined.count / 2;
    size_t kind = index % kinds;
    ifp_bench_test t = {0};
    if (kind < o->prompts.count) {
        t.prompt = (size_t)o->prompts.values[kind];
    } else if (kind - o->prompts.count < o->generated.count) {
        t.generated = (size_t)o->generated.values[kind - o->prompts.count];
    } else {
        const int64_t *pair =
            o->combined.values + 2 * (kind - o->prompts.count - o->generated.count);
        t.prompt = (size_t)pair[0];
        t.generated = (size_t)pair[1];
    }
    index /= kinds;
    t.depth = take_digit(&o->depths, &index);
    t.micro_batch = take_digit(&o->micro_batches, &index);
    t.batch = take_digit(&o->batches, &index);

    /* A precision of 0 prints nothing for a 0. */
    snprintf(t.name, sizeof t.name, "%s%.0zu%s%s%.0zu%s%.0zu", t.prompt ? "pp" : "", t.prompt,
             t.prompt && t.generated ? "+" : "", t.generated ? "tg" : "", t.generated,
             t.depth ? " @ d" : "", t.depth);
    *out = t;
    return index == 0;
}

static size_t warmup_tokens(const bench *b, const ifp_bench_test *t)
{
    return b->options->no_warmup ? 0 : ifp_min_size(t->prompt, t->micro_batch);
}

static ifp_status prepare_test(bench *b, const ifp_bench_test *t, ifp_error *err)
{
    ifp_bench_driver *bench_driver = &b->bench_driver;
    double delay_s = b->options->delay_s;
    if (delay_s > 0)
        nanosleep(
            &(struct timespec){(time_t)delay_s, (long)((delay_s - (double)(time_t)delay_s) * 1e9)},
            NULL);
    IFP_TRY(ifp_bench_driver_prefill(bench_driver, 1, warmup_tokens(b, t), NULL, err));
    IFP_TRY(ifp_bench_driver_decode(bench_driver, 0, 1, t->generated > 0 && !b->options->no_warmup,
                                    NULL, err));
    ifp_bench_driver_rewind(bench_driver, 1, 0);
    if (t->depth > 0)
        ifp_bench_driver_phase(bench_driver, "fill");
    return ifp_bench_driver_prefill(bench_driver, 1, t->depth, NULL, err);
}

static ifp_status measure_test(bench *b, const ifp_bench_test *t, ifp_error *err)
{
    ifp_bench_driver *bench_driver = &b->bench_driver;
    IFP_TRY(prepare_test(b, t, err));
    bool copies_back = ifp_engine_mark(bench_driver->session->engine);
    for (int64_t i = 0; i < b->options->repetitions; i++) {
        bool new_phase = i == 0 || copies_back || (t->prompt > 0 && t->generated > 0);
        b->seconds[i] = 0;
        if (i > 0 && copies_back)
            ifp_bench_driver_phase(bench_driver, "fill");
        ifp_bench_driver_rewind(bench_driver, 1, t->depth);
        if (new_phase && t->prompt > 0)
            ifp_bench_driver_phase(bench_driver, "prefill");
        IFP_TRY(ifp_bench_driver_prefill(bench_driver, 1, t->prompt, &b->seconds[i], err));
        if (new_phase && t->generated > 0)
            ifp_bench_driver_phase(bench_driver, "decode");
        IFP_TRY(ifp_bench_driver_decode(bench_driver, 0, 1, t->generated, &b->seconds[i], err));
    }
    return IFP_OK;
}

/* The test's name, and whatever else differs between rows. */
static void label_row(const bench *b, const ifp_bench_test *t, ifp_text *label)
{
    const ifp_bench_options *o = b->options;
    ifp_text_puts(label, t->name);
    if (o->threads.count > 1)
        ifp_text_printf(label, ", t%u", b->bench_driver.session->threads);
    if (o->batches.count > 1)
        ifp_text_printf(label, ", b%zu", t->batch);
    if (o->micro_batches.count > 1)
        ifp_text_printf(label, ", ub%zu", t->micro_batch);
    if (o->models[1])
        ifp_text_printf(label, ", %s %s", b->bench_driver.model->name,
                        b->bench_driver.model->type_name);
}

static ifp_status run_tests(ifp_session *session, void *context, ifp_error *err)
{
    bench *b = context;
    ifp_bench_result result = {.model = b->bench_driver.model,
                               .cpu = b->cpu,
                               .threads = session->threads,
                               .gpu_name = session->gpu ? session->gpu->info.name : NULL,
                               .gpu_index = session->gpu ? session->gpu->choice.gpu_index : 0,
                               .gpu_layers = session->gpu_layers,
                               .seconds = b->seconds,
                               .repetitions = (size_t)b->options->repetitions};
    const ifp_bench_test *t = &result.test;
    for (size_t index = 0; test_at(b->options, index, &result.test); index++) {
        ifp_text label = {0};
        label_row(b, t, &label);
        b->bench_driver.prompt_tokens = t->prompt;
        b->bench_driver.generated_tokens = t->generated;
        b->bench_driver.marks = t->depth > 0 && b->options->repetitions > 1;
        bool runs = t->prompt + t->generated > 0 &&
                    ifp_bench_driver_start_row(&b->bench_driver, ifp_text_string(&label), 1,
                                               t->depth + t->prompt + t->generated,
                                               ifp_min_size(t->batch, t->micro_batch));
        ifp_text_release(&label);
        if (!runs)
            continue;
        IFP_TRY(measure_test(b, t, err));
        ifp_meter_clear(&b->meter);
        for (size_t i = 0; i < IFP_COUNT(b->tables); i++)
            IFP_TRY(ifp_bench_table_add(&b->tables[i], &result, err));
    }
    return IFP_OK;
}

/* A process has one team and one model in the profile, and OpenMP places its threads afresh. */
static ifp_status run_in_child(bench *b, const ifp_job_options *job, ifp_error *err)
{
    fflush(NULL);
    int child = ifp_fork(SIGTERM, NULL);
    if (child < 0)
        return ifp_fail_errno(err, IFP_ERR_SYSTEM, "cannot start a process");
    if (child == 0) {
        b->outcome.status = ifp_bench_driver_run(&b->bench_driver, job, run_tests, b, &b->outcome);
        fflush(NULL);
        _exit(0);
    }
    int ending = ifp_reap(child);
    if (ending != 0)
        return ifp_fail(err, IFP_ERR_SYSTEM, "the process for %s ended early (%s)", job->model,
                        WIFSIGNALED(ending) ? strsignal(WTERMSIG(ending)) : "it failed");
    if (b->outcome.status != IFP_OK)
        ifp_error_set(err, b->outcome.status, 0, "%s", b->outcome.message);
    return b->outcome.status;
}

static ifp_status plan(bench *b, const ifp_job_options *job, size_t sessions, ifp_error *err)
{
    const ifp_bench_options *o = b->options;
    IFP_TRY(ifp_bench_table_open(o->format, job->output, &b->tables[0], err));
    IFP_TRY(ifp_bench_table_open(o->log_format, job->log, &b->tables[1], err));
    for (size_t i = 0; i < IFP_COUNT(b->tables); i++) {
        b->tables[i].shows_batch = o->batches.count > 1 || o->batches.values[0] != USUAL_BATCH;
        b->tables[i].shows_micro_batch =
            o->micro_batches.count > 1 || o->micro_batches.values[0] != USUAL_MICRO_BATCH;
    }
    if (o->combined.count % 2 != 0)
        return ifp_fail(err, IFP_ERR_USAGE, "-pg takes a pair, such as 512,128");
    double *total = b->meter.total;
    ifp_bench_test t;
    for (size_t index = 0; test_at(o, index, &t); index++) {
        if (t.prompt + t.generated == 0)
            continue;
        size_t repetitions = (size_t)o->repetitions;
        total[IFP_WORK_PROMPT_TOKENS] +=
            (double)(sessions * (warmup_tokens(b, &t) + t.depth + repetitions * t.prompt));
        total[IFP_WORK_DECODE_PASSES] += (double)(sessions * repetitions * t.generated);
    }
    if (total[IFP_WORK_PROMPT_TOKENS] + total[IFP_WORK_DECODE_PASSES] == 0)
        return ifp_fail(err, IFP_ERR_USAGE, "nothing to measure: -p and -n are both 0");
    return IFP_OK;
}

static ifp_status run_sessions(bench *b, ifp_job_options job, ifp_error *err)
{
    const ifp_bench_options *o = b->options;
    size_t sessions = 0;
    for (const char *const *model = o->models; *model; model++)
        sessions += o->threads.count;
    IFP_TRY(plan(b, &job, sessions, err));
    job.batch = o->batches.values[0];
    job.micro_batch = o->micro_batches.values[0];
    ifp_status status = IFP_OK;
    for (size_t i = 0; i < sessions && status == IFP_OK; i++) {
        job.model = o->models[i / o->threads.count];
        job.threads = o->threads.values[i % o->threads.count];
        job.start_ticks = sessions > 1 ? 0 : job.start_ticks;
        status = sessions > 1 ? run_in_child(b, &job, err)
                              : ifp_bench_driver_run(&b->bench_driver, &job, run_tests, b, err);
    }
    for (size_t i = 0; i < IFP_COUNT(b->tables); i++)
        ifp_bench_table_end(&b->tables[i]);
    return status == IFP_OK ? ifp_bench_driver_verdict(&b->bench_driver, err) : status;
}

ifp_status ifp_job_bench(const ifp_job_options *job, const ifp_bench_options *options,
                         ifp_error *err)
{
    size_t bytes = sizeof(bench) + (size_t)options->repetitions * sizeof(double);
    bench *b = ifp_shared_alloc(bytes);
    if (!b)
        return ifp_fail_memory(err);
    ifp_topology *machine = NULL;
    ifp_topology_load(&machine, NULL);
    b->options = options;
    b->cpu = machine && machine->cpu_model ? machine->cpu_model : "";
    b->meter.log = job->log;
    b->bench_driver.meter = &b->meter;
    ifp_status status = run_sessions(b, *job, err);
    ifp_topology_free(machine);
    ifp_pages_free(b, bytes);
    return status;
}
