#include "measure.h"

#include "console.h"
#include "device.h"

#include <errno.h>
#include <inferprof/engine.h>
#include <inferprof/launch_ranks.h>
#include <inferprof/memory.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ENGINE_PROGRAM "inferprof-engine"

cli_profile_settings cli_profile = {.sample_hz = IFP_DEFAULT_SAMPLE_HZ};

const cli_option cli_saving_options[] = {
    {"--profile", "FILE", "save the profile here (default: a new name in this folder)",
     .text = &cli_profile.profile},
    {"--html", "FILE", "save the HTML report here (default: beside the profile)",
     .text = &cli_profile.html},
    {"--no-html", NULL, "make no HTML report", .flag = &cli_profile.no_html},
    {"--json", NULL, "end with the report as JSON on standard output", .flag = &cli_profile.json},
    {0},
};

const cli_option cli_recording_options[] = {
    {"--rate", "HZ", "samples in a second of a thread's CPU time; 0 for none (default: 199)",
     .integer = &cli_profile.sample_hz, .min = 0, .max = IFP_MAX_SAMPLE_HZ},
    {"--events", "A,B",
     "PAPI events to count, or none; the engine then counts by kernel, at a cost",
     .text = &cli_profile.events},
    {"--likwid", "GROUP", "measure this group of likwid-perfctr on the allowed CPUs",
     .text = &cli_profile.likwid_group},
    {0},
};

ifp_launch_options cli_launch_options(FILE *stream)
{
    FILE *summary_stream = cli_profile.json ? stdout : stream;
    return (ifp_launch_options){
        .size = sizeof(ifp_launch_options),
        .record = {.profile_path = cli_profile.profile,
                   .sample_hz = (int)cli_profile.sample_hz,
                   .events = cli_profile.events,
                   .likwid_group = cli_profile.likwid_group},
        .html_path = cli_profile.html,
        .no_html = cli_profile.no_html,
        .summary = cli_report_options(cli_profile.json ? IFP_REPORT_JSON : IFP_REPORT_SUMMARY,
                                      summary_stream),
        .summary_stream = summary_stream,
        .path_stream = cli_profile.json ? stderr : stream,
    };
}

ifp_job_options cli_job = {.batch = 2048, .micro_batch = 512};
static const char *conversion_type;

const cli_option cli_single_run_options[] = {
    {"-m, --model", "MODEL", "GGUF file, model folder, hf:OWNER/NAME[/FILE] or synth:SHAPE:TYPE",
     .text = &cli_job.model},
    {"-t, --threads", "N", "threads (default: OMP_NUM_THREADS, else one a usable core)",
     .integer = &cli_job.threads, .min = -1, .max = IFP_MAX_THREADS},
    {"-tb, --threads-batch", "N", "threads for passes of more than one token (default: as -t)",
     .integer = &cli_job.batch_threads, .min = -1, .max = IFP_MAX_THREADS},
    {"-ub, --ubatch-size", "N", "the most tokens in one pass (default: 512)",
     .integer = &cli_job.micro_batch, .min = 1, .max = IFP_MAX_BATCH},
    {"-b, --batch-size", "N", "a limit on -ub (default: 2048)", .integer = &cli_job.batch, .min = 1,
     .max = IFP_MAX_BATCH},
    {0},
};

const cli_option cli_engine_options[] = {
    {"--type", "TYPE", "what safetensors weights are converted to (default: q8_0)",
     .text = &conversion_type, .choices = CLI_TYPE_CHOICES},
    {"--isa", "NAME", "kernels: auto, avx512, avx2, neon or ref", .text = &cli_job.isa,
     .choices = "auto avx512 avx2 neon ref"},
    {"-dp, --data-parallel", "N",
     "replicas on each rank; batched-bench and perplexity only (default: 1)",
     .integer = &cli_job.replicas, .min = 1, .max = IFP_MAX_REPLICAS},
    {"--no-probes", NULL, "time only the phases and tokens, not the kernels",
     .flag = &cli_job.no_probes},
    {0},
};

/* PROGRAM COMMAND FIRST... WORDS..., in the arena. */
static const char **command_line(ifp_arena *memory, const char *program, const cli_command *command,
                                 const cli_arguments *arguments, const char *resolved_model)
{
    const char **words = ifp_arena_alloc(memory, (size_t)arguments->count + 4, sizeof *words);
    size_t count = 0;
    if (!words)
        return NULL;
    words[count++] = program;
    if (resolved_model)
        words[count++] = resolved_model;
    words[count++] = command->name;
    memcpy(words + count, arguments->words, (size_t)arguments->count * sizeof *words);
    return words;
}

static ifp_status check_outputs(const char *input, ifp_error *err)
{
    IFP_TRY(ifp_check_distinct(cli_profile.profile, input, err));
    return ifp_check_distinct(cli_profile.html, input, err);
}

