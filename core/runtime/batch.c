/* From a caller's batch to the token sets of a pass. */
#include "device.h"

#include <math.h>

static ifp_status check_tokens(const ifp_engine *engine, const ifp_batch_token *tokens,
                               size_t count, ifp_error *err)
{
    const ifp_engine_options *options = &engine->options;
    size_t outputs = 0;
    if (count == 0 || count > options->batch)
        return ifp_fail(err, IFP_ERR_USAGE, "a batch of %zu tokens; this engine takes 1 to %zu",
                        count, options->batch);
    for (size_t i = 0; i < count; i++) {
        if (tokens[i].token < 0 || (size_t)tokens[i].token >= engine->config.vocab_size)
            return ifp_fail(err, IFP_ERR_USAGE, "token %d is outside the vocabulary of %zu",
                            tokens[i].token, engine->config.vocab_size);
        if (tokens[i].sequence >= options->sequences)
            return ifp_fail(err, IFP_ERR_USAGE, "no sequence %u: this engine holds %zu",
                            tokens[i].sequence, options->sequences);
        outputs += tokens[i].wants_logits;
    }
    if (outputs > options->outputs)
        return ifp_fail(err, IFP_ERR_USAGE, "%zu tokens want logits; this engine has room for %zu",
                        outputs, options->outputs);
    return IFP_OK;
}

static void take_back(ifp_engine *engine, const ifp_batch_token *tokens, size_t count)
{
    for (size_t i = 0; i < count; i++)
        engine->lengths[tokens[i].sequence]--;
}

static ifp_status check_capacity(ifp_engine *engine, const ifp_batch_token *tokens, size_t count,
                                 ifp_error *err)
{
    size_t fitted = 0;
    while (fitted < count && engine->lengths[tokens[fitted].sequence] < engine->options.context)
        engine->lengths[tokens[fitted++].sequence]++;
    take_back(engine, tokens, fitted);
    if (fitted < count)
        return ifp_fail(err, IFP_ERR_LIMIT, "sequence %u would pass the context of %zu tokens",
                        tokens[fitted].sequence, engine->options.context);
    return IFP_OK;
}

static void find_runs(ifp_token_set *set, size_t longest)
{
    set->run_count = 0;
    for (size_t first = 0, count; first < set->count; first += count) {
        const ifp_placed_token *tokens = set->tokens + first;
        for (count = 1; count < longest && first + count < set->count; count++) {
            if (tokens[count].sequence != tokens[0].sequence ||
                tokens[count].position != tokens[0].position + count)
                break;
        }
        set->runs[set->run_count++] = (ifp_token_run){.first = first, .count = count};
    }
}

static void link_sequences(ifp_engine *engine)
{
    ifp_placed_token *tokens = engine->all.tokens;
    for (size_t i = engine->all.count; i-- > 0;) {
        uint32_t *earliest = &engine->earliest[tokens[i].sequence];
        bool is_last = tokens[i].position + 1 == engine->lengths[tokens[i].sequence];
        tokens[i].next = is_last ? IFP_NO_INDEX : *earliest;
        *earliest = (uint32_t)i;
    }
    engine->first_count = 0;
    for (uint32_t i = 0; i < engine->all.count; i++) {
        if (engine->earliest[tokens[i].sequence] == i)
            engine->firsts[engine->first_count++] = i;
    }
}

static void suppress_tokens(ifp_engine *engine)
{
    for (size_t output = 0; output < engine->outputs.count; output++) {
        for (size_t i = 0; i < engine->weights.suppressed_count; i++)
            ifp_buffer_row(engine->logits, output)[engine->weights.suppressed[i]] = -INFINITY;
    }
}

ifp_status ifp_cpu_forward(ifp_engine *engine, const ifp_batch_token *tokens, size_t count,
                           ifp_error *err)
{
    (void)err;
    engine->all.count = count;
    engine->outputs.count = 0;
    for (size_t i = 0; i < count; i++) {
        ifp_placed_token placed = {.token = tokens[i].token,
                                   .sequence = tokens[i].sequence,
                                   .position = engine->lengths[tokens[i].sequence]++,
                                   .batch_index = (uint32_t)i,
                                   .output_index = tokens[i].wants_logits
                                                       ? (uint32_t)engine->outputs.count
                                                       : IFP_NO_INDEX};
        engine->all.tokens[i] = placed;
        if (tokens[i].wants_logits)
            engine->outputs.tokens[engine->outputs.count++] = placed;
    }
    link_sequences(engine);
    find_runs(&engine->all, engine->run_tokens);
    find_runs(&engine->outputs, engine->run_tokens);
    ifp_team_size_to(engine->team, count);
    ifp_team_dispatch(engine->team, IFP_STEP_SETUP, ifp_forward, engine);
    suppress_tokens(engine);
    return IFP_OK;
}

ifp_status ifp_engine_forward(ifp_engine *engine, const ifp_batch_token *tokens, size_t count,
                              ifp_error *err)
{
    IFP_TRY(check_tokens(engine, tokens, count, err));
    IFP_TRY(check_capacity(engine, tokens, count, err));
    engine->overflow = 0;
    ifp_status status = engine->device->forward(engine, tokens, count, err);
    if (status != IFP_OK) {
        take_back(engine, tokens, count);
        engine->outputs.count = 0;
    }
    return status;
}

ifp_status ifp_engine_check_range(const ifp_engine *engine, ifp_error *err)
{
    unsigned overflow = engine->overflow;
    if (overflow == 0)
        return IFP_OK;
    return ifp_fail(
        err, IFP_ERR_LIMIT,
        "the KV cache overflowed: a key or value of layer %u is past 65504, the largest "
        "number in F16, which is the cache's only type; this model needs an engine "
        "with a BF16 or F32 cache",
        overflow - 1);
}

const float *ifp_engine_logits(const ifp_engine *engine, size_t index)
{
    return index < engine->outputs.count ? ifp_buffer_row(engine->logits, index) : NULL;
}
