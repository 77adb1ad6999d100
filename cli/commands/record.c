#include "commands.h"
#include "console.h"
#include "measure.h"

#include <inferprof/marks.h>
#include <limits.h>

static struct {
    double duration_s, delay_s;
    const char *metric;
    bool no_capture;
} settings;

static const cli_option options[] = {
    {"--no-capture", NULL, "leave the program's output alone, and miss the speeds that it prints",
     .flag = &settings.no_capture},
    {"--duration", "SECONDS", "how long to watch --pid (default: to its end, or Ctrl-C)",
     .real = &settings.duration_s, .min = 0.001, .max = 1e9},
    {"--delay", "SECONDS", "leave out the start, such as a model's loading",
     .real = &settings.delay_s, .min = 0, .max = 1e9},
    {"--metric", "REGEX", "read tokens/s from each line of the output that this matches",
     .text = &settings.metric},
    {0},
};

static ifp_status check_target(const cli_arguments *arguments, ifp_error *err)
{
    if (!cli_program.pid && arguments->operand_count == 0)
        return ifp_fail(err, IFP_ERR_USAGE,
                        "name a program: inferprof record -- COMMAND..., or --pid PID");
    if (!cli_program.pid && settings.duration_s > 0)
        return ifp_fail(err, IFP_ERR_USAGE,
                        "--duration goes with --pid; to end a command after a time, record "
                        "'timeout SECONDS COMMAND...'");
    if (settings.metric && (cli_program.pid || settings.no_capture))
        return ifp_fail(err, IFP_ERR_USAGE, "--metric reads a command's output, which %s does not",
                        cli_program.pid ? "--pid" : "--no-capture");
    return IFP_OK;
}

static ifp_status run(const cli_arguments *arguments, ifp_error *err)
{
    ifp_launch_options launch = cli_launch_options(stderr);
    IFP_TRY(cli_choose_program(arguments->operands, &launch.record, err));
    IFP_TRY(check_target(arguments, err));
    launch.record.duration_s = settings.duration_s;
    launch.record.delay_s = settings.delay_s;
    launch.record.metric = settings.metric;
    launch.record.capture = !settings.no_capture;
    ifp_arena words = {0};
    ifp_status status =
        ifp_replace_marks_for_recording(launch.record.argv, &words, &launch.record.argv, err);
    ifp_record_result result = {0};
    cli_outlive_closed_readers();
    if (status == IFP_OK)
        status = ifp_launch(&launch, &result, err);
    ifp_arena_release(&words);
    if (result.saved && result.ended_in_delay)
        cli_print_notice(NULL,
                         "The program ended within --delay, so the profile covers all of its run.");
    if (result.saved && settings.metric && !result.has_speeds)
        cli_print_notice(NULL, "--metric found no positive number in any line of the output.");
    if (status == IFP_OK && result.output_errno != 0) {
        status = IFP_ERR_IO;
        ifp_error_set(err, status, result.output_errno,
                      "the program ended with status %d, but some of its output was lost",
                      result.exit_code);
    }
    cli_exit_code = result.exit_code;
    return status;
}

const cli_command cli_record = {
    .name = "record",
    .usage = "[OPTIONS] -- COMMAND...",
    .summary = "Profile any program as it is: its threads, functions and vector widths.\n"
               "The exit status is the program's, and the summary goes to standard error.",
    .example = "-- llama-completion -m model.gguf -no-cnv -n 512 -p \"what is a LLM?\"",
    .options = {cli_program_options, options, cli_saving_options, cli_recording_options},
    .max_operands = INT_MAX,
    .operands_are_command = true,
    .run = run,
};
