/* The input's lines are --base-url, --endpoint, --goodput and --extra-body. Nothing is sent. */
#include "fuzz.h"
#include "serve/plan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *next_line(char **rest)
{
    const char *line = strsep(rest, "\n");
    return line && *line ? line : NULL;
}

/* Whether `url` names the host that messages do. */
static bool leads_to(const char *url, const char *address)
{
    const char *at = strchr(url, '@'), *host = at ? at + 1 : strstr(url, "://") + 3;
    return strncmp(host, address, strlen(address)) == 0 && host[strlen(address)] == '/';
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *lines = strndup((const char *)data, size), *rest = lines;
    ifp_load_options options = {.request_rate = INFINITY};
    options.base_url = next_line(&rest);
    options.endpoint = next_line(&rest);
    options.goodput = next_line(&rest);
    options.extra_body = next_line(&rest);
    ifp_load_plan plan;
    if (ifp_load_plan_make(&options, &plan, NULL) == IFP_OK &&
        (!leads_to(plan.url, plan.address) || !leads_to(plan.models_url, plan.address) ||
         plan.serving.goodput_ttft_s < 0 || isinf(plan.serving.goodput_ttft_s)))
        abort();
    ifp_load_plan_release(&plan);
    free(lines);
    return 0;
}

bool fuzz_seed(size_t index, ifp_text *seed)
{
    static const char *const seeds[] = {
        "http://127.0.0.1:8080\n\nttft:2000 tpot:100,e2el=9s\n{\"temperature\":0}",
        "https://me:word@[::1]:8443/a/v1/\n/v1/chat/completions\nttft : 1.5ms",
        "localhost/v1/completions",
    };
    if (index < IFP_COUNT(seeds))
        ifp_text_puts(seed, seeds[index]);
    return index < IFP_COUNT(seeds);
}
