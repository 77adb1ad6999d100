#include "splitter.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <inferprof/text.h>
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

/* Unicode's White_Space. PCRE2's own \s would add U+180E. */
#define SPACES "\\t-\\r\\x{85}\\p{Z}"
#define LETTERS "\\p{L}"
#define OTHERS(letters) " ?[^" SPACES letters "\\p{N}]+"
#define WORD_LEAD "[^\\r\\n\\p{L}\\p{N}]?"
/* A run of spaces leaves its last one to the word that follows. */
#define SPACE_RUN "[" SPACES "]+(?![^" SPACES "])|[" SPACES "]+"
#define LINE_ENDS "[" SPACES "]*[\\r\\n]"
/* Like llama.cpp, tekken tells case only in ASCII: other letters count as both. */
#define TEKKEN_UPPER "[^\\P{L}a-z]"
#define TEKKEN_LOWER "[^\\P{L}A-Z]"
/* As in OpenAI's own pattern, marks and letters without case count as both. */
#define UPPER "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]"
#define LOWER "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]"

#define CASED_REST "|" OTHERS(LETTERS) "[\\r\\n/]*|" LINE_ENDS "|" SPACE_RUN
/* A mark can be the lead or a letter, so the two kinds of word cannot share their lead. */
#define CASED_WORD "(?:" WORD_LEAD UPPER "*" LOWER "+|" WORD_LEAD UPPER "+)"

#define GPT2 "'(?:[stmd]|re|ve|ll)| ?\\p{L}+| ?\\p{N}+|" OTHERS(LETTERS) "|" SPACE_RUN
#define GPT4(letters, digits)                                                                      \
    "'(?:[sStTmMdD]|[rRvV][eE]|[lL][lL])|" WORD_LEAD "[" letters "]+|" digits                      \
    "|" OTHERS(letters) "[\\r\\n]*|" LINE_ENDS "|" SPACE_RUN
#define GPT4O CASED_WORD "(?i:'(?:[stmd]|re|ve|ll))?|\\p{N}{1,3}" CASED_REST
#define TEKKEN                                                                                     \
    WORD_LEAD "(?:" TEKKEN_UPPER "*" TEKKEN_LOWER "+|" TEKKEN_UPPER "+)|\\p{N}" CASED_REST

/* Only single characters repeat in these patterns, so matching needs no stack, however long the
 * text. Keep it so. */
static const ifp_split_rule rules[] = {
    {.names = {"llama-bpe", "llama3", "llama-v3", "falcon3", "pixtral"},
     .stages = {GPT4(LETTERS, "\\p{N}{1,3}")},
     .whole_words = true,
     .adds_bos = true},
    {.names = {"smaug-bpe", "dbrx", "glm4", "chatglm-bpe"},
     .stages = {GPT4(LETTERS, "\\p{N}{1,3}")}},
    {.names = {"qwen2", "deepseek-r1-qwen", "stablelm2", "megrez"},
     .stages = {GPT4(LETTERS, "\\p{N}")}},
    {.names = {"qwen35"}, .stages = {GPT4(LETTERS "\\p{M}", "\\p{N}")}},
    {.names = {"gpt-4o", "llama4"}, .stages = {GPT4O}},
    {.names = {"gemma4"}, .stages = {"\\n+"}, .whole_line_ends = true},
    {.names = {"tekken"}, .stages = {TEKKEN}, .whole_words = true, .adds_bos = true},
    {.names = {"gpt-2", "phi-2", "mpt", "olmo"}, .stages = {GPT2}},
    {.names = {"smollm", "starcoder", "refact", "command-r", "minerva-7b"},
     .stages = {"\\p{N}", GPT2}},
    {.names = {"default"}, .stages = {"[\\p{P}$+<=>^~|]+", GPT2, "\\p{N}+", "[0-9]{3}"}},
};

struct ifp_splitter {
    pcre2_code *stages[IFP_SPLIT_MAX_STAGES];
    size_t stage_count;
    pcre2_match_context *limits;
};

typedef struct {
    const ifp_splitter *splitter;
    const char *text;
    const char *valid; /* the same text at the same offsets, made valid UTF-8 */
    pcre2_match_data *match;
    ifp_word_visitor *visit;
    void *context;
    ifp_error *err;
} split_job;

