/* An engine on a GPU. The back end does the work; this plans it, and turns its times into spans. */
#include "device.h"
#include "module.h"

#include <inferprof/clock.h>
#include <inferprof/limits.h>
#include <inferprof/text.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LOGIT_GROUP 32

struct ifp_on_gpu {
    const ifp_backend *backend;
    unsigned gpu_index;
    ifp_gpu *gpu;
    ifp_gpu_token *tokens; /* [batch]; NULL while there is no room */
    ifp_model_config config;
    ifp_gpu_plan weights;
    uint64_t host_bytes;  /* of the latest plan */
    ifp_clock_pair birth; /* for the rate of the ticks */
};

static ifp_status plan_weights(ifp_engine *engine, const ifp_model_info *info, unsigned threads,
                               ifp_error *err)
{
    if (threads > 1 || engine->options.weights.pages)
        return ifp_fail(err, IFP_ERR_USAGE,
                        "an engine on a GPU has one thread and its own weights");
    ifp_on_gpu *self = engine->on_gpu = calloc(1, sizeof *self);
    if (!self)
        return ifp_fail_memory(err);
    self->gpu_index = engine->options.gpu.gpu_index;
    self->birth = ifp_clock_pair_now();
    IFP_TRY(ifp_backend_for(self->gpu_index, &self->backend, err));
    IFP_TRY(ifp_backend_accept(self->backend, info, err));
    self->config = ifp_gpu_config_of(info);
    self->weights = self->backend->plan_weights(info);
    return IFP_OK;
}

static ifp_gpu_capacity capacity_of(const ifp_engine *engine)
{
    const ifp_engine_options *options = &engine->options;
    return (ifp_gpu_capacity){.sequences = options->sequences,
                              .context = options->context,
                              .batch = options->batch,
                              .outputs = options->outputs,
                              .timed = !engine->team || ifp_team_is_observed(engine->team)};
}

static ifp_engine_plan plan_capacity(ifp_engine *engine, unsigned threads)
{
    (void)threads;
    ifp_on_gpu *self = engine->on_gpu;
    ifp_gpu_capacity capacity = capacity_of(engine);
    ifp_gpu_plan plan = self->backend->plan(self->weights, &self->config, &capacity);
    self->host_bytes = plan.host_bytes;
    return (ifp_engine_plan){.isa = "cuda",
                             .weight_bytes = plan.weight_bytes,
                             .cache_bytes = plan.cache_bytes,
                             .buffer_bytes = plan.buffer_bytes};
}

static ifp_status check_host(const ifp_on_gpu *self, unsigned engines, ifp_error *err)
{
    ifp_limits limits = ifp_limits_read("");
    double needed = (double)self->host_bytes * engines;
    if (needed <= (double)limits.memory_available_bytes)
        return IFP_OK;
    return ifp_fail(err, IFP_ERR_MEMORY,
                    "too little memory: GPU %u needs %s on the host, and %s leaves %s; use fewer "
                    "tokens or sequences",
                    self->gpu_index, ifp_format_bytes(needed).text, limits.memory_bound,
                    ifp_format_bytes((double)limits.memory_available_bytes).text);
}

/* `weights` is how many bytes of them each of the engines has still to load. */
static ifp_status check_memory(const ifp_on_gpu *self, const ifp_engine_plan *plan, double weights,
                               unsigned engines, ifp_error *err)
{
    uint64_t free_bytes;
    IFP_TRY(self->backend->free_bytes(self->gpu_index, &free_bytes, err));
    double cache = (double)plan->cache_bytes;
    double needed = (weights + cache + (double)plan->buffer_bytes) * engines;
    if (needed <= (double)free_bytes)
        return check_host(self, engines, err);
    char who[64] = "this needs";
    if (engines > 1)
        snprintf(who, sizeof who, "the %u replicas that share it need", engines);
    return ifp_fail(err, IFP_ERR_MEMORY,
                    "too little memory on GPU %u: %s %s%s (%sweights %s, KV cache %s), and %s is "
                    "free; use %s%s",
                    self->gpu_index, who, ifp_format_bytes(needed).text,
                    weights > 0 ? "" : " beside the weights", engines > 1 ? "for each: " : "",
                    ifp_format_bytes((double)plan->weight_bytes).text, ifp_format_bytes(cache).text,
                    ifp_format_bytes((double)free_bytes).text,
                    engines > 1 ? "fewer replicas, or " : "",
                    weights > cache ? "a smaller model or type" : "fewer tokens or sequences");
}

static ifp_status check_all(const ifp_engine *engine, const ifp_engine_plan *plan, ifp_error *err)
{
    return check_memory(engine->on_gpu, plan, (double)plan->weight_bytes,
                        (unsigned)ifp_max_size(engine->options.gpu.sharers, 1), err);
}

static ifp_status check_capacity(const ifp_engine *engine, const ifp_engine_plan *plan,
                                 ifp_error *err)
{
    return check_memory(engine->on_gpu, plan, 0, 1, err);
}

static ifp_status load(ifp_engine *engine, const ifp_model *model, ifp_error *err)
{
    ifp_on_gpu *self = engine->on_gpu;
    ifp_gpu_source source = ifp_gpu_source_of(model);
    ifp_team_end_serial(engine->team, IFP_STEP_OPEN);
    IFP_TRY(self->backend->open(self->gpu_index, &source, &self->gpu, err));
    ifp_team_end_serial(engine->team, IFP_STEP_PACK);
    return IFP_OK;
}

