#include <inferprof/top.h>

#include "launch/output_names.h"
#include "serve/watched_server.h"
#include "viewer.h"

#include <errno.h>
#include <fcntl.h>
#include <inferprof/printable.h>
#include <inferprof/profile_merge.h>
#include <inferprof/signals.h>
#include <unistd.h>

typedef struct {
    const ifp_top_options *options;
    FILE *notes;
} live_run;

static const int stopping_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
static volatile sig_atomic_t stop_count;

typedef struct {
    struct sigaction actions[IFP_COUNT(stopping_signals)];
} handlers;

static void count_stop(int number)
{
    (void)number;
    stop_count++;
}

static handlers catch_stops(void)
{
    handlers before;
    stop_count = 0;
    for (size_t i = 0; i < IFP_COUNT(stopping_signals); i++)
        before.actions[i] = ifp_signal_catch(stopping_signals[i], count_stop);
    return before;
}

static void restore(const handlers *before)
{
    for (size_t i = 0; i < IFP_COUNT(stopping_signals); i++)
        sigaction(stopping_signals[i], &before->actions[i], NULL);
}

ifp_status ifp_top_of_file(const ifp_top_options *options, const char *path, ifp_error *err)
{
    handlers before = catch_stops();
    ifp_status status = ifp_view_live(options, (ifp_viewed){path, -1, "quit", &stop_count}, err);
    restore(&before);
    return status;
}

static ifp_status correct_profile(const ifp_record_options *record, const ifp_record_result *result,
                                  ifp_error *err)
{
    ifp_profile *profile;
    IFP_TRY(ifp_watched_server_load_profile(record, result, &profile, err));
    ifp_status status = ifp_profile_save(profile, record->profile_path, IFP_OUTPUT_REPLACE, err);
    ifp_profile_free(profile);
    return status;
}

static ifp_status record_and_view(const live_run *run, const ifp_record_options *record, int output,
                                  ifp_record_result *out, ifp_error *err)
{
    ifp_watched_server program;
    IFP_TRY(ifp_watched_server_start(record, output, &program, err));
    ifp_watched_server_mark(&program); /* until then, the file may be an earlier run's */
    ifp_viewed viewed = {record->profile_path, ifp_supervisor_ended_fd(&program.supervisor),
                         record->pid ? "quit" : "end the program", &stop_count};
    ifp_status status = ifp_view_live(run->options, viewed, err);
    bool was_left = ifp_watched_server_runs(&program);
    ifp_status recorded =
        ifp_watched_server_stop(&program, &stop_count, out, status == IFP_OK ? err : NULL);
    IFP_TRY(status);
    IFP_TRY(recorded);
    if (!record->pid)
        IFP_TRY(correct_profile(record, out, err));
    if (was_left || record->pid)
        out->exit_code = 0;
    return IFP_OK;
}

/* It would garble the view. It may hold prompts, so it is no part of the profile, and private. */
static ifp_status record_with_log(const live_run *run, const ifp_record_options *record,
                                  const char *path, ifp_record_result *out, ifp_error *err)
{
    int log = open(path, O_RDWR | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    if (log < 0)
        return ifp_fail_errno(err, IFP_ERR_IO, "%s: cannot keep the program's output", path);
    ifp_status status = record_and_view(run, record, log, out, err);
    if (lseek(log, 0, SEEK_END) == 0) {
        unlink(path);
    } else {
        ifp_print_line(run->notes, "The program's output is in %s, and ends with:", path);
        ifp_print_last_lines(log, run->notes);
    }
    close(log);
    return status;
}

static ifp_status run_job(void *context, const ifp_record_options *record, ifp_record_result *out,
                          ifp_error *err)
{
    const live_run *run = context;
    ifp_arena names = {0};
    handlers before = catch_stops();
    ifp_status status;
    if (!record->pid && isatty(STDERR_FILENO) && ifp_is_capable_terminal(run->options->stream)) {
        const char *path =
            ifp_unused_name(&names, ifp_profile_stem(&names, record->profile_path), ".log");
        status = path ? record_with_log(run, record, path, out, err) : ifp_fail_memory(err);
    } else {
        int errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
        status = record_and_view(run, record, errors, out, err);
        close(errors);
    }
    restore(&before);
    ifp_arena_release(&names);
    return status;
}

ifp_status ifp_top_of_program(const ifp_top_options *options, const ifp_launch_options *launch,
                              int *exit_code, ifp_error *err)
{
    ifp_record_result result = {0};
    IFP_TRY(
        ifp_launch_job(launch, run_job, &(live_run){options, launch->path_stream}, &result, err));
    if (result.output_errno != 0) {
        ifp_error_set(err, IFP_ERR_IO, result.output_errno,
                      "some of the program's output was lost");
        return IFP_ERR_IO;
    }
    *exit_code = result.exit_code;
    return IFP_OK;
}
