#include "trial.h"

#include <inferprof/random.h>

const ifp_shape grouped = {.config = CONFIG(96, 160, 6, 2, 16, 16, 1), .tied = true};

ifp_shape tiny(const char *name)
{
    size_t count;
    const ifp_shape *shapes = ifp_shapes(&count);
    while (count > 0 && strcmp(shapes[count - 1].name, name) != 0)
        count--;
    require(count > 0, "no shape %s", name);
    ifp_shape shape = shapes[count - 1];
    shape.config.vocab_size = VOCAB;
    return shape;
}

ifp_token tokens[TOKENS];

int make_tokens(void **state)
{
    (void)state;
    uint64_t seed = 7;
    for (size_t i = 0; i < TOKENS; i++)
        tokens[i] = (ifp_token)(ifp_random_next(&seed) % VOCAB);
    return 0;
}

/* The linker wraps the function that makes an engine's table. */
const ifp_kernels *stand_in;
void real_kernels_make(ifp_isa isa, ifp_kernels *out) __asm__("__real_ifp_kernels_make");
void wrapped_kernels_make(ifp_isa isa, ifp_kernels *out) __asm__("__wrap_ifp_kernels_make");

void wrapped_kernels_make(ifp_isa isa, ifp_kernels *out)
{
    if (stand_in)
        *out = *stand_in;
    else
        real_kernels_make(isa, out);
}

/* While it is set, a team's members seem to be on these NUMA nodes. */
static const int *seeming_nodes;
bool wrapped_has_nodes(void) __asm__("__wrap_ifp_has_several_numa_nodes");
void real_team_group(ifp_team *team, const int *nodes) __asm__("__real_ifp_team_group");
void wrapped_team_group(ifp_team *team, const int *nodes) __asm__("__wrap_ifp_team_group");

bool wrapped_has_nodes(void)
{
    return seeming_nodes != NULL;
}

void wrapped_team_group(ifp_team *team, const int *nodes)
{
    (void)nodes;
    real_team_group(team, seeming_nodes);
    seeming_nodes = NULL;
}

static ifp_status run_pass(trial *t, ifp_engine *engine, size_t first, size_t count, ifp_error *err)
{
    ifp_batch_token batch[2 * TOKENS] = {0};
    size_t used = 0;
    for (size_t i = first; i < first + count; i++) {
        batch[used++] = (ifp_batch_token){tokens[i], (uint32_t)t->bystanders,
                                          t->every == 0 || (i + 1) % t->every == 0};
        if (t->bystanders > 0 && i % 3 != 0)
            batch[used++] = (ifp_batch_token){tokens[TOKENS - 1 - i], (uint32_t)(i % t->bystanders),
                                              i % 2 == 0};
    }
    IFP_TRY(ifp_engine_forward(engine, batch, used, err));
    for (size_t i = 0, output = 0, position = first; i < used; i++) {
        const float *logits = batch[i].wants_logits ? ifp_engine_logits(engine, output++) : NULL;
        if (batch[i].sequence != t->bystanders)
            continue;
        if (logits)
            memcpy(t->logits + position * VOCAB, logits, VOCAB * sizeof *logits);
        position++;
    }
    return IFP_OK;
}

static ifp_status lead_trial(ifp_team *team, void *context, ifp_error *err)
{
    trial *t = context;
    size_t batch = t->bystanders > 0 ? 2 * t->batch : t->batch;
    ifp_engine_options options = {.isa = t->isa,
                                  .sequences = t->bystanders + 1,
                                  .context = TOKENS,
                                  .batch = batch,
                                  .outputs = batch};
    ifp_engine *engine;
    IFP_TRY(ifp_engine_create(team, t->model, &options, &engine, err));
    /* What a sequence held before must leave no trace. */
    ifp_status status = run_pass(t, engine, TOKENS - t->batch, t->batch, err);
    for (size_t sequence = 0; sequence <= t->bystanders; sequence++)
        ifp_engine_truncate(engine, sequence, 0);
    ifp_team_observe(team, t->observer);
    for (size_t done = 0; status == IFP_OK && done < TOKENS; done += t->batch)
        status = run_pass(t, engine, done, ifp_min_size(t->batch, TOKENS - done), err);
    ifp_engine_destroy(engine);
    return status;
}

static void join_probe(void *context, unsigned member, const char *cpus)
{
    ifp_probe_join(((trial *)context)->probe, member, cpus);
}

float *run_trial(trial t)
{
    t.logits = calloc((size_t)TOKENS * VOCAB, sizeof *t.logits);
    require(t.logits, "%s", "out of memory");
    ifp_team_options options = {.threads = t.threads,
                                .batch_threads = t.batch_threads,
                                .lead = lead_trial,
                                .join = join_probe,
                                .context = &t};
    seeming_nodes = t.nodes;
    assert_ok(ifp_team_run(&options, &test_error));
    assert_null(seeming_nodes);
    return t.logits;
}

ifp_model *open_shape(const ifp_shape *shape, ifp_tensor_type type)
{
    ifp_model *model;
    assert_ok(ifp_model_open_synthetic(shape, ifp_type_lookup(type), &model, &test_error));
    return model;
}
