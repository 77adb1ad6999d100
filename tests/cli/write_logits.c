/*
 * write_logits MODEL CONTEXT THREADS BATCH SEQUENCES < tokens > logits
 *
 * Reads int32 tokens, and writes the float32 logits of every position. With several sequences they
 * go in the last, while the others get other tokens in the same passes.
 */
#include <inferprof/engine.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_TOKENS = 4096
};

typedef struct {
    ifp_model *model;
    ifp_engine_options options;
    ifp_token tokens[MAX_TOKENS];
    size_t count;
} job;

static ifp_status write_all(const job *work, ifp_engine *engine, ifp_error *err)
{
    static ifp_batch_token batch[IFP_MAX_BATCH];
    const size_t sequences = work->options.sequences, total = work->count * sequences;
    const size_t vocab_size = ifp_model_describe(work->model)->config.vocab_size;
    for (size_t next = 0; next < total;) {
        size_t count = 0, outputs = 0;
        for (; count < work->options.batch && next < total; count++, next++) {
            const size_t sequence = next % sequences, shift = sequences - 1 - sequence;
            const ifp_token token = work->tokens[(next / sequences + shift) % work->count];
            batch[count] = (ifp_batch_token){token, (uint32_t)sequence, shift == 0};
            outputs += shift == 0;
        }
        IFP_TRY(ifp_engine_forward(engine, batch, count, err));
        for (size_t i = 0; i < outputs; i++)
            fwrite(ifp_engine_logits(engine, i), sizeof(float), vocab_size, stdout);
    }
    return IFP_OK;
}

static ifp_status lead(ifp_team *team, void *context, ifp_error *err)
{
    const job *work = context;
    ifp_engine *engine = NULL;
    IFP_TRY(ifp_engine_create(team, work->model, &work->options, &engine, err));
    const ifp_status status = write_all(work, engine, err);
    ifp_engine_destroy(engine);
    return status;
}

static size_t number(const char *text)
{
    return strtoul(text, NULL, 10);
}

int main(int argc, char **argv)
{
    static job work;
    if (argc != 6)
        return 2;
    work.options = (ifp_engine_options){.context = number(argv[2]),
                                        .batch = number(argv[4]),
                                        .outputs = number(argv[4]),
                                        .sequences = number(argv[5])};
    work.count = fread(work.tokens, sizeof *work.tokens, MAX_TOKENS, stdin);
    const ifp_team_options team = {
        .threads = (unsigned)number(argv[3]), .lead = lead, .context = &work};
    ifp_error err;
    ifp_status status = ifp_model_open(argv[1], &work.model, &err);
    if (status == IFP_OK)
        status = ifp_team_run(&team, &err);
    if (status != IFP_OK)
        fprintf(stderr, "%s\n", err.message);
    ifp_model_close(work.model);
    return status != IFP_OK;
}
