#include "workload.h"

#include <inferprof/random.h>
#include <math.h>

#define WORD_BYTES 5
#define NUMBER_WORDS 3 /* that spell a prompt's number, which is enough for two million */
#define FIRST_SHARE 8  /* the first prompt has this fraction of the words, and so always fits */
#define LEAST_TOKENS_A_WORD 0.5
#define MOST_TOKENS_A_WORD 16.0

/* Common vocabularies have a token for each. Those that lack them spell each in as many bytes. */
static const char words[] =
    " able area army away baby back ball bank base best bill blue body book call card"
    " care case city club cold come cost dark data date deal deep door draw drop each"
    " east easy edge face fact fall farm fast feel film find fire fish five food foot"
    " form four free full game girl give gold good grow hair half hand hard head hear"
    " help high hold home hope hour idea keep kind king land last late lead left life"
    " line list long look love main make mind move name near need news next note open"
    " page park part plan play race rain read real rest road rock room rule safe ship"
    " show side size song star step team time town tree turn view walk wall week wind";
#define WORD_COUNT (sizeof words / WORD_BYTES)

static void set_words(ifp_prompt_size *size, const ifp_serving_row *serving, double all_words,
                      double tokens_a_word)
{
    size->prefix_words = llround((double)serving->prefix_len / tokens_a_word);
    size->own_words = llround(fmax(1, all_words - (double)size->prefix_words));
}

ifp_prompt_size ifp_prompt_size_first(const ifp_serving_row *serving, int64_t counts_to_come)
{
    if (counts_to_come < 2)
        return (ifp_prompt_size){.prefix_words = serving->prefix_len,
                                 .own_words = serving->input_len};
    return (ifp_prompt_size){.own_words = 1 + serving->input_len / FIRST_SHARE};
}

/* Tokens are a line in words, of which a chat template or a first token is the constant. */
void ifp_prompt_size_adjust(ifp_prompt_size *size, const ifp_serving_row *serving, int64_t tokens)
{
    int64_t sent = size->prefix_words + size->own_words;
    double wanted = (double)(serving->prefix_len + serving->input_len);
    if (tokens > 0 && size->counted_words == 0) {
        size->counted_words = sent;
        size->counted_tokens = tokens;
        double at_most = fmax(1, (double)tokens / (double)sent);
        set_words(size, serving, fmax(floor(wanted / at_most), (double)sent + 1), at_most);
        return;
    }
    if (tokens > 0 && sent == size->counted_words) /* one count was just made again */
        return;
    double slope =
        tokens > 0 ? (double)(tokens - size->counted_tokens) / (double)(sent - size->counted_words)
                   : NAN;
    if (slope >= LEAST_TOKENS_A_WORD && slope <= MOST_TOKENS_A_WORD)
        set_words(size, serving, (double)sent + (wanted - (double)tokens) / slope, slope);
    else
        set_words(size, serving, wanted, 1);
}

static void add_word(ifp_text *prompt, uint64_t choice)
{
    ifp_text_append(prompt, words + choice % WORD_COUNT * WORD_BYTES, WORD_BYTES);
}

static json_t *make_prompt(uint64_t seed, const ifp_prompt_size *size, uint64_t number)
{
    ifp_text prompt = {0};
    uint64_t random = ifp_mix64(seed), spelled = ifp_random_next(&random) / 2 + number;
    for (int64_t i = 0; i < size->prefix_words; i++)
        add_word(&prompt, ifp_random_next(&random));
    random = ifp_mix64(spelled);
    for (int64_t i = 0; i < size->own_words; i++, spelled /= WORD_COUNT)
        add_word(&prompt, i < NUMBER_WORDS ? spelled : ifp_random_next(&random));
    json_t *string = prompt.failed ? NULL : json_stringn_nocheck(prompt.data, prompt.length);
    ifp_text_release(&prompt);
    return string;
}

char *ifp_request_body(const ifp_load_plan *plan, const char *model, const ifp_prompt_size *size,
                       int64_t number)
{
    const ifp_serving_row *serving = &plan->serving;
    json_t *prompt = make_prompt((uint64_t)serving->seed, size, (uint64_t)number);
    if (serving->is_chat)
        prompt = json_pack("[{ss so}]", "role", "user", "content", prompt);
    /* `cache_prompt` is llama-server's. With it, a seed that is used again finds no old prompts. */
    json_t *body = json_pack("{so sI sb s{sb} sb sb}", serving->is_chat ? "messages" : "prompt",
                             prompt, "max_tokens", (json_int_t)serving->output_len, "stream", 1,
                             "stream_options", "include_usage", 1, "ignore_eos", 1, "cache_prompt",
                             (int)(serving->prefix_len > 0));
    bool failed = model && json_object_set_new(body, "model", json_string(model)) != 0;
    const char *key;
    json_t *value;
    json_object_foreach(plan->extra_body, key, value)
    {
        if (json_is_null(value))
            json_object_del(body, key);
        else
            failed |= json_object_set(body, key, value) != 0;
    }
    char *text = body && !failed ? json_dumps(body, JSON_COMPACT) : NULL;
    json_decref(body);
    return text;
}

/* Above 0, and below 1. */
static double draw_uniform(uint64_t *random)
{
    return ((double)(ifp_random_next(random) >> 12) + 0.5) * 0x1p-52;
}

/* Marsaglia and Tsang's method, with Box and Muller's for the normal variate. */
static double draw_gamma(uint64_t *random, double shape)
{
    double boost = shape < 1 ? pow(draw_uniform(random), 1 / shape) : 1;
    double d = shape + (shape < 1) - 1.0 / 3;
    for (;;) {
        double radius = sqrt(-2 * log(draw_uniform(random)));
        double x = radius * cos(2 * M_PI * draw_uniform(random)), v = pow(1 + x / sqrt(9 * d), 3);
        if (v > 0 && log(draw_uniform(random)) < x * x / 2 + d * (1 - v + log(v)))
            return d * v * boost;
    }
}

/* The gaps are scaled so that the mean rate is the one asked for, whatever the seed. */
void ifp_draw_arrivals(const ifp_serving_row *serving, double *arrivals_s)
{
    uint64_t random = ifp_mix64(~(uint64_t)serving->seed);
    double sum = 0;
    for (int64_t i = 0; i < serving->num_prompts; i++) {
        sum += isnan(serving->burstiness) ? 1 : draw_gamma(&random, serving->burstiness);
        arrivals_s[i] = sum;
    }
    double last_s = (double)serving->num_prompts / serving->request_rate;
    for (int64_t i = 0; i < serving->num_prompts; i++)
        arrivals_s[i] = isnan(last_s) || sum == 0 ? 0 : arrivals_s[i] / sum * last_s;
}
