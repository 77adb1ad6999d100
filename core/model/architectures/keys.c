/* The keys that follow an architecture's name, checked as they are read. */
#include "builder.h"

#include "outline/outline.h"

#include <float.h>
#include <math.h>
#include <stdarg.h>

/* Keys that change the forward pass, with the values at which they do not. */
static const struct {
    const char *key;
    double neutral[2];
    const char *feature;
} telling_keys[] = {
    {"attention.causal", {1, 1}, "attention that is not causal"},
    {"attention.clamp_kqv", {0, 0}, "clamped attention"},
    {"attention.max_alibi_bias", {0, 0}, "ALiBi"},
    {"attention.output_scale", {0, 1}, "a scale after attention"},
    {"attention.recurrent_layers", {0, 0}, "a recurrent layer"},
    {"attention.scale", {0, 0}, "an attention scale"},
    {"attention.shared_kv_layers", {0, 0}, "a shared KV cache"},
    {"attention.sliding_window_pattern", {1, 1}, "a pattern of sliding windows"},
    {"attention.temperature_scale", {0, 0}, "an attention temperature"},
    {"attention.value_scale", {0, 1}, "a scale of the values"},
    {"attn_logit_softcapping", {0, 0}, "a cap on attention's scores"},
    {"embedding_length_per_layer_input", {0, 0}, "a per-layer embedding"},
    {"embedding_scale", {0, 1}, "an embedding scale"},
    {"expert_count", {0, 0}, "a mixture of experts"},
    {"expert_weights_scale", {0, 1}, "a scale of the experts"},
    {"final_logit_softcapping", {0, 0}, "a cap on the logits"},
    {"logit_scale", {0, 1}, "a logit scale"},
    {"nextn_predict_layers", {0, 0}, "a layer that drafts tokens"},
    {"residual_scale", {0, 1}, "a residual scale"},
    {"rope.scaling.alpha", {0, 0}, "NTK rope scaling"},
    {"rope.scaling.yarn_attn_factor", {1, 1}, "this variant of YaRN"},
    {"rope.scaling.yarn_beta_fast", {32, 32}, "this variant of YaRN"},
    {"rope.scaling.yarn_beta_slow", {1, 1}, "this variant of YaRN"},
    {"rope.scaling.yarn_ext_factor", {-1, 1}, "this variant of YaRN"},
    {"rope.scaling.yarn_log_multiplier", {0, 0}, "this variant of YaRN"},
    {"router_logit_softcapping", {0, 0}, "a cap on the router's logits"},
};

ifp_error *ifp_builder_error(ifp_model_builder *builder)
{
    return builder->status == IFP_OK ? &builder->error : NULL;
}

void ifp_builder_keep(ifp_model_builder *builder, ifp_status status)
{
    if (builder->status == IFP_OK)
        builder->status = status;
}

ifp_status ifp_builder_status(const ifp_model_builder *builder, ifp_error *err)
{
    if (builder->status != IFP_OK && err)
        *err = builder->error;
    return builder->status;
}

