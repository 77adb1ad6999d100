/* Before a GPU is used, it must match the CPU on tiny models of the same kind as the user's. */
#include "device.h"
#include "module.h"

#include <inferprof/random.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

enum {
    PROMPT_TOKENS = IFP_BACKEND_FEW_TOKENS + 1,
    DECODED_TOKENS = 3,
    SCORED_PROMPT_TOKENS = 2,
    SCORED_TOKENS = SCORED_PROMPT_TOKENS + DECODED_TOKENS,
    VOCAB_SIZE = 100,
    LEAST_WIDTH = 64,
};

/*
 * Of the size of a token's logits, both as root mean squares. With quantised weights each side may
 * round its inputs to 8 bits; with floats there are only TF32 and the F16 cache. Over all
 * built-in shapes, the emulated kernels differ from the CPU by up to 3% and 0.07%.
 */
#define QUANTIZED_TOLERANCE 0.04
#define FLOAT_TOLERANCE 0.005

typedef struct {
    const ifp_model *model;
    ifp_gpu_choice gpu;
    float logits[SCORED_TOKENS][VOCAB_SIZE];
} trial;

static ifp_status run_passes(ifp_engine *engine, trial *t, ifp_error *err)
{
    ifp_batch_token tokens[PROMPT_TOKENS + DECODED_TOKENS];
    for (size_t i = 0; i < IFP_COUNT(tokens); i++)
        tokens[i] = (ifp_batch_token){.token = (ifp_token)(ifp_mix64(i) % VOCAB_SIZE),
                                      .wants_logits = i + SCORED_PROMPT_TOKENS >= PROMPT_TOKENS};
    size_t scored = 0;
    for (size_t done = 0, count; done < IFP_COUNT(tokens); done += count) {
        count = done == 0 ? PROMPT_TOKENS : 1;
        IFP_TRY(ifp_engine_forward(engine, tokens + done, count, err));
        for (size_t i = 0; i < engine->outputs.count; i++)
            memcpy(t->logits[scored++], ifp_buffer_row(engine->logits, i), sizeof *t->logits);
    }
    return IFP_OK;
}

static ifp_status lead(ifp_team *team, void *context, ifp_error *err)
{
    trial *t = context;
    ifp_engine_options options = {.sequences = 1,
                                  .context = PROMPT_TOKENS + DECODED_TOKENS,
                                  .batch = PROMPT_TOKENS,
                                  .outputs = SCORED_PROMPT_TOKENS,
                                  .gpu = t->gpu};
    ifp_engine *engine;
    IFP_TRY(ifp_engine_build(team, t->model, &options, &engine, err));
    ifp_status status = run_passes(engine, t, err);
    ifp_engine_destroy(engine);
    return status;
}

/* A team of its own keeps the trial out of the caller's spans. */
static ifp_status run_trial(trial *t, ifp_error *err)
{
    ifp_team_options team = {.threads = 1, .lead = lead, .context = t};
    return ifp_team_run(&team, err);
}

static double relative_error(const float *found, const float *expected)
{
    double errors = 0, squares = 0;
    for (size_t i = 0; i < VOCAB_SIZE; i++) {
        errors += pow((double)found[i] - expected[i], 2);
        squares += pow(expected[i], 2);
    }
    return sqrt(errors / squares);
}

static ifp_status compare(const ifp_model *model, const ifp_type_info *type, unsigned gpu_index,
                          ifp_error *err)
{
    trial cpu = {.model = model},
          gpu = {.model = model, .gpu = {.used = true, .gpu_index = gpu_index}};
    IFP_TRY(run_trial(&cpu, err));
    IFP_TRY(run_trial(&gpu, err));
    double tolerance = ifp_is_quantized(type) ? QUANTIZED_TOLERANCE : FLOAT_TOLERANCE;
    for (size_t i = 0; i < SCORED_TOKENS; i++) {
        double error = relative_error(gpu.logits[i], cpu.logits[i]);
        if (!(error <= tolerance))
            return ifp_fail(err, IFP_ERR_SYSTEM,
                            "its logits in %s differ from the CPU's by %.2f%%, where rounding "
                            "explains at most %.2f%%",
                            i < SCORED_PROMPT_TOKENS ? "prefill" : "decode", 100 * error,
                            100 * tolerance);
    }
    return IFP_OK;
}

/* It keeps the user's heads and rotation, on which the kernels' paths depend. */
static ifp_status check_type(const ifp_model_info *info, const ifp_type_info *type,
                             unsigned gpu_index, ifp_error *err)
{
    ifp_shape shape = {.name = "self-check",
                       .config = info->config,
                       .tied = info->embedding == info->output,
                       .rope_divisors = info->ropes[0].divisors != NULL,
                       .architecture = info->architecture};
    shape.config.layers = shape.config.kv_heads = 1;
    shape.config.heads = info->config.heads > info->config.kv_heads ? 2 : 1;
    shape.config.width = shape.config.ffn_width = ifp_max_size(type->block_weights, LEAST_WIDTH);
    shape.config.vocab_size = VOCAB_SIZE;
    ifp_model *model;
    IFP_TRY(ifp_model_open_synthetic(&shape, type, &model, err));
    ifp_error cause;
    ifp_status status = compare(model, type, gpu_index, &cause);
    ifp_model_close(model);
    if (status == IFP_OK)
        return IFP_OK;
    if (status == IFP_ERR_UNSUPPORTED) /* a GPU that cannot be used has not failed a check */
        return ifp_fail(err, status, "%s", cause.message);
    return ifp_fail(err, status == IFP_ERR_MEMORY ? IFP_ERR_MEMORY : IFP_ERR_SYSTEM,
                    "GPU %u failed its self-check on a tiny %s model in %s, so nothing was run: %s",
                    gpu_index, info->architecture, type->name, cause.message);
}

static ifp_status check_type_once(const ifp_model_info *info, const ifp_type_info *type,
                                  unsigned gpu_index, ifp_error *err)
{
    static char passed[256][64]; /* once it is full, new kinds are checked every time */
    static size_t count;
    char kind[sizeof *passed];
    snprintf(kind, sizeof kind, "%u %s %s %zu %zu", gpu_index, type->name, info->architecture,
             info->config.head_size, info->config.rope_size);
    for (size_t i = 0; i < count; i++)
        if (strcmp(passed[i], kind) == 0)
            return IFP_OK;
    IFP_TRY(check_type(info, type, gpu_index, err));
    if (count < IFP_COUNT(passed))
        memcpy(passed[count++], kind, sizeof kind);
    return IFP_OK;
}

ifp_status ifp_self_check(const ifp_model_info *info, unsigned gpu_index, ifp_error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const ifp_backend *backend;
    IFP_TRY(ifp_backend_for(gpu_index, &backend, err)); /* a missing GPU has not failed a check */
    IFP_TRY(ifp_backend_accept(backend, info, err));
    ifp_status status = IFP_OK;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < info->tensor_count && status == IFP_OK; i++)
        if (info->tensors[i].rows > 1)
            status = check_type_once(info, info->tensors[i].type, gpu_index, err);
    /* Rounding hides far less with floats, so this is the sharper check of attention and norms. */
    if (status == IFP_OK)
        status = check_type_once(info, ifp_type_lookup(IFP_TYPE_F32), gpu_index, err);
    pthread_mutex_unlock(&lock);
    return status;
}
