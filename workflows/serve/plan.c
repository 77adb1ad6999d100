#include "plan.h"

#include <ctype.h>
#include <inferprof/clock.h>
#include <inferprof/random.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DEFAULT_CONCURRENCY 4
#define BLANKS " \t\r\n"
#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define COMPLETIONS "/completions"
#define CHAT_COMPLETIONS "/chat" COMPLETIONS
/* No message repeats the address, which may hold a password. */
#define AN_ADDRESS "--base-url takes an address such as http://127.0.0.1:8080"
#define SOME_LIMITS "--goodput takes limits in milliseconds, such as ttft:2000 tpot:100 e2el:9000"

/* A copy without the blanks around it, or the slashes at its end if it `is_path`. */
static char *trim(ifp_arena *memory, const char *text, bool is_path)
{
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length > 0 && strchr(is_path ? BLANKS "/" : BLANKS, text[length - 1]))
        length--;
    return ifp_arena_strndup(memory, text, length);
}

static bool is_visible_ascii(const char *text)
{
    while (*text > ' ' && *text <= '~')
        text++;
    return *text == '\0';
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static ifp_status check_address(const char *address, ifp_error *err)
{
    size_t length =
        address[0] == '[' ? strcspn(address, "]") : strspn(address, LETTERS DIGITS ".-_");
    length += address[0] == '[' && address[length] == ']';
    /* A number alone is meant as a port, and would be read as an IPv4 address. */
    if (strspn(address, DIGITS) == length || (address[0] == '[' && address[length - 1] != ']'))
        return ifp_fail(err, IFP_ERR_USAGE, AN_ADDRESS ", and this one names no host");
    const char *port = address + length;
    if (!*port)
        return IFP_OK;
    long number = strtol(port + 1, NULL, 10);
    if (*port != ':' || port[1 + strspn(port + 1, DIGITS)] || number < 1 || number > UINT16_MAX)
        return ifp_fail(err, IFP_ERR_USAGE,
                        AN_ADDRESS ", and what follows this one's host is no port from 1 to 65535");
    return IFP_OK;
}

/* Clients of the OpenAI API take a base that ends in /v1, and people paste whole endpoints. */
static ifp_status choose_route(const ifp_load_options *options, const char *base_path,
                               ifp_load_plan *plan, const char **out, ifp_error *err)
{
    const char *backend = options->backend;
    bool asks_chat = backend && strcmp(backend, "openai-chat") == 0;
    if (backend && !asks_chat && strcmp(backend, "openai") != 0 && strcmp(backend, "vllm") != 0)
        return ifp_fail(err, IFP_ERR_USAGE, "--backend takes openai or openai-chat, not '%s'",
                        backend);
    const char *endpoint = asks_chat ? "/v1" CHAT_COMPLETIONS : "/v1" COMPLETIONS;
    if (options->endpoint && !(endpoint = trim(&plan->memory, options->endpoint, true)))
        return ifp_fail_memory(err);
    endpoint += *endpoint == '/';
    if (ends_with(base_path, "/v1") && strncmp(endpoint, "v1/", strlen("v1/")) == 0)
        endpoint += strlen("v1/");
    const char *route = ends_with(base_path, COMPLETIONS) && !options->endpoint
                            ? base_path
                            : ifp_arena_format(&plan->memory, "%s/%s", base_path, endpoint);
    if (!ends_with(route, COMPLETIONS) || !is_visible_ascii(route) || strpbrk(route, ":?#\\"))
        return ifp_fail(err, IFP_ERR_USAGE,
                        "--endpoint takes a path that ends in " COMPLETIONS
                        ", such as /v1" CHAT_COMPLETIONS);
    plan->serving.is_chat = ends_with(route, CHAT_COMPLETIONS);
    if (backend && asks_chat != plan->serving.is_chat)
        return ifp_fail(err, IFP_ERR_USAGE, "--backend %s does not go with an endpoint for %s",
                        backend, asks_chat ? "completions" : "chat");
    *out = route;
    return IFP_OK;
}

static ifp_status read_key(ifp_load_plan *plan, ifp_error *err)
{
    const char *key = getenv(IFP_API_KEY_VARIABLE);
    if (key && !(key = trim(&plan->memory, key, false)))
        return ifp_fail_memory(err);
    if (key && !is_visible_ascii(key))
        return ifp_fail(err, IFP_ERR_USAGE,
                        IFP_API_KEY_VARIABLE " may hold only visible ASCII characters");
    plan->key = key && *key ? key : NULL;
    return IFP_OK;
}

static ifp_status read_url(const ifp_load_options *options, ifp_load_plan *plan, ifp_error *err)
{
    if (!options->base_url)
        return ifp_fail(err, IFP_ERR_USAGE,
                        "name the server's address, such as --base-url http://127.0.0.1:8080");
    char *url = trim(&plan->memory, options->base_url, true);
    if (!url)
        return ifp_fail_memory(err);
    if (!is_visible_ascii(url) || strpbrk(url, "?#\\\""))
        return ifp_fail(err, IFP_ERR_USAGE,
                        AN_ADDRESS ", in ASCII and without spaces, quotes, \\, ? or #");
    plan->is_secure = strncasecmp(url, "https://", strlen("https://")) == 0;
    if (plan->is_secure || strncasecmp(url, "http://", strlen("http://")) == 0)
        url = strchr(url, '/') + 2;
    else if (strstr(url, ":/") || strstr(url, "//") || strcasecmp(url, "http:") == 0)
        return ifp_fail(err, IFP_ERR_USAGE, AN_ADDRESS ", which begins with http:// or https://");

    size_t length = strcspn(url, "/");
    const char *authority = ifp_arena_format(&plan->memory, "%.*s", (int)length, url);
    const char *at = strchr(authority, '@'), *route;
    plan->address = at ? at + 1 : authority;
    if (strchr(url + length, '@') || strchr(plan->address, '@'))
        return ifp_fail(err, IFP_ERR_USAGE,
                        AN_ADDRESS "; in a password, write / as %%2F and @ as %%40");
    IFP_TRY(check_address(plan->address, err));
    IFP_TRY(choose_route(options, url + length, plan, &route, err));
    const char *scheme = plan->is_secure ? "https" : "http";
    int root =
        (int)(strlen(route) - strlen(plan->serving.is_chat ? CHAT_COMPLETIONS : COMPLETIONS));
    plan->url = ifp_arena_format(&plan->memory, "%s://%s%s", scheme, authority, route);
    plan->models_url =
        ifp_arena_format(&plan->memory, "%s://%s%.*s/models", scheme, authority, root, route);
    return at ? IFP_OK : read_key(plan, err);
}

static double *limit_named(ifp_serving_row *serving, const char *name, size_t length)
{
    static const char *const names[] = {"ttft", "tpot", "e2el"};
    double *limits[] = {&serving->goodput_ttft_s, &serving->goodput_tpot_s,
                        &serving->goodput_e2e_s};
    for (size_t i = 0; i < IFP_COUNT(names); i++)
        if (length == strlen(names[i]) && strncasecmp(name, names[i], length) == 0)
            return limits[i];
    return NULL;
}

static ifp_status read_goodput(const char *text, ifp_serving_row *serving, ifp_error *err)
{
    static const char between[] = BLANKS ",;";
    do {
        const char *name = text + strspn(text, between);
        size_t length = strcspn(name, BLANKS ":=");
        double *limit_s = limit_named(serving, name, length);
        const char *sign = name + length + strspn(name + length, BLANKS);
        if (!limit_s || !*sign || !strchr(":=", *sign))
            return ifp_fail(err, IFP_ERR_USAGE, SOME_LIMITS ", not '%s'", name);
        char *end;
        double value = strtod(sign + 1, &end), scale = 1e-3;
        end += strspn(end, " ");
        if (strncasecmp(end, "ms", 2) == 0) {
            end += 2;
        } else if (*end == 's') {
            end++;
            scale = 1;
        }
        text = end + strspn(end, between);
        if (!(value > 0 && value * scale <= IFP_PROFILE_MAX_SECONDS) ||
            (*text && (!strchr(between, text[-1]) || !isalpha((unsigned char)*text))))
            return ifp_fail(
                err, IFP_ERR_USAGE, SOME_LIMITS ", not '%s'%s", name,
                *end == ',' ? " (the decimal mark is a point, and digits are not grouped)" : "");
        if (!isnan(*limit_s))
            return ifp_fail(err, IFP_ERR_USAGE, "--goodput has two limits on %.*s", (int)length,
                            name);
        *limit_s = value * scale;
    } while (*text);
    return IFP_OK;
}

static ifp_status read_extra_body(const char *text, ifp_load_plan *plan, ifp_error *err)
{
    json_error_t error;
    plan->extra_body = json_loads(text, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);
    if (!plan->extra_body)
        return ifp_fail(err, IFP_ERR_USAGE, "--extra-body is not valid JSON: %s", error.text);
    if (!json_is_object(plan->extra_body))
        return ifp_fail(err, IFP_ERR_USAGE,
                        "--extra-body takes a JSON object, such as '{\"temperature\": 0}'");
    static const char *const ours[] = {"stream", "prompt", "messages", "n"};
    for (size_t i = 0; i < IFP_COUNT(ours); i++)
        if (json_object_get(plan->extra_body, ours[i]))
            return ifp_fail(err, IFP_ERR_USAGE, "--extra-body may not set '%s'", ours[i]);
    return IFP_OK;
}

ifp_status ifp_load_plan_make(const ifp_load_options *options, ifp_load_plan *out, ifp_error *err)
{
    bool has_rate = isfinite(options->request_rate);
    int64_t concurrency = has_rate ? IFP_MAX_CONCURRENCY : DEFAULT_CONCURRENCY;
    int64_t new_seed = (int64_t)(ifp_mix64(ifp_clock_ns(CLOCK_REALTIME)) & UINT32_MAX);
    *out = (ifp_load_plan){
        .serving = {.num_prompts = options->num_prompts,
                    .input_len = options->input_len,
                    .prefix_len = options->prefix_len,
                    .output_len = options->output_len,
                    .max_concurrency =
                        options->max_concurrency > 0 ? options->max_concurrency : concurrency,
                    .request_rate = has_rate ? options->request_rate : NAN,
                    .burstiness =
                        has_rate && isfinite(options->burstiness) ? options->burstiness : NAN,
                    .seed = options->seed >= 0 ? options->seed : new_seed,
                    .goodput_ttft_s = NAN,
                    .goodput_tpot_s = NAN,
                    .goodput_e2e_s = NAN}};
    IFP_TRY(read_url(options, out, err));
    if (options->goodput)
        IFP_TRY(read_goodput(options->goodput, &out->serving, err));
    if (options->extra_body)
        IFP_TRY(read_extra_body(options->extra_body, out, err));
    json_t *model = json_string(options->model ? options->model : "");
    bool is_text = model != NULL;
    json_decref(model);
    if (!is_text)
        return ifp_fail(err, IFP_ERR_USAGE, "--model takes a name in UTF-8");
    return out->memory.failed ? ifp_fail_memory(err) : IFP_OK;
}

void ifp_load_plan_release(ifp_load_plan *plan)
{
    json_decref(plan->extra_body);
    ifp_arena_release(&plan->memory);
}
