#include "load_options.h"

#include <math.h>
#include <string.h>

#define MOST_TOKENS 4000000
#define DEFAULT_LOAD                                                                               \
    {                                                                                              \
        .num_prompts = 16, .input_len = 128, .output_len = 64, .max_concurrency = IFP_UNKNOWN,     \
        .num_warmups = 2, .seed = IFP_UNKNOWN, .request_rate = INFINITY, .burstiness = 1,          \
        .ready_timeout_s = NAN, .idle_timeout_s = 600,                                             \
    }

static ifp_load_options load = DEFAULT_LOAD;
static ifp_text goodput;

const cli_option cli_load_options[] = {
    {"--base-url", "URL", "the server's address, such as http://127.0.0.1:8080",
     .text = &load.base_url},
    {"--backend", "NAME", "openai for completions, or openai-chat (default: openai)",
     .text = &load.backend, .choices = "openai openai-chat"},
    {"--endpoint", "ROUTE", "such as /v1/chat/completions (default: the backend's)",
     .text = &load.endpoint},
    {"--num-prompts", "N", "requests to measure (default: 16)", .integer = &load.num_prompts,
     .min = 1, .max = IFP_MAX_PROMPTS},
    {"--input-len, --random-input-len", "N", "tokens in each prompt (default: 128)",
     .integer = &load.input_len, .min = 1, .max = MOST_TOKENS},
    {"--output-len, --random-output-len", "N", "tokens in each answer (default: 64)",
     .integer = &load.output_len, .min = 1, .max = MOST_TOKENS},
    {"--prefix-len, --random-prefix-len", "N",
     "further tokens that begin all prompts, for the prompt cache (default: 0)",
     .integer = &load.prefix_len, .max = MOST_TOKENS},
    {"--max-concurrency", "N", "the most requests in flight (default: 4, or no limit with a rate)",
     .integer = &load.max_concurrency, .min = 1, .max = IFP_MAX_CONCURRENCY},
    {"--request-rate", "R", "arrivals a second, at random times (default: inf, all at once)",
     .real = &load.request_rate, .min = 0.001, .max = INFINITY},
    {"--burstiness", "B", "below 1 arrivals bunch, and above it they even out (default: 1)",
     .real = &load.burstiness, .min = 0.01, .max = INFINITY},
    {"--goodput", "KEY:MS", "limits on ttft, tpot or e2el, such as ttft:2000 tpot:100",
     .texts = &goodput, .takes_pairs = true},
    {"--seed", "N", "of the prompts and arrivals (default: a new one)", .integer = &load.seed,
     .max = UINT32_MAX},
    {"--num-warmups", "N", "requests that come first and do not count (default: 2)",
     .integer = &load.num_warmups, .max = 1000},
    {"--extra-body", "JSON", "fields to add to each request; null takes one out",
     .text = &load.extra_body},
    {"--ready-check-timeout-sec", "SECONDS",
     "how long to wait for the server (default: 600 if we start it, else 0)",
     .real = &load.ready_timeout_s, .max = 1e6},
    {"--timeout", "SECONDS", "requests fail when the server is silent this long (default: 600)",
     .real = &load.idle_timeout_s, .min = 0.001, .max = 1e6},
    {.names = "--ignore-eos", .help = "changes nothing: every request asks for that"},
    {0},
};

static bool is_given(const cli_option *option)
{
    static const ifp_load_options defaults = DEFAULT_LOAD;
    const char *number = option->integer ? (char *)option->integer : (char *)option->real;
    if (number)
        return memcmp(number, (const char *)&defaults + (number - (char *)&load), 8) != 0;
    return (option->text && *option->text) || (option->texts && option->texts->data);
}

ifp_status cli_choose_load(ifp_load_options *out, ifp_error *err)
{
    for (const cli_option *option = cli_load_options; !load.base_url && option->names; option++)
        if (is_given(option))
            return ifp_fail(err, IFP_ERR_USAGE,
                            "%.*s needs the server's address, such as --base-url "
                            "http://127.0.0.1:8080",
                            (int)strcspn(option->names, ","), option->names);
    if (goodput.failed)
        return ifp_fail_memory(err);
    *out = load;
    out->goodput = goodput.data;
    return IFP_OK;
}
