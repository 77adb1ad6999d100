#include "pair.h"

#include <inferprof/checked.h>
#include <inferprof/isa.h>
#include <inferprof/random.h>
#include <math.h>
#include <string.h>

typedef struct {
    pair_trial *trial;
    size_t vocab_size;
    ifp_gpu *gpu;
    ifp_engine *cpu;
    ifp_team *team;
    uint32_t lengths[PAIR_MAX_SEQUENCES];
    uint64_t random;
} pair;

static size_t outputs_of(const pair_step *step)
{
    return step->every ? ifp_div_up(step->tokens, step->every) : 0;
}

/* The room is no larger than its passes need, so that a memory checker sees any overrun. */
static ifp_status make_room(pair *self, const pair_step *step, ifp_error *err)
{
    ifp_gpu_capacity room = {step->sequences, step->tokens, .batch = 1, .outputs = 1};
    for (step++; step->action != PAIR_END && step->action != PAIR_ROOM; step++) {
        if (step->action == PAIR_PASS) {
            room.batch = ifp_max_size(room.batch, step->tokens);
            room.outputs = ifp_max_size(room.outputs, outputs_of(step));
        }
    }
    /* The GPU does not round the inputs of BF16 weights, as that set would. */
    ifp_engine_options options = {.isa = ifp_isa_runs(IFP_ISA_AVX512_BF16) ? "avx512" : NULL,
                                  .sequences = room.sequences,
                                  .context = room.context,
                                  .batch = room.batch,
                                  .outputs = room.outputs};
    memset(self->lengths, 0, sizeof self->lengths);
    IFP_TRY(self->trial->backend->resize(self->gpu, &room, err));
    ifp_engine_plan plan;
    return self->cpu
               ? ifp_engine_resize(self->cpu, &options, &plan, err)
               : ifp_engine_create(self->team, self->trial->cpu_model, &options, &self->cpu, err);
}

static double relative_error(const float *actual, const float *expected, size_t count)
{
    double error = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        error += pow((double)actual[i] - expected[i], 2);
        size += pow(expected[i], 2);
    }
    return isfinite(error / size) ? sqrt(error / size) : INFINITY;
}

static ifp_status check_times(const ifp_gpu_pass *pass, bool timed, ifp_error *err)
{
    if ((pass->step_count > 0) != timed)
        return ifp_fail(err, IFP_ERR_SYSTEM, "a pass that was %s has %zu steps",
                        timed ? "timed" : "not timed", pass->step_count);
    for (size_t i = 0; i < pass->step_count; i++) {
        if (!(pass->steps[i].time_s >= 0 && isfinite(pass->steps[i].time_s)))
            return ifp_fail(err, IFP_ERR_SYSTEM, "step %zu took %g s", i, pass->steps[i].time_s);
    }
    return IFP_OK;
}

static ifp_status run_pass(pair *self, const pair_step *step, bool timed, ifp_error *err)
{
    ifp_batch_token cpu_tokens[PAIR_MAX_TOKENS];
    ifp_gpu_token gpu_tokens[PAIR_MAX_TOKENS];
    for (size_t i = 0, left = step->tokens - 1; i < step->tokens; i++, left--) {
        ifp_token token = (ifp_token)(ifp_random_next(&self->random) % self->vocab_size);
        uint32_t sequence = (uint32_t)(left % step->sequences);
        bool wants_logits = step->every && left % step->every == 0;
        cpu_tokens[i] = (ifp_batch_token){token, sequence, wants_logits};
        gpu_tokens[i] = (ifp_gpu_token){token, sequence, self->lengths[sequence]++, wants_logits};
    }
    ifp_gpu_pass pass;
    pair_trial *trial = self->trial;
    IFP_TRY(ifp_engine_forward(self->cpu, cpu_tokens, step->tokens, err));
    IFP_TRY(trial->backend->forward(self->gpu, gpu_tokens, step->tokens, timed, &pass, err));
    for (size_t i = 0; i < outputs_of(step); i++, trial->compared_tokens++) {
        float *logits = pass.logits + i * pass.logit_stride;
        trial->error = fmax(trial->error, relative_error(logits, ifp_engine_logits(self->cpu, i),
                                                         self->vocab_size));
    }
    return check_times(&pass, timed, err);
}

static ifp_status fan_out(pair *self, size_t sequences, bool timed, ifp_error *err)
{
    ifp_gpu_pass pass;
    for (size_t i = 1; i < sequences; i++)
        self->lengths[i] = self->lengths[0];
    IFP_TRY(ifp_engine_fan_out(self->cpu, sequences, err));
    IFP_TRY(
        self->trial->backend->fan_out(self->gpu, sequences, self->lengths[0], timed, &pass, err));
    return check_times(&pass, timed, err);
}

static ifp_status run_step(pair *self, const pair_step *step, ifp_error *err)
{
    bool timed = (step - self->trial->steps) % 2 == 0;
    if (step->action == PAIR_ROOM)
        return make_room(self, step, err);
    if (step->action == PAIR_PASS)
        return run_pass(self, step, timed, err);
    if (step->action == PAIR_FAN_OUT)
        return fan_out(self, step->sequences, timed, err);
    self->lengths[0] = (uint32_t)step->tokens;
    ifp_engine_truncate(self->cpu, 0, step->tokens);
    return IFP_OK;
}

static ifp_status lead(ifp_team *team, void *context, ifp_error *err)
{
    pair_trial *trial = context;
    ifp_gpu_source source = ifp_gpu_source_of(trial->model);
    pair self = {.trial = trial, .vocab_size = source.info->config.vocab_size, .team = team};
    IFP_TRY(trial->backend->open(0, &source, &self.gpu, err));
    ifp_status status = IFP_OK;
    for (const pair_step *step = trial->steps; status == IFP_OK && step->action != PAIR_END; step++)
        status = run_step(&self, step, err);
    ifp_engine_destroy(self.cpu);
    trial->backend->close(self.gpu);
    return status;
}

ifp_status pair_run(pair_trial *trial, ifp_error *err)
{
    ifp_team_options options = {.threads = 1, .lead = lead, .context = trial};
    return ifp_team_run(&options, err);
}
