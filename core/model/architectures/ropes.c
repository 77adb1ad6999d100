/* A model's rotary position embeddings, from its keys. */
#include "builder.h"

#include <math.h>
#include <string.h>

#define GAIN_KEY "rope.scaling.attn_factor"
#define SECTIONS_KEY "rope.dimension_sections"
#define LONG_DIVISORS_NAME "rope_factors_long.weight"
/* YaRN keeps the pairs that turn this often in the original context, and slows those below that. */
#define YARN_FAST_TURNS 32
#define YARN_SLOW_TURNS 1

static double pair_that_turns(const ifp_rope *rope, double turns)
{
    return (double)rope->size / 2 * log((double)rope->original_context / (2 * M_PI * turns)) /
           log((double)rope->base);
}

/* The ends are whole pairs, as in llama.cpp. */
static void place_ramp(ifp_rope *rope)
{
    rope->ramp_start = (float)fmax(floor(pair_that_turns(rope, YARN_FAST_TURNS)), 0);
    rope->ramp_end =
        (float)fmin(ceil(pair_that_turns(rope, YARN_SLOW_TURNS)), (double)rope->size - 1);
}

ifp_rope ifp_describe_rope(ifp_model_builder *builder)
{
    const ifp_model_config *config = builder->config;
    const char *scaling = ifp_text_key(builder, "rope.scaling.type", "linear");
    ifp_rope rope = {.size = config->rope_size,
                     .halves = builder->model->architecture->rotates_halves,
                     .base = config->rope_base,
                     .gain = ifp_factor_key(builder, GAIN_KEY, 1),
                     .scale = config->rope_scale,
                     .yarn = strcmp(scaling, "yarn") == 0};
    rope.original_context =
        ifp_count_key(builder, "rope.scaling.original_context_length", 0, INT32_MAX);
    if (rope.original_context == 0)
        rope.original_context = config->train_context;
    if (rope.yarn) {
        place_ramp(&rope);
        rope.gain *= 1 + logf(fmaxf(rope.scale, 1)) / 10;
    }
    if (ifp_has_tensor(builder, LONG_DIVISORS_NAME, strcmp(scaling, "longrope") == 0)) {
        rope.long_divisors = ifp_take_vector(builder, LONG_DIVISORS_NAME, rope.size / 2);
        rope.divisors = ifp_take_vector(builder, "rope_factors_short.weight", rope.size / 2);
    } else if (ifp_has_tensor(builder, IFP_ROPE_DIVISORS_NAME, false)) {
        rope.divisors = ifp_take_vector(builder, IFP_ROPE_DIVISORS_NAME, rope.size / 2);
    }
    return rope;
}

void ifp_describe_sliding_rope(ifp_model_builder *builder, float usual_base, bool scaled)
{
    ifp_model_info *info = &builder->model->info;
    ifp_rope *rope = &info->ropes[1];
    info->rope_count = 2;
    *rope = scaled ? info->ropes[0]
                   : (ifp_rope){.halves = info->ropes[0].halves,
                                .gain = ifp_factor_key(builder, GAIN_KEY, 1),
                                .scale = 1};
    rope->base = ifp_factor_key(builder, "rope.freq_base_swa", usual_base);
    rope->size =
        ifp_count_key(builder, "rope.dimension_count_swa", info->ropes[0].size, IFP_MAX_HEAD_SIZE);
    if (rope->divisors && rope->size != info->ropes[0].size)
        ifp_builder_fail(builder, IFP_ERR_UNSUPPORTED,
                         "ropes of two sizes cannot share their divisors");
    if (rope->yarn)
        place_ramp(rope);
}

/*
 * Each pair belongs to one of four sections. For text, the first three turn by the token's position
 * and the fourth not at all.
 */
void ifp_check_rope_sections(ifp_model_builder *builder, bool interleaved)
{
    const ifp_metadata_entry *entry = ifp_use_key(builder, SECTIONS_KEY);
    double sections[4], period = 0;
    for (size_t i = 0; i < IFP_COUNT(sections); i++) {
        sections[i] = entry ? fmax(ifp_metadata_item(entry, i), 0) : 0;
        period += sections[i];
    }
    for (size_t pair = 0; period > 0 && pair < builder->config->rope_size / 2; pair++) {
        size_t at = (size_t)fmod((double)pair, period);
        if ((double)at >= (interleaved ? 3 * sections[at % 3] : period - sections[3]))
            ifp_builder_fail(builder, IFP_ERR_UNSUPPORTED,
                             "rope sections that leave pair %zu of a text's heads unturned are "
                             "unsupported (" SECTIONS_KEY ")",
                             pair);
    }
}
