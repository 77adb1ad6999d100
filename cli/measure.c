#include "measure.h"

#include "console.h"
#include "device.h"
#include "shared_settings.h"

#include <errno.h>
#include <inferprof/engine.h>
#include <inferprof/launch_engine.h>
#include <inferprof/launch_ranks.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

cli_profile_settings cli_profile = {.sample_hz = IFP_DEFAULT_SAMPLE_HZ};

const cli_option cli_saving_options[] = {
    {"--profile", "FILE", "save the profile here (default: a new name in this folder)",
     .text = &cli_profile.profile, .ranks = CLI_RANKS_MAY_DIFFER},
    {"--html", "FILE", "save the HTML report here (default: beside the profile)",
     .text = &cli_profile.html, .ranks = CLI_RANKS_MAY_DIFFER},
    {"--no-html", NULL, "make no HTML report", .flag = &cli_profile.no_html,
     .ranks = CLI_RANKS_MAY_DIFFER},
    {"--keep-command", NULL, "save command lines as typed, with any secrets and prompts in them",
     .flag = &cli_profile.keep_command, .ranks = CLI_RANKS_MAY_DIFFER},
    {"--json", NULL, "end with the report as JSON on standard output", .flag = &cli_profile.json,
     .ranks = CLI_RANKS_MAY_DIFFER},
    {0},
};

const cli_option cli_recording_options[] = {
    {"--rate", "HZ", "samples in a second of a thread's CPU time; 0 for none (default: 199)",
     .integer = &cli_profile.sample_hz, .ranks = CLI_RANKS_MAY_DIFFER, .min = 0,
     .max = IFP_MAX_SAMPLE_HZ},
    {"--events", "A,B",
     "PAPI events to count, or none; the engine then counts by kernel, at a cost",
     .text = &cli_profile.events, .ranks = CLI_RANKS_MAY_DIFFER},
    {"--likwid", "GROUP", "measure this group of likwid-perfctr on the allowed CPUs",
     .text = &cli_profile.likwid_group, .ranks = CLI_RANKS_MAY_DIFFER},
    {0},
};

ifp_launch_options cli_launch_options(FILE *stream)
{
    FILE *summary_stream = cli_profile.json ? stdout : stream;
    return (ifp_launch_options){
        .record = {.profile_path = cli_profile.profile,
                   .sample_hz = (int)cli_profile.sample_hz,
                   .events = cli_profile.events,
                   .likwid_group = cli_profile.likwid_group},
        .html_path = cli_profile.html,
        .no_html = cli_profile.no_html,
        .keeps_commands = cli_profile.keep_command,
        .summary = cli_report_options(cli_profile.json ? IFP_REPORT_JSON : IFP_REPORT_SUMMARY,
                                      summary_stream),
        .summary_stream = summary_stream,
        .path_stream = cli_profile.json ? stderr : stream,
    };
}

cli_program_settings cli_program;

const cli_option cli_program_options[] = {
    {"--pid", "PID", "watch this running process, in place of a command",
     .integer = &cli_program.pid, .min = 1, .max = INT_MAX},
    {"--no-operators", NULL, "do not time the operators of llama.cpp and other programs on ggml",
     .flag = &cli_program.no_operators},
    {0},
};

ifp_status cli_choose_program(char **command, ifp_record_options *record, ifp_error *err)
{
    if (cli_program.pid && command[0])
        return ifp_fail(err, IFP_ERR_USAGE, "give either --pid or a command, not both");
    record->argv = command[0] ? (const char *const *)command : NULL;
    record->capture = record->argv != NULL;
    record->pid = (int)cli_program.pid;
    record->no_operators = cli_program.no_operators;
    return IFP_OK;
}

ifp_job_options cli_job = {.batch = 2048, .micro_batch = 512};
static const char *conversion_type;

const cli_option cli_single_run_options[] = {
    {"-m, --model", "MODEL", "GGUF file, model folder, hf:OWNER/NAME[/FILE] or synth:SHAPE:TYPE",
     .text = &cli_job.model, .ranks = CLI_RANKS_FOLLOW_FIRST},
    {"-t, --threads", "N", "threads (default: OMP_NUM_THREADS, else one a usable core)",
     .integer = &cli_job.threads, .ranks = CLI_RANKS_MAY_DIFFER, .min = -1, .max = IFP_MAX_THREADS},
    {"-tb, --threads-batch", "N", "threads for passes of more than one token (default: as -t)",
     .integer = &cli_job.batch_threads, .ranks = CLI_RANKS_MAY_DIFFER, .min = -1,
     .max = IFP_MAX_THREADS},
    {"-ub, --ubatch-size", "N", "the most tokens in one pass (default: 512)",
     .integer = &cli_job.micro_batch, .min = 1, .max = IFP_MAX_BATCH},
    {"-b, --batch-size", "N", "a limit on -ub (default: 2048)", .integer = &cli_job.batch, .min = 1,
     .max = IFP_MAX_BATCH},
    {0},
};