static ifp_status add_model(const char *spec, size_t length, ifp_text *models, ifp_error *err)
{
    char *name = strndup(spec, length);
    char *path = NULL;
    ifp_status status = name ? ifp_model_resolve(name, conversion_type, cli_progress(), &path, err)
                             : ifp_fail_memory(err);
    if (status == IFP_OK) {
        if (conversion_type && strcmp(name, path) == 0)
            fputs("note: --type applies only to safetensors weights; see 'model convert'\n",
                  stderr);
        ifp_text_printf(models, "%s%s", models->length ? CLI_MODEL_SEPARATOR : "", path);
        status = models->failed ? ifp_fail_memory(err) : check_outputs(path, err);
    }
    free(path);
    free(name);
    return status;
}

ifp_status cli_find_engine(const cli_command *command, const char *input, char **helper,
                           ifp_text *models, ifp_error *err)
{
    if (cli_job.replicas > 1 && !command->joins_ranks)
        return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                        "-dp %d is not supported by %s: only batched-bench and perplexity have "
                        "work for several replicas",
                        (int)cli_job.replicas, command->name);
    if (!cli_job.model || !*cli_job.model)
        return ifp_fail(err, IFP_ERR_USAGE,
                        "name a model with -m: a GGUF file, a model folder, hf:OWNER/NAME, or "
                        "synth:tinyllama-1.1b:q8_0 for one that needs no download");
    IFP_TRY(ifp_find_helper(ENGINE_PROGRAM, helper, err));
    for (const char *rest = cli_job.model; *rest;) {
        size_t length = strcspn(rest, command->takes_models ? "," : "");
        IFP_TRY(add_model(rest, length, models, err));
        rest += length + (rest[length] == ',');
    }
    return check_outputs(input, err);
}

typedef struct {
    const cli_command *command;
    const cli_arguments *arguments;
    const char *input;
    char *helper;
    ifp_text models, shown;
    ifp_arena memory;
} engine_launch;

/* Of a job's ranks only the first needs the model, and it tells the others what it found. */
static ifp_status prepare(void *context, bool is_first, ifp_launch_options *options, ifp_error *err)
{
    engine_launch *launch = context;
    const cli_command *command = launch->command;
    IFP_TRY(cli_choose_device(&cli_job, err));
    IFP_TRY(is_first
                ? cli_find_engine(command, launch->input, &launch->helper, &launch->models, err)
                : ifp_find_helper(ENGINE_PROGRAM, &launch->helper, err));
    const char **typed =
        command_line(&launch->memory, "inferprof", command, launch->arguments, NULL);
    if (typed)
        ifp_text_shell_line(&launch->shown, typed);
    *options = cli_launch_options(command->prints_table ? stderr : stdout);
    options->record.argv = command_line(&launch->memory, launch->helper, command, launch->arguments,
                                        ifp_text_string(&launch->models));
    options->record.command = launch->shown.data;
    options->record.needs_probe = true;
    if (cli_job.no_probes)
        options->record.sample_hz = 0;
    return options->record.argv && typed && !launch->shown.failed ? IFP_OK : ifp_fail_memory(err);
}

static ifp_status launch_alone(engine_launch *launch, ifp_record_result *result, ifp_error *err)
{
    ifp_launch_options options;
    IFP_TRY(prepare(launch, true, &options, err));
    IFP_TRY(ifp_launch(&options, result, err));
    if (result->signal != 0)
        return ifp_fail(err, IFP_ERR_INTERRUPTED, "the engine was ended by signal %d (%s)",
                        result->signal, strsignal(result->signal));
    return IFP_OK;
}

/* Only the engine's program can load the back end. This returns only if that did not start. */
static ifp_status list_devices(const cli_command *command, ifp_error *err)
{
    char *helper;
    IFP_TRY(ifp_find_helper(ENGINE_PROGRAM, &helper, err));
    execl(helper, helper, "", command->name, "--list-devices", (char *)NULL);
    ifp_error_set(err, IFP_ERR_SYSTEM, errno, "cannot start %s", helper);
    free(helper);
    return IFP_ERR_SYSTEM;
}

int cli_launch_engine(const cli_command *command, const cli_arguments *arguments, const char *input)
{
    ifp_error err;
    if (cli_lists_devices)
        return cli_finish(list_devices(command, &err), &err);
    ifp_rank rank;
    ifp_record_result result = {0};
    engine_launch launch = {.command = command, .arguments = arguments, .input = input};
    ifp_status status = command->joins_ranks && ifp_rank_detect(&rank)
                            ? ifp_launch_ranks(&rank, prepare, &launch, &err)
                            : launch_alone(&launch, &result, &err);
    ifp_arena_release(&launch.memory);
    ifp_text_release(&launch.shown);
    ifp_text_release(&launch.models);
    free(launch.helper);
    int exit_code = cli_finish(status, &err);
    return exit_code != 0 ? exit_code : result.exit_code;
}

static ifp_status refuse(void *context, bool is_first, ifp_launch_options *options, ifp_error *err)
{
    (void)is_first;
    (void)options;
    *err = *(const ifp_error *)context;
    return err->status;
}

int cli_refuse(const cli_command *command, ifp_error *reason)
{
    ifp_error err;
    ifp_rank rank;
    if (command->joins_ranks && ifp_rank_detect(&rank))
        return cli_finish(ifp_launch_ranks(&rank, refuse, reason, &err), &err);
    return cli_finish(reason->status, reason);
}
