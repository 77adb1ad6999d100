#include "session.h"

#include "gpu_placement.h"

#include <inferprof/checked.h>
#include <inferprof/clock.h>
#include <inferprof/model_row.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

typedef struct {
    ifp_session session;
    const ifp_job_options *job;
    const ifp_model *model;
    ifp_engine_options engine;
    ifp_session_body *body;
    void *context;
} session_run;

void ifp_session_setting(ifp_session *session, const char *scope, const char *key,
                         const char *format, ...)
{
    char value[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    ifp_probe_setting(session->probe, scope, key, value);
}

void ifp_session_end_step(ifp_session *session, ifp_step step)
{
    session->ticks = ifp_team_end_serial(session->team, step);
}

void ifp_session_end_pass(ifp_session *session, size_t tokens)
{
    ifp_probe_pass_end(session->probe, tokens, session->ticks);
}

void ifp_session_next_phase(ifp_session *session, const char *name)
{
    ifp_probe_phase_end(session->probe, session->ticks);
    ifp_probe_phase_begin(session->probe, name, session->ticks);
    session->idle = strcmp(name, IFP_IDLE_PHASE) == 0;
}

static void save_capacity(ifp_session *session, const ifp_engine_options *options,
                          const ifp_engine_plan *plan)
{
    if (!session->describes_process || plan->cache_bytes < session->largest_cache_bytes)
        return;
    session->largest_cache_bytes = plan->cache_bytes;
    ifp_session_setting(session, "engine", "sequences", "%zu", options->sequences);
    ifp_session_setting(session, "engine", "context", "%zu", options->context);
    ifp_session_setting(session, "engine", "kv_cache_bytes", "%" PRIu64, plan->cache_bytes);
}

ifp_status ifp_session_resize(ifp_session *session, ifp_engine_options options, ifp_error *err)
{
    ifp_engine_plan plan;
    IFP_TRY(ifp_engine_resize(session->engine, &options, &plan, err));
    save_capacity(session, &options, &plan);
    return IFP_OK;
}

static void save_engine(session_run *run, const ifp_engine_plan *plan)
{
    ifp_session *session = &run->session;
    if (session->gpu)
        ifp_session_setting(session, "engine", "device", "cuda");
    ifp_session_setting(session, "engine", "isa", "%s", plan->isa);
    ifp_session_setting(session, "engine", "threads", "%u", session->threads);
    if (session->batch_threads != session->threads)
        ifp_session_setting(session, "engine", "threads_batch", "%u", session->batch_threads);
    ifp_session_setting(session, "engine", "probes", "%s", run->job->no_probes ? "off" : "on");
    ifp_session_setting(session, "engine", "batch", "%zu", ifp_job_batch(run->job));
    save_capacity(session, &run->engine, plan);
}

static void save_assignment(ifp_session *session, const ifp_assignment *assignment)
{
    if (assignment->index == 0) {
        ifp_session_setting(session, "engine", "replicas", "%u", assignment->count);
        ifp_session_setting(session, "engine", "job_replicas", "%u", assignment->job_replicas);
    }
    if (!assignment->part)
        return;
    char key[32];
    ifp_text cpus = {0};
    snprintf(key, sizeof key, "replica %u", assignment->replica);
    ifp_cpuset_format(&assignment->part->set, &cpus);
    ifp_session_setting(session, "engine", key, "CPUs %s, threads %u, copy %u of the weights",
                        ifp_text_string(&cpus), assignment->threads, assignment->copy);
    ifp_text_release(&cpus);
}

static void save_gpu(ifp_session *session, const ifp_assignment *assignment)
{
    const ifp_gpu_assignment *gpu = &assignment->gpu;
    char key[48];
    snprintf(key, sizeof key, "gpu %u", assignment->replica);
    ifp_session_setting(session, "engine", key, "%u, %s, %s", gpu->choice.gpu_index,
                        gpu->info.bus_id, gpu->info.name);
    snprintf(key, sizeof key, "gpu_bytes_per_s %u", assignment->replica);
    ifp_session_setting(session, "engine", key, "%.0f", gpu->bytes_per_s);
}

static void join(void *context, unsigned member, const char *place_cpus)
{
    session_run *run = context;
    ifp_probe_join(run->session.probe, member, place_cpus);
}

static void put_variant(void *session, const char *key, const char *value)
{
    ifp_session_setting(session, "engine", key, "%s", value);
}

static ifp_status lead(ifp_team *team, void *context, ifp_error *err)
{
    session_run *run = context;
    ifp_session *session = &run->session;
    session->team = team;
    ifp_team_observe(team, run->job->no_probes ? NULL : ifp_probe_observer(session->probe));
    ifp_probe_phase_begin(session->probe, "load", session->ticks);
    ifp_status status = ifp_engine_create(team, run->model, &run->engine, &session->engine, err);
    if (status == IFP_OK && session->describes_process)
        ifp_engine_describe_variants(session->engine, put_variant, session);
    if (status == IFP_OK)
        status = run->body(session, run->context, err);
    if (status != IFP_OK)
        ifp_session_end_step(session, IFP_STEP_SETUP);
    ifp_probe_phase_end(session->probe, session->ticks);
    return status;
}

ifp_status ifp_session_run(const ifp_job_options *job, const ifp_model *model,
                           ifp_engine_options engine, ifp_session_body *body, void *context,
                           ifp_error *err)
{
    ifp_assignment assignment = ifp_assign_alone(job);
    engine.isa = job->isa;
    if (job->gpu_layers > 0) {
        IFP_TRY(ifp_gpus_require(job, err));
        IFP_TRY(ifp_assign_gpus(job, NULL, model, engine, &assignment, err));
    }
    return ifp_session_run_assigned(job, &assignment, model, engine, body, context, err);
}

ifp_status ifp_session_run_assigned(const ifp_job_options *job, const ifp_assignment *assignment,
                                    const ifp_model *model, ifp_engine_options engine,
                                    ifp_session_body *body, void *context, ifp_error *err)
{
    const ifp_model_info *info = ifp_model_describe(model);
    unsigned threads = assignment->threads, batch_threads = assignment->batch_threads;
    unsigned most = (unsigned)ifp_max_size(threads, batch_threads);
    bool on_gpu = assignment->gpu.choice.used;
    if (!on_gpu && (job->threads > most || job->batch_threads > most))
        fprintf(job->log, "note: OMP_THREAD_LIMIT allows only %u threads\n", most);
    engine.weights = assignment->weights;
    engine.gpu = assignment->gpu.choice;
    ifp_engine_plan plan;
    IFP_TRY(ifp_engine_check(model, &engine, most, &plan, err));

    session_run run = {.session.ticks = job->start_ticks ? job->start_ticks : ifp_ticks(),
                       .session.isa = plan.isa,
                       .session.gpu = on_gpu ? &assignment->gpu : NULL,
                       .session.gpu_layers = on_gpu ? info->config.layers + 1 : 0,
                       .session.threads = threads,
                       .session.batch_threads = batch_threads,
                       .session.describes_process = assignment->index == 0,
                       .job = job,
                       .model = model,
                       .engine = engine,
                       .body = body,
                       .context = context};
    ifp_model_row row = ifp_model_row_of(info->outline);
    ifp_step_list steps = ifp_describe_steps(info, on_gpu);
    ifp_probe_gpu gpu = {.number = assignment->gpu.choice.gpu_index,
                         .bytes_per_s = assignment->gpu.bytes_per_s};
    snprintf(gpu.bus_id, sizeof gpu.bus_id, "%s", assignment->gpu.info.bus_id);
    snprintf(gpu.name, sizeof gpu.name, "%s", assignment->gpu.info.name);
    ifp_probe_options probe = {.threads = most,
                               .partial_threads = (unsigned)ifp_min_size(threads, batch_threads),
                               .layers = (unsigned)info->config.layers,
                               .experts = row.experts > 0 ? (unsigned)row.experts : 0,
                               .kernel_names = steps.names,
                               .kernel_kinds = steps.kinds,
                               .kernel_count = IFP_STEP_KINDS,
                               .events = job->no_probes ? NULL : job->events,
                               .replica = assignment->replica,
                               .job_replicas = assignment->job_replicas,
                               .process_replicas = assignment->count,
                               .gpu = on_gpu ? &gpu : NULL,
                               .model = run.session.describes_process ? &row : NULL};
    IFP_TRY(ifp_probe_open(&probe, &run.session.probe, err));
    if (run.session.describes_process)
        save_engine(&run, &plan);
    if (assignment->job_replicas > 1)
        save_assignment(&run.session, assignment);
    if (on_gpu)
        save_gpu(&run.session, assignment);

    ifp_team_options team = {.threads = threads,
                             .batch_threads = batch_threads,
                             .lead = lead,
                             .join = join,
                             .context = &run,
                             .start_ticks = run.session.ticks,
                             .part = assignment->part,
                             .roams = on_gpu};
    ifp_status status = ifp_team_run(&team, err);
    ifp_engine_destroy(run.session.engine);
    ifp_probe_await_reading(run.session.probe); /* OpenMP keeps its threads until this one ends */
    ifp_probe_close(run.session.probe);
    return status;
}
