/* The settings that all architectures have, to and from GGUF's keys. */
#include "builder.h"

#include "outline/outline.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define ARCHITECTURE_KEY "general.architecture"
#define EPSILON_KEY "attention.layer_norm_rms_epsilon"

static uint32_t narrow_count(double count)
{
    return (uint32_t)fmin(fmax(count, 0), UINT32_MAX);
}

static void store_list(ifp_metadata *metadata, const char *key, const ifp_setting *setting,
                       size_t length)
{
    int32_t counts[IFP_MAX_LAYERS];
    uint8_t flags[IFP_MAX_LAYERS];
    length = length < IFP_MAX_LAYERS ? length : IFP_MAX_LAYERS;
    for (size_t i = 0; i < length; i++) {
        counts[i] = (int32_t)setting->values[i % setting->length];
        flags[i] = counts[i] != 0;
    }
    if (setting->kind == IFP_SETTING_LAYER_FLAGS)
        ifp_metadata_set_array(metadata, key, IFP_VALUE_BOOL, flags, length);
    else
        ifp_metadata_set_array(metadata, key, IFP_VALUE_I32, counts, length);
}

static void store(const char *architecture, const ifp_setting *setting, size_t layers,
                  ifp_metadata *metadata)
{
    char key[128];
    if (ifp_has_prefix(setting->key, "tokenizer."))
        snprintf(key, sizeof key, "%s", setting->key);
    else
        snprintf(key, sizeof key, "%s.%s", architecture, setting->key);
    if (ifp_metadata_find(metadata, key))
        return;
    switch (setting->kind) {
    case IFP_SETTING_COUNT:
        ifp_metadata_set_u32(metadata, key, narrow_count(setting->values[0]));
        break;
    case IFP_SETTING_REAL:
        ifp_metadata_set_float(metadata, key, (float)setting->values[0]);
        break;
    case IFP_SETTING_FLAG:
        ifp_metadata_set_bool(metadata, key, setting->values[0] != 0);
        break;
    case IFP_SETTING_TEXT:
        ifp_metadata_set_string(metadata, key, setting->text);
        break;
    case IFP_SETTING_LIST:
        store_list(metadata, key, setting, setting->length);
        break;
    case IFP_SETTING_LAYER_COUNTS:
    case IFP_SETTING_LAYER_FLAGS:
        store_list(metadata, key, setting, layers);
        break;
    }
}

void ifp_shape_store(const ifp_shape *shape, ifp_metadata *metadata)
{
    const char *architecture = shape->architecture ? shape->architecture : "llama";
    const ifp_model_config *config = &shape->config;
    const ifp_setting usual[] = {
        IFP_COUNT_SETTING("block_count", config->layers),
        IFP_COUNT_SETTING("context_length", config->train_context),
        IFP_COUNT_SETTING("embedding_length", config->width),
        IFP_COUNT_SETTING("attention.head_count", config->heads),
        IFP_COUNT_SETTING("attention.head_count_kv", config->kv_heads),
        IFP_COUNT_SETTING("attention.key_length", config->head_size),
        IFP_COUNT_SETTING("rope.dimension_count", config->rope_size),
        IFP_COUNT_SETTING("vocab_size", config->vocab_size),
        IFP_COUNT_SETTING("attention.value_length", config->head_size),
        IFP_REAL_SETTING(EPSILON_KEY, config->rms_epsilon),
        IFP_REAL_SETTING("rope.freq_base", config->rope_base),
    };
    const ifp_setting optional[] = {
        IFP_COUNT_SETTING("feed_forward_length", config->ffn_width),
        IFP_COUNT_SETTING("expert_count", shape->experts.count),
        IFP_COUNT_SETTING("expert_used_count", shape->experts.used),
        IFP_COUNT_SETTING("expert_feed_forward_length", shape->experts.width),
        IFP_COUNT_SETTING("expert_shared_feed_forward_length", shape->experts.shared_width),
        IFP_COUNT_SETTING(IFP_WINDOW_KEY, shape->window),
    };
    const ifp_setting scaling[] = {
        {"rope.scaling.type", IFP_SETTING_TEXT, .text = "linear"},
        IFP_REAL_SETTING("rope.scaling.factor", config->rope_scale),
    };
    ifp_metadata_set_string(metadata, ARCHITECTURE_KEY, architecture);
    for (const ifp_setting *own = shape->settings; own && own->key; own++)
        store(architecture, own, config->layers, metadata);
    for (size_t i = 0; i < IFP_COUNT(usual); i++)
        store(architecture, &usual[i], config->layers, metadata);
    for (size_t i = 0; i < IFP_COUNT(optional); i++)
        if (optional[i].values[0] != 0)
            store(architecture, &optional[i], config->layers, metadata);
    for (size_t i = 0; config->rope_scale != 1 && i < IFP_COUNT(scaling); i++)
        store(architecture, &scaling[i], config->layers, metadata);
}

