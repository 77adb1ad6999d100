/* The whole description: what all architectures share, and then each one's layers. */
#include "builder.h"

#include "outline/outline.h"

#include <math.h>

#define SUPPRESSED_KEY "tokenizer.ggml.suppress_tokens"
#define MAX_VIEWS_IN_LAYER 8

/* The embedding gives the vocabulary's size: not every file states it. */
static void settle_vocab_size(ifp_model_builder *builder)
{
    ifp_model_info *info = &builder->model->info;
    const ifp_tensor *embedding = ifp_peek_tensor(builder, IFP_EMBEDDING_NAME);
    size_t tokens = info->vocab.token_count;
    if (!embedding)
        return;
    if (embedding->rows > IFP_MAX_VOCAB)
        ifp_builder_fail(builder, IFP_ERR_LIMIT, "more tokens than the limit of %d", IFP_MAX_VOCAB);
    if (tokens != 0 && tokens != embedding->rows)
        ifp_builder_mismatch(builder, IFP_ERR_FORMAT,
                             "the vocabulary has %zu tokens, but %s has %zu rows", tokens,
                             embedding->name, embedding->rows);
    info->config.vocab_size = embedding->rows;
}

static void describe(ifp_model_builder *builder, bool usually_tied)
{
    ifp_model *model = builder->model;
    ifp_model_info *info = &model->info;
    const ifp_architecture *architecture = model->architecture;
    const ifp_model_config *config = &info->config;
    ifp_layer *layers = ifp_arena_alloc(&model->arena, config->layers, sizeof *layers);
    if (!layers) {
        ifp_builder_keep(builder, ifp_fail_memory(ifp_builder_error(builder)));
        return;
    }
    info->layer = layers;
    info->embedding =
        ifp_take_matrix(builder, IFP_EMBEDDING_NAME, config->vocab_size, config->width);
    info->embedding_scale = info->logit_scale = 1;
    info->ropes[0] = ifp_describe_rope(builder);
    info->rope_count = 1;
    size_t window = ifp_count_key(builder, IFP_WINDOW_KEY, 0, UINT32_MAX);
    info->sliding_window = architecture->window_period == 0 ? window : 0;
    if (architecture->describe_model)
        architecture->describe_model(builder, info);

    size_t stored_layers = ifp_count_key(builder, "block_count", IFP_REQUIRED, IFP_MAX_LAYERS);
    if (stored_layers > config->layers && !ifp_has_tensor(builder, "blk.0.attn_norm.weight", true))
        ifp_builder_fail(builder, IFP_ERR_UNSUPPORTED,
                         "this holds only the layers that draft tokens, not a whole model");
    for (size_t i = 0; i < config->layers && builder->status == IFP_OK; i++) {
        builder->layer = i;
        layers[i] = (ifp_layer){.attention.cache_layer = i,
                                .residual_scale = 1,
                                .mixer_norm = ifp_take_norm(builder, "attn_norm.weight")};
        architecture->describe_layer(builder, &layers[i]);
    }
    for (builder->layer = config->layers; builder->layer < stored_layers; builder->layer++)
        ifp_skip_tensors(builder, "");
    builder->layer = IFP_NO_LAYER;

    info->output_norm = ifp_take_norm(builder, "output_norm.weight");
    bool tied = !ifp_has_tensor(builder, IFP_OUTPUT_NAME, !usually_tied);
    info->output =
        tied ? info->embedding
             : ifp_take_matrix(builder, IFP_OUTPUT_NAME, config->vocab_size, config->width);
    ifp_settle_recipe(model, config->layers, tied);
    ifp_check_unused_keys(builder);
}

/* A tensor that we do not know comes first, as it tells of a layout that is sound but not ours. */
static ifp_status check_tensors(const ifp_model_builder *builder, ifp_error *err)
{
    const ifp_model *model = builder->model;
    bool fits = builder->mismatch == IFP_OK;
    for (size_t i = 0; i < model->info.tensor_count; i++)
        if (!model->places[i].used)
            return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                            "unsupported tensor %s: our %s architecture does not use it, and %s",
                            model->tensors[i].name, model->architecture->name,
                            fits ? "ignoring it would give wrong text"
                                 : builder->mismatch_error.message);
    return fits ? IFP_OK : ifp_fail(err, builder->mismatch, "%s", builder->mismatch_error.message);
}

static ifp_status load_suppressed(ifp_model *model, ifp_error *err)
{
    ifp_model_info *info = &model->info;
    const ifp_metadata_entry *entry = ifp_metadata_find(&model->metadata, SUPPRESSED_KEY);
    if (!entry)
        return IFP_OK;
    if (entry->type != IFP_VALUE_ARRAY)
        return ifp_fail(err, IFP_ERR_FORMAT, SUPPRESSED_KEY " is not an array");
    size_t count = 0;
    while (!isnan(ifp_metadata_item(entry, count)))
        count++;
    int32_t *tokens = ifp_arena_alloc(&model->arena, count, sizeof *tokens);
    if (!tokens)
        return ifp_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        double token = ifp_metadata_item(entry, i);
        if (token >= 0 && token < (double)info->config.vocab_size)
            tokens[info->suppressed_count++] = (int32_t)token;
    }
    info->suppressed = tokens;
    return IFP_OK;
}

ifp_status ifp_model_bind_tensors(ifp_model *model, const ifp_naming *naming, ifp_error *err)
{
    ifp_model_info *info = &model->info;
    /* The description points into the list, so views must not move it. */
    size_t capacity = info->tensor_count + MAX_VIEWS_IN_LAYER * info->config.layers;
    if (!ifp_array_reserve(&model->tensors, &model->tensor_capacity, capacity,
                           sizeof *model->tensors) ||
        !ifp_array_reserve(&model->places, &model->place_capacity, capacity, sizeof *model->places))
        return ifp_fail_memory(err);
    ifp_model_builder builder = {model, &info->config, IFP_NO_LAYER, .naming = naming};
    settle_vocab_size(&builder);
    describe(&builder, false);
    IFP_TRY(ifp_builder_status(&builder, err));
    IFP_TRY(check_tensors(&builder, err));
    IFP_TRY(load_suppressed(model, err));

    info->tensors = model->tensors;
    IFP_TRY(ifp_record_tensors(model, err));
    ifp_model_make_outline(model);
    info->outline = &model->outline;
    info->type_name = model->outline.type_name;
    info->parameters = model->outline.parameters;
    info->weight_bytes = model->outline.weight_bytes;
    return IFP_OK;
}

ifp_status ifp_model_list_tensors(ifp_model *model, bool tied, ifp_tensor_maker *make,
                                  void *context, ifp_error *err)
{
    ifp_model_builder builder = {model, &model->info.config, IFP_NO_LAYER, .make = make,
                                 .context = context};
    describe(&builder, tied);
    return ifp_builder_status(&builder, err);
}
