/* config.json. Absent settings take the defaults that Transformers has for the model's type. */
#include "folder.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define IN_CONFIG(member) offsetof(ifp_model_config, member)

static const struct {
    const char *key;
    size_t offset;
    bool required;
} counts[] = {
    {"num_hidden_layers", IN_CONFIG(layers), true},
    {"hidden_size", IN_CONFIG(width), true},
    {"intermediate_size", IN_CONFIG(ffn_width), true},
    {"num_attention_heads", IN_CONFIG(heads), true},
    {"vocab_size", IN_CONFIG(vocab_size), true},
    {"num_key_value_heads", IN_CONFIG(kv_heads), false},
    {"head_dim", IN_CONFIG(head_size), false},
    {"max_position_embeddings", IN_CONFIG(train_context), false},
};

typedef struct {
    const char *name, *architecture;
    size_t context, head_size;
    size_t sliding_window;        /* 0 for a type that has none, whatever the key says */
    size_t experts, experts_used; /* likewise */
    bool has_factors;
} model_type;

static const model_type model_types[] = {
    {"llama", "llama", .context = 2048},
    {"mistral", "llama", .context = 131072, .sliding_window = 4096},
    {"qwen2", "qwen2", .context = 32768},
    {"qwen3", "qwen3", .context = 32768, .head_size = 128},
    {"granite", "granite", .context = 2048, .has_factors = true},
    {"granitemoe", "granitemoe", .context = 2048, .experts = 8, .experts_used = 2,
     .has_factors = true},
};

static ifp_status find_type(const char *name, const model_type **out, ifp_error *err)
{
    for (size_t i = 0; i < IFP_COUNT(model_types); i++) {
        if (strcmp(model_types[i].name, name) == 0) {
            *out = &model_types[i];
            return IFP_OK;
        }
    }
    ifp_text choices = {0};
    for (size_t i = 0; i < IFP_COUNT(model_types); i++)
        ifp_add_name(&choices, model_types[i].name);
    ifp_error_set(err, IFP_ERR_UNSUPPORTED, 0,
                  "unsupported architecture \"%.80s\" in a folder; supported: %s. More run from "
                  "GGUF files",
                  name, ifp_text_string(&choices));
    ifp_text_release(&choices);
    return IFP_ERR_UNSUPPORTED;
}

/* Each must be absent, null or false. */
static const struct {
    const char *key;
    const char *feature;
} refused[] = {
    {"quantization_config", "quantised safetensors weights"},
    {"attention_bias", "attention biases"},
    {"mlp_bias", "feed-forward biases"},
    {"rope_interleaved", "interleaved rope pairs"},
    {"use_sliding_window", "sliding windows"},
};

static ifp_status check_features(const json_t *json, ifp_error *err)
{
    for (size_t i = 0; i < IFP_COUNT(refused); i++) {
        const json_t *value = ifp_json_member(json, refused[i].key);
        if (value && !json_is_false(value))
            return ifp_fail(err, IFP_ERR_UNSUPPORTED, "%s are unsupported (%s)", refused[i].feature,
                            refused[i].key);
    }
    if (!ifp_json_flag(json, "is_causal", true))
        return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                        "attention that is not causal is unsupported (is_causal)");
    const char *activation = ifp_json_text(json, "hidden_act", "silu");
    if (strcmp(activation, "silu") != 0 && strcmp(activation, "swish") != 0)
        return ifp_fail(err, IFP_ERR_UNSUPPORTED, "unsupported activation \"%.40s\"", activation);
    return IFP_OK;
}

static ifp_status parse_count(const json_t *json, const char *key, bool required, size_t *count,
                              ifp_error *err)
{
    const json_t *value = ifp_json_member(json, key);
    if ((value || required) && (!ifp_json_size(value, count) || *count == 0))
        return ifp_fail(err, IFP_ERR_FORMAT, "%s is %s", key,
                        value ? "not a positive whole number" : "missing");
    return IFP_OK;
}

static ifp_status parse_counts(const json_t *json, ifp_model_config *config, ifp_error *err)
{
    for (size_t i = 0; i < IFP_COUNT(counts); i++)
        IFP_TRY(parse_count(json, counts[i].key, counts[i].required,
                            (size_t *)((char *)config + counts[i].offset), err));
    if (config->kv_heads == 0)
        config->kv_heads = config->heads;
    if (config->head_size == 0 && config->heads > 0)
        config->head_size = config->width / config->heads;
    config->rope_size = config->head_size;
    return IFP_OK;
}

static ifp_status parse_experts(const json_t *json, const model_type *type, ifp_shape *shape,
                                ifp_error *err)
{
    if (type->experts == 0 && ifp_json_member(json, "num_local_experts"))
        return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                        "mixtures of experts are unsupported in a %s model (num_local_experts)",
                        type->name);
    if (type->experts == 0)
        return IFP_OK;
    shape->experts.count = type->experts;
    shape->experts.used = type->experts_used;
    IFP_TRY(parse_count(json, "num_local_experts", false, &shape->experts.count, err));
    return parse_count(json, "num_experts_per_tok", false, &shape->experts.used, err);
}

