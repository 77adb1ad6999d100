/* `perplexity`: how well the model predicts the second half of each chunk of a text. */
#include "meter.h"
#include "replicas.h"

#include <inferprof/checked.h>
#include <inferprof/clock.h>
#include <inferprof/printable.h>
#include <inferprof/prompt.h>
#include <inferprof/tokenizer.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Logits are most of a pass's memory, so a large vocabulary scores fewer tokens at a time. */
#define LOGITS_BYTES ((size_t)32 << 20)

enum {
    SUM,
    SQUARES
};

typedef struct {
    double sums[2];
    bool scored;
} chunk_score;

typedef struct {
    ifp_rank_job rank;
    const ifp_job_options *job;
    const ifp_perplexity_options *options;
    ifp_tokenizer *tokenizer; /* until the text is read */
    ifp_token *text;
    size_t text_length, chunks;
    ifp_engine_options capacity;
    /* Rank 0's books. Chunks are added in their order, so that it never matters who scored them. */
    chunk_score *scores; /* [chunks] */
    size_t added;
    double sum, squares, count;
    ifp_meter meter;
    uint64_t collected_ns;
} scoring;

typedef struct {
    scoring *shared;
    ifp_replica *replica;
    ifp_batch_token *batch; /* [room.batch] */
    double *surprisals;     /* [room.outputs] */
} scorer;

static ifp_status read_text(scoring *s, ifp_error *err)
{
    const char *path = s->options->file, *copy;
    /* Rank 0 reads first, so that a bad file is refused under its own name, before it travels. */
    bool is_first = ifp_link_where(s->rank.link).rank == 0;
    ifp_text text = {0};
    ifp_status status = is_first ? ifp_prompt_read(path, &text, err) : IFP_OK;
    if (status == IFP_OK)
        status = ifp_rank_share_text(&s->rank, path, &copy, err);
    if (status == IFP_OK && !is_first)
        status = ifp_prompt_read(copy, &text, err);
    if (status == IFP_OK) {
        if (strstr(ifp_text_string(&text), "\r\n"))
            ifp_print_line(s->job->log, "note: %s has CRLF line ends, which are read as LF", path);
        ifp_prompt_tidy_lines(&text);
        status = ifp_tokenizer_encode(s->tokenizer, ifp_text_string(&text), text.length,
                                      IFP_ENCODE_ADD_SPECIAL, &s->text, &s->text_length, err);
    }
    ifp_text_release(&text);
    return status;
}

