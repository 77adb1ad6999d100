/* What the keys alone tell of the KV cache, its windows, and the state of recurrent layers. */
#include "outline.h"

#include "architecture.h"

#include <math.h>
#include <string.h>

typedef struct {
    const char *architecture;
    double period;      /* one layer in so many sees every position: 0 for none, NAN if unknown */
    double window;      /* for a file that states none */
    bool full_is_first; /* in its period, rather than last */
} window_rule;

/* What llama.cpp takes for granted where a file has no pattern, in architectures that we lack. */
static const window_rule rules[] = {
    {"afmoe", .period = 4},
    {"cohere2", .period = 4},
    {"cohere2moe", .period = 4, .full_is_first = true},
    {"exaone-moe", .period = 4},
    {"exaone4", .period = 4},
    {"gemma2", .period = 2, .window = 4096},
    {"gemma3n", .period = 5},
    {"gptoss", .period = 2}, /* Ollama's name */
    {"lfm2", .period = 0},
    {"llama4", .period = NAN, .window = 8192}, /* it attends within chunks, which do not slide */
    {"mellum", .period = 4},
    {"olmo2", .period = 4},
    {"phimoe", .period = 1},
    {"plamo3", .period = 8},
    {"smallthinker", .period = 4, .full_is_first = true},
};

static window_rule rule_of(const ifp_model *model)
{
    const ifp_architecture *known = ifp_architecture_named(model->info.architecture);
    window_rule rule = {.period = known ? fmax((double)known->window_period, 1) : NAN};
    for (size_t i = 0; i < IFP_COUNT(rules); i++)
        if (strcmp(rules[i].architecture, model->info.architecture) == 0)
            rule = rules[i];
    rule.window = ifp_own_count(model, "attention.sliding_window", rule.window);
    return rule;
}

/* The pattern is a flag for each layer, or else a period. */
double ifp_layer_slides(const ifp_model *model, size_t layer)
{
    window_rule rule = rule_of(model);
    const ifp_metadata_entry *pattern = ifp_own_key(model, IFP_PATTERN_KEY);
    double value = ifp_layer_count(model, IFP_PATTERN_KEY, layer, rule.period);
    if (rule.window == 0)
        return 0;
    if (isnan(value))
        return NAN;
    if (pattern && pattern->type == IFP_VALUE_ARRAY)
        return value != 0;
    return value == 0 || fmod((double)layer, value) != (rule.full_is_first ? 0 : value - 1);
}

/* A layer that shares an earlier one's cache reads it all the same. */
static double cached_values(const ifp_model *model, size_t layer, bool sliding)
{
    double heads = ifp_layer_count(model, "attention.head_count", layer, NAN);
    double kv_heads = ifp_layer_count(model, "attention.head_count_kv", layer, heads);
    double usual = floor(model->outline.width / heads);
    double key = ifp_layer_count(model, "attention.key_length", layer, usual);
    double value = ifp_layer_count(model, "attention.value_length", layer, usual);
    if (sliding) {
        key = ifp_own_count(model, "attention.key_length_swa", key);
        value = ifp_own_count(model, "attention.value_length_swa", value);
    }
    if (ifp_own_key(model, "attention.key_length_mla"))
        value = 0; /* in latent attention, a value is the start of its key */
    return kv_heads == 0 ? 0 : kv_heads * (key + value);
}

/* Of one layer: its state proper, and the last inputs of its convolution. */
static double state_values(const ifp_model *model)
{
    double width = model->outline.width;
    double rwkv_head = ifp_own_count(model, "wkv.head_size", 0);
    double short_kernel = ifp_own_count(model, "shortconv.l_cache", 0);
    double kda_head = ifp_own_count(model, "kda.head_dim", 0);
    double past_inputs = fmax(ifp_own_count(model, "ssm.conv_kernel", 4) - 1, 0);
    if (rwkv_head != 0)
        return width * (rwkv_head + ifp_own_count(model, "token_shift_count", 2));
    if (short_kernel != 0)
        return width * (short_kernel - 1);
    if (kda_head != 0)
        return model->outline.heads * kda_head * (kda_head + 3 * past_inputs);
    double inner = ifp_own_count(model, "ssm.inner_size", NAN);
    double state = ifp_own_count(model, "ssm.state_size", NAN);
    return inner * state +
           past_inputs * (inner + 2 * ifp_own_count(model, "ssm.group_count", 0) * state);
}

void ifp_count_memory(const ifp_model *model, const ifp_layer_kind *layers, size_t layer_count,
                      ifp_model_work *work)
{
    window_rule rule = rule_of(model);
    for (size_t layer = 0; layer < layer_count; layer++) {
        if (layers[layer].recurs)
            ifp_count_state(work, state_values(model));
        if (!layers[layer].attends)
            continue;
        double sliding = ifp_layer_slides(model, layer);
        ifp_count_cache(work, cached_values(model, layer, sliding == 1), sliding);
    }
    work->window = work->far_position_bytes != work->position_bytes ? rule.window : 0;

    /* Sparse attention reads an index, and then the positions that it chose. */
    double chosen = ifp_own_count(model, "attention.indexer.top_k", 0);
    if (chosen != 0) {
        work->window = work->window > 0 ? fmin(work->window, chosen) : chosen;
        work->far_position_bytes = NAN;
    }
    if (isnan(work->window))
        work->position_bytes = NAN;
}
