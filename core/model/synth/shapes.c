#include "synth.h"

#include <stdlib.h>
#include <string.h>

/* clang-format off */
#define SETTINGS(...) .settings = (const ifp_setting[]){__VA_ARGS__, {0}}

#define GRANITE(attention) SETTINGS( \
    IFP_REAL_SETTING("attention.scale", attention), IFP_REAL_SETTING("embedding_scale", 12), \
    IFP_REAL_SETTING("residual_scale", 0.22), IFP_REAL_SETTING("logit_scale", 6))

#define SCALED_ROPE(kind, original) \
    {"rope.scaling.type", IFP_SETTING_TEXT, .text = (kind)}, \
    IFP_COUNT_SETTING("rope.scaling.original_context_length", original)

#define DELTA_NET(key_heads, value_heads, size, ...) SETTINGS( \
    IFP_COUNT_SETTING("ssm.group_count", key_heads), \
    IFP_COUNT_SETTING("ssm.time_step_rank", value_heads), \
    IFP_COUNT_SETTING("ssm.state_size", size), \
    IFP_COUNT_SETTING("ssm.inner_size", (value_heads) * (size)), \
    IFP_COUNT_SETTING("ssm.conv_kernel", 4), IFP_COUNT_SETTING("full_attention_interval", 4), \
    {"rope.dimension_sections", IFP_SETTING_LIST, {__VA_ARGS__}, .length = 4})

/* The rest of the arguments say which layers slide. */
#define GEMMA4(sliding_size, layer_input, period, ...) \
    IFP_COUNT_SETTING("attention.key_length_swa", sliding_size), \
    IFP_COUNT_SETTING("attention.value_length_swa", sliding_size), \
    IFP_COUNT_SETTING("rope.dimension_count_swa", sliding_size), \
    IFP_COUNT_SETTING("embedding_length_per_layer_input", layer_input), \
    IFP_REAL_SETTING("rope.freq_base_swa", 10000), \
    IFP_REAL_SETTING("final_logit_softcapping", 30), \
    {"attention.sliding_window_pattern", IFP_SETTING_LAYER_FLAGS, {__VA_ARGS__}, .length = (period)}

#define GLM(groups, groups_used) SETTINGS( \
    IFP_COUNT_SETTING("leading_dense_block_count", 1), IFP_COUNT_SETTING("expert_shared_count", 1), \
    IFP_COUNT_SETTING("expert_group_count", groups), \
    IFP_COUNT_SETTING("expert_group_used_count", groups_used), \
    IFP_REAL_SETTING("expert_weights_scale", 2.5), \
    {"expert_weights_norm", IFP_SETTING_FLAG, .values = {1}})

#define KV_HEADS(period, ...) \
    {"attention.head_count_kv", IFP_SETTING_LAYER_COUNTS, {__VA_ARGS__}, .length = (period)}

/* For tests. Every row of a small shape takes K-quants; in a tiny one, little is a power of two. */
#define TINY(name, layers, rope, ...) \
    {"tiny-" name, {layers, 96, 160, 6, 2, 32, rope, 1003, 2048, 1e-6F, 5e4F, 1}, __VA_ARGS__}
#define SMALL(name, layers, rope, ...) \
    {"small-" name, {layers, 256, 512, 4, 2, 64, rope, 4000, 2048, 1e-6F, 5e4F, 1}, __VA_ARGS__}

