#include "commands.h"
#include "console.h"

#include <inferprof/launch.h>

static bool as_json;

static const cli_option options[] = {
    {"--json", NULL, "print one JSON object", .flag = &as_json},
    {0},
};

static int run(const cli_command *command, const cli_arguments *arguments)
{
    (void)command;
    (void)arguments;
    ifp_error err;
    ifp_report_options report =
        cli_report_options(as_json ? IFP_REPORT_JSON : IFP_REPORT_TEXT, stdout);
    return cli_finish(ifp_report_machine(&report, stdout, &err), &err);
}

const cli_command cli_machine = {
    .name = "machine",
    .usage = "[OPTIONS]",
    .summary = "Show this machine's topology and limits, and what can be measured on it.",
    .example = "--json",
    .options = {options},
    .run = run,
};
