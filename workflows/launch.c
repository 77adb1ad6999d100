/* A measured run, and its reports. */
#include "output_names.h"
#include "render.h"

#include <inferprof/analyze.h>
#include <inferprof/model_settings.h>
#include <inferprof/printable.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/utsname.h>

typedef struct {
    ifp_profile *profile;
    ifp_analysis *analysis;
} study;

/* Close the study whatever the outcome. */
static ifp_status study_open(const char *path, study *s, ifp_error *err)
{
    *s = (study){0};
    IFP_TRY(ifp_profile_load(path, &s->profile, err));
    return ifp_analyze_with(s->profile, 0, &s->analysis, err);
}

static void study_close(study *s)
{
    ifp_analysis_free(s->analysis);
    ifp_profile_free(s->profile);
}

static ifp_status write_reports(const ifp_launch_options *options, const study *s,
                                const char *profile_path, ifp_arena *names, ifp_error *err)
{
    /* The file comes first: whoever reads the summary may have closed the pipe. */
    const char *html = NULL;
    ifp_status status = IFP_OK;
    if (!options->no_html) {
        ifp_report_options format = {.size = sizeof format, .format = IFP_REPORT_HTML};
        html = options->html_path ? options->html_path : ifp_html_name_beside(names, profile_path);
        status =
            html ? ifp_render_to_file(s->analysis, &format, html,
                                      options->html_path ? IFP_OUTPUT_REPLACE : IFP_OUTPUT_NEW, err)
                 : ifp_fail_memory(err);
    }
    if (options->summary.format == IFP_REPORT_SUMMARY)
        fputc('\n', options->summary_stream);
    if (options->summary_stream == stderr) /* a message, which need not have a reader */
        ifp_report_write(s->analysis, &options->summary, stderr, NULL);
    else
        IFP_TRY(ifp_report_write(s->analysis, &options->summary, options->summary_stream, err));
    fflush(options->summary_stream);
    fputc('\n', options->path_stream);
    ifp_print_line(options->path_stream, "profile: %s", profile_path);
    if (html && status == IFP_OK)
        ifp_print_line(options->path_stream, "report:  %s", html);
    return status;
}

/* Better to learn now than after a long run that the report cannot be written. */
static ifp_status check_html_path(const ifp_launch_options *options, ifp_error *err)
{
    if (!options->html_path || options->no_html)
        return IFP_OK;
    IFP_TRY(ifp_check_distinct(options->html_path, options->record.profile_path, err));
    ifp_output output;
    IFP_TRY(ifp_output_open(options->html_path, IFP_OUTPUT_REPLACE, &output, err));
    ifp_output_discard(&output);
    return IFP_OK;
}

/* The caller frees *preload_path. If that library is missing and needed, the report says so. */
static ifp_record_options complete_options(const ifp_launch_options *options, char **preload_path)
{
    ifp_record_options record = options->record;
    record.size = sizeof record;
    record.read_model = ifp_read_model_work;
    if (!record.preload_path && ifp_find_helper(IFP_PRELOAD_LIBRARY, preload_path, NULL) == IFP_OK)
        record.preload_path = *preload_path;
    return record;
}

ifp_status ifp_launch_job(const ifp_launch_options *options, ifp_launched_job job, void *context,
                          ifp_record_result *out, ifp_error *err)
{
    IFP_TRY(check_html_path(options, err));
    ifp_arena names = {0};
    char *preload_path = NULL;
    ifp_record_options record = complete_options(options, &preload_path);
    record.profile_mode = record.profile_path ? IFP_OUTPUT_REPLACE : IFP_OUTPUT_NEW;
    if (!record.profile_path)
        record.profile_path = ifp_new_profile_name(&names);

    ifp_status status =
        record.profile_path ? job(context, &record, out, err) : ifp_fail_memory(err);
    if (status == IFP_OK && out->saved) {
        study s;
        status = study_open(record.profile_path, &s, err);
        if (status == IFP_OK)
            status = write_reports(options, &s, record.profile_path, &names, err);
        study_close(&s);
    }
    free(preload_path);
    ifp_arena_release(&names);
    return status;
}

static ifp_status record_once(void *context, const ifp_record_options *record,
                              ifp_record_result *out, ifp_error *err)
{
    (void)context;
    return ifp_record(record, out, err);
}

static void say_how_to_report(const ifp_launch_options *options, const char *folder)
{
    ifp_text line = {0};
    ifp_text_puts(&line, folder[0] == '-' ? "./" : "");
    ifp_text_shell_word(&line, folder);
    ifp_print_line(options->path_stream, "profiles: %s, one for each rank", ifp_text_string(&line));
    if (options->html_path && !options->no_html) {
        ifp_text_puts(&line, " --format html --output ");
        ifp_text_shell_word(&line, options->html_path);
    } else if (options->summary.format == IFP_REPORT_JSON) {
        ifp_text_puts(&line, " --format json");
    }
    ifp_text shown = {0};
    ifp_escape_shell_line(&shown, ifp_text_string(&line));
    fprintf(options->path_stream, "for one report, once the job has ended: inferprof report %s\n",
            ifp_text_string(&shown));
    ifp_text_release(&shown);
    ifp_text_release(&line);
}

/* The launcher's own message has no plain rank or host. A rank that it stopped is not the cause. */
static void name_failed_rank(const ifp_launch_options *options, const ifp_rank *rank,
                             const ifp_record_result *result)
{
    struct utsname system;
    if (result->exit_code == 0 || result->stop_signal != 0 || result->signal == SIGTERM ||
        result->signal == SIGINT || uname(&system) != 0)
        return;
    ifp_print_line(options->path_stream,
                   "inferprof: rank %d on %s: the program ended with status %d", rank->number,
                   system.nodename, result->exit_code);
}

/* No rank knows when the others have finished, so none makes a report. */
static ifp_status launch_rank(const ifp_launch_options *options, const ifp_rank *rank,
                              ifp_record_result *out, ifp_error *err)
{
    ifp_arena names = {0};
    ifp_rank_files files;
    char *preload_path = NULL;
    ifp_record_options record = complete_options(options, &preload_path);
    ifp_status status = ifp_rank_files_prepare(rank, record.profile_path, &names, &files, err);
    if (status == IFP_OK) {
        record.rank = rank;
        record.profile_path = files.file;
        record.profile_mode = IFP_OUTPUT_NEW;
        status = ifp_record(&record, out, err);
    }
    if (status == IFP_OK)
        name_failed_rank(options, rank, out);
    if (status == IFP_OK && out->saved && rank->number == 0)
        say_how_to_report(options, files.folder);
    free(preload_path);
    ifp_arena_release(&names);
    return status;
}

ifp_status ifp_launch(const ifp_launch_options *options, ifp_record_result *out, ifp_error *err)
{
    ifp_rank rank;
    if (ifp_rank_detect(&rank))
        return launch_rank(options, &rank, out, err);
    return ifp_launch_job(options, record_once, NULL, out, err);
}