void ifp_builder_fail(ifp_model_builder *builder, ifp_status status, const char *format, ...)
{
    char message[sizeof builder->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    ifp_builder_keep(builder, ifp_fail(ifp_builder_error(builder), status, "%s", message));
}

const ifp_metadata_entry *ifp_use_key(ifp_model_builder *builder, const char *key)
{
    ifp_metadata *metadata = &builder->model->metadata;
    const ifp_metadata_entry *entry = ifp_own_key(builder->model, key);
    if (entry)
        metadata->entries[entry - metadata->entries].used = true;
    return entry;
}

double ifp_number_key(ifp_model_builder *builder, const char *key, double if_absent)
{
    const ifp_metadata_entry *entry = ifp_use_key(builder, key);
    if (entry)
        ifp_builder_keep(builder, ifp_metadata_number(&builder->model->metadata, entry->key,
                                                      &if_absent, ifp_builder_error(builder)));
    return if_absent;
}

const char *ifp_text_key(ifp_model_builder *builder, const char *key, const char *if_absent)
{
    const ifp_metadata_entry *entry = ifp_use_key(builder, key);
    if (entry)
        ifp_builder_keep(builder, ifp_metadata_name(&builder->model->metadata, entry->key,
                                                    &if_absent, ifp_builder_error(builder)));
    return if_absent;
}

static size_t check_count(ifp_model_builder *builder, const char *key, double value,
                          size_t if_absent, size_t limit)
{
    const ifp_metadata_entry *entry = ifp_own_key(builder->model, key);
    if (!entry && if_absent != IFP_REQUIRED)
        return if_absent;
    size_t least = if_absent != 0;
    if (!entry)
        ifp_builder_fail(builder, IFP_ERR_FORMAT, "the key %s.%s is missing",
                         builder->model->info.architecture, key);
    else if (value < (double)least || value != floor(value))
        ifp_builder_fail(builder, IFP_ERR_FORMAT, "%s is %g, not a %swhole number", entry->key,
                         value, least ? "positive " : "");
    else if (value > (double)limit)
        ifp_builder_fail(builder, IFP_ERR_LIMIT, "%s is %.12g, past the limit of %zu", entry->key,
                         value, limit);
    else
        return (size_t)value;
    return least;
}

size_t ifp_count_key(ifp_model_builder *builder, const char *key, size_t if_absent, size_t limit)
{
    return check_count(builder, key, ifp_number_key(builder, key, 1), if_absent, limit);
}

size_t ifp_layer_key(ifp_model_builder *builder, const char *key, size_t if_absent, size_t limit)
{
    const ifp_metadata_entry *entry = ifp_use_key(builder, key);
    if (!entry || entry->type != IFP_VALUE_ARRAY)
        return ifp_count_key(builder, key, if_absent, limit);
    size_t layers = builder->config->layers;
    if (isnan(ifp_metadata_item(entry, layers - 1)))
        ifp_builder_fail(builder, IFP_ERR_FORMAT, "%s lacks a number for each of the %zu layers",
                         entry->key, layers);
    double value = ifp_metadata_item(entry, builder->layer);
    for (size_t layer = 0; builder->layer == IFP_NO_LAYER && layer < layers; layer++)
        value = fmax(value, ifp_metadata_item(entry, layer));
    return check_count(builder, key, value, if_absent, limit);
}

float ifp_factor_key(ifp_model_builder *builder, const char *key, float if_absent)
{
    double value = ifp_number_key(builder, key, 0);
    if (value >= FLT_MIN && value <= FLT_MAX)
        return (float)value;
    if (value != 0)
        ifp_builder_fail(builder, IFP_ERR_FORMAT, "%s.%s is %g, not a positive number",
                         builder->model->info.architecture, key, value);
    return if_absent;
}

static void refuse_feature(ifp_model_builder *builder, const char *key, const char *feature)
{
    const ifp_metadata_entry *entry = ifp_own_key(builder->model, key);
    ifp_builder_fail(builder, IFP_ERR_UNSUPPORTED, "%s is unsupported in the %s architecture (%s)",
                     feature, builder->model->info.architecture, entry->key);
}

void ifp_expect_key(ifp_model_builder *builder, const char *key, double value, const char *feature)
{
    if (ifp_number_key(builder, key, value) != value)
        refuse_feature(builder, key, feature);
}

void ifp_check_unused_keys(ifp_model_builder *builder)
{
    for (size_t i = 0; i < IFP_COUNT(telling_keys); i++) {
        const ifp_metadata_entry *entry = ifp_own_key(builder->model, telling_keys[i].key);
        if (!entry || entry->used)
            continue;
        double value = entry->type == IFP_VALUE_ARRAY ? NAN : ifp_metadata_item(entry, 0);
        if (value != telling_keys[i].neutral[0] && value != telling_keys[i].neutral[1])
            refuse_feature(builder, telling_keys[i].key, telling_keys[i].feature);
    }
}
