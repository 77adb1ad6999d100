/* A safetensors file is a 64-bit length, that many bytes of JSON, and then the tensors' data. */
#include "folder.h"

#include <errno.h>
#include <inferprof/checked.h>
#include <stdlib.h>
#include <string.h>

#define MAX_HEADER_BYTES 16000000
#define BASE_PREFIX "model."

/* The names of the unquantised types are the same as GGUF's. */
static ifp_status parse_type(const char *name, const json_t *record, const ifp_type_info **type,
                             ifp_error *err)
{
    const char *dtype = ifp_json_text(record, "dtype", "");
    if (ifp_type_parse(dtype, type, NULL) != IFP_OK || (*type)->block_weights != 1)
        return ifp_fail(
            err, IFP_ERR_UNSUPPORTED,
            "tensor %.200s has the unsupported type \"%.40s\"; F32, F16 and BF16 are read", name,
            dtype);
    return IFP_OK;
}

static ifp_status add_record(ifp_model *model, const char *name, const json_t *record,
                             uint64_t data_start, ifp_error *err)
{
    ifp_tensor tensor = {.name = name, .rows = 1};
    IFP_TRY(parse_type(name, record, &tensor.type, err));
    const json_t *shape = json_object_get(record, "shape");
    const json_t *offsets = json_object_get(record, "data_offsets");
    size_t rank = json_array_size(shape), begin = 0, end = 0, matrices = 1;
    if (json_is_array(shape) && (rank < 1 || rank > 3))
        return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                        "unsupported tensor %.200s: it has %zu dimensions", name, rank);
    if (!ifp_json_size(json_array_get(shape, rank - 1), &tensor.columns) ||
        (rank >= 2 && !ifp_json_size(json_array_get(shape, rank - 2), &tensor.rows)) ||
        (rank == 3 && !ifp_json_size(json_array_get(shape, 0), &matrices)) ||
        !ifp_checked_mul(tensor.rows, matrices, &tensor.rows) ||
        !ifp_json_size(json_array_get(offsets, 0), &begin) ||
        !ifp_json_size(json_array_get(offsets, 1), &end))
        return ifp_fail(err, IFP_ERR_FORMAT, "tensor %.200s has a bad shape or offsets", name);
    ifp_place place = {
        .file = model->file_count - 1, .offset = data_start + begin, .matrices = matrices};
    IFP_TRY(ifp_model_add_tensor(model, tensor, place, err));
    if (end != begin + tensor.rows * ifp_type_row_bytes(tensor.type, tensor.columns))
        return ifp_fail(err, IFP_ERR_FORMAT, "tensor %s has offsets that disagree with its shape",
                        name);
    return IFP_OK;
}

/* A model that was saved without its output matrix, as LlamaModel is, has shorter names. */
static bool lacks_prefix(const char *name)
{
    return ifp_has_prefix(name, "embed_tokens.") || ifp_has_prefix(name, "layers.") ||
           ifp_has_prefix(name, "norm.");
}

static ifp_status add_records(ifp_model *model, json_t *header, uint64_t data_start, ifp_error *err)
{
    const char *name;
    json_t *record;
    json_object_foreach(header, name, record)
    {
        /* Older checkpoints saved the rope frequencies, which follow from the settings. */
        if (strcmp(name, "__metadata__") == 0 || ifp_has_suffix(name, ".rotary_emb.inv_freq"))
            continue;
        if (strlen(name) >= IFP_TENSOR_NAME_BYTES)
            return ifp_fail(err, IFP_ERR_LIMIT, "a tensor's name is longer than the limit of %d",
                            IFP_TENSOR_NAME_BYTES - 1);
        char whole_name[sizeof BASE_PREFIX + IFP_TENSOR_NAME_BYTES];
        snprintf(whole_name, sizeof whole_name, "%s%s", lacks_prefix(name) ? BASE_PREFIX : "",
                 name);
        IFP_TRY(add_record(model, whole_name, record, data_start, err));
    }
    return ifp_model_check_extents(model, err);
}