static const ifp_shape shapes[] = {
    /*                 layers width    ffn  heads kv head rope   vocab context epsilon    base */
    {"llama-3.1-8b",   { 32,  4096, 14336,  32,  8, 128, 128, 128256, 131072, 1e-5F, 500000, 1},
     .rope_divisors = true},
    {"llama-3.1-70b",  { 80,  8192, 28672,  64,  8, 128, 128, 128256, 131072, 1e-5F, 500000, 1},
     .rope_divisors = true},
    {"llama-3.2-1b",   { 16,  2048,  8192,  32,  8,  64,  64, 128256, 131072, 1e-5F, 500000, 1},
     .tied = true, .rope_divisors = true},
    {"llama-3.2-3b",   { 28,  3072,  8192,  24,  8, 128, 128, 128256, 131072, 1e-5F, 500000, 1},
     .tied = true, .rope_divisors = true},
    {"llama-2-7b",     { 32,  4096, 11008,  32, 32, 128, 128,  32000,   4096, 1e-5F,  10000, 1},
     .tied = false},
    {"llama-2-13b",    { 40,  5120, 13824,  40, 40, 128, 128,  32000,   4096, 1e-5F,  10000, 1},
     .tied = false},
    {"mistral-7b",     { 32,  4096, 14336,  32,  8, 128, 128,  32768,  32768, 1e-5F,    1e6F, 1},
     .tied = false},
    {"tinyllama-1.1b", { 22,  2048,  5632,  32,  4,  64,  64,  32000,   2048, 1e-5F,  10000, 1},
     .tied = false},
    {"smollm2-135m",   { 30,   576,  1536,   9,  3,  64,  64,  49152,   8192, 1e-5F, 100000, 1},
     .tied = true},
    {"qwen2.5-7b",     { 28,  3584, 18944,  28,  4, 128, 128, 152064,  32768, 1e-6F,    1e6F, 1},
     .architecture = "qwen2"},
    {"qwen2.5-0.5b",   { 24,   896,  4864,  14,  2,  64,  64, 151936,  32768, 1e-6F,    1e6F, 1},
     .tied = true, .architecture = "qwen2"},
    {"qwen3-8b",       { 36,  4096, 12288,  32,  8, 128, 128, 151936,  40960, 1e-6F,    1e6F, 1},
     .architecture = "qwen3"},
    {"qwen3-0.6b",     { 28,  1024,  3072,  16,  8, 128, 128, 151936,  40960, 1e-6F,    1e6F, 1},
     .tied = true, .architecture = "qwen3"},
    /* The experts are: how many, how many a token uses, their width, and a shared one's. */
    {"qwen3-30b-a3b",  { 48,  2048,  6144,  32,  4, 128, 128, 151936,  40960, 1e-6F,    1e6F, 1},
     .architecture = "qwen3moe", .experts = {128, 8, 768, 0}},
    {"qwen3.5-35b-a3b", {40,  2048,     0,  16,  2, 256,  64, 248320, 262144, 1e-6F,    1e7F, 1},
     .architecture = "qwen35moe", .experts = {256, 8, 512, 512},
     DELTA_NET(16, 32, 128, 11, 11, 10, 0)},
    {"gpt-oss-20b",    { 24,  2880,  2880,  64,  8,  64,  64, 201088, 131072, 1e-5F, 150000, 32},
     .architecture = "gpt-oss", .experts = {32, 4, 2880, 0}, .window = 128,
     SETTINGS(SCALED_ROPE("yarn", 4096))},
    {"gemma-4-26b-a4b", {30,  2816,  2112,  16,  8, 512, 512, 262144, 262144, 1e-6F,    1e6F, 1},
     .tied = true, .architecture = "gemma4", .experts = {128, 8, 704, 0}, .window = 1024,
     SETTINGS(GEMMA4(256, 0, 6, 1, 1, 1, 1, 1, 0), KV_HEADS(6, 8, 8, 8, 8, 8, 2))},
    {"granite-3.1-1b-a400m", {24, 1024, 512, 16, 8,  64,  64,  49155, 131072, 1e-6F,  1.5e6F, 1},
     .tied = true, .architecture = "granitemoe", .experts = {32, 8, 0, 0}, GRANITE(1.0 / 64)},
    /* For tests: the smallest whose rows all take K-quants. */
    {"small-llama",    {  4,   256,   512,   4,  2,  64,  64,   4000,   2048, 1e-5F,  10000, 1},
     .rope_divisors = true},
    {"small-qwen2",    {  4,   256,   512,   4,  2,  64,  64,   4000,   2048, 1e-6F,  10000, 1},
     .architecture = "qwen2"},
    {"small-qwen3",    {  4,   256,   512,   4,  2, 128, 128,   4000,   2048, 1e-6F,  10000, 1},
     .architecture = "qwen3"},
    /* For tests: the heads together are wider than the model, and little is a power of two. */
    {"tiny",           {  2,    96,   160,   6,  2,  32,  32,   1003,   2048, 1e-5F,  10000, 1},
     .rope_divisors = true},
    TINY("qwen3moe", 2, 32, .architecture = "qwen3moe", .experts = {7, 3, 64, 0}),
    SMALL("qwen3moe", 2, 64, .architecture = "qwen3moe", .experts = {12, 3, 256, 0}),
    TINY("mixtral", 2, 32, .experts = {5, 2, 0, 0}),
    SMALL("mixtral", 2, 64, .experts = {8, 2, 0, 0}),
    TINY("granite", 2, 32, .tied = true, .architecture = "granite", GRANITE(0.1)),
    SMALL("granite", 2, 64, .tied = true, .architecture = "granite", GRANITE(0.1)),
    TINY("granitemoe", 2, 32, .tied = true, .architecture = "granitemoe", .experts = {5, 2, 0, 64},
         GRANITE(0.1)),
    SMALL("granitemoe", 2, 64, .tied = true, .architecture = "granitemoe", .experts = {6, 2, 0, 0},
          GRANITE(0.1)),
    TINY("gpt-oss", 2, 32, .architecture = "gpt-oss", .experts = {7, 3, 96, 0}, .window = 11,
         SETTINGS(SCALED_ROPE("yarn", 256), IFP_REAL_SETTING("rope.scaling.factor", 8))),
    SMALL("gpt-oss", 2, 64, .architecture = "gpt-oss", .experts = {12, 3, 256, 0}, .window = 48,
          SETTINGS(SCALED_ROPE("yarn", 256), IFP_REAL_SETTING("rope.scaling.factor", 8))),
    TINY("qwen35", 4, 16, .architecture = "qwen35", DELTA_NET(2, 6, 32, 3, 3, 2, 0)),
    SMALL("qwen35", 4, 16, .architecture = "qwen35", DELTA_NET(2, 4, 64, 3, 3, 2, 0)),
    TINY("qwen35moe", 4, 16, .architecture = "qwen35moe", .experts = {7, 3, 64, 32},
         DELTA_NET(2, 6, 32, 3, 3, 2, 0)),
    SMALL("qwen35moe", 4, 16, .architecture = "qwen35moe", .experts = {12, 3, 256, 256},
          DELTA_NET(2, 4, 64, 3, 3, 2, 0)),
    TINY("gemma3", 3, 32, .tied = true, .architecture = "gemma3", .window = 11,
         SETTINGS(IFP_COUNT_SETTING("attention.sliding_window_pattern", 3),
                  IFP_REAL_SETTING("rope.scaling.factor", 8))),
    SMALL("gemma3", 6, 64, .tied = true, .architecture = "gemma3", .window = 48),
    {"tiny-gemma4",    {  3,    96,   160,   6,  2,  64,  64,   1003,   2048, 1e-6F,    5e4F, 1},
     .tied = true, .architecture = "gemma4", .experts = {7, 3, 64, 0}, .window = 11,
     SETTINGS(GEMMA4(32, 0, 3, 1, 1, 0), KV_HEADS(3, 2, 2, 1))},
    {"small-gemma4",   {  3,   256,   512,   4,  2, 128, 128,   4000,   2048, 1e-6F,    5e4F, 1},
     .tied = true, .architecture = "gemma4", .experts = {12, 3, 256, 0}, .window = 48,
     SETTINGS(GEMMA4(64, 0, 3, 1, 1, 0), KV_HEADS(3, 2, 2, 1))},
    /* As Gemma 4 E2B and E4B: a shared KV cache and per-layer embeddings. */
    {"tiny-gemma4e",   {  4,    96,   160,   6,  2,  64,  64,   1003,   2048, 1e-6F,    5e4F, 1},
     .tied = true, .architecture = "gemma4", .window = 11,
     SETTINGS(GEMMA4(32, 32, 2, 1, 0), IFP_COUNT_SETTING("attention.shared_kv_layers", 2),
              {"feed_forward_length", IFP_SETTING_LAYER_COUNTS, {96, 96, 160, 160}, .length = 4},
              {"tokenizer.ggml.suppress_tokens", IFP_SETTING_LIST, {0, 5}, .length = 2})},
    {"small-gemma4e",  {  4,   256,   512,   4,  2, 128, 128,   4000,   2048, 1e-6F,    5e4F, 1},
     .tied = true, .architecture = "gemma4", .window = 48,
     SETTINGS(GEMMA4(64, 256, 2, 1, 0), IFP_COUNT_SETTING("attention.shared_kv_layers", 2))},
    /* llama.cpp looks for Phi's own tokens in any model that has "phi3" in its name. */
    {"tiny-phi",       {  2,    96,   160,   3,  1,  32,  24,   1003,   2048, 1e-5F,   10000, 1},
     .architecture = "phi3", .window = 11,
     SETTINGS(SCALED_ROPE("longrope", 32), IFP_REAL_SETTING("rope.scaling.attn_factor", 1.2))},
    SMALL("phi", 2, 48, .architecture = "phi3", .window = 2047),
    TINY("glm4moe", 3, 16, .architecture = "glm4moe", .experts = {9, 3, 64, 0}, GLM(3, 2)),
    SMALL("glm4moe", 3, 32, .architecture = "glm4moe", .experts = {12, 3, 256, 0}, GLM(1, 1)),
};
/* clang-format on */

