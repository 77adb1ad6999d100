#include "folder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static ifp_status store_name(ifp_model *model, ifp_error *err)
{
    ifp_path real;
    if (!realpath(model->info.source, real.text))
        return ifp_fail_errno(err, IFP_ERR_NOT_FOUND, "cannot open");
    /* Hugging Face's own cache has models--OWNER--NAME/snapshots/COMMIT. */
    char *snapshots = strstr(real.text, "/snapshots/");
    if (snapshots && strstr(real.text, "/models--"))
        *snapshots = '\0';
    const char *name = basename(real.text);
    const char *dashes = ifp_has_prefix(name, "models--") ? strstr(name + 8, "--") : NULL;
    ifp_metadata_set_string(&model->metadata, "general.name", dashes ? dashes + 2 : name);
    return IFP_OK;
}

/* The template is a file of its own, a string, or the default among named ones. */
static ifp_status store_chat_template(ifp_model *model, const json_t *tokenizer_config,
                                      ifp_error *err)
{
    const json_t *stated = json_object_get(tokenizer_config, "chat_template");
    const char *template = json_string_value(stated);
    for (size_t i = 0; i < json_array_size(stated); i++)
        if (strcmp(ifp_json_text(json_array_get(stated, i), "name", ""), "default") == 0)
            template = ifp_json_text(json_array_get(stated, i), "template", NULL);
    ifp_text file = {0};
    ifp_status status =
        ifp_folder_read(model->info.source, IFP_CHAT_TEMPLATE_FILE, false, &file, err);
    if (file.length > 0)
        template = file.data;
    if (template)
        ifp_metadata_set_string(&model->metadata, "tokenizer.chat_template", template);
    ifp_text_release(&file);
    return status;
}

static ifp_status add_shard(ifp_model *model, const char *name, ifp_error *err)
{
    ifp_path path;
    IFP_TRY(ifp_path_join(&path, model->info.source, name, err));
    IFP_TRY(ifp_model_add_file(model, path.text, name, err));
    return ifp_safetensors_read(model, err);
}

static ifp_status load_weights(ifp_model *model, const json_t *config, ifp_rope_ramp ramp,
                               ifp_error *err)
{
    const json_t *tied = json_object_get(config, "tie_word_embeddings");
    ifp_shard_list shards;
    IFP_TRY(ifp_folder_list_shards(model->info.source, &model->arena, &shards, err));
    for (size_t i = 0; i < shards.count; i++)
        IFP_TRY(ifp_name_failure(add_shard(model, shards.names[i], err), shards.names[i], err));
    if (json_is_true(tied))
        IFP_TRY(ifp_folder_tie_output(model, err));
    if (ramp.factor != 0)
        IFP_TRY(ifp_model_add_rope_divisors(model, ramp, err));
    IFP_TRY(ifp_folder_bind_tensors(model, err));
    if (json_is_false(tied) && model->info.output == model->info.embedding)
        return ifp_fail(err, IFP_ERR_FORMAT,
                        "tensor %s is missing, and tie_word_embeddings is false",
                        IFP_FOLDER_OUTPUT_NAME);
    return IFP_OK;
}

static ifp_status load(ifp_model *model, ifp_load_scope scope, ifp_folder_json *json,
                       ifp_error *err)
{
    const char *folder = model->info.source;
    ifp_folder_settings settings;
    IFP_TRY(ifp_json_load(folder, IFP_CONFIG_FILE, true, &json->config, err));
    IFP_TRY(ifp_folder_parse_settings(json->config, &settings, err));
    IFP_TRY(ifp_json_load(folder, IFP_GENERATION_FILE, false, &json->generation, err));
    settings.shape.settings = settings.further;
    ifp_shape_store(&settings.shape, &model->metadata);
    IFP_TRY(store_name(model, err));
    ifp_folder_store_sampling(json->generation, settings.shape.config.train_context,
                              &model->metadata);
    IFP_TRY(ifp_name_failure(ifp_model_load_config(model, err), IFP_CONFIG_FILE, err));

    IFP_TRY(ifp_json_load(folder, IFP_TOKENIZER_FILE, true, &json->tokenizer, err));
    IFP_TRY(ifp_json_load(folder, IFP_TOKENIZER_CONFIG_FILE, false, &json->tokenizer_config, err));
    IFP_TRY(ifp_folder_store_vocab(json, settings.shape.config.vocab_size, &model->metadata, err));
    IFP_TRY(store_chat_template(model, json->tokenizer_config, err));
    IFP_TRY(ifp_model_load_vocab(model, err));
    return scope == IFP_LOAD_VOCAB ? IFP_OK : load_weights(model, json->config, settings.ramp, err);
}

ifp_status ifp_folder_load(ifp_model *model, ifp_load_scope scope, ifp_error *err)
{
    ifp_folder_json json = {0};
    ifp_status status = load(model, scope, &json, err);
    json_decref(json.config);
    json_decref(json.tokenizer);
    json_decref(json.tokenizer_config);
    json_decref(json.generation);
    return status;
}
