/* libinferprof-engine's public face. It hides the team, the probe and the model's layout. */
#include <inferprof/llm.h>

#include "engine/session.h"

#include <inferprof/checked.h>
#include <inferprof/sampler.h>
#include <inferprof/sized.h>
#include <inferprof/tokenizer.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_CONTEXT = 4096,
    BATCH_TOKENS = 512
};

struct ifp_llm {
    ifp_llm_options options;
    ifp_llm_body *body;
    void *data;
    ifp_model *model;
    ifp_tokenizer *tokenizer;
    ifp_sampler *sampler;
    ifp_session *session;
    ifp_token *tokens; /* [options.context]: the sequence */
    size_t length;
    size_t computed;     /* of those tokens, how many the KV cache holds */
    ifp_token following; /* sampled after the last pass */
    bool decoding;       /* the open phase is decode */
};

static ifp_status run_pass(ifp_llm *llm, ifp_error *err)
{
    ifp_batch_token batch[BATCH_TOKENS];
    size_t count = ifp_min_size(BATCH_TOKENS, llm->length - llm->computed);
    for (size_t i = 0; i < count; i++) {
        size_t at = llm->computed + i;
        batch[i] =
            (ifp_batch_token){.token = llm->tokens[at], .wants_logits = at + 1 == llm->length};
    }
    IFP_TRY(ifp_engine_forward(llm->session->engine, batch, count, err));
    ifp_status status = ifp_engine_check_range(llm->session->engine, err);
    if (status != IFP_OK) {
        llm->computed = ifp_engine_truncate(llm->session->engine, 0, llm->computed);
        return status;
    }
    llm->computed += count;
    const float *logits = ifp_engine_logits(llm->session->engine, 0);
    if (logits)
        llm->following = ifp_sampler_pick(llm->sampler, logits);
    ifp_session_end_step(llm->session, logits ? IFP_STEP_SAMPLE : IFP_STEP_SETUP);
    ifp_session_end_pass(llm->session, count);
    return IFP_OK;
}

static ifp_status catch_up(ifp_llm *llm, bool decoding, ifp_error *err)
{
    if (llm->computed == llm->length)
        return IFP_OK;
    if (!decoding || !llm->decoding) {
        ifp_session_end_step(llm->session, IFP_STEP_SETUP);
        ifp_session_next_phase(llm->session, decoding ? "decode" : "prefill");
    }
    llm->decoding = decoding;
    while (llm->computed < llm->length)
        IFP_TRY(run_pass(llm, err));
    return IFP_OK;
}

static ifp_status check_capacity(const ifp_llm *llm, size_t more, ifp_error *err)
{
    if (more <= llm->options.context - llm->length)
        return IFP_OK;
    return ifp_fail(err, IFP_ERR_LIMIT,
                    "the context of %zu tokens holds %zu, and has no room for %zu more",
                    llm->options.context, llm->length, more);
}

/* As within one text, SentencePiece's space comes only at the start and after a control token. */
static unsigned joining_flag(const ifp_llm *llm)
{
    if (llm->length == 0)
        return IFP_ENCODE_ADD_SPECIAL;
    ifp_string last = ifp_tokenizer_piece(llm->tokenizer, llm->tokens[llm->length - 1], false);
    return last.length > 0 ? IFP_ENCODE_CONTINUE : 0;
}

ifp_status ifp_llm_feed(ifp_llm *llm, const char *text, ifp_error *err)
{
    unsigned flags = IFP_ENCODE_PARSE_SPECIAL | joining_flag(llm);
    ifp_token *tokens;
    size_t count;
    IFP_TRY(ifp_tokenizer_encode(llm->tokenizer, text, strlen(text), flags, &tokens, &count, err));
    ifp_status status = check_capacity(llm, count, err);
    for (size_t i = 0; i < count && status == IFP_OK; i++)
        llm->tokens[llm->length++] = tokens[i];
    free(tokens);
    return status == IFP_OK ? catch_up(llm, false, err) : status;
}

