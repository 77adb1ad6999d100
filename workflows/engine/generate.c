/* `run`: answer or complete a prompt, token by token. */
#include "run_prompt.h"
#include "session.h"

#include <errno.h>
#include <inferprof/checked.h>
#include <inferprof/clock.h>
#include <inferprof/printable.h>
#include <inferprof/random.h>
#include <inferprof/sampler.h>
#include <inferprof/tokenizer.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* Room for an answer of no stated length. A training context can be far too large to allocate. */
#define OPEN_ENDED_TOKENS 4096

typedef struct {
    const ifp_job_options *job;
    const ifp_generate_options *options;
    ifp_model *model;
    ifp_tokenizer *tokenizer;
    ifp_sampler *sampler;
    ifp_sampler_options sampling;
    ifp_run_prompt prompt;
    ifp_batch_token *batch;
    size_t batch_size;
    size_t context;       /* -c, or the model's */
    size_t allowed;       /* tokens that may be generated */
    bool capped;          /* by OPEN_ENDED_TOKENS, not by an option or the context */
    bool window_is_limit; /* the context is the model's sliding window */
    size_t made;
    ifp_token latest;
    bool ended;
    bool to_terminal;
    unsigned char last_byte;
} generation;

/* The last token is never fed back, so it needs no place in the context. */
static ifp_status fit_context(generation *g, ifp_error *err)
{
    const ifp_generate_options *options = g->options;
    const ifp_model_info *info = ifp_model_describe(g->model);
    size_t trained = info->config.train_context;
    size_t context = options->context > 0 ? (size_t)options->context : ifp_model_context(info);
    g->window_is_limit = context == info->sliding_window;
    if (g->window_is_limit) /* the engine refuses a longer prompt, and says why */
        context = ifp_max_size(context, g->prompt.count);
    if (g->prompt.count > context)
        return ifp_fail(err, IFP_ERR_LIMIT,
                        "the prompt has %zu tokens, more than the context of %zu (%s); shorten it "
                        "or raise -c",
                        g->prompt.count, context, options->context > 0 ? "-c" : "the model's");
    g->context = context;
    g->allowed = context - g->prompt.count + 1;
    g->capped = options->tokens < 0 && options->context <= 0 && g->allowed > OPEN_ENDED_TOKENS;
    if (options->tokens >= 0)
        g->allowed = ifp_min_size(g->allowed, (size_t)options->tokens);
    else if (g->capped)
        g->allowed = OPEN_ENDED_TOKENS;
    if (g->prompt.count + g->allowed > trained + 1)
        fprintf(g->job->log, "note: the model was trained on only %zu tokens of context\n",
                trained);
    return IFP_OK;
}

static float first_given(double option, float hint, float fallback)
{
    return !isnan(option) ? (float)option : !isnan(hint) ? hint : fallback;
}

static ifp_status make_sampler(generation *g, ifp_error *err)
{
    const ifp_generate_options *options = g->options;
    const ifp_model_info *info = ifp_model_describe(g->model);
    ifp_sampler_options *s = &g->sampling;
    *s = ifp_sampler_defaults();
    s->seed = (uint32_t)(options->seed >= 0 ? (uint64_t)options->seed : ifp_mix64(ifp_now_ns()));
    if (options->top_k >= 0 || info->sampling.top_k >= 0)
        s->top_k = options->top_k >= 0 ? (int32_t)options->top_k : info->sampling.top_k;
    s->top_p = first_given(options->top_p, info->sampling.top_p, s->top_p);
    s->min_p = first_given(options->min_p, info->sampling.min_p, s->min_p);
    s->temperature = first_given(options->temperature, info->sampling.temperature, s->temperature);
    s->repeat_penalty =
        first_given(options->repeat_penalty, info->sampling.repeat_penalty, s->repeat_penalty);
    if (options->repeat_last_n >= -1)
        s->repeat_last_n = (int32_t)options->repeat_last_n;
    else if (info->sampling.repeat_last_n >= 0)
        s->repeat_last_n = info->sampling.repeat_last_n;
    if (info->sampling.not_applied)
        ifp_print_line(g->job->log,
                       "note: these sampling settings of the model are not applied, so the text "
                       "may differ from other engines': %s",
                       info->sampling.not_applied);
    if (options->ignore_eos)
        s->banned = ifp_tokenizer_end_tokens(g->tokenizer, &s->banned_count);
    IFP_TRY(ifp_sampler_create(s, info->config.vocab_size, &g->sampler, err));
    for (size_t i = 0; i < g->prompt.count; i++)
        ifp_sampler_accept(g->sampler, g->prompt.tokens[i]);
    return IFP_OK;
}