static ifp_status read_header_length(const ifp_weight_file *file, uint64_t *length, ifp_error *err)
{
    char start[256];
    size_t got = fread(start, 1, sizeof start, file->stream);
    if (got <= sizeof *length || start[sizeof *length] != '{') {
        const char *kind = ifp_recognise_foreign(start, got);
        return ifp_fail(err, IFP_ERR_FORMAT, "not a safetensors file: it is %s",
                        kind ? kind : "truncated, or of another format");
    }
    memcpy(length, start, sizeof *length);
    if (*length > file->bytes - sizeof *length)
        return ifp_fail(err, IFP_ERR_FORMAT,
                        "the file is truncated within its header; the download may be incomplete");
    if (*length > MAX_HEADER_BYTES)
        return ifp_fail(err, IFP_ERR_LIMIT, "the header is larger than the limit of %s",
                        ifp_format_bytes(MAX_HEADER_BYTES).text);
    return IFP_OK;
}

ifp_status ifp_safetensors_read(ifp_model *model, ifp_error *err)
{
    const ifp_weight_file *file = &model->files[model->file_count - 1];
    uint64_t length = 0;
    IFP_TRY(read_header_length(file, &length, err));
    char *text = malloc(length + 1);
    if (!text)
        return ifp_fail_memory(err);
    json_t *header = NULL;
    ifp_status status = fseek(file->stream, sizeof length, SEEK_SET) == 0 &&
                                fread(text, 1, length, file->stream) == length
                            ? ifp_json_parse(text, length, IFP_MAX_JSON_ITEMS, &header, err)
                            : ifp_fail_errno(err, IFP_ERR_IO, "cannot read the header");
    free(text);
    if (status == IFP_OK)
        status = add_records(model, header, sizeof length + length, err);
    json_decref(header);
    return status;
}

static ifp_status list_indexed(json_t *weight_map, ifp_arena *arena, ifp_shard_list *shards,
                               ifp_error *err)
{
    if (json_object_size(weight_map) == 0)
        return ifp_fail(err, IFP_ERR_FORMAT, "weight_map is missing or empty");
    if (json_object_size(weight_map) > IFP_MAX_TENSORS)
        return ifp_fail(err, IFP_ERR_LIMIT, "more tensors than the limit of %d", IFP_MAX_TENSORS);
    const char *tensor;
    json_t *value;
    json_object_foreach(weight_map, tensor, value)
    {
        const char *name = json_string_value(value);
        if (!name || !ifp_is_plain_path(name) || strchr(name, '/') ||
            !ifp_has_suffix(name, ".safetensors"))
            return ifp_fail(err, IFP_ERR_FORMAT,
                            "tensor %.200s is not in a safetensors file of this folder", tensor);
        size_t known = 0;
        while (known < shards->count && strcmp(shards->names[known], name) != 0)
            known++;
        if (known < shards->count)
            continue;
        if (known == IFP_MAX_SHARDS)
            return ifp_fail(err, IFP_ERR_LIMIT, "more files than the limit of %d", IFP_MAX_SHARDS);
        shards->names[shards->count++] = ifp_arena_strdup(arena, name);
        if (!shards->names[known])
            return ifp_fail_memory(err);
    }
    return IFP_OK;
}

ifp_status ifp_folder_list_shards(const char *folder, ifp_arena *arena, ifp_shard_list *shards,
                                  ifp_error *err)
{
    shards->count = 0;
    if (ifp_folder_has(folder, IFP_WEIGHTS_FILE)) {
        shards->names[shards->count++] = IFP_WEIGHTS_FILE;
        return IFP_OK;
    }
    if (!ifp_folder_has(folder, IFP_SHARD_INDEX_FILE))
        return ifp_fail(err, IFP_ERR_NOT_FOUND,
                        "has neither " IFP_WEIGHTS_FILE " nor " IFP_SHARD_INDEX_FILE
                        "; PyTorch .bin weights are not read");
    json_t *index = NULL;
    IFP_TRY(ifp_json_load(folder, IFP_SHARD_INDEX_FILE, true, &index, err));
    ifp_status status = list_indexed(json_object_get(index, "weight_map"), arena, shards, err);
    json_decref(index);
    return ifp_name_failure(status, IFP_SHARD_INDEX_FILE, err);
}
