#include "commands.h"
#include "console.h"
#include "rendering.h"

#include <inferprof/launch.h>

static int run(const cli_command *command, const cli_arguments *arguments)
{
    (void)command;
    ifp_error err;
    ifp_report_options report;
    ifp_status status = cli_choose_rendering(&report, &err);
    if (status == IFP_OK)
        status = ifp_render(arguments->operands[0], &report, cli_rendering.output, stdout, &err);
    return cli_finish(status, &err);
}

const cli_command cli_report = {
    .name = "report",
    .usage = "PROFILE [OPTIONS]",
    .summary = "Render a saved profile as text, HTML, JSON, CSV, a trace or stacks.",
    .example = "run.ifp --format html --output run.html",
    .options = {cli_rendering_options},
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