/* The chunk's last token is only ever a target, so it is not fed. */
static ifp_status score_chunk(const scorer *own, ifp_item_result *result, ifp_error *err)
{
    scoring *s = own->shared;
    ifp_session *session = own->replica->session;
    const ifp_token *chunk = s->text + result->item * (size_t)s->options->context;
    size_t first_scored = (size_t)s->options->context / 2;
    ifp_engine_truncate(session->engine, 0, 0);
    for (size_t done = 0, end; done < s->capacity.context; done = end) {
        uint64_t start_ns = ifp_now_ns();
        size_t scored_from = ifp_max_size(done, first_scored);
        end =
            ifp_min_size(ifp_min_size(done + s->capacity.batch, scored_from + s->capacity.outputs),
                         s->capacity.context);
        for (size_t i = done; i < end; i++)
            own->batch[i - done] =
                (ifp_batch_token){.token = chunk[i], .wants_logits = i >= scored_from};
        IFP_TRY(ifp_exchange_check(s->rank.exchange, err));
        IFP_TRY(ifp_engine_forward(session->engine, own->batch, end - done, err));
        IFP_TRY(ifp_engine_check_range(session->engine, err));
        ifp_engine_score(session->engine, chunk + scored_from + 1, own->surprisals);
        for (size_t i = 0; scored_from + i < end; i++) {
            result->sums[SUM] += own->surprisals[i];
            result->sums[SQUARES] += own->surprisals[i] * own->surprisals[i];
        }
        if (own->replica->count == 1)
            ifp_meter_advance(&s->meter, IFP_WORK_PROMPT_TOKENS, (double)(end - done), start_ns);
        ifp_session_end_step(session, IFP_STEP_SETUP);
        ifp_session_end_pass(session, end - done);
    }
    if (!isfinite(result->sums[SUM]))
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

static void label_progress(scoring *s)
{
    snprintf(s->meter.label, sizeof s->meter.label, "chunk %zu of %zu",
             ifp_min_size(s->added + 1, s->chunks), s->chunks);
}

static void collect(void *context, const ifp_item_result *result)
{
    scoring *s = context;
    size_t scored_tokens = s->capacity.context - (size_t)s->options->context / 2;
    s->scores[result->item] = (chunk_score){{result->sums[SUM], result->sums[SQUARES]}, true};
    for (; s->added < s->chunks && s->scores[s->added].scored; s->added++) {
        s->sum += s->scores[s->added].sums[SUM];
        s->squares += s->scores[s->added].sums[SQUARES];
        s->count += (double)scored_tokens;
        print_estimate(s, s->added);
    }
    label_progress(s);
    if (s->rank.replica_placement.assignments[0].job_replicas > 1 && s->added < s->chunks) {
        ifp_meter_advance(&s->meter, IFP_WORK_PROMPT_TOKENS, (double)s->capacity.context,
                          s->collected_ns);
        s->collected_ns = ifp_now_ns();
    }
}

static ifp_status score_chunks(const scorer *own, size_t *scored, ifp_error *err)
{
    ifp_replica *replica = own->replica;
    ifp_item_result result = {.item = IFP_NO_ITEM};
    for (;; ++*scored) {
        IFP_TRY(ifp_exchange_trade(replica->rank->exchange, replica->number, &result, err));
        if (result.item >= own->shared->chunks)
            return IFP_OK;
        if (*scored == 0) {
            ifp_session_end_step(replica->session,
                                 replica->count > 1 ? IFP_STEP_SETUP : IFP_STEP_OPEN);
            ifp_session_next_phase(replica->session, "perplexity");
        }
        IFP_TRY(score_chunk(own, &result, err));
    }
}

static void print_final_estimate(const scoring *s, ifp_replica *replica)
{
    double perplexity = exp(s->sum / s->count);
    double error = perplexity * standard_error(s);
    fprintf(replica->output, "Final estimate: PPL = %.4f +/- %.5f\n", perplexity, error);
    fflush(replica->output);
    ifp_session_setting(replica->session, "engine", "perplexity", "%.4f +/- %.5f", perplexity,
                        error);
    if (s->chunks >= replica->count)
        return;
    char split[96];
    snprintf(split, sizeof split, "no chunk for at least %zu of the %u replicas",
             replica->count - s->chunks, replica->count);
    ifp_session_setting(replica->session, "engine", "uneven: perplexity", "%s", split);
    fprintf(replica->log, "note: the text is split unevenly: %s\n", split);
}

static ifp_status score_text(ifp_replica *replica, void *context, ifp_error *err)
{
    scoring *s = context;
    scorer own = {s, replica, calloc(s->capacity.batch, sizeof *own.batch),
                  calloc(s->capacity.outputs, sizeof *own.surprisals)};
    size_t scored = 0;
    ifp_status status =
        own.batch && own.surprisals ? score_chunks(&own, &scored, err) : ifp_fail_memory(err);
    free(own.surprisals);
    free(own.batch);
    if (status == IFP_OK && replica->count > 1) {
        char key[48];
        snprintf(key, sizeof key, "chunks of replica %u", replica->number);
        ifp_session_setting(replica->session, "engine", key, "%zu", scored);
        status = ifp_replica_meet(replica, NULL, &(ifp_meeting){0}, err);
    }
    if (status == IFP_OK && replica->number == 0)
        print_final_estimate(s, replica);
    return status;
}

/* A chunk's first token is never a target, so it can give way to BOS in the text itself. */
static ifp_status cut_chunks(scoring *s, ifp_error *err)
{
    const ifp_perplexity_options *options = s->options;
    size_t context = (size_t)options->context;
    if (s->text_length < 2 * context)
        return ifp_fail(err, IFP_ERR_LIMIT,
                        "%s has %zu tokens, and a context of %zu needs at least %zu; lower -c",
                        options->file, s->text_length, context, 2 * context);
    s->chunks = s->text_length / context;
    if (options->chunks > 0)
        s->chunks = ifp_min_size(s->chunks, (size_t)options->chunks);
    for (size_t chunk = 0; ifp_tokenizer_adds_bos(s->tokenizer) && chunk < s->chunks; chunk++)
        s->text[chunk * context] = ifp_tokenizer_bos(s->tokenizer);
    s->scores = calloc(ifp_max_size(s->chunks, 1), sizeof *s->scores);
    return s->scores ? IFP_OK : ifp_fail_memory(err);
}

static ifp_status prepare_and_run(scoring *s, ifp_error *err)
{
    size_t context = (size_t)s->options->context;
    if (!s->options->file)
        return ifp_fail(err, IFP_ERR_USAGE, "name the text with -f FILE");
    IFP_TRY(ifp_rank_open_model(&s->rank, err));
    const ifp_model_info *info = ifp_model_describe(s->rank.model);
    IFP_TRY(ifp_tokenizer_open(&info->vocab, &s->tokenizer, err));
    ifp_status status = read_text(s, err);
    if (status == IFP_OK)
        status = cut_chunks(s, err);
    ifp_tokenizer_close(s->tokenizer);
    IFP_TRY(status);
    if (context > info->config.train_context)
        fprintf(s->job->log, "note: the model was trained on only %zu tokens of context\n",
                info->config.train_context);

    s->capacity =
        (ifp_engine_options){.sequences = 1, .context = context - 1, .stated_context = context};
    s->capacity.batch = ifp_min_size(ifp_job_batch(s->job), s->capacity.context);
    s->capacity.outputs =
        ifp_min_size(s->capacity.batch, LOGITS_BYTES / (info->config.vocab_size * sizeof(float)));
    s->meter =
        (ifp_meter){.log = s->job->log,
                    .total[IFP_WORK_PROMPT_TOKENS] = (double)(s->chunks * s->capacity.context)};
    s->collected_ns = ifp_now_ns();
    label_progress(s);
    return ifp_rank_run(&s->rank, s->capacity, (ifp_items){s->chunks, collect, s}, score_text, s,
                        err);
}

ifp_status ifp_job_perplexity(const ifp_job_options *job, const ifp_perplexity_options *options,
                              ifp_error *err)
{
    scoring s = {.job = &s.rank.job, .options = options};
    ifp_status status = ifp_rank_open(job, &s.rank, err);
    if (status == IFP_OK)
        status = prepare_and_run(&s, err);
    free(s.scores);
    free(s.text);
    return ifp_rank_close(&s.rank, status, err);
}
