#include <inferprof/recorder.h>

#include "child.h"
#include "operators.h"
#include "probe_set.h"
#include "survivors.h"
#include "threads/collector.h"
#include "threads/environment.h"
#include "threads/rows.h"

#include <inferprof/clock.h>
#include <inferprof/profile_merge.h>
#include <inferprof/profile_window.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* A save waits for the first poll after this long, so that it needs no wake-up of its own. */
#define SAVE_INTERVAL_NS 900000000
#define DELAY_CHECK_NS 100000000

typedef struct {
    const ifp_record_options *options;
    ifp_signals signals;
    ifp_child child;
    ifp_collector collector;
    ifp_probe_set probes;
    ifp_operators_launch operators;
    ifp_recording shared;
    ifp_text command, note;
    char *directory;
    ifp_timestamp started_at;
    uint64_t alive_ns; /* when the program was last known to run */
    double delayed_s;  /* the border at which the delay ended; 0 until then */
    bool saved, timed_out;
    ifp_error failure; /* the first, in saving */
} recorder;

static void call_probes(recorder *state, ifp_recording_moment moment)
{
    state->shared.reading_ns = state->collector.latest_poll_ns;
    ifp_probe_set_call(&state->probes, moment, &state->shared);
}

static void join_reading(void *state)
{
    call_probes(state, IFP_ON_READING);
}

/* From the threads, since we may have been busy, or without a CPU, when the program ended. */
static double wall_seconds(const recorder *state)
{
    const ifp_tasks *tasks = &state->collector.tasks;
    uint64_t end_ns = state->alive_ns;
    for (size_t i = 0; i < tasks->process_count; i++)
        end_ns = ifp_later(end_ns, tasks->processes[i]->end_ns);
    return ifp_seconds(ifp_gain(tasks->origin_ns, end_ns));
}

/* After a failure the writer takes no more rows, and the file keeps its last commit. */
static void commit(recorder *state)
{
    if (state->failure.status != IFP_OK)
        return;
    if (state->collector.tasks.out_of_memory)
        ifp_error_set(&state->failure, IFP_ERR_MEMORY, 0, "%s: out of memory while recording",
                      state->options->profile_path);
    else if (ifp_profile_writer_commit(state->shared.writer, &state->failure) == IFP_OK)
        state->saved = true;
}

/* The end of a bucket that `is_held` stays a border, however long the run. */
static void save(recorder *state, bool is_held)
{
    ifp_recording *shared = &state->shared;
    if (state->options->needs_probe && !shared->is_instrumented)
        return;
    shared->run.wall_s = wall_seconds(state);
    ifp_collector_describe(&state->collector, &shared->run, &state->note);
    call_probes(state, IFP_BEFORE_SAVE);
    ifp_put_tasks(shared->tasks, &shared->run, shared->writer);
    call_probes(state, IFP_ON_SAVE);
    ifp_operators_explain(&state->operators, &shared->run);
    ifp_profile_writer_put(shared->writer, IFP_ROW_RUN, &shared->run);
    ifp_profile_writer_end_bucket(shared->writer, shared->run.wall_s, is_held);
    commit(state);
}

/* Also deals with the signals that have come. */
static bool is_over(recorder *state, bool signalled)
{
    if (state->options->pid)
        return (signalled && ifp_signals_take(&state->signals)) ||
               ifp_collector_is_done(&state->collector);
    if (signalled)
        ifp_signals_forward(&state->signals, state->child.pid);
    return ifp_child_has_ended(&state->child);
}

/* Right after a poll, so that the numbers are still those of our processes. */
static void enforce_limit(recorder *state)
{
    const ifp_tasks *tasks = &state->collector.tasks;
    double limit_s = state->options->limit_s;
    if (state->options->pid || limit_s <= 0 || wall_seconds(state) < limit_s)
        return;
    state->timed_out = true;
    for (size_t i = 0; i < tasks->process_count; i++)
        if (i == 0 || tasks->processes[i]->live_threads > 0)
            kill(tasks->processes[i]->pid, SIGKILL);
}

