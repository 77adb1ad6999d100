/* A measured run, and its reports. */
#include "ceilings.h"
#include "output_names.h"
#include "render.h"

#include <inferprof/analyze.h>
#include <inferprof/printable.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

/* One profile, and its page. */
typedef struct {
    const ifp_launch_options *options;
    ifp_record_options record;
    ifp_redactor redactor;
    char *preload_path, *operators_path;
    ifp_arena names;
} launching;

/* For programs that load it at run time, as the Python package does. The user's choice stays. */
static void offer_region_library(void)
{
    char *path;
    if (ifp_find_helper("libinferprof.so.0", &path, NULL) != IFP_OK)
        return;
    setenv("INFERPROF_REGION_LIBRARY", path, 0);
    free(path);
}

/* If a preloaded library is missing and needed, the report says so. */
static void begin(const ifp_launch_options *options, launching *state)
{
    *state = (launching){.options = options,
                         .record = options->record,
                         .redactor.keeps_commands = options->keeps_commands};
    ifp_record_options *record = &state->record;
    record->redactor = &state->redactor;
    if (!record->preload_path &&
        ifp_find_helper(IFP_PRELOAD_LIBRARY, &state->preload_path, NULL) == IFP_OK)
        record->preload_path = state->preload_path;
    if (!record->operators_path &&
        ifp_find_helper(IFP_OPERATORS_LIBRARY, &state->operators_path, NULL) == IFP_OK)
        record->operators_path = state->operators_path;
    offer_region_library();
}

static void end(launching *state)
{
    ifp_redactor_release(&state->redactor);
    free(state->preload_path);
    free(state->operators_path);
    ifp_arena_release(&state->names);
}

/* Where a profile's page belongs. NULL without memory. */
static const char *page_beside(launching *state)
{
    const char *stem = ifp_profile_stem(&state->names, state->record.profile_path);
    return stem ? ifp_arena_printf(&state->names, "%s" IFP_PAGE_SUFFIX, stem) : NULL;
}

/* A file that is no page of ours stays, and the page gets a number. */
static ifp_status write_page(launching *state, const ifp_analysis *analysis, const char **out,
                             ifp_error *err)
{
    const char *named = state->options->html_path, *path = named ? named : page_beside(state);
    ifp_status status = path ? ifp_check_page_target(path, err) : ifp_fail_memory(err);
    ifp_output_mode mode = status == IFP_OK ? IFP_OUTPUT_REPLACE : IFP_OUTPUT_NEW;
    if (status != IFP_OK && (named || !path))
        return status;
    if (status != IFP_OK)
        path = ifp_unused_name(&state->names,
                               ifp_profile_stem(&state->names, state->record.profile_path),
                               IFP_PAGE_SUFFIX);
    if (!path)
        return ifp_fail_memory(err);
    ifp_report_options format = {.format = IFP_REPORT_HTML};
    IFP_TRY(ifp_render_to_file(analysis, &format, path, mode, err));
    *out = path;
    return IFP_OK;
}

static void print_paths(launching *state, const char *page)
{
    FILE *stream = state->options->path_stream;
    fputc('\n', stream);
    ifp_print_line(stream, "profile: %s", state->record.profile_path);
    if (page)
        ifp_print_line(stream, "report:  %s", page);
    const char *beside = page_beside(state);
    if (beside && access(beside, F_OK) == 0 && ifp_check_page_target(beside, NULL) == IFP_OK &&
        ifp_check_distinct(beside, page, NULL) == IFP_OK)
        ifp_print_line(stream, "note: %s is the page of an earlier run", beside);
}

/* Only the terminal gets lines to paste as they were typed. */
static ifp_status print_summary(const launching *state, ifp_profile *profile,
                                const ifp_analysis *analysis, ifp_error *err)
{
    const ifp_launch_options *options = state->options;
    ifp_analysis *typed = NULL;
    ifp_redactor_lend(&state->redactor, profile);
    if (profile->typed_lines.count > 0) {
        IFP_TRY(ifp_analyze_with(profile, 0, &typed, err));
        analysis = typed;
    }
    if (options->summary.format == IFP_REPORT_SUMMARY)
        fputc('\n', options->summary_stream);
    bool is_message = options->summary_stream == stderr; /* which need not have a reader */
    ifp_status status = ifp_report_write(analysis, &options->summary, options->summary_stream,
                                         is_message ? NULL : err);
    fflush(options->summary_stream);
    ifp_analysis_free(typed);
    return is_message ? IFP_OK : status;
}