ifp_status ifp_llm_next(ifp_llm *llm, ifp_llm_token *out, ifp_error *err)
{
    if (llm->length == 0)
        return ifp_fail(err, IFP_ERR_USAGE, "the sequence is empty; call ifp_llm_feed() first");
    IFP_TRY(check_capacity(llm, 1, err));
    IFP_TRY(catch_up(llm, true, err));
    ifp_token token = llm->following;
    if (token == IFP_NO_TOKEN)
        return ifp_fail(err, IFP_ERR_FORMAT, "%s: its logits are not numbers: damaged weights?",
                        llm->options.model);
    llm->tokens[llm->length++] = token;
    ifp_string piece = ifp_tokenizer_piece(llm->tokenizer, token, false);
    *out = (ifp_llm_token){.bytes = piece.length > 0 ? piece.bytes : "",
                           .length = piece.length,
                           .id = token,
                           .is_end = ifp_tokenizer_is_end(llm->tokenizer, token)};
    return IFP_OK;
}

void ifp_llm_clear(ifp_llm *llm)
{
    ifp_engine_truncate(llm->session->engine, 0, 0);
    llm->length = llm->computed = 0;
}

static ifp_status enter(ifp_session *session, void *context, ifp_error *err)
{
    ifp_llm *llm = context;
    llm->session = session;
    llm->tokens = calloc(llm->options.context, sizeof *llm->tokens);
    if (!llm->tokens)
        return ifp_fail_memory(err);
    ifp_status status = llm->body(llm, llm->data, err);
    ifp_session_end_step(session, IFP_STEP_SETUP);
    return status;
}

static ifp_status load_and_run(ifp_llm *llm, ifp_error *err)
{
    ifp_llm_options *options = &llm->options;
    IFP_TRY(ifp_model_open(options->model, &llm->model, err));
    const ifp_model_info *info = ifp_model_describe(llm->model);
    IFP_TRY(ifp_tokenizer_open(&info->vocab, &llm->tokenizer, err));
    ifp_sampler_options sampling = ifp_sampler_defaults();
    sampling.temperature = options->temperature;
    sampling.seed = options->seed;
    IFP_TRY(ifp_sampler_create(&sampling, info->config.vocab_size, &llm->sampler, err));

    if (options->context == 0)
        options->context = ifp_min_size(ifp_model_context(info), DEFAULT_CONTEXT);
    size_t batch = ifp_min_size(options->context, BATCH_TOKENS);
    /* With a thread count that it can have, a session has nothing to log. */
    ifp_job_options job = {.model = options->model,
                           .threads = ifp_team_size_for((unsigned)options->threads),
                           .batch = (int64_t)batch,
                           .micro_batch = (int64_t)batch};
    ifp_engine_options engine = {
        .sequences = 1, .context = options->context, .batch = batch, .outputs = 1};
    return ifp_session_run(&job, llm->model, engine, enter, llm, err);
}

ifp_status ifp_llm_run(const ifp_llm_options *options, ifp_llm_body *body, void *data,
                       ifp_error *err)
{
    ifp_llm llm = {.body = body, .data = data};
    IFP_TRY(ifp_sized_read(options, "ifp_llm_options", &llm.options, sizeof llm.options, err));
    if (!llm.options.model)
        return ifp_fail(err, IFP_ERR_USAGE, "the options name no model");
    if (llm.options.threads > IFP_MAX_THREADS)
        return ifp_fail(err, IFP_ERR_LIMIT, "the thread count is %zu; it must be at most %d",
                        llm.options.threads, IFP_MAX_THREADS);
    ifp_status status = load_and_run(&llm, err);
    free(llm.tokens);
    ifp_sampler_destroy(llm.sampler);
    ifp_tokenizer_close(llm.tokenizer);
    ifp_model_close(llm.model);
    return status;
}