static void wait_until(uint64_t ns, struct pollfd *sources, size_t count)
{
    uint64_t wait_ns = ifp_gain(ifp_now_ns(), ns);
    struct timespec timeout = {(time_t)(wait_ns / 1000000000), (long)(wait_ns % 1000000000)};
    ppoll(sources, count, &timeout, NULL);
}

/* A program of ours is followed from its start, since its probes and threads are found then. */
static uint64_t end_of_delay(const recorder *state)
{
    const ifp_record_options *options = state->options;
    if (options->pid || options->delay_s <= 0 || state->delayed_s > 0)
        return UINT64_MAX;
    return state->collector.tasks.origin_ns + (uint64_t)(options->delay_s * 1e9);
}

static void watch(recorder *state)
{
    ifp_collector *collector = &state->collector;
    const ifp_companion *companion = state->options->companion;
    enum {
        SIGNALS,
        RECORDS,
        COMPANION,
        PROBES
    };
    struct pollfd sources[PROBES + IFP_PROBE_COUNT] = {
        [SIGNALS] = {.fd = state->signals.fd, .events = POLLIN},
        [RECORDS] = {.fd = ifp_collector_fd(collector), .events = POLLIN},
        [COMPANION] = {.fd = companion ? companion->fd : -1, .events = POLLIN},
    };
    size_t count = PROBES + ifp_probe_set_fds(&state->probes, sources + PROBES);
    call_probes(state, IFP_ON_RUNNING);
    if (companion)
        companion->on_start(companion->context, collector->tasks.processes[0]->pid,
                            collector->tasks.origin_ns);
    uint64_t next_save_ns = 0;
    for (;;) {
        wait_until(ifp_earlier(collector->next_poll_ns, end_of_delay(state)), sources, count);
        uint64_t now_ns = ifp_now_ns();
        ifp_wish wish = companion && sources[COMPANION].revents
                            ? companion->on_readable(companion->context)
                            : IFP_WISH_NOTHING;
        if (is_over(state, sources[SIGNALS].revents) ||
            (wish == IFP_WISH_STOP && state->options->pid))
            break;
        bool ends_delay = now_ns >= end_of_delay(state);
        bool is_border = ends_delay || wish == IFP_WISH_BORDER, is_readable = false;
        for (size_t i = PROBES; i < count; i++)
            is_readable |= sources[i].revents != 0;
        if (is_readable)
            call_probes(state, IFP_ON_READABLE);
        ifp_collector_update(collector, is_readable || is_border);
        call_probes(state, IFP_ON_WAKE);
        if (collector->latest_poll_ns < now_ns)
            continue;
        state->alive_ns = now_ns;
        enforce_limit(state);
        call_probes(state, IFP_ON_POLL);
        if (now_ns >= next_save_ns || is_border) {
            save(state, is_border);
            next_save_ns = now_ns + SAVE_INTERVAL_NS;
        }
        if (ends_delay)
            state->delayed_s = wall_seconds(state);
        if (wish == IFP_WISH_BORDER)
            companion->on_border(companion->context, state->shared.run.wall_s);
    }
    call_probes(state, IFP_ON_READABLE);
    ifp_collector_update(collector, true);
}

