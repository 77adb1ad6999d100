/* Opening and closing models: the choice between the kinds of source. */
#include "folder/folder.h"
#include "gguf/gguf.h"
#include "synth/synth.h"

#include <inferprof/file.h>
#include <stdlib.h>
#include <string.h>

ifp_status ifp_name_failure(ifp_status status, const char *name, ifp_error *err)
{
    if (status != IFP_OK && err) {
        ifp_error_set(err, status, 0, "%.400s: %s", name, err->message);
        ifp_make_printable(err->message, strlen(err->message));
    }
    return status;
}

void ifp_model_close(ifp_model *model)
{
    if (!model)
        return;
    for (size_t i = 0; i < model->file_count; i++)
        fclose(model->files[i].stream);
    free(model->files);
    free(model->records);
    free(model->places);
    free(model->tensors);
    ifp_metadata_release(&model->metadata);
    ifp_arena_release(&model->arena);
    free(model);
}

static ifp_model *new_model(const char *source)
{
    ifp_model *model = calloc(1, sizeof *model);
    if (model && (model->info.source = ifp_arena_strdup(&model->arena, source)))
        return model;
    free(model);
    return NULL;
}

/* Hands the model to the caller if it loaded, and closes it if not. */
static ifp_status finish(ifp_model *model, ifp_status status, ifp_model **out, ifp_error *err)
{
    if (status == IFP_OK) {
        *out = model;
    } else {
        ifp_name_failure(status, model->info.source, err);
        ifp_model_close(model);
    }
    return status;
}

static ifp_status load(ifp_model *model, ifp_load_scope scope, ifp_error *err)
{
    const char *source = model->info.source;
    if (ifp_has_prefix(source, IFP_SYNTH_PREFIX)) {
        ifp_shape shape;
        const ifp_type_info *type;
        IFP_TRY(
            ifp_synth_parse(source + strlen(IFP_SYNTH_PREFIX), &model->arena, &shape, &type, err));
        return ifp_synth_load(model, &shape, type, err);
    }
    return ifp_is_folder(source) ? ifp_folder_load(model, scope, err)
                                 : ifp_gguf_load(model, scope, err);
}

static ifp_status open_source(const char *source, ifp_load_scope scope, ifp_model **out,
                              ifp_error *err)
{
    ifp_model *model = new_model(source);
    return model ? finish(model, load(model, scope, err), out, err) : ifp_fail_memory(err);
}

ifp_status ifp_model_open(const char *source, ifp_model **out, ifp_error *err)
{
    return open_source(source, IFP_LOAD_MODEL, out, err);
}

const char *ifp_model_file(const ifp_model *model, size_t index)
{
    return index < model->file_count ? model->files[index].path : NULL;
}

ifp_status ifp_model_open_copies(const char *source, const char *const *paths, size_t count,
                                 ifp_model **out, ifp_error *err)
{
    ifp_model *model = new_model(source);
    if (!model)
        return ifp_fail_memory(err);
    model->copies = paths;
    model->copy_count = count;
    return finish(model, ifp_gguf_load(model, IFP_LOAD_MODEL, err), out, err);
}

ifp_status ifp_model_open_synthetic(const ifp_shape *shape, const ifp_type_info *type,
                                    ifp_model **out, ifp_error *err)
{
    char source[128];
    snprintf(source, sizeof source, IFP_SYNTH_PREFIX "%.80s:%s",
             shape->name ? shape->name : "custom", type->name);
    ifp_model *model = new_model(source);
    return model ? finish(model, ifp_synth_load(model, shape, type, err), out, err)
                 : ifp_fail_memory(err);
}

const ifp_model_info *ifp_model_describe(const ifp_model *model)
{
    return &model->info;
}

static ifp_status open_gguf(const char *path, ifp_load_scope scope, ifp_model **out, ifp_error *err)
{
    ifp_model *model = new_model(path);
    return model ? finish(model, ifp_gguf_load(model, scope, err), out, err) : ifp_fail_memory(err);
}

ifp_status ifp_outline_open(const char *path, ifp_outline **out, ifp_error *err)
{
    ifp_model *model;
    if (open_gguf(path, IFP_LOAD_MODEL, &model, NULL) != IFP_OK)
        IFP_TRY(open_gguf(path, IFP_LOAD_OUTLINE, &model, err));
    *out = &model->outline;
    return IFP_OK;
}

void ifp_outline_close(ifp_outline *outline)
{
    if (outline)
        ifp_model_close((ifp_model *)((char *)outline - offsetof(ifp_model, outline)));
}

ifp_status ifp_vocab_open(const char *source, ifp_vocab **out, ifp_error *err)
{
    ifp_model *model;
    IFP_TRY(open_source(source, IFP_LOAD_VOCAB, &model, err));
    if (model->info.vocab.token_count == 0) {
        ifp_model_close(model);
        return ifp_fail(err, IFP_ERR_FORMAT, "%s: holds no vocabulary", source);
    }
    *out = &model->info.vocab;
    return IFP_OK;
}

void ifp_vocab_close(ifp_vocab *vocab)
{
    if (vocab)
        ifp_model_close((ifp_model *)((char *)vocab - offsetof(ifp_model, info.vocab)));
}
