#include <inferprof/report.h>

#include "page.h"
#include "plots/gnuplot.h"

#include <inferprof/checked.h>
#include <inferprof/plain_locale.h>
#include <string.h>

enum {
    DEFAULT_COLUMNS = 100,
    FEWEST_COLUMNS = 40,
    CHECK_TIMEOUT_MS = 3000
};

static const struct {
    const char *name; /* NULL if users cannot ask for it by name */
    void (*write)(ifp_page *page);
    bool takes_table;
    unsigned extras;
} formats[] = {
    [IFP_REPORT_SUMMARY] = {"summary", ifp_write_summary, false, 0},
    [IFP_REPORT_TEXT] = {"text", ifp_write_text, true, 0},
    [IFP_REPORT_MARKDOWN] = {"markdown", ifp_write_markdown, true, 0},
    [IFP_REPORT_HTML] = {"html", ifp_write_html, false, 0},
    [IFP_REPORT_JSON] = {"json", ifp_write_json, true, 0},
    [IFP_REPORT_CSV] = {"csv", ifp_write_csv, true, 0},
    [IFP_REPORT_PERFETTO] = {"perfetto", ifp_write_perfetto, false, IFP_EXTRA_TRACE},
    [IFP_REPORT_FOLDED] = {"folded", ifp_write_folded, false, IFP_EXTRA_STACKS},
    [IFP_REPORT_JUNIT] = {NULL, ifp_write_junit, false, 0},
    [IFP_REPORT_FRAME] = {NULL, ifp_write_frame, false, 0},
};

bool ifp_report_format_named(const char *name, ifp_report_format *out)
{
    for (size_t i = 0; i < IFP_COUNT(formats); i++) {
        if (formats[i].name && strcmp(name, formats[i].name) == 0) {
            *out = (ifp_report_format)i;
            return true;
        }
    }
    return false;
}

unsigned ifp_report_extras(ifp_report_format format)
{
    return (size_t)format < IFP_COUNT(formats) ? formats[format].extras : 0;
}

static ifp_status check_extras(const ifp_analysis *analysis, unsigned extras, ifp_error *err)
{
    if (((extras & IFP_EXTRA_TRACE) && !analysis->trace) ||
        ((extras & IFP_EXTRA_STACKS) && !analysis->stacks))
        return ifp_fail(err, IFP_ERR_USAGE,
                        "this format needs an analysis made with ifp_report_extras()");
    if ((extras & IFP_EXTRA_STACKS) && analysis->stacks->row_count == 0)
        return ifp_fail(err, IFP_ERR_USAGE, "the profile holds no samples, so it has no stacks");
    return IFP_OK;
}

static ifp_status choose_table(const ifp_analysis *analysis, const ifp_report_options *options,
                               const ifp_table **out, ifp_error *err)
{
    if (!formats[options->format].takes_table)
        return ifp_fail(err, IFP_ERR_USAGE,
                        "a single table can be had only as text, JSON or CSV, or as Markdown");
    *out = ifp_analysis_table(analysis, options->table);
    if (*out)
        return IFP_OK;
    ifp_text keys = {0};
    for (size_t i = 0; i < analysis->table_count; i++)
        ifp_text_printf(&keys, "%s%s", i > 0 ? ", " : "", analysis->tables[i]->key);
    ifp_error_set(err, IFP_ERR_USAGE, 0, "there is no table '%.64s'; the tables are: %s",
                  options->table, ifp_text_string(&keys));
    ifp_text_release(&keys);
    return IFP_ERR_USAGE;
}

ifp_status ifp_report_write(const ifp_analysis *analysis, const ifp_report_options *options,
                            FILE *stream, ifp_error *err)
{
    if ((size_t)options->format >= IFP_COUNT(formats))
        return ifp_fail(err, IFP_ERR_USAGE, "the report options have a wrong format");
    ifp_page page = {
        .analysis = analysis,
        .columns =
            options->columns ? ifp_max_size(options->columns, FEWEST_COLUMNS) : DEFAULT_COLUMNS,
        .colour = options->colour,
        .lines = options->lines,
        .skipped_rows = options->skipped_rows,
    };
    if (options->table)
        IFP_TRY(choose_table(analysis, options, &page.only, err));

    IFP_TRY(check_extras(analysis, formats[options->format].extras, err));
    if (options->format == IFP_REPORT_JUNIT && !ifp_analysis_table(analysis, "checks"))
        return ifp_fail(err, IFP_ERR_USAGE, "only a check can be written as JUnit XML");

    locale_t callers_locale;
    IFP_TRY(ifp_plain_locale_enter(&callers_locale, err));
    formats[options->format].write(&page);
    ifp_plain_locale_leave(callers_locale);

    bool failed = page.out.failed || page.memory.failed;
    if (!failed)
        fwrite(ifp_text_string(&page.out), 1, page.out.length, stream);
    ifp_text_release(&page.out);
    ifp_arena_release(&page.memory);
    return failed ? ifp_fail_memory(err) : IFP_OK;
}

ifp_status ifp_report_check_plots(ifp_error *err)
{
    ifp_text picture = {0};
    ifp_status status =
        ifp_gnuplot_run("set terminal svg\nplot x\n", CHECK_TIMEOUT_MS, &picture, err);
    ifp_text_release(&picture);
    return status;
}
