/*
 * Completes a prompt with libinferprof-engine, with the probes on. It runs by itself, or profiled:
 *
 *     build/inferprof record -- build/examples/example_embed synth:tiny "Once upon a time"
 */
#include <inferprof/engine.h>
#include <inferprof/probe.h>
#include <inferprof/sampler.h>
#include <inferprof/tokenizer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NEW_TOKENS = 32
};

typedef struct {
    ifp_model *model;
    ifp_tokenizer *tokenizer;
    ifp_sampler *sampler;
    ifp_probe *probe;
    ifp_engine *engine;
    ifp_batch_token *prompt;
    size_t prompt_length;
} completion;

static ifp_status encode_prompt(completion *c, const char *text, ifp_error *err)
{
    if (!*text)
        return ifp_fail(err, IFP_ERR_USAGE, "the prompt is empty");
    ifp_token *tokens;
    IFP_TRY(ifp_tokenizer_encode(c->tokenizer, text, strlen(text), IFP_ENCODE_ADD_SPECIAL, &tokens,
                                 &c->prompt_length, err));
    c->prompt = calloc(c->prompt_length, sizeof *c->prompt);
    for (size_t i = 0; c->prompt && i < c->prompt_length; i++)
        c->prompt[i] =
            (ifp_batch_token){.token = tokens[i], .wants_logits = i + 1 == c->prompt_length};
    free(tokens);
    return c->prompt ? IFP_OK : ifp_fail_memory(err);
}

/* The prompt is one pass, and each new token another. */
static ifp_status generate(completion *c, ifp_team *team, ifp_error *err)
{
    ifp_batch_token next = {.wants_logits = true};
    for (int made = 0; made < NEW_TOKENS; made++) {
        size_t count = made == 0 ? c->prompt_length : 1;
        IFP_TRY(ifp_engine_forward(c->engine, made == 0 ? c->prompt : &next, count, err));
        next.token = ifp_sampler_pick(c->sampler, ifp_engine_logits(c->engine, 0));
        ifp_string piece = ifp_tokenizer_piece(c->tokenizer, next.token, false);
        if (piece.length > 0)
            fwrite(piece.bytes, 1, piece.length, stdout);

        /* What this thread did alone since the pass becomes a step, which the others waited for. */
        uint64_t now = ifp_team_end_serial(team, IFP_STEP_SAMPLE);
        ifp_probe_pass_end(c->probe, count, now);
        if (ifp_tokenizer_is_end(c->tokenizer, next.token))
            break;
        if (made == 0)
            ifp_probe_phase_begin(c->probe, "decode", now);
    }
    putchar('\n');
    return IFP_OK;
}

/* Thread 0 of the team runs this, and the others work inside its calls. */
static ifp_status lead(ifp_team *team, void *context, ifp_error *err)
{
    completion *c = context;
    ifp_engine_options options = {.size = sizeof options,
                                  .sequences = 1,
                                  .context = c->prompt_length + NEW_TOKENS,
                                  .batch = c->prompt_length,
                                  .outputs = 1};
    ifp_probe_phase_begin(c->probe, "load", ifp_team_end_serial(team, IFP_STEP_OPEN));
    ifp_team_observe(team, ifp_probe_observer(c->probe));
    IFP_TRY(ifp_engine_create(team, c->model, &options, &c->engine, err));

    ifp_probe_phase_begin(c->probe, "prefill", ifp_team_end_serial(team, IFP_STEP_SETUP));
    return generate(c, team, err);
}

static void join(void *context, unsigned member, const char *place_cpus)
{
    ifp_probe_join(((completion *)context)->probe, member, place_cpus);
}

static ifp_status complete(completion *c, const char *source, const char *text, ifp_error *err)
{
    IFP_TRY(ifp_model_open(source, &c->model, err));
    const ifp_model_info *info = ifp_model_describe(c->model);
    IFP_TRY(ifp_tokenizer_open(&info->vocab, &c->tokenizer, err));
    IFP_TRY(encode_prompt(c, text, err));
    ifp_sampler_options sampling = ifp_sampler_defaults();
    IFP_TRY(ifp_sampler_create(&sampling, info->config.vocab_size, &c->sampler, err));

    unsigned threads = ifp_team_size_for(0); /* OMP_NUM_THREADS, or one a core */
    ifp_probe_options probe = {.size = sizeof probe,
                               .threads = threads,
                               .layers = (unsigned)info->config.layers,
                               .kernel_names = ifp_step_names(),
                               .kernel_count = IFP_STEP_KINDS};
    IFP_TRY(ifp_probe_open(&probe, &c->probe, err));
    ifp_probe_setting(c->probe, "model", "name", info->name);
    ifp_probe_setting(c->probe, "model", "synthetic", info->synthetic ? "yes" : "no");

    ifp_team_options team = {
        .size = sizeof team, .threads = threads, .lead = lead, .join = join, .context = c};
    return ifp_team_run(&team, err);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s MODEL PROMPT\n", argv[0]);
        return 2;
    }
    completion c = {0};
    ifp_error err;
    ifp_status status = complete(&c, argv[1], argv[2], &err);
    if (status != IFP_OK)
        fprintf(stderr, "%s: %s\n", argv[0], err.message);

    ifp_probe_await_reading(c.probe);
    ifp_probe_close(c.probe);
    ifp_engine_destroy(c.engine);
    ifp_sampler_destroy(c.sampler);
    ifp_tokenizer_close(c.tokenizer);
    ifp_model_close(c.model);
    free(c.prompt);
    return ifp_exit_code(status);
}