const ifp_shape *ifp_shapes(size_t *count)
{
    *count = IFP_COUNT(shapes);
    return shapes;
}

/* `count` is the text after the @. */
static ifp_status keep_layers(const char *count, ifp_arena *arena, ifp_shape *shape, ifp_error *err)
{
    size_t digits = strspn(count, "0123456789");
    size_t layers = digits == strcspn(count, ":") ? strtoul(count, NULL, 10) : 0;
    if (layers < 1 || layers > shape->config.layers)
        return ifp_fail(err, IFP_ERR_USAGE, "after the @, write a number of layers from 1 to %zu",
                        shape->config.layers);
    shape->config.layers = layers;
    shape->name = ifp_arena_printf(arena, "%s@%zu", shape->name, layers);
    return shape->name ? IFP_OK : ifp_fail_memory(err);
}

ifp_status ifp_synth_parse(const char *name, ifp_arena *arena, ifp_shape *shape,
                           const ifp_type_info **type, ifp_error *err)
{
    size_t length = strcspn(name, "@:");
    const char *colon = strchr(name, ':');
    for (size_t i = 0; i < IFP_COUNT(shapes); i++) {
        if (strlen(shapes[i].name) == length && strncasecmp(shapes[i].name, name, length) == 0) {
            IFP_TRY(ifp_type_parse(colon ? colon + 1 : "q8_0", type, err));
            *shape = shapes[i];
            return name[length] == '@' ? keep_layers(name + length + 1, arena, shape, err) : IFP_OK;
        }
    }
    ifp_text choices = {0};
    for (size_t i = 0; i < IFP_COUNT(shapes); i++)
        if (!ifp_has_prefix(shapes[i].name, "tiny-") && !ifp_has_prefix(shapes[i].name, "small-"))
            ifp_add_name(&choices, shapes[i].name);
    ifp_error_set(err, IFP_ERR_USAGE, 0, "unknown shape; write synth:SHAPE:TYPE with one of %s",
                  ifp_text_string(&choices));
    ifp_text_release(&choices);
    return IFP_ERR_USAGE;
}
