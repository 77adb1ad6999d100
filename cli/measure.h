/* What the measuring commands share: their options, and launching the engine under the recorder. */
#ifndef CLI_MEASURE_H
#define CLI_MEASURE_H

#include "options.h"

#include <inferprof/jobs.h>
#include <inferprof/model_files.h>

typedef struct {
    const char *profile;
    const char *html;
    int64_t sample_hz;
    bool no_html, keep_command;
    bool json;
    const char *events;
    const char *likwid_group;
} cli_profile_settings;

extern cli_profile_settings cli_profile;
extern const cli_option cli_saving_options[], cli_recording_options[];

/** What those options ask for. The summary goes to `stream`, unless it is JSON. */
ifp_launch_options cli_launch_options(FILE *stream);

typedef struct {
    int64_t pid;
    bool no_operators;
} cli_program_settings;

extern cli_program_settings cli_program;
extern const cli_option cli_program_options[];

/** Sets what is recorded: the process of --pid, or the NULL-terminated `command`, if not empty. */
ifp_status cli_choose_program(char **command, ifp_record_options *record, ifp_error *err);

extern ifp_job_options cli_job;
extern const cli_option cli_engine_options[];
extern const cli_option cli_single_run_options[]; /* for which `bench` takes lists */

/** The model that those options ask for. */
ifp_status cli_choose_model(const cli_command *command, ifp_model_request *out, ifp_error *err);

/** The command with its NULL-terminated words, as a profile shows it. The caller releases *line. */
ifp_status cli_typed_line(const cli_command *command, char **words, ifp_text *line, ifp_error *err);

/**
 * Fetches and converts the model, then runs this same command in the engine's program, recorded.
 * `input` is another file that the command reads, or NULL.
 */
ifp_status cli_launch_engine(const cli_arguments *arguments, const char *input, ifp_error *err);

/** Fails a command for the reason in *err, with one message for all its ranks. */
ifp_status cli_refuse(const cli_command *command, ifp_error *err);

#endif
