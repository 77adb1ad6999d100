#include "commands.h"
#include "console.h"
#include "foreign.h"
#include "measure.h"

#include <inferprof/engine.h>
#include <inferprof/scale.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static struct {
    ifp_int_list threads;
    int64_t repeats, prompt, generated;
    double timeout_s;
    const char *metric;
    bool unpinned, lower_is_better;
} settings = {.timeout_s = 600, .repeats = 3, .prompt = -1, .generated = -1};

static const cli_option options[] = {
    {"-m, --model", "MODEL", "run our engine on this model, in place of a command",
     .text = &cli_job.model},
    {"-p, --n-prompt", "N", "with -m: prompt tokens (default: 128)", .integer = &settings.prompt,
     .max = IFP_MAX_CONTEXT},
    {"-n, --n-gen", "N", "with -m: tokens to generate (default: 32)",
     .integer = &settings.generated, .max = IFP_MAX_CONTEXT},
    {"-t, --threads", "LIST", "thread counts (default: 1, 2, 4... up to the usable cores)",
     .list = &settings.threads, .min = 1, .max = IFP_MAX_THREADS},
    {"-r, --repetitions", "N", "runs at each count (default: 3)", .integer = &settings.repeats,
     .min = 1, .max = 1000},
    {"--metric", "REGEX", "score by the number that this finds in the output, or by 'wall' time",
     .text = &settings.metric},
    {"--lower-is-better", NULL, "that number is a cost, such as a latency",
     .flag = &settings.lower_is_better},
    {"--timeout", "SECONDS", "end a run after this long; 0 for never (default: 600)",
     .real = &settings.timeout_s, .max = 1e6},
    {"--no-pin", NULL, "let the system place the threads", .flag = &settings.unpinned},
    {0},
};

static void tell(const char *line)
{
    cli_print_plain(stderr, line, strlen(line));
    fputc('\n', stderr);
}

static ifp_status check_target(const cli_arguments *arguments, ifp_error *err)
{
    if (!cli_job.model == (arguments->operand_count == 0))
        return ifp_fail(err, IFP_ERR_USAGE,
                        "give either -m MODEL or a command, such as: -- llama-bench -m model.gguf "
                        "-t {threads} -p 0 -n 32");
    if (!cli_job.model &&
        (settings.prompt >= 0 || settings.generated >= 0 || cli_job.isa || cli_job.no_probes))
        return ifp_fail(err, IFP_ERR_USAGE, "-p, -n, --isa and --no-probes go with -m");
    if (cli_job.model && settings.metric)
        return ifp_fail(err, IFP_ERR_USAGE,
                        "--metric goes with a command; -m is scored in tokens/s");
    if (settings.lower_is_better && !settings.metric)
        return ifp_fail(err, IFP_ERR_USAGE, "--lower-is-better goes with --metric");
    if (settings.prompt == 0 && settings.generated == 0)
        return ifp_fail(err, IFP_ERR_USAGE, "nothing to measure: -p and -n are both 0");
    if (cli_profile.events || cli_profile.likwid_group)
        return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                        "a scaling study keeps no counters; use --events and --likwid with "
                        "'bench' or 'record'");
    return IFP_OK;
}

static ifp_status sweep(const cli_arguments *arguments, const char *const *argv,
                        ifp_scale_result *result, ifp_error *err)
{
    ifp_text shown = {0};
    ifp_text_puts(&shown, "inferprof scale ");
    ifp_text_shell_line(&shown, (const char *const *)arguments->words);
    ifp_scale_options scale = {.launch = cli_launch_options(stdout),
                               .threads = settings.threads.values,
                               .thread_count = settings.threads.count,
                               .repeats = (size_t)settings.repeats,
                               .unpinned = settings.unpinned,
                               .metric = settings.metric,
                               .lower_is_better = settings.lower_is_better,
                               .tell = tell};
    scale.launch.record.limit_s = settings.timeout_s;
    scale.launch.record.argv = argv;
    scale.launch.record.command = shown.data;
    scale.launch.record.events = "none";
    scale.launch.record.capture = !cli_job.model;
    if (cli_job.model) /* its probes say more than samples */
        scale.launch.record.sample_hz = 0;
    ifp_status status = shown.failed ? ifp_fail_memory(err) : ifp_scale(&scale, result, err);
    ifp_text_release(&shown);
    return status;
}

static ifp_status sweep_engine(const cli_command *command, const cli_arguments *arguments,
                               ifp_scale_result *result, ifp_error *err)
{
    char *helper = NULL;
    ifp_text model = {0};
    char prompt[24], generated[24];
    snprintf(prompt, sizeof prompt, "%d", settings.prompt < 0 ? 128 : (int)settings.prompt);
    snprintf(generated, sizeof generated, "%d",
             settings.generated < 0 ? 32 : (int)settings.generated);
    ifp_status status = cli_find_engine(command, NULL, &helper, &model, err);
    const char *argv[] = {helper,
                          model.data,
                          "bench",
                          "-t",
                          "{threads}",
                          "-r",
                          "1",
                          "-p",
                          prompt,
                          "-n",
                          generated,
                          "--isa",
                          cli_job.isa ? cli_job.isa : "auto",
                          cli_job.no_probes ? "--no-probes" : NULL,
                          NULL};
    if (status == IFP_OK)
        status = sweep(arguments, argv, result, err);
    ifp_text_release(&model);
    free(helper);
    return status;
}

static int run(const cli_command *command, const cli_arguments *arguments)
{
    ifp_error err;
    ifp_scale_result result = {0};
    ifp_status status = check_target(arguments, &err);
    if (status == IFP_OK)
        status = cli_job.model
                     ? sweep_engine(command, arguments, &result, &err)
                     : sweep(arguments, (const char *const *)arguments->operands, &result, &err);
    int exit_code = cli_finish(status, &err);
    if (exit_code != 0)
        return exit_code;
    return result.signal != 0 ? 128 + result.signal : result.failed_runs > 0;
}

const cli_command cli_scale = {
    .name = "scale",
    .usage = "[OPTIONS] -m MODEL | -- COMMAND...",
    .summary = "Sweep the thread count: speed-up, efficiency, and what stops scaling.\n"
               "In a command, {threads} stands for the count. OMP_NUM_THREADS is set too.",
    .example = "-t 1,2,4,8 -- llama-bench -m model.gguf -t {threads} -p 0 -n 32",
    .options = {options, cli_engine_options, cli_saving_options, cli_recording_options,
                cli_foreign_gpu_options},
    .max_operands = INT_MAX,
    .operands_are_command = true,
    .run = run,
};