/* A model may emit any byte. A character may span tokens, so this goes byte by byte. */
static void print_for_terminal(generation *g, ifp_string piece)
{
    for (size_t i = 0; i < piece.length; i++) {
        unsigned char byte = (unsigned char)piece.bytes[i];
        bool control = (byte < 0x20 && byte != '\n' && byte != '\t') || byte == 0x7f ||
                       (g->last_byte == 0xc2 && byte < 0xa0);
        fprintf(g->job->output, control ? "\\x%02x" : "%c", byte);
        g->last_byte = byte;
    }
}

static void print_token(generation *g, ifp_token token)
{
    ifp_string piece = ifp_tokenizer_piece(g->tokenizer, token, g->options->show_special);
    if (g->options->print_ids)
        fprintf(g->job->output, "%d ", token);
    else if (g->to_terminal)
        print_for_terminal(g, piece);
    else if (piece.length > 0)
        fwrite(piece.bytes, 1, piece.length, g->job->output);
}

static ifp_status emit_next(generation *g, ifp_session *session, ifp_error *err)
{
    g->latest = ifp_sampler_pick(g->sampler, ifp_engine_logits(session->engine, 0));
    if (g->latest == IFP_NO_TOKEN)
        return ifp_fail(err, IFP_ERR_FORMAT, "%s: its logits are not numbers: damaged weights?",
                        g->job->model);
    ifp_sampler_accept(g->sampler, g->latest);
    ifp_session_end_step(session, IFP_STEP_SAMPLE);
    g->made++;
    g->ended = ifp_tokenizer_is_end(g->tokenizer, g->latest);
    print_token(g, g->latest);
    if (fflush(g->job->output) != 0)
        return ifp_fail_errno(err, IFP_ERR_IO, "cannot write the text");
    ifp_session_end_step(session, IFP_STEP_PRINT);
    return IFP_OK;
}

/* Ends once the first token is out, so the phase's time is the time to first token. */
static ifp_status prefill(generation *g, ifp_session *session, ifp_error *err)
{
    ifp_session_next_phase(session, "prefill");
    for (size_t done = 0, count; done < g->prompt.count; done += count) {
        count = ifp_min_size(g->batch_size, g->prompt.count - done);
        bool answers = done + count == g->prompt.count && g->allowed > 0;
        for (size_t i = 0; i < count; i++)
            g->batch[i] = (ifp_batch_token){.token = g->prompt.tokens[done + i]};
        g->batch[count - 1].wants_logits = answers;
        IFP_TRY(ifp_engine_forward(session->engine, g->batch, count, err));
        IFP_TRY(ifp_engine_check_range(session->engine, err));
        if (answers)
            IFP_TRY(emit_next(g, session, err));
        else
            ifp_session_end_step(session, IFP_STEP_SETUP);
        ifp_session_end_pass(session, count);
    }
    return IFP_OK;
}