/* A run that lacks the machine's ceilings gets them first. */
static ifp_status analyze(const launching *state, const ifp_record_result *result,
                          ifp_profile *profile, ifp_analysis **out, ifp_error *err)
{
    IFP_TRY(ifp_analyze(profile, out, err));
    if (!(*out)->lacks_ceilings ||
        !ifp_add_ceilings(&state->record, result, profile, state->options->path_stream))
        return IFP_OK;
    ifp_analysis_free(*out);
    *out = NULL;
    return ifp_analyze(profile, out, err);
}

/* The page comes first: whoever reads the summary may have closed the pipe. */
static ifp_status write_reports(launching *state, const ifp_record_result *result, ifp_error *err)
{
    ifp_profile *profile;
    IFP_TRY(ifp_profile_load(state->record.profile_path, &profile, err));
    profile->is_recording = false; /* the lock is ours */
    ifp_analysis *analysis = NULL;
    const char *page = NULL;
    ifp_error why_no_page = {0};
    ifp_status status = analyze(state, result, profile, &analysis, err);
    if (status == IFP_OK && !state->options->no_html &&
        write_page(state, analysis, &page, &why_no_page) == IFP_OK)
        why_no_page.status = IFP_OK;
    if (status == IFP_OK)
        status = print_summary(state, profile, analysis, err);
    ifp_analysis_free(analysis);
    ifp_profile_free(profile);
    IFP_TRY(status);
    print_paths(state, page);
    return why_no_page.status == IFP_OK
               ? IFP_OK
               : ifp_fail(err, why_no_page.status, "%s", why_no_page.message);
}

/* Better to learn now than after a long run that the report cannot be written. */
static ifp_status check_html_path(const ifp_launch_options *options, ifp_error *err)
{
    if (!options->html_path || options->no_html)
        return IFP_OK;
    IFP_TRY(ifp_check_distinct(options->html_path, options->record.profile_path, err));
    IFP_TRY(ifp_check_page_target(options->html_path, err));
    ifp_output output;
    IFP_TRY(ifp_output_open(options->html_path, IFP_OUTPUT_REPLACE, &output, err));
    ifp_output_discard(&output);
    return IFP_OK;
}

static ifp_status run_job(launching *state, ifp_launched_job job, void *context,
                          ifp_record_result *out, ifp_error *err)
{
    ifp_record_options *record = &state->record;
    if (state->options->is_follower)
        return job(context, record, out, err);
    IFP_TRY(check_html_path(state->options, err));
    record->profile_mode = record->profile_path ? IFP_OUTPUT_REPLACE : IFP_OUTPUT_NEW;
    if (!record->profile_path && !(record->profile_path = ifp_new_profile_name(&state->names)))
        return ifp_fail_memory(err);
    ifp_lock lock;
    IFP_TRY(ifp_claim_profile(record->profile_path, &lock, err));
    ifp_status status = job(context, record, out, err);
    if (status == IFP_OK && out->saved)
        status = write_reports(state, out, err);
    ifp_lock_release(&lock);
    return status;
}

ifp_status ifp_launch_job(const ifp_launch_options *options, ifp_launched_job job, void *context,
                          ifp_record_result *out, ifp_error *err)
{
    launching state;
    begin(options, &state);
    ifp_status status = run_job(&state, job, context, out, err);
    end(&state);
    return status;
}

ifp_status ifp_record_rank(ifp_record_options options, const ifp_rank *rank, const char *path,
                           ifp_record_result *out, ifp_error *err)
{
    options.rank = rank;
    options.profile_path = path;
    options.profile_mode = IFP_OUTPUT_NEW;
    ifp_lock lock;
    IFP_TRY(ifp_claim_profile(path, &lock, err));
    ifp_status status = ifp_record(&options, out, err);
    ifp_lock_release(&lock);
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
    launching state;
    begin(options, &state);
    ifp_rank_files files;
    ifp_status status =
        ifp_rank_files_prepare(rank, state.record.profile_path, &state.names, &files, err);
    if (status == IFP_OK)
        status = ifp_record_rank(state.record, rank, files.file, out, err);
    if (status == IFP_OK)
        name_failed_rank(options, rank, out);
    if (status == IFP_OK && out->saved && rank->number == 0)
        say_how_to_report(options, files.folder);
    end(&state);
    return status;
}

ifp_status ifp_launch(const ifp_launch_options *options, ifp_record_result *out, ifp_error *err)
{
    ifp_rank rank;
    if (ifp_rank_detect(&rank))
        return launch_rank(options, &rank, out, err);
    return ifp_launch_job(options, record_once, NULL, out, err);
}
