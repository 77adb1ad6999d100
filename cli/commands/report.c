#include "commands.h"
#include "console.h"
#include "rendering.h"

#include <inferprof/launch.h>

static const char *saved_profile;
static double from_s, to_s;

static const cli_option options[] = {
    {"--from", "SECONDS", "report on the window that begins so long into the run", .real = &from_s,
     .min = 0, .max = 1e9},
    {"--to", "SECONDS", "report on the window that ends so long into the run", .real = &to_s,
     .min = 0.001, .max = 1e9},
    {"--save", "FILE", "also save the window, or the ranks' files, as one profile",
     .text = &saved_profile},
    {0},
};

static ifp_status run(const cli_arguments *arguments, ifp_error *err)
{
    ifp_render_options render = {.paths = (const char *const *)arguments->operands,
                                 .path_count = (size_t)arguments->operand_count,
                                 .from_s = from_s,
                                 .to_s = to_s,
                                 .saved_profile = saved_profile,
                                 .output = cli_rendering.output,
                                 .stream = stdout,
                                 .notify = cli_print_notice};
    IFP_TRY(cli_choose_rendering(&render.report, err));
    return ifp_render(&render, err);
}

const cli_command cli_report = {
    .name = "report",
    .usage = "PROFILE... [OPTIONS]",
    .summary = "Render a saved profile as text, Markdown, HTML, JSON, CSV, a trace or stacks.\n"
               "A folder of ranks' files, or several files, are merged as one job.",
    .example = "run.ifp --format html --output run.html",
    .options = {cli_rendering_options, cli_json_option, options},
    .min_operands = 1,
    .max_operands = IFP_MAX_MERGED_FILES,
    .run = run,
};