/* What is known before the start, and stays so if the program is too short to be read. */
static ifp_status describe_launch(recorder *state, ifp_error *err)
{
    const ifp_record_options *options = state->options;
    ifp_process *program = state->collector.tasks.processes[0];
    ifp_text line = {0};
    if (!options->pid) {
        ifp_text_shell_line(&line, options->argv);
        ifp_redact_line(options->redactor, ifp_text_string(&line), (ifp_line_origin){0},
                        &program->command);
    }
    if (options->command)
        ifp_redact_line(options->redactor, options->command, (ifp_line_origin){0}, &state->command);
    else
        ifp_text_puts(&state->command, ifp_text_string(&program->command));
    bool failed = line.failed || state->command.failed;
    ifp_text_release(&line);
    for (char **variable = environ; !options->pid && variable && *variable; variable++)
        ifp_environment_keep(*variable, &program->environment);

    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t age_ns = (int64_t)(ifp_now_ns() - state->collector.tasks.origin_ns);
    state->started_at = ifp_format_utc(now.tv_sec);
    state->shared.run =
        (ifp_run_row){.kind = IFP_RUN_PROGRAM,
                      .version = IFP_VERSION,
                      .command = state->command.data,
                      .launcher = options->pid ? NULL : ifp_detect_launcher(options->argv[0]),
                      .directory = state->directory,
                      .started_at = state->started_at.text,
                      .origin_ns = now.tv_sec * 1000000000 + now.tv_nsec - age_ns,
                      .exit_code = IFP_UNKNOWN,
                      .running_processes = IFP_UNKNOWN};
    return failed ? ifp_fail_memory(err) : IFP_OK;
}

static ifp_status start(recorder *state, ifp_error *err)
{
    ifp_status status = ifp_collector_start(&state->collector, state->child.pid, err);
    if (status == IFP_OK)
        status = describe_launch(state, err);
    if (status == IFP_OK) {
        call_probes(state, IFP_ON_START);
        return ifp_child_release(&state->child, err);
    }
    ifp_child_cancel(&state->child);
    return status;
}

static ifp_status run_held_child(recorder *state, ifp_record_result *out, ifp_error *err)
{
    ifp_status status = start(state, err);
    if (status == IFP_OK)
        watch(state);
    ifp_record_result result = ifp_child_reap(&state->child);
    if (status != IFP_OK)
        return status;

    state->shared.run.exit_code = result.exit_code;
    state->shared.run.running_processes = ifp_count_survivors(
        &state->collector.tasks, state->collector.rings ? NULL : state->shared.variable);
    state->shared.run.complete = 1;
    save(state, false);
    call_probes(state, IFP_ON_END);
    if (state->saved)
        commit(state);
    if (state->failure.status != IFP_OK)
        return ifp_fail(err, state->failure.status,
                        "%s (the program ran on, and ended with status %d)", state->failure.message,
                        result.exit_code);
    result.saved = state->saved;
    result.timed_out = state->timed_out && result.signal == SIGKILL;
    result.output_errno = state->shared.output_errno;
    result.has_speeds = state->shared.speed_count > 0;
    result.ended_in_delay = state->options->delay_s > 0 &&
                            !(state->delayed_s > 0 && state->delayed_s < state->shared.run.wall_s);
    *out = result;
    return IFP_OK;
}

static ifp_status wait_to_attach(recorder *state, ifp_error *err)
{
    const ifp_record_options *options = state->options;
    uint64_t end_ns = ifp_now_ns() + (uint64_t)(options->delay_s * 1e9);
    /* Without the process, attaching says what is wrong. Its number may be reused once it is gone.
     */
    while (ifp_now_ns() < end_ns && kill(options->pid, 0) == 0) {
        struct pollfd signals = {.fd = state->signals.fd, .events = POLLIN};
        wait_until(ifp_earlier(end_ns, ifp_now_ns() + DELAY_CHECK_NS), &signals, 1);
        if (signals.revents && ifp_signals_take(&state->signals))
            return ifp_fail(err, IFP_ERR_SYSTEM, "stopped during the delay: nothing was recorded");
    }
    return IFP_OK;
}

static ifp_status run_attached(recorder *state, ifp_record_result *out, ifp_error *err)
{
    IFP_TRY(wait_to_attach(state, err));
    IFP_TRY(ifp_collector_attach(&state->collector, err));
    IFP_TRY(describe_launch(state, err));
    call_probes(state, IFP_ON_START);
    watch(state);
    state->shared.run.complete = 1;
    save(state, false);
    if (state->failure.status != IFP_OK)
        return ifp_fail(err, state->failure.status, "%s", state->failure.message);
    *out = (ifp_record_result){.saved = state->saved};
    return IFP_OK;
}