static ifp_status decode(generation *g, ifp_session *session, ifp_error *err)
{
    while (!g->ended && g->made < g->allowed) {
        if (g->made == 1)
            ifp_session_next_phase(session, "decode");
        ifp_batch_token next = {.token = g->latest, .wants_logits = true};
        IFP_TRY(ifp_engine_forward(session->engine, &next, 1, err));
        IFP_TRY(ifp_engine_check_range(session->engine, err));
        IFP_TRY(emit_next(g, session, err));
        ifp_session_end_pass(session, 1);
    }
    return IFP_OK;
}

static void explain_ending(const generation *g)
{
    if (g->ended)
        fputs("[end of text]\n", g->job->log);
    else if ((int64_t)g->made == g->options->tokens)
        return;
    else if (g->window_is_limit && !g->capped)
        fprintf(g->job->log,
                "note: stopped after %zu tokens, at the end of the model's sliding window, which "
                "the engine does not apply\n",
                g->made);
    else
        fprintf(g->job->log, "note: %s after %zu tokens; %s raises the limit\n",
                g->capped ? "stopped" : "the context is full", g->made, g->capped ? "-n" : "-c");
}

static ifp_status generate(ifp_session *session, void *context, ifp_error *err)
{
    generation *g = context;
    ifp_session_setting(session, "engine", "max_tokens", "%zu", g->allowed);
    if (g->prompt.is_chat)
        ifp_session_setting(session, "engine", "chat_template", "applied");
    ifp_session_setting(session, "engine", "seed", "%u", g->sampling.seed);
    ifp_session_setting(session, "engine", "sampling",
                        "top-k %d, top-p %g, min-p %g, temperature %g", g->sampling.top_k,
                        g->sampling.top_p, g->sampling.min_p, g->sampling.temperature);
    if (g->sampling.repeat_penalty != 1)
        ifp_session_setting(session, "engine", "repeat_penalty", "%g, last-n %d",
                            g->sampling.repeat_penalty, g->sampling.repeat_last_n);
    for (size_t i = 0; i < g->prompt.count && !g->options->hide_prompt; i++)
        print_token(g, g->prompt.tokens[i]);
    fflush(g->job->output);
    ifp_session_end_step(session, IFP_STEP_OPEN);

    IFP_TRY(prefill(g, session, err));
    IFP_TRY(decode(g, session, err));
    fputc('\n', g->job->output);
    fflush(g->job->output);
    explain_ending(g);
    return IFP_OK;
}

static ifp_status prepare_and_run(generation *g, ifp_error *err)
{
    IFP_TRY(ifp_model_open(g->job->model, &g->model, err));
    const ifp_vocab *vocab = &ifp_model_describe(g->model)->vocab;
    IFP_TRY(ifp_tokenizer_open(vocab, &g->tokenizer, err));
    IFP_TRY(ifp_run_prompt_make(g->options, g->tokenizer, vocab->chat_template, g->job->log,
                                &g->prompt, err));
    IFP_TRY(fit_context(g, err));
    IFP_TRY(make_sampler(g, err));
    g->batch_size = ifp_min_size(ifp_job_batch(g->job), g->prompt.count);
    g->batch = calloc(ifp_max_size(g->batch_size, 1), sizeof *g->batch);
    if (!g->batch)
        return ifp_fail_memory(err);
    ifp_engine_options engine = {.sequences = 1,
                                 .context = g->prompt.count + ifp_max_size(g->allowed, 1) - 1,
                                 .batch = g->batch_size,
                                 .outputs = 1,
                                 .stated_context = g->context};
    return ifp_session_run(g->job, g->model, engine, generate, g, err);
}

ifp_status ifp_job_generate(const ifp_job_options *job, const ifp_generate_options *options,
                            ifp_error *err)
{
    generation g = {.job = job, .options = options, .to_terminal = isatty(fileno(job->output))};
    ifp_status status = prepare_and_run(&g, err);
    free(g.batch);
    free(g.prompt.tokens);
    ifp_sampler_destroy(g.sampler);
    ifp_tokenizer_close(g.tokenizer);
    ifp_model_close(g.model);
    return status;
}
