#include "commands.h"
#include "console.h"
#include "load_options.h"
#include "measure.h"

#include <inferprof/serve_bench.h>
#include <limits.h>

static struct {
    const char *model;
    bool shows_output;
} settings;

static const cli_option options[] = {
    {"--model", "NAME", "the model to ask for (default: the one that the server lists)",
     .text = &settings.model},
    {"--server-output", NULL, "show what the server prints, on standard error",
     .flag = &settings.shows_output},
    {0},
};

static ifp_status run(const cli_arguments *arguments, ifp_error *err)
{
    ifp_serve_bench_options bench = {
        .launch = cli_launch_options(stdout), .shows_output = settings.shows_output, .log = stderr};
    IFP_TRY(cli_choose_program(arguments->operands, &bench.launch.record, err));
    IFP_TRY(cli_choose_load(&bench.load, err));
    bench.load.model = settings.model;
    cli_outlive_closed_readers();
    return ifp_serve_bench(&bench, &cli_exit_code, err);
}

const cli_command cli_serve_bench = {
    .name = "serve-bench",
    .usage = "--base-url URL [OPTIONS] [--pid PID | -- SERVER...]",
    .summary = "Load an OpenAI-style server with streaming requests, and profile it.\n"
               "It starts and ends the server, watches one that runs, or only measures.\n"
               "An API key comes from " IFP_API_KEY_VARIABLE ". A failed request gives status 1.",
    .example = "--base-url http://127.0.0.1:8080 -- llama-server -m model.gguf --port 8080",
    .options = {cli_load_options, cli_program_options, options, cli_saving_options,
                cli_recording_options},
    .max_operands = INT_MAX,
    .operands_are_command = true,
    .run = run,
};