/* That of the process, or our own for 0. NULL if it is unknown. */
static char *find_directory(int pid)
{
    if (!pid)
        return getcwd(NULL, 0);
    char link[32];
    snprintf(link, sizeof link, "/proc/%d/cwd", pid);
    return realpath(link, NULL);
}

/* The operators' variables include the sampling library's, where there is one. */
static ifp_status hold_child(recorder *state, ifp_error *err)
{
    const ifp_sampler_variables *sampler = &state->collector.variables;
    const ifp_preload_variables *operators = &state->operators.variables;
    const char *variables[] = {
        state->shared.variable,
        operators->is_open ? operators->preload.data : sampler->preload,
        operators->is_open ? operators->sanitizer.data : sampler->sanitizer,
        sampler->ring,
        NULL,
    };
    return ifp_child_hold(state->options->argv, variables, state->shared.streams, &state->signals,
                          &state->child, err);
}

static ifp_status record(recorder *state, ifp_record_result *out, ifp_error *err)
{
    const ifp_record_options *options = state->options;
    ifp_recording *shared = &state->shared;
    IFP_TRY(ifp_profile_writer_open(options->profile_path, options->profile_mode, &shared->writer,
                                    err));
    ifp_profile_writer_keep_history(shared->writer);
    IFP_TRY(ifp_probe_set_open(&state->probes, shared, err));
    ifp_put_node(shared);
    state->directory = find_directory(options->pid);
    IFP_TRY(ifp_collector_open(&state->collector, options, err));
    state->collector.tasks.redactor = options->redactor;
    const char *preload = state->collector.variables.preload;
    ifp_operators_prepare(options, preload ? strchr(preload, '=') + 1 : getenv("LD_PRELOAD"),
                          &state->operators);
    if (!options->pid)
        IFP_TRY(hold_child(state, err));

    /* We want a descriptor for each CPU and thread. The child has kept the limit as it was. */
    struct rlimit files;
    bool known = getrlimit(RLIMIT_NOFILE, &files) == 0;
    if (known)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    ifp_status status =
        options->pid ? run_attached(state, out, err) : run_held_child(state, out, err);
    if (known)
        setrlimit(RLIMIT_NOFILE, &files);
    return status;
}

static ifp_status drop_delay(const char *path, double delayed_s, ifp_error *err)
{
    ifp_profile *profile;
    IFP_TRY(ifp_profile_load(path, &profile, err));
    ifp_status status = ifp_profile_cut(profile, delayed_s, INFINITY, err);
    if (status == IFP_OK)
        status = ifp_profile_save(profile, path, IFP_OUTPUT_REPLACE, err);
    ifp_profile_free(profile);
    return status;
}

ifp_status ifp_record(const ifp_record_options *options, ifp_record_result *out, ifp_error *err)
{
    if ((!options->pid && (!options->argv || !options->argv[0])) || !options->profile_path)
        return ifp_fail(err, IFP_ERR_USAGE, "recording needs a program and a path for the profile");
    if (options->rank && options->delay_s > 0)
        return ifp_fail(
            err, IFP_ERR_USAGE,
            "--delay is not for the ranks of a job; record all of it, and use 'report --from'");

    recorder state = {.options = options,
                      .collector = {.on_reading = join_reading, .context = &state},
                      .shared = {.options = options,
                                 .root = "",
                                 .tasks = &state.collector.tasks,
                                 .signals = &state.signals}};
    IFP_TRY(ifp_signals_open(&state.signals, err));
    ifp_status status = record(&state, out, err);
    ifp_probe_set_close(&state.probes);
    ifp_preload_variables_release(&state.operators.variables);
    ifp_collector_release(&state.collector);
    ifp_profile_writer_close(state.shared.writer);
    ifp_text_release(&state.command);
    ifp_text_release(&state.note);
    free(state.directory);
    if (status == IFP_OK && out->saved && !out->ended_in_delay && state.delayed_s > 0)
        status = drop_delay(options->profile_path, state.delayed_s, err);
    ifp_signals_close(&state.signals);
    if (status == IFP_OK)
        out->stop_signal = state.signals.stop_signal;
    return status;
}