const ifp_split_rule *ifp_split_rule_find(const char *name)
{
    for (size_t i = 0; i < IFP_COUNT(rules); i++)
        for (size_t j = 0; j < IFP_SPLIT_MAX_NAMES && rules[i].names[j]; j++)
            if (strcmp(rules[i].names[j], name) == 0)
                return &rules[i];
    return NULL;
}

static ifp_status fail_in_pcre2(int code, ifp_error *err)
{
    if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED)
        return ifp_fail_memory(err);
    PCRE2_UCHAR reason[160] = "";
    pcre2_get_error_message(code, reason, sizeof reason);
    return ifp_fail(err, IFP_ERR_SYSTEM, "PCRE2 cannot split text into words: %s", (char *)reason);
}

static ifp_status compile_stages(ifp_splitter *splitter, const ifp_split_rule *rule, ifp_error *err)
{
    splitter->limits = pcre2_match_context_create(NULL);
    if (!splitter->limits)
        return ifp_fail_memory(err);
    /* Backing through one long run of spaces is linear, yet would pass the default limit. */
    pcre2_set_match_limit(splitter->limits, UINT32_MAX);
    for (size_t i = 0; i < IFP_SPLIT_MAX_STAGES && rule->stages[i]; i++) {
        int code = 0;
        PCRE2_SIZE offset = 0;
        splitter->stages[i] = pcre2_compile((PCRE2_SPTR)rule->stages[i], PCRE2_ZERO_TERMINATED,
                                            PCRE2_UTF, &code, &offset, NULL);
        if (!splitter->stages[i])
            return fail_in_pcre2(code, err);
        splitter->stage_count++;
        /* Where the system forbids this, the interpreter gives the same matches. */
        pcre2_jit_compile(splitter->stages[i], PCRE2_JIT_COMPLETE);
    }
    return IFP_OK;
}

ifp_status ifp_splitter_open(const ifp_split_rule *rule, ifp_splitter **out, ifp_error *err)
{
    ifp_splitter *splitter = calloc(1, sizeof *splitter);
    if (!splitter)
        return ifp_fail_memory(err);
    ifp_status status = compile_stages(splitter, rule, err);
    if (status == IFP_OK)
        *out = splitter;
    else
        ifp_splitter_close(splitter);
    return status;
}

void ifp_splitter_close(ifp_splitter *splitter)
{
    if (!splitter)
        return;
    for (size_t i = 0; i < splitter->stage_count; i++)
        pcre2_code_free(splitter->stages[i]);
    pcre2_match_context_free(splitter->limits);
    free(splitter);
}

static ifp_status split_range(const split_job *job, size_t stage, size_t start, size_t end)
{
    const ifp_splitter *splitter = job->splitter;
    while (start < end && stage < splitter->stage_count) {
        int code = pcre2_match(splitter->stages[stage], (PCRE2_SPTR)job->valid + start, end - start,
                               0, PCRE2_NO_UTF_CHECK, job->match, splitter->limits);
        if (code == PCRE2_ERROR_NOMATCH) {
            stage++;
            continue;
        }
        if (code < 0)
            return fail_in_pcre2(code, job->err);
        const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(job->match);
        size_t match_start = start + offsets[0];
        size_t match_end = start + offsets[1];
        IFP_TRY(split_range(job, stage + 1, start, match_start));
        IFP_TRY(split_range(job, stage + 1, match_start, match_end));
        start = match_end;
    }
    if (start < end)
        job->visit(job->context, (ifp_string){job->text + start, end - start});
    return IFP_OK;
}

/* To the patterns, a stray byte is a control character. The word keeps the byte itself. */
static void copy_as_valid(ifp_string text, char *out)
{
    memcpy(out, text.bytes, text.length);
    for (size_t at = 0; at < text.length;) {
        uint32_t code_point = 0;
        size_t length = ifp_utf8_decode(text.bytes + at, text.length - at, &code_point);
        if (length == 0)
            out[at++] = '\x01';
        at += length;
    }
}

ifp_status ifp_splitter_run(const ifp_splitter *splitter, ifp_string text, ifp_word_visitor *visit,
                            void *context, ifp_error *err)
{
    char *valid = malloc(text.length + 1);
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    ifp_status status = valid && match ? IFP_OK : ifp_fail_memory(err);
    if (status == IFP_OK) {
        copy_as_valid(text, valid);
        const split_job job = {splitter, text.bytes, valid, match, visit, context, err};
        status = split_range(&job, 0, 0, text.length);
    }
    pcre2_match_data_free(match);
    free(valid);
    return status;
}