static ifp_status reserve_capacity(ifp_engine *engine, ifp_error *err)
{
    ifp_on_gpu *self = engine->on_gpu;
    ifp_gpu_capacity capacity = capacity_of(engine);
    engine->lengths = calloc(capacity.sequences, sizeof *engine->lengths);
    self->tokens = calloc(capacity.batch, sizeof *self->tokens);
    if (!engine->lengths || !self->tokens)
        return ifp_fail_memory(err);
    IFP_TRY(self->backend->resize(self->gpu, &capacity, err));
    ifp_team_end_serial(engine->team, IFP_STEP_OPEN);
    return IFP_OK;
}

static void free_capacity(ifp_engine *engine)
{
    ifp_on_gpu *self = engine->on_gpu;
    if (!self)
        return;
    if (self->tokens)
        self->backend->resize(self->gpu, NULL, NULL);
    free(self->tokens);
    free(engine->lengths);
    self->tokens = NULL;
    engine->lengths = NULL;
}

static void release(ifp_engine *engine)
{
    ifp_on_gpu *self = engine->on_gpu;
    if (!self)
        return;
    if (self->gpu)
        self->backend->close(self->gpu);
    free(self);
}

/* The GPU's clock has no known offset from ours, so its steps are laid to end when we saw that. */
static void report_steps(const ifp_engine *engine, const ifp_gpu_pass *pass)
{
    if (pass->step_count == 0)
        return;
    ifp_clock_pair birth = engine->on_gpu->birth, now = ifp_clock_pair_now();
    double ticks_per_s = (double)(now.ticks - birth.ticks) / ifp_seconds(now.ns - birth.ns);
    double left_s = 0;
    for (size_t i = 0; i < pass->step_count; i++)
        left_s += pass->steps[i].time_s;
    /* The GPU's coarser clock can make a very short pass seem longer than our wait for it. */
    double waited = fmax(0, (double)(int64_t)(pass->done_ticks - pass->queued_ticks));
    if (left_s * ticks_per_s > waited)
        ticks_per_s = waited / left_s;

    ifp_span span = {.kernel = IFP_STEP_SETUP, .layer = IFP_NO_LAYER, .serial = true};
    for (size_t i = 0;; i++) {
        span.end = pass->done_ticks - (uint64_t)fmax(0, left_s * ticks_per_s);
        ifp_team_report_past(engine->team, span);
        if (i == pass->step_count)
            return;
        const ifp_gpu_step *step = &pass->steps[i];
        left_s -= step->time_s;
        span = (ifp_span){.kernel = (uint16_t)step->step,
                          .layer = step->layer,
                          .bytes = step->bytes,
                          .ops = step->ops};
    }
}

/* On the bits, and with a count that is known where it is inlined, this vectorises. */
static inline bool are_finite(const float *values, size_t count)
{
    const uint32_t exponent = 0x7f800000;
    uint32_t found = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, values + i, sizeof bits);
        found |= (bits & exponent) == exponent;
    }
    return !found;
}

/*
 * A token whose state is not finite spoils all its logits, and a bad row of the output matrix
 * spoils that logit of all tokens. So one whole token and the start of each show either, at a cost
 * that stays small beside a pass of many sequences.
 */
static bool logits_are_finite(const ifp_engine *engine)
{
    size_t vocab_size = engine->config.vocab_size, done = 0;
    bool finite = true;
    for (size_t i = 0; i < engine->outputs.count; i++)
        finite &=
            are_finite(ifp_buffer_row(engine->logits, i), ifp_min_size(vocab_size, LOGIT_GROUP));
    for (; done + LOGIT_GROUP <= vocab_size; done += LOGIT_GROUP)
        finite &= are_finite(engine->logits.values + done, LOGIT_GROUP);
    return finite && are_finite(engine->logits.values + done, vocab_size - done);
}

static ifp_status forward(ifp_engine *engine, const ifp_batch_token *tokens, size_t count,
                          ifp_error *err)
{
    ifp_on_gpu *self = engine->on_gpu;
    engine->outputs.count = 0;
    for (size_t i = 0; i < count; i++) {
        self->tokens[i] = (ifp_gpu_token){.token = tokens[i].token,
                                          .sequence = tokens[i].sequence,
                                          .position = engine->lengths[tokens[i].sequence]++,
                                          .wants_logits = tokens[i].wants_logits};
        engine->outputs.count += tokens[i].wants_logits;
    }
    ifp_gpu_pass pass;
    IFP_TRY(self->backend->forward(self->gpu, self->tokens, count,
                                   ifp_team_is_observed(engine->team), &pass, err));
    report_steps(engine, &pass);
    engine->logits = (ifp_float_rows){pass.logits, pass.logit_stride};
    if (engine->outputs.count == 0 || logits_are_finite(engine))
        return IFP_OK;
    engine->overflow =
        self->backend->find_overflow(self->gpu, engine->lengths, engine->options.sequences);
    IFP_TRY(ifp_engine_check_range(engine, err));
    return ifp_fail(err, IFP_ERR_FORMAT,
                    "the logits from GPU %u are not finite numbers; if the model works on the "
                    "CPU, the fault is in the GPU or in the CUDA back end",
                    self->gpu_index);
}

static ifp_status fan_out(ifp_engine *engine, size_t count, ifp_error *err)
{
    ifp_on_gpu *self = engine->on_gpu;
    ifp_gpu_pass pass;
    engine->outputs.count = 0; /* the logits last only until the back end's next call */
    IFP_TRY(self->backend->fan_out(self->gpu, count, engine->lengths[0],
                                   ifp_team_is_observed(engine->team), &pass, err));
    report_steps(engine, &pass);
    return IFP_OK;
}

const ifp_device ifp_gpu_device = {
    .plan_weights = plan_weights,
    .plan_capacity = plan_capacity,
    .check_all = check_all,
    .check_capacity = check_capacity,
    .load = load,
    .reserve_capacity = reserve_capacity,
    .free_capacity = free_capacity,
    .release = release,
    .forward = forward,
    .fan_out = fan_out,
};
