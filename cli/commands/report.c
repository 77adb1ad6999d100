#include "commands.h"
#include "console.h"

#include <inferprof/launch.h>
#include <inferprof/text.h>
#include <string.h>

static const struct {
    const char *name;
    ifp_report_format format;
} formats[] = {
    {"text", IFP_REPORT_TEXT},     {"summary", IFP_REPORT_SUMMARY},
    {"html", IFP_REPORT_HTML},     {"json", IFP_REPORT_JSON},
    {"csv", IFP_REPORT_CSV},       {"perfetto", IFP_REPORT_PERFETTO},
    {"folded", IFP_REPORT_FOLDED},
};

#define FORMAT_NAMES "text, summary, html, json, csv, perfetto or folded"

static const char *format_name;
static const char *output;
static const char *table;

static const cli_option options[] = {
    {"--format", "NAME", FORMAT_NAMES " (default: by --output, else text)", .text = &format_name},
    {"-o, --output", "PATH", "write to this file, not to standard output", .text = &output},
    {"--table", "KEY", "only this table, such as threads or kernels", .text = &table},
    {0},
};

static ifp_status choose_format(ifp_report_format *format, ifp_error *err)
{
    const char *dot = output ? strrchr(output, '.') : NULL;
    const char *name = format_name ? format_name : dot ? dot + 1 : "";
    *format = IFP_REPORT_TEXT;
    for (size_t i = 0; i < IFP_COUNT(formats); i++) {
        if (strcmp(name, formats[i].name) == 0) {
            *format = formats[i].format;
            return IFP_OK;
        }
    }
    return format_name ? ifp_fail(err, IFP_ERR_USAGE, "--format takes " FORMAT_NAMES ", not '%s'",
                                  format_name)
                       : IFP_OK;
}

static int run(const cli_command *command, const cli_arguments *arguments)
{
    (void)command;
    ifp_error err;
    ifp_report_format format;
    ifp_status status = choose_format(&format, &err);
    if (status == IFP_OK) {
        ifp_report_options report = cli_report_options(format, output ? NULL : stdout);
        report.table = table;
        status = ifp_render(arguments->operands[0], &report, output, stdout, &err);
    }
    return cli_finish(status, &err);
}

const cli_command cli_report = {
    .name = "report",
    .usage = "PROFILE [OPTIONS]",
    .summary = "Render a saved profile as text, HTML, JSON, CSV, a trace or stacks.",
    .example = "run.ifp --format html --output run.html",
    .options = {options},
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