static void load_counts(ifp_model_builder *builder, ifp_model_config *config)
{
    config->layers = ifp_count_key(builder, "block_count", IFP_REQUIRED, IFP_MAX_LAYERS);
    if (builder->model->architecture->drafts)
        config->layers -= ifp_count_key(builder, "nextn_predict_layers", 0, config->layers - 1);
    config->train_context = ifp_count_key(builder, "context_length", IFP_REQUIRED, INT32_MAX);
    config->width = ifp_count_key(builder, "embedding_length", IFP_REQUIRED, IFP_MAX_WIDTH);
    config->ffn_width = ifp_layer_key(builder, "feed_forward_length", 0, IFP_MAX_WIDTH);
    config->heads = ifp_layer_key(builder, "attention.head_count", IFP_REQUIRED, IFP_MAX_WIDTH);
    config->kv_heads =
        ifp_layer_key(builder, "attention.head_count_kv", config->heads, IFP_MAX_WIDTH);
    config->head_size = ifp_count_key(builder, "attention.key_length",
                                      config->width / config->heads, IFP_MAX_HEAD_SIZE);
    config->rope_size =
        ifp_count_key(builder, "rope.dimension_count", config->head_size, IFP_MAX_HEAD_SIZE);
    config->vocab_size = ifp_count_key(builder, "vocab_size", 0, IFP_MAX_VOCAB);
    ifp_attention heads = {
        .heads = config->heads, .kv_heads = config->kv_heads, .head_size = config->head_size};
    ifp_check_heads(builder, &heads, config->rope_size);
}

static float narrow_positive(ifp_model_builder *builder, double value, const char *what)
{
    if (value >= FLT_MIN && value <= FLT_MAX)
        return (float)value;
    ifp_builder_fail(builder, IFP_ERR_FORMAT, "%s is missing or is not a positive number", what);
    return 1;
}

static void load_rope(ifp_model_builder *builder, ifp_model_config *config)
{
    const char *scaling = ifp_text_key(builder, "rope.scaling.type", "linear");
    double scale = 0;
    if (strcmp(scaling, "linear") == 0 || strcmp(scaling, "yarn") == 0 ||
        strcmp(scaling, "longrope") == 0) {
        scale = ifp_number_key(builder, "rope.scale_linear", 0); /* the older name */
        scale = ifp_number_key(builder, "rope.scaling.factor", scale);
    } else if (strcmp(scaling, "none") != 0) {
        ifp_builder_fail(builder, IFP_ERR_UNSUPPORTED, "unsupported rope scaling \"%.40s\"",
                         scaling);
    }
    config->rope_base =
        narrow_positive(builder, ifp_number_key(builder, "rope.freq_base", 10000), "the rope base");
    config->rope_scale = narrow_positive(builder, scale == 0 ? 1 : scale, "the rope scale");
}

ifp_status ifp_model_load_identity(ifp_model *model, ifp_error *err)
{
    ifp_metadata *metadata = &model->metadata;
    ifp_model_info *info = &model->info;
    if (metadata->failed)
        return ifp_fail_memory(err);
    IFP_TRY(ifp_metadata_name(metadata, ARCHITECTURE_KEY, &info->architecture, err));
    if (!info->architecture)
        return ifp_fail(err, IFP_ERR_FORMAT, "the key " ARCHITECTURE_KEY " is missing");

    ifp_flag synthetic = IFP_FLAG_UNSET;
    IFP_TRY(ifp_metadata_flag(metadata, IFP_SYNTHETIC_KEY, &synthetic, err));
    info->synthetic = synthetic == IFP_FLAG_TRUE;
    info->name = basename(info->source);
    return ifp_metadata_name(metadata, "general.name", &info->name, err);
}

/* These are published beside a model's own files. */
static ifp_status refuse_companions(ifp_model *model, ifp_error *err)
{
    static const char *const companions[][2] = {{"adapter", "an adapter"},
                                                {"mmproj", "an encoder of images or sound"}};
    const char *kind = "model";
    IFP_TRY(ifp_metadata_name(&model->metadata, "general.type", &kind, err));
    for (size_t i = 0; i < IFP_COUNT(companions); i++)
        if (strcmp(kind, companions[i][0]) == 0)
            return ifp_fail(err, IFP_ERR_UNSUPPORTED, "this is %s, not a whole model",
                            companions[i][1]);
    return IFP_OK;
}

/* Ollama's converter uses llama.cpp's names of architectures, with other keys and defaults. */
static ifp_status refuse_ollamas_layout(const ifp_model *model, ifp_error *err)
{
    static const char *const own_keys[] = {"vision.block_count", "rope.global.freq_base"};
    for (size_t i = 0; i < IFP_COUNT(own_keys); i++) {
        const ifp_metadata_entry *entry = ifp_own_key(model, own_keys[i]);
        if (entry)
            return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                            "Ollama's own layout is unsupported (%s); get a file of this model "
                            "that was made for llama.cpp",
                            entry->key);
    }
    return IFP_OK;
}

ifp_status ifp_model_load_config(ifp_model *model, ifp_error *err)
{
    IFP_TRY(refuse_companions(model, err));
    IFP_TRY(ifp_model_load_identity(model, err));
    IFP_TRY(ifp_architecture_find(model->info.architecture, &model->architecture, err));
    IFP_TRY(refuse_ollamas_layout(model, err));

    ifp_model_config *config = &model->info.config;
    ifp_model_builder builder = {.model = model, .config = config, .layer = IFP_NO_LAYER};
    load_counts(&builder, config);
    load_rope(&builder, config);
    config->rms_epsilon =
        narrow_positive(&builder, ifp_number_key(&builder, EPSILON_KEY, 0), EPSILON_KEY);
    IFP_TRY(ifp_builder_status(&builder, err));
    return ifp_model_load_sampling(model, err);
}
