#include "commands.h"
#include "device.h"
#include "foreign.h"
#include "measure.h"

#include <inferprof/engine.h>
#include <math.h>

ifp_generate_options cli_generate = {.tokens = -1,
                                     .seed = -1,
                                     .top_k = -1,
                                     .top_p = NAN,
                                     .min_p = NAN,
                                     .temperature = NAN,
                                     .repeat_penalty = NAN,
                                     .repeat_last_n = -2};

static const cli_option options[] = {
    {"-p, --prompt", "TEXT", "the question to answer, or the text to continue",
     .text = &cli_generate.prompt},
    {"-f, --file", "FILE", "read that text from a file", .text = &cli_generate.prompt_file},
    {"-sys, --system-prompt", "TEXT", "the system message (default: the chat template's own)",
     .text = &cli_generate.system_prompt},
    {"-rea, --reasoning", "MODE", "think before answering: on, off or auto (default)",
     .text = &cli_generate.reasoning, .choices = "on off auto"},
    {"-no-cnv, --no-conversation", NULL, "continue the text as it is, without the chat template",
     .flag = &cli_generate.plain},
    {"-n, --predict, --n-predict", "N",
     "the most tokens to generate (default: to the end, or 4096)", .integer = &cli_generate.tokens,
     .min = -2, .max = INT32_MAX},
    {"-c, --ctx-size", "N", "the most tokens in all (default: the model's context)",
     .integer = &cli_generate.context, .min = 0, .max = IFP_MAX_CONTEXT},
    {"-s, --seed", "N", "the sampler's seed (default: -1, a random one)",
     .integer = &cli_generate.seed, .min = -1, .max = UINT32_MAX},
    {"--temp, --temperature", "T", "temperature; 0 is greedy (default: 0.8)",
     .real = &cli_generate.temperature, .min = 0, .max = 1000},
    {"--top-k", "N", "keep the N likeliest tokens; 0 keeps all (default: 40)",
     .integer = &cli_generate.top_k, .min = 0, .max = INT32_MAX},
    {"--top-p", "P", "keep tokens up to this total probability (default: 0.95)",
     .real = &cli_generate.top_p, .min = 0, .max = 1},
    {"--min-p", "P", "drop tokens under this fraction of the best (default: 0.05)",
     .real = &cli_generate.min_p, .min = 0, .max = 1},
    {"--repeat-penalty", "X", "make recent tokens less likely; 1 is off (default: 1)",
     .real = &cli_generate.repeat_penalty, .min = 0.001, .max = 1000},
    {"--repeat-last-n", "N", "how many tokens count as recent; -1 for all (default: 64)",
     .integer = &cli_generate.repeat_last_n, .min = -1, .max = INT32_MAX},
    {"--ignore-eos", NULL, "never end the text early", .flag = &cli_generate.ignore_eos},
    {"--no-escape", NULL, "leave \\n, \\t and the like in the prompt as they are",
     .flag = &cli_generate.no_escape},
    {"--no-display-prompt", NULL, "print only what is generated",
     .flag = &cli_generate.hide_prompt},
    {"-sp, --special", NULL, "print control tokens too", .flag = &cli_generate.show_special},
    {"--ids", NULL, "print token ids in place of text", .flag = &cli_generate.print_ids},
    {0},
};

static const cli_option foreign[] = {
    {"-e, --escape", NULL, "escapes are processed unless --no-escape is given", .harmless = "*"},
    {"-kvu, --kv-unified", NULL, "there is one sequence", .harmless = "*"},
    {"-cnv, --conversation, -st, --single-turn, --jinja, --no-jinja", NULL,
     "one turn is answered, in the model's chat template unless -no-cnv is given", .harmless = "*"},
    {"-i, --interactive, -if, --interactive-first", NULL, "one turn is answered", .harmless = ""},
    {"-sysf, --system-prompt-file", NULL, "write -sys \"$(cat FILE)\"", .harmless = ""},
    {"--chat-template, --chat-template-file, --chat-template-kwargs", NULL,
     "the model's own template is applied; or lay the prompt out yourself, with -no-cnv",
     .harmless = ""},
    {0},
};

static ifp_status run(const cli_arguments *arguments, ifp_error *err)
{
    return cli_launch_engine(arguments, cli_generate.prompt_file, err);
}

const cli_command cli_run = {
    .name = "run",
    .usage = "-m MODEL -p TEXT [OPTIONS]",
    .summary = "Generate text, and report where every thread's and kernel's time went.",
    .example = "-m hf:HuggingFaceTB/SmolLM2-135M-Instruct -p \"what is a LLM?\" -n 128",
    .options = {cli_single_run_options, cli_engine_options, cli_device_options, options,
                cli_saving_options, cli_recording_options, foreign, cli_foreign_options,
                cli_foreign_tool_options},
    .run = run,
};