static ifp_status parse_factors(const json_t *json, ifp_setting *settings, ifp_error *err)
{
    static const char *const keys[][2] = {{"attention_multiplier", "attention.scale"},
                                          {"embedding_multiplier", "embedding_scale"},
                                          {"residual_multiplier", "residual_scale"},
                                          {"logits_scaling", "logit_scale"}};
    for (size_t i = 0; i < IFP_COUNT(keys); i++) {
        double factor = ifp_json_number(json, keys[i][0], 1);
        if (!(factor >= FLT_MIN && factor <= FLT_MAX))
            return ifp_fail(err, IFP_ERR_FORMAT, "%s is not a positive number", keys[i][0]);
        settings[i] = (ifp_setting)IFP_REAL_SETTING(keys[i][1], factor);
    }
    return IFP_OK;
}

/* Unlike other settings, a null here is not the default, but no window. */
static ifp_status parse_window(const json_t *json, size_t usual, size_t *out, ifp_error *err)
{
    const json_t *stated = json_object_get(json, "sliding_window");
    size_t window = json_is_null(stated) ? 0 : usual;
    if (window != 0 && stated && (!ifp_json_size(stated, &window) || window == 0))
        return ifp_fail(err, IFP_ERR_FORMAT, "sliding_window is not a positive whole number");

    const json_t *kinds = ifp_json_member(json, "layer_types");
    bool slides = !kinds;
    for (size_t i = 0; i < json_array_size(kinds); i++) {
        const char *kind = json_string_value(json_array_get(kinds, i));
        if (kind && window != 0 && strcmp(kind, "sliding_attention") == 0)
            slides = true;
        else if (!kind || strcmp(kind, "full_attention") != 0)
            return ifp_fail(err, IFP_ERR_UNSUPPORTED, "unsupported layer_types entry \"%.40s\"",
                            kind ? kind : "");
    }
    *out = slides ? window : 0;
    return IFP_OK;
}

static ifp_status parse_rope(const json_t *json, ifp_folder_settings *settings, ifp_error *err)
{
    /* Transformers 5 gathers the base and the scaling under a new name. */
    const json_t *rope = ifp_json_member(json, "rope_scaling");
    const json_t *gathered = ifp_json_member(json, "rope_parameters");
    rope = rope ? rope : gathered;
    const char *kind = ifp_json_text(rope, "rope_type", ifp_json_text(rope, "type", NULL));
    double factor = ifp_json_number(rope, "factor", NAN);
    double rotary_share = ifp_json_number(json, "partial_rotary_factor", 1);
    double base = ifp_json_number(json, "rope_theta", 10000);
    base = ifp_json_number(gathered, "rope_theta", base);
    settings->shape.config.rope_base = (float)ifp_json_number(rope, "rope_theta", base);
    settings->shape.config.rope_scale = 1;

    if (ifp_json_number(rope, "partial_rotary_factor", rotary_share) != 1)
        return ifp_fail(err, IFP_ERR_UNSUPPORTED, "partial_rotary_factor is unsupported");
    if (ifp_json_member(rope, "full_attention") || ifp_json_member(rope, "sliding_attention"))
        return ifp_fail(err, IFP_ERR_UNSUPPORTED, "rope settings by layer type are unsupported");
    if (kind ? strcmp(kind, "default") == 0 : isnan(factor))
        return IFP_OK;
    if (!kind || (strcmp(kind, "linear") != 0 && strcmp(kind, "llama3") != 0))
        return ifp_fail(err, IFP_ERR_UNSUPPORTED, "unsupported rope scaling \"%.40s\"",
                        kind ? kind : "");
    ifp_rope_ramp ramp = {factor, ifp_json_number(rope, "low_freq_factor", 1),
                          ifp_json_number(rope, "high_freq_factor", 4),
                          ifp_json_number(rope, "original_max_position_embeddings", 8192)};
    if (!(factor >= 1e-6 && factor <= 1e6 && ramp.high_turns > ramp.low_turns &&
          ramp.original_context > 0))
        return ifp_fail(err, IFP_ERR_FORMAT, "the rope scaling's factors are missing or unsound");
    if (strcmp(kind, "linear") == 0)
        settings->shape.config.rope_scale = (float)factor;
    else
        settings->ramp = ramp;
    return IFP_OK;
}

static ifp_status parse_settings(const json_t *json, ifp_folder_settings *settings, ifp_error *err)
{
    const char *name = ifp_json_text(json, "model_type", NULL);
    if (!name)
        return ifp_fail(err, IFP_ERR_FORMAT, "model_type is missing");
    const model_type *type;
    IFP_TRY(find_type(name, &type, err));
    IFP_TRY(check_features(json, err));
    ifp_shape *shape = &settings->shape;
    shape->architecture = type->architecture;
    shape->config.train_context = type->context;
    shape->config.head_size = type->head_size;
    IFP_TRY(parse_counts(json, &shape->config, err));
    IFP_TRY(parse_experts(json, type, shape, err));
    IFP_TRY(parse_window(json, type->sliding_window, &shape->window, err));
    if (type->has_factors)
        IFP_TRY(parse_factors(json, settings->further, err));
    shape->config.rms_epsilon = (float)ifp_json_number(json, "rms_norm_eps", 1e-6);
    return parse_rope(json, settings, err);
}

ifp_status ifp_folder_parse_settings(const json_t *config, ifp_folder_settings *out, ifp_error *err)
{
    ifp_folder_settings settings = {0};
    ifp_status status = parse_settings(config, &settings, err);
    if (status == IFP_OK)
        *out = settings;
    return ifp_name_failure(status, IFP_CONFIG_FILE, err);
}
