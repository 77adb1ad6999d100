#include <inferprof/serve_bench.h>

#include "watched_server.h"

#include <errno.h>
#include <fcntl.h>
#include <inferprof/clock.h>
#include <inferprof/profile_merge.h>
#include <inferprof/profile_writer.h>
#include <inferprof/signals.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const ifp_serve_bench_options *options;
    ifp_watched_server server;
    bool is_measuring;
    ifp_load_result load;
} benchmark;

static const int stopping_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
static volatile sig_atomic_t stop_signal, signal_count;

static void note_signal(int number)
{
    stop_signal = number;
    signal_count++;
}

static ifp_load_order look(void *context, ifp_load_stage stage)
{
    benchmark *state = context;
    if (stop_signal)
        return IFP_LOAD_STOP;
    if (!state->server.link)
        return IFP_LOAD_GO_ON;
    if (stage == IFP_LOAD_MEASURING && !state->is_measuring) {
        state->is_measuring = true;
        ifp_watched_server_mark(&state->server);
    }
    return ifp_watched_server_runs(&state->server) ? IFP_LOAD_GO_ON : IFP_LOAD_SERVER_ENDED;
}

/* Puts the load's rows, on the profile's clock, after any requests that the server showed. */
static ifp_status save_with_load(ifp_profile profile, uint64_t origin_ns, ifp_load_result *load,
                                 const char *path, ifp_output_mode mode, ifp_error *err)
{
    size_t own = profile.requests.count, count = own + load->requests.count;
    ifp_request_row *rows = ifp_arena_alloc(&load->memory, count, sizeof *rows);
    if (!rows)
        return ifp_fail_memory(err);
    double shift_s = ifp_seconds(load->origin_ns - origin_ns);
    for (size_t i = 0; i < count; i++) {
        rows[i] = i < own ? profile.requests.rows[i] : load->requests.rows[i - own];
        rows[i].id = (int64_t)i;
        rows[i].start_s += i < own ? 0 : shift_s;
        rows[i].max_gap_start_s += i < own ? 0 : shift_s;
    }
    ifp_serving_row serving = load->serving;
    serving.start_s += shift_s;
    serving.end_s += shift_s;
    profile.requests.rows = rows;
    profile.requests.count = count;
    profile.serving.rows = &serving;
    profile.serving.count = 1;
    profile.chunk_gaps.rows = load->chunk_gaps.rows;
    profile.chunk_gaps.count = load->chunk_gaps.count;
    profile.run.wall_s = fmax(profile.run.wall_s, serving.end_s); /* a server may have died first */
    return ifp_profile_save(&profile, path, mode, err);
}

/* The profile's command has no options: the address and the rest are nobody else's business. */
static ifp_status measure_alone(benchmark *state, const ifp_record_options *record,
                                ifp_record_result *out, ifp_error *err)
{
    ifp_profile_writer *writer; /* better to learn before the load that it cannot be saved */
    IFP_TRY(ifp_profile_writer_open(record->profile_path, record->profile_mode, &writer, err));
    ifp_profile_writer_close(writer);
    uint64_t real_ns = ifp_clock_ns(CLOCK_REALTIME), origin_ns = ifp_now_ns();
    ifp_load_watcher watcher = {.look = look, .context = state, .log = state->options->log};
    IFP_TRY(ifp_load_server(&state->options->load, &watcher, &state->load, err));
    ifp_timestamp started_at = ifp_format_utc((time_t)(real_ns / 1000000000));
    ifp_profile profile = {.run = {.kind = IFP_RUN_PROGRAM,
                                   .version = IFP_VERSION,
                                   .command = "inferprof serve-bench",
                                   .started_at = started_at.text,
                                   .origin_ns = (int64_t)real_ns,
                                   .complete = 1,
                                   .exit_code = IFP_UNKNOWN,
                                   .lost_events = IFP_UNKNOWN,
                                   .running_processes = IFP_UNKNOWN}};
    *out = (ifp_record_result){.saved = true, .stop_signal = stop_signal};
    return save_with_load(profile, origin_ns, &state->load, record->profile_path,
                          record->profile_mode, err);
}

static void show_last_lines(int output, int exit_code, FILE *log)
{
    fprintf(log, "the server ended with status %d%s\n", exit_code,
            lseek(output, 0, SEEK_END) > 0 ? ", and its last lines were:" : "");
    ifp_print_last_lines(output, log);
}

static ifp_status load_watched(benchmark *state, const ifp_record_options *record, int output,
                               ifp_record_result *out, ifp_error *err)
{
    const ifp_serve_bench_options *options = state->options;
    IFP_TRY(ifp_watched_server_start(record, output, &state->server, err));
    ifp_load_watcher watcher = {!record->pid, look, state, options->log};
    ifp_status status = ifp_load_server(&options->load, &watcher, &state->load, err);
    ifp_watched_server_mark(&state->server);
    ifp_status recorded =
        ifp_watched_server_stop(&state->server, &signal_count, out, status == IFP_OK ? err : NULL);
    IFP_TRY(status);
    IFP_TRY(recorded);
    if (!options->shows_output && state->load.failed > 0 && out->exit_code != IFP_UNKNOWN &&
        (out->exit_code != 0 || !out->stop_signal))
        show_last_lines(output, out->exit_code, options->log);
    out->stop_signal = stop_signal;

    ifp_profile *profile;
    IFP_TRY(ifp_watched_server_load_profile(record, out, &profile, err));
    status = save_with_load(*profile, state->server.origin_ns, &state->load, record->profile_path,
                            IFP_OUTPUT_REPLACE, err);
    ifp_profile_free(profile);
    return status;
}

static ifp_status watch_and_load(benchmark *state, const ifp_record_options *record,
                                 ifp_record_result *out, ifp_error *err)
{
    if (!record->pid)
        IFP_TRY(ifp_load_check_vacant(&state->options->load, err));
    FILE *output = state->options->shows_output ? NULL : tmpfile();
    if (!state->options->shows_output &&
        (!output || fcntl(fileno(output), F_SETFD, FD_CLOEXEC) != 0))
        return ifp_fail_errno(err, IFP_ERR_IO, "cannot make a file for the server's output");
    int fd = output ? fileno(output) : fcntl(fileno(state->options->log), F_DUPFD_CLOEXEC, 0);
    ifp_status status = load_watched(state, record, fd, out, err);
    if (output)
        fclose(output);
    else
        close(fd);
    return status;
}

static ifp_status run_benchmark(void *context, const ifp_record_options *record,
                                ifp_record_result *out, ifp_error *err)
{
    struct sigaction before[IFP_COUNT(stopping_signals)];
    stop_signal = 0;
    for (size_t i = 0; i < IFP_COUNT(stopping_signals); i++)
        before[i] = ifp_signal_catch(stopping_signals[i], note_signal);
    ifp_status status = record->pid || record->argv ? watch_and_load(context, record, out, err)
                                                    : measure_alone(context, record, out, err);
    for (size_t i = 0; i < IFP_COUNT(stopping_signals); i++)
        sigaction(stopping_signals[i], &before[i], NULL);
    return status;
}

ifp_status ifp_serve_bench(const ifp_serve_bench_options *options, int *exit_code, ifp_error *err)
{
    IFP_TRY(ifp_load_check(&options->load, err));
    benchmark state = {.options = options};
    ifp_record_result result = {0};
    ifp_status status = ifp_launch_job(&options->launch, run_benchmark, &state, &result, err);
    *exit_code = state.load.serving.interrupted ? 128 + stop_signal : state.load.failed > 0;
    ifp_arena_release(&state.load.memory);
    return status;
}
