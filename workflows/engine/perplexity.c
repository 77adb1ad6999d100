/* `perplexity`: how well the model predicts the second half of each chunk of a text. */
#include "meter.h"
#include "session.h"

#include <inferprof/checked.h>
#include <inferprof/clock.h>
#include <inferprof/prompt.h>
#include <inferprof/tokenizer.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Logits are most of a pass's memory, so a large vocabulary scores fewer tokens at a time. */
#define LOGITS_BYTES ((size_t)32 << 20)

typedef struct {
    const ifp_job_options *job;
    const ifp_perplexity_options *options;
    ifp_model *model;
    ifp_tokenizer *tokenizer;
    ifp_token *text;
    size_t text_length, chunks;
    ifp_engine_options room;
    ifp_batch_token *batch; /* [room.batch] */
    double *surprisals;     /* [room.outputs] */
    ifp_meter meter;
    double sum, squares, count;
} scoring;

static ifp_status read_text(scoring *s, ifp_error *err)
{
    const char *path = s->options->file;
    ifp_text text = {0};
    ifp_status status = ifp_prompt_read(path, &text, err);
    if (status == IFP_OK)
        status = ifp_prompt_check(&text, path, err);
    if (status == IFP_OK) {
        if (strstr(ifp_text_string(&text), "\r\n"))
            fprintf(s->job->log, "note: %s has CRLF line ends, which are read as LF\n", path);
        ifp_prompt_tidy_lines(&text);
        status = ifp_tokenizer_encode(s->tokenizer, ifp_text_string(&text), text.length,
                                      IFP_ENCODE_ADD_SPECIAL, &s->text, &s->text_length, err);
    }
    ifp_text_release(&text);
    return status;
}

/* The chunk's last token is only ever a target, so it is not fed. */
static ifp_status score_chunk(scoring *s, ifp_session *session, const ifp_token *chunk,
                              ifp_error *err)
{
    size_t first_scored = (size_t)s->options->context / 2;
    ifp_engine_truncate(session->engine, 0, 0);
    for (size_t done = 0, end; done < s->room.context; done = end) {
        uint64_t start_ns = ifp_now_ns();
        size_t scored_from = ifp_max_size(done, first_scored);
        end = ifp_min_size(ifp_min_size(done + s->room.batch, scored_from + s->room.outputs),
                           s->room.context);
        for (size_t i = done; i < end; i++)
            s->batch[i - done] =
                (ifp_batch_token){.token = chunk[i], .wants_logits = i >= scored_from};
        if (done == 0 && ifp_tokenizer_adds_bos(s->tokenizer))
            s->batch[0].token = ifp_tokenizer_bos(s->tokenizer);
        IFP_TRY(ifp_engine_forward(session->engine, s->batch, end - done, err));
        ifp_engine_score(session->engine, chunk + scored_from + 1, s->surprisals);
        for (size_t i = 0; scored_from + i < end; i++) {
            s->sum += s->surprisals[i];
            s->squares += s->surprisals[i] * s->surprisals[i];
            s->count++;
        }
        ifp_meter_advance(&s->meter, IFP_WORK_PROMPT_TOKENS, (double)(end - done), start_ns);
        ifp_session_end_step(session, IFP_STEP_SETUP);
        ifp_session_end_pass(session, end - done);
    }
    if (isnan(s->sum))
        return ifp_fail(err, IFP_ERR_FORMAT, "%s: its logits are not numbers: damaged weights?",
                        s->job->model);
    return IFP_OK;
}

static double standard_error(const scoring *s)
{
    double mean = s->sum / s->count;
    return s->count > 1 ? sqrt(fmax(s->squares / s->count - mean * mean, 0) / (s->count - 1)) : 0;
}

/* On a terminal each estimate gets a line, so that the progress line has somewhere to go. */
static void print_estimate(scoring *s, size_t chunk)
{
    FILE *out = s->job->output;
    double mean = s->sum / s->count;
    ifp_meter_clear(&s->meter);
    if (s->options->output_type == 1)
        fprintf(out, "%8zu  %.4f  %f  %f\n", chunk * (size_t)s->options->context, exp(mean), mean,
                standard_error(s));
    else
        fprintf(out, "[%zu]%.4f,%s", chunk + 1, exp(mean),
                isatty(fileno(out)) || chunk + 1 == s->chunks ? "\n" : "");
    fflush(out);
}

static ifp_status score_text(ifp_session *session, void *context, ifp_error *err)
{
    scoring *s = context;
    ifp_session_end_step(session, IFP_STEP_OPEN);
    ifp_session_next_phase(session, "perplexity");
    for (size_t chunk = 0; chunk < s->chunks; chunk++) {
        snprintf(s->meter.label, sizeof s->meter.label, "chunk %zu of %zu", chunk + 1, s->chunks);
        IFP_TRY(score_chunk(s, session, s->text + chunk * (size_t)s->options->context, err));
        print_estimate(s, chunk);
    }
    double perplexity = exp(s->sum / s->count);
    double error = perplexity * standard_error(s);
    fprintf(s->job->output, "Final estimate: PPL = %.4f +/- %.5f\n", perplexity, error);
    ifp_session_setting(session, "engine", "perplexity", "%.4f +/- %.5f", perplexity, error);
    return IFP_OK;
}

static ifp_status prepare_and_run(scoring *s, ifp_error *err)
{
    const ifp_perplexity_options *options = s->options;
    size_t context = (size_t)options->context;
    if (!options->file)
        return ifp_fail(err, IFP_ERR_USAGE, "name the text with -f FILE");
    IFP_TRY(ifp_model_open(s->job->model, &s->model, err));
    const ifp_model_info *info = ifp_model_describe(s->model);
    IFP_TRY(ifp_tokenizer_open(&info->vocab, &s->tokenizer, err));
    IFP_TRY(read_text(s, err));
    if (s->text_length < 2 * context)
        return ifp_fail(err, IFP_ERR_LIMIT,
                        "%s has %zu tokens, and a context of %zu needs at least %zu; lower -c",
                        options->file, s->text_length, context, 2 * context);
    if (context > info->config.train_context)
        fprintf(s->job->log, "note: the model was trained on only %zu tokens of context\n",
                info->config.train_context);
    s->chunks = s->text_length / context;
    if (options->chunks > 0)
        s->chunks = ifp_min_size(s->chunks, (size_t)options->chunks);

    s->room = (ifp_engine_options){.sequences = 1, .context = context - 1};
    s->room.batch = ifp_min_size(ifp_job_batch(s->job), s->room.context);
    s->room.outputs =
        ifp_min_size(s->room.batch, LOGITS_BYTES / (info->config.vocab_size * sizeof(float)));
    s->meter = (ifp_meter){.log = s->job->log,
                           .total[IFP_WORK_PROMPT_TOKENS] = (double)(s->chunks * s->room.context)};
    s->batch = calloc(s->room.batch, sizeof *s->batch);
    s->surprisals = calloc(s->room.outputs, sizeof *s->surprisals);
    if (!s->batch || !s->surprisals)
        return ifp_fail_memory(err);
    return ifp_session_run(s->job, s->model, s->room, score_text, s, err);
}

ifp_status ifp_job_perplexity(const ifp_job_options *job, const ifp_perplexity_options *options,
                              ifp_error *err)
{
    scoring s = {.job = job, .options = options};
    ifp_status status = prepare_and_run(&s, err);
    free(s.surprisals);
    free(s.batch);
    free(s.text);
    ifp_tokenizer_close(s.tokenizer);
    ifp_model_close(s.model);
    return status;
}
