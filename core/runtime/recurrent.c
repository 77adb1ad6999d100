/*
 * The gated delta net. An item takes all of one sequence's tokens through one value head, in order,
 * so the result does not depend on how they are divided among passes.
 */
#include "steps.h"

#include <math.h>
#include <string.h>

/* A smaller factor leaves nothing of the state, and would make slow subnormal numbers of it. */
#define LEAST_LOG_DECAY (-60.0F)

typedef struct {
    const ifp_pass *pass;
    const ifp_delta_net *shape;
    size_t head;
    size_t padded_head;
    size_t row_floats; /* of q, k and v */
} head_task;

static void divide_by_length(const head_task *t, float *values, float factor)
{
    const ifp_engine *engine = t->pass->engine;
    float length = sqrtf(engine->kernels.dot(values, values, t->padded_head));
    ifp_scale_into(values, values, factor / fmaxf(length, engine->config.rms_epsilon),
                   t->padded_head);
}

static float softplus(float x)
{
    return x > 20 ? x : log1pf(expf(x));
}

/* The token becomes row `slot` of the scratch's `mixed`. */
static ifp_delta_token prepare_token(const head_task *t, size_t token, size_t slot)
{
    const ifp_pass *pass = t->pass;
    const ifp_delta_net_weights *weights = &pass->weights->delta_net;
    size_t size = t->shape->head_size, kernel = t->shape->kernel;
    float *window = pass->scratch->unmixed + slot * t->row_floats;
    const float *channels = ifp_projected_part(pass, token, IFP_PART_QKV);
    for (size_t part = 0; part < 3; part++) {
        float *to = window + (kernel - 1) * t->row_floats + part * t->padded_head;
        memcpy(to, channels + ifp_delta_channel(t->shape, t->head, part), size * sizeof *to);
        memset(to + size, 0, (t->padded_head - size) * sizeof *to);
    }

    float *query = pass->scratch->mixed + slot * t->row_floats, *key = query + t->padded_head;
    pass->engine->kernels.convolve(window, weights->convolution + t->head * kernel * t->row_floats,
                                   kernel, query, t->row_floats);
    divide_by_length(t, query, 1 / sqrtf((float)size));
    divide_by_length(t, key, 1);

    float alpha = ifp_projected_part(pass, token, IFP_PART_ALPHA)[t->head];
    float beta = ifp_projected_part(pass, token, IFP_PART_BETA)[t->head];
    float log_decay = weights->decay[t->head] * softplus(alpha + weights->alpha_bias[t->head]);
    return (ifp_delta_token){.query = query,
                             .key = key,
                             .values = key + t->padded_head,
                             .decay = log_decay < LEAST_LOG_DECAY ? 0 : expf(log_decay),
                             .rate = 1 / (1 + expf(-beta))};
}

static void finish_token(const head_task *t, const ifp_placed_token *token, float *output)
{
    const ifp_pass *pass = t->pass;
    const ifp_engine *engine = pass->engine;
    size_t row = pass->set == pass->projected ? token->batch_index : token->output_index;
    if (row == IFP_NO_INDEX)
        return;
    size_t size = t->shape->head_size;
    engine->kernels.rms_norm(output, pass->weights->delta_net.norm, engine->config.rms_epsilon,
                             output, size);
    float *gate = output - t->padded_head; /* the key has served */
    memcpy(gate, ifp_projected_part(pass, token->batch_index, IFP_PART_DELTA_GATE) + t->head * size,
           size * sizeof *gate);
    engine->kernels.swiglu(gate, output, t->padded_head);
    memcpy(ifp_buffer_row(engine->attended, row) + t->head * size, gate, size * sizeof *gate);
}

static void run_head(const head_task *t, uint32_t first)
{
    const ifp_pass *pass = t->pass;
    const ifp_engine *engine = pass->engine;
    const ifp_layer_cache *cache = &engine->cache.layers[pass->layer];
    const ifp_placed_token *tokens = engine->all.tokens;
    size_t size = t->shape->head_size;
    float *state = ifp_cache_head(&engine->cache, cache, tokens[first].sequence, t->head);
    float *past = state + size * t->padded_head;
    size_t past_bytes = (t->shape->kernel - 1) * t->row_floats * sizeof *past;
    if (tokens[first].position == 0)
        memset(state, 0, cache->head_bytes);

    while (first != IFP_NO_INDEX) {
        ifp_delta_token block[IFP_DELTA_TOKENS];
        size_t count = 0;
        memcpy(pass->scratch->unmixed, past, past_bytes);
        for (uint32_t i = first; i != IFP_NO_INDEX && count < IFP_COUNT(block);
             i = tokens[i].next) {
            block[count] = prepare_token(t, i, count);
            count++;
        }
        memcpy(past, pass->scratch->unmixed + count * t->row_floats, past_bytes);
        engine->kernels.delta_rule(state, size, block, count);
        for (size_t i = 0; i < count; i++, first = tokens[first].next)
            finish_token(t, &tokens[first], block[i].values);
        /* The state's decay, three products with it, and the convolution. */
        pass->worker->ops += count * (7 * size + 6 * t->shape->kernel) * size;
    }
    pass->worker->bytes += cache->head_bytes;
}

void ifp_step_recurrent(const ifp_pass *pass)
{
    const ifp_engine *engine = pass->engine;
    const ifp_delta_net *shape = &pass->weights->shape.delta_net;
    size_t padded_head = ifp_whole_panels(shape->head_size);
    size_t sequences = engine->first_count;
    for (size_t item; ifp_worker_take(pass->worker, shape->value_heads * sequences, &item);)
        run_head(&(head_task){pass, shape, item / sequences, padded_head, 3 * padded_head},
                 engine->firsts[item % sequences]);
    ifp_worker_end_step(pass->worker, IFP_STEP_RECURRENT, pass->layer);
}
