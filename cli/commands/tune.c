#include "commands.h"
#include "console.h"
#include "foreign.h"
#include "load_options.h"
#include "measure.h"

#include <inferprof/launch_variants.h>
#include <inferprof/signals.h>
#include <inferprof/tune.h>
#include <limits.h>

static volatile sig_atomic_t stop;
static ifp_tune_options settings = {.budget_s = 120, .stop = &stop};
static ifp_model_request model = {.notify = cli_print_notice};
static cli_words varied;
static ifp_load_options load;
static const char *topology;
static bool plan_only;

static const cli_option options[] = {
    {"-m, --model", "MODEL", "tune our engine on this model; with --base-url, the one to ask for",
     .text = &model.name},
    {"--type", "TYPE", "what safetensors weights are converted to (default: q8_0)",
     .text = &model.type, .choices = CLI_TYPE_CHOICES},
    {"-npl, --sequences", "N", "tune for N sequences at once, and also try replicas (-dp)",
     .integer = &settings.sequences, .min = 1, .max = 4096},
    {"--vary", "NAME=A,B,C", "also search these values of {NAME}; the first is the baseline's",
     .each = &varied},
    {"--budget", "SECONDS", "how long to measure at most (default: 120)",
     .real = &settings.budget_s, .min = 0.1, .max = 1e6},
    {"--metric", "REGEX", "score by the number that this finds in the output, or by 'wall' time",
     .text = &settings.metric},
    {"--lower-is-better", NULL, "that number is a cost, such as a latency",
     .flag = &settings.lower_is_better},
    {"--only", "A,B",
     "try only these placements; with --vary, baseline is yours; baseline-again is its twin",
     .text = &settings.only},
    {"--plan", NULL, "list the candidates, and run nothing", .flag = &plan_only},
    {"--topology", "FILE", "plan for this hwloc XML file or synthetic description",
     .text = &topology},
    {0},
};

static ifp_status check_usage(const cli_arguments *arguments, ifp_error *err)
{
    const struct {
        bool applies;
        const char *message;
    } faults[] = {
        {topology, "--topology goes with --plan: trials run only on this machine"},
        {load.base_url && arguments->operand_count == 0,
         "--base-url needs the server's command after --, as each trial starts it afresh"},
        {load.base_url && settings.metric,
         "under a load the score is the throughput, or with --goodput that; leave out --metric"},
        {model.name && arguments->operand_count > 0, "give either -m or a command, not both"},
        {!model.name && arguments->operand_count == 0,
         "name what to tune: -m MODEL, or -- COMMAND... with {threads} in it"},
        {model.name && settings.metric, "--metric goes with a command; -m is scored in tokens/s"},
        {model.name && varied.count > 0,
         "--vary goes with a command that has {NAME} in it, not with -m"},
        {varied.count > IFP_MAX_VARIED, "--vary may be given 8 times"},
        {settings.lower_is_better && !settings.metric, "--lower-is-better goes with --metric"},
    };
    for (size_t i = 0; i < IFP_COUNT(faults); i++)
        if (faults[i].applies)
            return ifp_fail(err, IFP_ERR_USAGE, "%s", faults[i].message);
    return IFP_OK;
}

static void note_signal(int number)
{
    if (number != SIGPIPE)
        stop = number;
}

/* A reader of the progress that goes away should not cost the result either. */
static void finish_on_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < IFP_COUNT(numbers); i++)
        ifp_signal_catch(numbers[i], note_signal);
}

static ifp_status tune(const cli_command *command, const cli_arguments *arguments, ifp_text *typed,
                       ifp_text *path, ifp_error *err)
{
    IFP_TRY(cli_choose_load(&load, err));
    if (load.base_url) {
        settings.load = &load;
        load.model = model.name;
        model.name = NULL;
    }
    IFP_TRY(check_usage(arguments, err));
    IFP_TRY(cli_typed_line(command, arguments->words, typed, err));
    ifp_launch_options launch = cli_launch_options(stdout);
    launch.record.command = typed->data;
    if (!cli_profile.json) /* a summary would cut the launch lines */
        launch.summary.format = IFP_REPORT_TEXT;
    model.progress = cli_progress();
    if (model.name) {
        IFP_TRY(ifp_find_models(&model, path, err));
        ifp_choose_variants_once(path->data, NULL, 0, cli_print_notice);
    }
    settings.model = path->data;
    settings.varied = varied.items;
    settings.varied_count = varied.count;
    settings.log = stderr;
    finish_on_signals();
    return ifp_tune(&settings, &launch, err);
}

static ifp_status run(const cli_arguments *arguments, ifp_error *err)
{
    settings.command = (const char *const *)arguments->operands;
    if (plan_only && varied.count > 0)
        return ifp_fail(
            err, IFP_ERR_USAGE,
            "--plan lists placements; which values of --vary get a trial depends on the scores");
    if (plan_only) {
        ifp_report_options report =
            cli_report_options(cli_profile.json ? IFP_REPORT_JSON : IFP_REPORT_TEXT, stdout);
        return ifp_report_plan(topology, &settings, &report, stdout, err);
    }
    ifp_text typed = {0}, path = {0};
    ifp_status status = tune(arguments->command, arguments, &typed, &path, err);
    ifp_text_release(&path);
    ifp_text_release(&typed);
    return status;
}

const cli_command cli_tune = {
    .name = "tune",
    .usage = "[OPTIONS] (-m MODEL | -- COMMAND... | --plan)",
    .summary =
        "Find the fastest threads, placement and settings, and prove it against your launch.\n"
        "{threads}, {replicas}, {cpus} and <OMP_NUM_THREADS> are replaced in the command.\n"
        "With --base-url it is a server, scored by its throughput or --goodput under that load.",
    .example = "-- llama-bench -m model.gguf -t {threads} -p 0 -n 32 -r 1",
    .options = {options, cli_load_options, cli_saving_options, cli_foreign_gpu_options},
    .max_operands = INT_MAX,
    .operands_are_command = true,
    .run = run,
};