const cli_option cli_engine_options[] = {
    CLI_OFFLINE_OPTION,
    {"--type", "TYPE", "what safetensors weights are converted to (default: q8_0)",
     .text = &conversion_type, .ranks = CLI_RANKS_FOLLOW_FIRST, .choices = CLI_TYPE_CHOICES},
    {"--isa", "NAME", "the kernels' instruction set, such as avx2 or ref (default: auto)",
     .text = &cli_job.isa, .choices = "auto amx avx512-bf16 avx512 avx-vnni avx2 i8mm neon ref"},
    {"-dp, --data-parallel", "N",
     "replicas on each rank; batched-bench and perplexity only (default: 1)",
     .integer = &cli_job.replicas, .min = 1, .max = IFP_MAX_REPLICAS},
    {"--no-probes", NULL, "time only the phases and tokens, not the kernels",
     .flag = &cli_job.no_probes},
    {0},
};

ifp_status cli_choose_model(const cli_command *command, ifp_model_request *out, ifp_error *err)
{
    if (cli_job.replicas > 1 && !command->joins_ranks)
        return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                        "-dp %d is not supported by %s: only batched-bench and perplexity have "
                        "work for several replicas",
                        (int)cli_job.replicas, command->name);
    *out = (ifp_model_request){.name = cli_job.model,
                               .is_list = command->takes_models,
                               .type = conversion_type,
                               .progress = cli_progress(),
                               .notify = cli_print_notice};
    return IFP_OK;
}

ifp_status cli_typed_line(const cli_command *command, char **words, ifp_text *line, ifp_error *err)
{
    ifp_text_printf(line, "inferprof %s%s", command->name, *words ? " " : "");
    ifp_text_shell_line(line, (const char *const *)words);
    return line->failed ? ifp_fail_memory(err) : IFP_OK;
}

/* Only the engine's program can load the back end. This returns only if that did not start. */
static ifp_status list_devices(const cli_command *command, ifp_error *err)
{
    char *helper;
    IFP_TRY(ifp_find_helper(IFP_ENGINE_PROGRAM, &helper, err));
    execl(helper, helper, "", command->name, "--list-devices", (char *)NULL);
    ifp_error_set(err, IFP_ERR_SYSTEM, errno, "cannot start %s", helper);
    free(helper);
    return IFP_ERR_SYSTEM;
}

ifp_status cli_launch_engine(const cli_arguments *arguments, const char *input, ifp_error *err)
{
    const cli_command *command = arguments->command;
    if (cli_lists_devices)
        return list_devices(command, err);
    ifp_engine_launch engine = {.launch =
                                    cli_launch_options(command->prints_table ? stderr : stdout),
                                .command = command->name,
                                .words = (const char *const *)arguments->words,
                                .word_count = (size_t)arguments->count,
                                .input = input,
                                .joins_ranks = command->joins_ranks};
    if (cli_choose_device(&cli_job, err) != IFP_OK ||
        cli_choose_model(command, &engine.model, err) != IFP_OK)
        return cli_refuse(command, err);
    engine.on_gpu = cli_job.gpu_layers > 0;
    engine.isa = cli_job.isa;
    engine.threads = cli_job.threads > 0 ? (unsigned)cli_job.threads : 0;
    if (cli_job.no_probes)
        engine.launch.record.sample_hz = 0;

    ifp_text shared = {0};
    cli_list_shared_settings(command, arguments, &shared);
    ifp_text_printf(&shared, "the device:%s\n", cli_job.gpu_layers > 0 ? "a GPU" : "the CPU");
    engine.shared_settings = shared.data;

    ifp_text typed = {0};
    ifp_status status = shared.failed ? ifp_fail_memory(err)
                                      : cli_typed_line(command, arguments->words, &typed, err);
    engine.launch.record.command = typed.data;
    if (status == IFP_OK)
        status = ifp_launch_engine(&engine, &cli_exit_code, err);
    ifp_text_release(&typed);
    ifp_text_release(&shared);
    return status;
}

static ifp_status refuse(void *context, bool is_first, ifp_launch_options *options, ifp_error *err)
{
    (void)is_first;
    (void)options;
    *err = *(const ifp_error *)context;
    return err->status;
}

ifp_status cli_refuse(const cli_command *command, ifp_error *err)
{
    ifp_error reason = *err;
    ifp_rank rank;
    if (command->joins_ranks && ifp_rank_detect(&rank))
        return ifp_launch_ranks(&rank, "", refuse, &reason, cli_print_notice, err);
    return reason.status;
}
