#include "rendering.h"

#include "console.h"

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

cli_rendering_settings cli_rendering;

const cli_option cli_rendering_options[] = {
    {"--format", "NAME", FORMAT_NAMES " (default: by --output, else text)",
     .text = &cli_rendering.format, .choices = "text summary html json csv perfetto folded"},
    {"-o, --output", "PATH", "write to this file, not to standard output",
     .text = &cli_rendering.output},
    {"--table", "KEY", "only this table; a wrong key lists them all", .text = &cli_rendering.table},
    {"--json", NULL, "the same as --format json", .flag = &cli_rendering.json},
    {0},
};

ifp_status cli_choose_rendering(ifp_report_options *out, ifp_error *err)
{
    if (cli_rendering.json && cli_rendering.format && strcmp(cli_rendering.format, "json") != 0)
        return ifp_fail(err, IFP_ERR_USAGE, "give --json or --format %s, not both",
                        cli_rendering.format);
    if (cli_rendering.json)
        cli_rendering.format = "json";
    const char *dot = cli_rendering.output ? strrchr(cli_rendering.output, '.') : NULL;
    const char *name = cli_rendering.format ? cli_rendering.format : dot ? dot + 1 : "";
    size_t at = 0;
    while (at < IFP_COUNT(formats) && strcmp(name, formats[at].name) != 0)
        at++;
    if (at == IFP_COUNT(formats) && cli_rendering.format)
        return ifp_fail(err, IFP_ERR_USAGE, "--format takes " FORMAT_NAMES ", not '%s'", name);
    *out = cli_report_options(at < IFP_COUNT(formats) ? formats[at].format : IFP_REPORT_TEXT,
                              cli_rendering.output ? NULL : stdout);
    out->table = cli_rendering.table;
    return IFP_OK;
}
