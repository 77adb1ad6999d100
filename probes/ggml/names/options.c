#include <inferprof/ggml_names.h>

#include <inferprof/status.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_MICRO_BATCH 512
#define THREADS "@(-t|--threads)"
#define BATCH_THREADS "@(-tb|--threads-batch)"
#define MICRO_BATCH "@(-ub|--ubatch-size)"

/* Those that are left out, such as llama-quantize, refuse -t. */
static const char *const tools[] = {
    [IFP_TOOL_LLAMA] =
        ("@(batched?(-bench)|perplexity|imatrix|embedding|retrieval|lookahead|lookup|"
         "speculative?(-simple)|parallel|passkey|@(mtmd|diffusion)-cli|tts|finetune)"),
    [IFP_TOOL_LLAMA_BENCH] = "bench",
    [IFP_TOOL_LLAMA_COMPLETION] = "@(completion|complete)",
    [IFP_TOOL_LLAMA_CLI] = "@(cli|client)",
    [IFP_TOOL_LLAMA_SERVER] = "@(server|serve)",
};

static const char *const options[] = {
    [IFP_WORD_THREADS] = THREADS,
    [IFP_WORD_BATCH_THREADS] = BATCH_THREADS,
    [IFP_WORD_CPU_MASK] = "@(-C|--cpu-mask)",
    [IFP_WORD_CPU_RANGE] = "@(-Cr|--cpu-range)",
    [IFP_WORD_CPU_STRICT] = "--cpu-strict",
    [IFP_WORD_BATCH_PINNING] = "@(-Cb|-Crb|--cpu-@(mask|range|strict)-batch)",
    [IFP_WORD_MODEL] = "@(-m|--model)",
    [IFP_WORD_IGNORE_EOS] = "--ignore-eos",
    [IFP_WORD_BATCH_SIZE] = "@(-b|--batch-size)",
    [IFP_WORD_SLOTS] = "@(-np|--parallel)",
    [IFP_WORD_MICRO_BATCH] = MICRO_BATCH,
    [IFP_WORD_NUMA] = "--numa",
};

ifp_tool ifp_llama_tool(const char *name, const char *next)
{
    const char *tool = strncmp(name, "llama-", 6) == 0 ? name + 6 : NULL;
    if (strcmp(name, "llama") == 0)
        tool = next;
    for (size_t i = IFP_TOOL_LLAMA; tool && i < IFP_COUNT(tools); i++)
        if (ifp_word_matches(tools[i], tool))
            return (ifp_tool)i;
    return IFP_TOOL_OTHER;
}

ifp_word_role ifp_llama_option(const char *name)
{
    for (size_t i = 0; i < IFP_COUNT(options); i++)
        if (options[i] && ifp_word_matches(options[i], name))
            return (ifp_word_role)i;
    return IFP_WORD_OTHER;
}

const char *ifp_llama_cpus(const char *option, const char *value, ifp_arena *memory)
{
    const char *dash = strchr(value, '-');
    if (dash && ifp_word_matches("@(-Cr?(b)|--cpu-range*)", option)) /* an end may be left out */
        return ifp_arena_format(memory, "%lu-%lu", dash > value ? strtoul(value, NULL, 10) : 0,
                                dash[1] ? strtoul(dash + 1, NULL, 10) : IFP_LLAMA_MAX_CPUS - 1);
    value += strncmp(value, "0x", 2) == 0 ? 2 : 0;
    size_t digits = strspn(value, "0123456789abcdefABCDEF"); /* llama-bench also takes lists */
    if (value[digits] || !ifp_word_matches("@(-C?(b)|--cpu-mask*)", option))
        return NULL;
    ifp_text list = {0};
    for (size_t cpu = 0; cpu / 4 < digits && cpu < IFP_LLAMA_MAX_CPUS; cpu++)
        if (strtoul((char[]){value[digits - 1 - cpu / 4], '\0'}, NULL, 16) >> cpu % 4 & 1)
            ifp_text_printf(&list, "%s%zu", list.length > 0 ? "," : "", cpu);
    return ifp_arena_keep(memory, &list);
}

/** The words after the next that matches; NULL if none does. */
static const char *const *after(const char *const *words, const char *pattern)
{
    while (*words && !(**words == '-' && ifp_word_matches(pattern, *words)))
        words++;
    return *words ? words + 1 : NULL;
}

static int64_t count_of(const char *const *words, const char *option, int64_t fallback)
{
    const char *const *value = after(words, option);
    if (!value)
        return fallback;
    bool is_one = *value && !(*value)[strspn(*value, "0123456789")] && !after(value, option);
    int64_t count = is_one ? strtoll(*value, NULL, 10) : 0;
    return count > 0 ? count : -1;
}

ifp_llama_options ifp_llama_options_of(const char *const *words)
{
    const char *const *device = after(words, "@(-dev|--device)");
    ifp_llama_options found = {
        .threads = count_of(words, THREADS, 0),
        .batch_threads = count_of(words, BATCH_THREADS, 0),
        .micro_batch = count_of(words, MICRO_BATCH, DEFAULT_MICRO_BATCH),
        .plain_cache = !after(words, "@(-ct*|--cache-type*|-pps)"),
        .no_device = device && *device && strncmp(*device, "none", 4) == 0,
        .remote = after(words, "?(-)-rpc") != NULL,
    };
    for (; *words && !found.model_file[0]; words++) {
        const char *suffix = strstr(*words, ".gguf"), *model = suffix;
        while (suffix && model > *words && !strchr(" /='", model[-1]))
            model--;
        if (suffix)
            snprintf(found.model_file, sizeof found.model_file, "%.*s.gguf", (int)(suffix - model),
                     model);
    }
    return found;
}
