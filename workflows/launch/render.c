/* From saved profiles to a report. */
#include "render.h"

#include "output_names.h"

#include <inferprof/analyze.h>
#include <inferprof/lock.h>
#include <inferprof/profile_window.h>
#include <math.h>
#include <string.h>

static bool is_text(const char *start, size_t length)
{
    return strlen(start) == length;
}

ifp_status ifp_check_page_target(const char *path, ifp_error *err)
{
    return ifp_check_replaceable(path, ifp_report_is_page, "a page that inferprof wrote", err);
}

/* Most formats bear no mark of ours, but a model or a profile is certainly no report. */
ifp_status ifp_check_report_target(const char *path, ifp_report_format format, ifp_error *err)
{
    return format == IFP_REPORT_HTML ? ifp_check_page_target(path, err)
                                     : ifp_check_replaceable(path, is_text, "a text file", err);
}

ifp_status ifp_render_to_file(const ifp_analysis *analysis, const ifp_report_options *options,
                              const char *path, ifp_output_mode mode, ifp_error *err)
{
    ifp_output output;
    IFP_TRY(ifp_output_open(path, mode, &output, err));
    ifp_status status = ifp_report_write(analysis, options, output.stream, err);
    if (status == IFP_OK)
        return ifp_output_commit(&output, err);
    ifp_output_discard(&output);
    return status;
}

ifp_status ifp_render_analysis(const ifp_analysis *analysis, const ifp_report_options *options,
                               const char *output, FILE *stream, ifp_error *err)
{
    if (!output)
        return ifp_report_write(analysis, options, stream, err);
    IFP_TRY(ifp_check_report_target(output, options->format, err));
    return ifp_render_to_file(analysis, options, output, IFP_OUTPUT_REPLACE, err);
}

/* The report needs no such care: it replaces only text, which no profile is. */
static ifp_status check_outputs(const ifp_render_options *options, ifp_error *err)
{
    for (size_t i = 0; i < options->path_count; i++)
        IFP_TRY(ifp_check_outside_job(options->saved_profile, options->paths[i], err));
    return ifp_check_distinct(options->output, options->saved_profile, err);
}

static ifp_status save(const ifp_profile *profile, const char *path, ifp_error *err)
{
    ifp_lock lock;
    IFP_TRY(ifp_claim_profile(path, &lock, err));
    ifp_status status = ifp_profile_save(profile, path, IFP_OUTPUT_REPLACE, err);
    ifp_lock_release(&lock);
    return status;
}

ifp_status ifp_render(const ifp_render_options *options, ifp_error *err)
{
    IFP_TRY(check_outputs(options, err));
    ifp_profile *profile;
    ifp_analysis *analysis = NULL;
    IFP_TRY(ifp_load_job(options->paths, options->path_count, options->notify, &profile, err));
    ifp_status status = IFP_OK;
    if (options->from_s > 0 || options->to_s > 0)
        status = ifp_profile_cut(profile, options->from_s,
                                 options->to_s > 0 ? options->to_s : INFINITY, err);
    if (status == IFP_OK && options->saved_profile)
        status = save(profile, options->saved_profile, err);
    if (status == IFP_OK)
        status =
            ifp_analyze_with(profile, ifp_report_extras(options->report.format), &analysis, err);
    if (status == IFP_OK)
        status =
            ifp_render_analysis(analysis, &options->report, options->output, options->stream, err);
    ifp_analysis_free(analysis);
    ifp_profile_free(profile);
    return status;
}
