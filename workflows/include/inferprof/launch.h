/* A measured run from start to finish: name the profile, record, and make the reports. */
#ifndef INFERPROF_LAUNCH_H
#define INFERPROF_LAUNCH_H

#include <inferprof/rank_files.h>
#include <inferprof/recorder.h>
#include <inferprof/report.h>

/** Where one of our helper programs is, beside the running program or installed. Caller frees. */
ifp_status ifp_find_helper(const char *name, char **path, ifp_error *err);

/** Refuses an `output` that is the same file as `input`. Either may be NULL. */
ifp_status ifp_check_distinct(const char *output, const char *input, ifp_error *err);

/** STEM.SUFFIX, or the first of STEM-2.SUFFIX, STEM-3.SUFFIX... that does not exist. */
const char *ifp_unused_name(ifp_arena *names, const char *stem, const char *suffix);

typedef struct {
    const char *const *paths; /* a profile, or the files or folder of a job's ranks */
    size_t path_count;
    double from_s, to_s;       /* of a window; 0 leaves that end of the run as it is */
    const char *saved_profile; /* where to save the merged profile, or the window; may be NULL */
    ifp_report_options report;
    const char *output; /* written whole or not at all; NULL for `stream` */
    FILE *stream;
    ifp_notify notify;
} ifp_render_options;

ifp_status ifp_render(const ifp_render_options *options, ifp_error *err);
/** The same for an analysis. */
ifp_status ifp_render_analysis(const ifp_analysis *analysis, const ifp_report_options *options,
                               const char *output, FILE *stream, ifp_error *err);

typedef struct {
    /* Without a profile_path, the profile gets a new name in the current folder. */
    ifp_record_options record;
    const char *html_path; /* NULL: beside the profile */
    bool no_html;
    bool is_follower;           /* a rank that writes neither its job's profile nor a report */
    bool keeps_commands;        /* as typed; `record.redactor` is ours to set */
    ifp_report_options summary; /* written to `summary_stream` when the run ends */
    FILE *summary_stream;
    FILE *path_stream; /* gets the names of the profile and the HTML report */
} ifp_launch_options;

/** As ifp_record(), and then the reports, if a profile was saved. Under a launcher there are none:
 * each rank writes its file (rank_files.h), and rank 0 says how to get the report. */
ifp_status ifp_launch(const ifp_launch_options *options, ifp_record_result *out, ifp_error *err);

/** As ifp_record(), into a new file among those of a job's ranks. */
ifp_status ifp_record_rank(ifp_record_options options, const ifp_rank *rank, const char *path,
                           ifp_record_result *out, ifp_error *err);

/** Stands in for ifp_record(): it writes record->profile_path, and sets out->saved if it did. */
typedef ifp_status (*ifp_launched_job)(void *context, const ifp_record_options *record,
                                       ifp_record_result *out, ifp_error *err);

/** As ifp_launch(), for a job of several runs that makes one profile. */
ifp_status ifp_launch_job(const ifp_launch_options *options, ifp_launched_job job, void *context,
                          ifp_record_result *out, ifp_error *err);

typedef enum {
    IFP_CEILINGS_MEASURE, /* and refresh the cache */
    IFP_CEILINGS_CACHED,
    IFP_CEILINGS_NONE,
} ifp_ceilings_source;

typedef struct {
    ifp_ceilings_source ceilings;
    double seconds;   /* for measuring them */
    bool cross_check; /* with likwid-bench */
} ifp_machine_options;

/**
 * Reports this machine's ceilings, topology and limits, and what can be measured on it. A profile
 * is saved if ceilings were measured, or if `launch` names a file.
 */
ifp_status ifp_report_machine(const ifp_machine_options *options, const ifp_launch_options *launch,
                              ifp_error *err);

#endif
