#include "commands.h"
#include "console.h"
#include "measure.h"

#include <inferprof/top.h>
#include <limits.h>
#include <string.h>

static ifp_top_options view;

static const cli_option options[] = {
    {"--interval", "SECONDS", "between frames (default: 2, or more to stay under 1% of a CPU)",
     .real = &view.interval_s, .min = 0.1, .max = 86400},
    {"--window", "SECONDS", "how much of the run a frame covers (default: the last 5)",
     .real = &view.window_s, .min = 1, .max = 1e9},
    {"--duration", "SECONDS", "leave after this long, as the key q does", .real = &view.duration_s,
     .min = 0.001, .max = 1e9},
    {0},
};

/* Only the dashes tell a command from a profile. */
static bool names_command(const cli_arguments *arguments)
{
    int before = arguments->count - arguments->operand_count - 1;
    return arguments->operand_count > 0 && before >= 0 &&
           strcmp(arguments->words[before], "--") == 0;
}

static bool asks_to_record(void)
{
    return cli_program.no_operators || cli_profile.profile || cli_profile.html ||
           cli_profile.json || cli_profile.keep_command || cli_profile.events ||
           cli_profile.likwid_group || cli_profile.sample_hz != IFP_DEFAULT_SAMPLE_HZ;
}

static ifp_status run(const cli_arguments *arguments, ifp_error *err)
{
    bool has_command = names_command(arguments), has_file = !has_command && !cli_program.pid;
    if (!has_command && arguments->operand_count != has_file)
        return ifp_fail(err, IFP_ERR_USAGE, "give one of --pid PID, -- COMMAND..., or a profile");
    if (has_file && asks_to_record())
        return ifp_fail(err, IFP_ERR_USAGE,
                        "the options for recording and saving go with --pid or -- COMMAND; "
                        "'inferprof report' renders a saved profile");
    view.stream = cli_profile.json ? stderr : stdout;
    view.report = cli_report_options(IFP_REPORT_FRAME, view.stream);
    cli_outlive_closed_readers();
    if (has_file)
        return ifp_top_of_file(&view, arguments->operands[0], err);
    ifp_launch_options launch = cli_launch_options(stderr);
    IFP_TRY(cli_choose_program(arguments->operands, &launch.record, err));
    return ifp_top_of_program(&view, &launch, &cli_exit_code, err);
}

const cli_command cli_top = {
    .name = "top",
    .usage = "[OPTIONS] --pid PID | -- COMMAND... | PROFILE",
    .summary = "Watch a program live: its speed, threads, hottest code and findings.\n"
               "A process or command is also recorded. The key q leaves, and ends a command.",
    .example = "-- llama-server -m model.gguf",
    .options = {cli_program_options, options, cli_saving_options, cli_recording_options},
    .max_operands = INT_MAX,
    .run = run,
};
