#include "gguf.h"

#include <errno.h>
#include <inferprof/checked.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define VERSION 3
#define QUANTIZATION_KEY "general.quantization_version"
#define QUANTIZATION_VERSION 2
#define ORIGIN_KEY "inferprof.written_from"
#define CHUNK_VALUES IFP_MAX_WIDTH /* so a chunk holds at least one row */

typedef struct {
    const ifp_model *model;
    const ifp_type_info *type; /* NULL keeps the matrices' types */
    const ifp_progress *progress;
    const char *task;
    ifp_output output;
    uint64_t done_bytes, total_bytes;   /* of tensor data */
    float *stored, *values, *converted; /* room for CHUNK_VALUES of any type */
} gguf_writer;

static const ifp_type_info *written_type(const gguf_writer *writer, const ifp_tensor *tensor)
{
    if (!writer->type && tensor->rows > 1)
        return tensor->type;
    return ifp_recipe_type(writer->type ? writer->type : tensor->type, tensor,
                           &writer->model->recipe);
}

static size_t written_bytes(const gguf_writer *writer, const ifp_tensor *tensor)
{
    return tensor->rows * ifp_type_row_bytes(written_type(writer, tensor), tensor->columns);
}

static void append_u32(ifp_text *header, uint32_t value)
{
    ifp_text_append(header, &value, sizeof value);
}

static void append_u64(ifp_text *header, uint64_t value)
{
    ifp_text_append(header, &value, sizeof value);
}

static void append_key(ifp_text *header, const char *key, uint32_t type)
{
    ifp_encode_string(header, key, strlen(key));
    append_u32(header, type);
}

static uint32_t file_type(const gguf_writer *writer)
{
    double stated = -1;
    ifp_metadata_number(&writer->model->metadata, IFP_FILE_TYPE_KEY, &stated, NULL);
    if (writer->type)
        return writer->type->file_type;
    const ifp_layer *layer = &writer->model->info.layer[0];
    const ifp_tensor *typical = layer->experts.count > 0 ? layer->experts.up : layer->ffn.up;
    return ifp_mix_name(stated) ? (uint32_t)stated : typical->type->file_type;
}

/* NULL unless we wrote the file. */
static const char *stated_origin(ifp_model *model)
{
    const char *origin = NULL;
    ifp_metadata_name(&model->metadata, ORIGIN_KEY, &origin, NULL);
    return origin;
}

ifp_status ifp_model_check_output(const ifp_model *model, const char *path, ifp_error *err)
{
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || file.st_size == 0)
        return IFP_OK;
    ifp_model *old = NULL;
    bool is_model = ifp_model_open(path, &old, NULL) == IFP_OK;
    const char *origin = is_model ? stated_origin(old) : NULL;
    bool is_spare = is_model && (old->info.synthetic || (origin && !model->info.synthetic &&
                                                         strcmp(origin, model->info.name) == 0));
    ifp_model_close(old);
    if (is_spare)
        return IFP_OK;
    return ifp_fail(err, IFP_ERR_USAGE,
                    "%s: already exists, and is neither a synthetic model nor inferprof's copy of "
                    "this one; name another file, or delete it first",
                    path);
}

/* Returns how many entries it wrote. Keys about the layout describe the new file, not the old. */
static uint64_t append_metadata(const gguf_writer *writer, ifp_text *header)
{
    const ifp_metadata *metadata = &writer->model->metadata;
    uint64_t count = 0;
    for (size_t i = 0; i < metadata->count; i++) {
        const ifp_metadata_entry *entry = &metadata->entries[i];
        if (strcmp(entry->key, IFP_GGUF_ALIGNMENT_KEY) == 0 ||
            ifp_has_prefix(entry->key, "split.") || strcmp(entry->key, IFP_FILE_TYPE_KEY) == 0 ||
            strcmp(entry->key, QUANTIZATION_KEY) == 0 || strcmp(entry->key, ORIGIN_KEY) == 0)
            continue;
        append_key(header, entry->key, entry->type);
        ifp_text_append(header, entry->encoded.bytes, entry->encoded.length);
        count++;
    }
    append_key(header, QUANTIZATION_KEY, IFP_VALUE_U32);
    append_u32(header, QUANTIZATION_VERSION);
    append_key(header, IFP_FILE_TYPE_KEY, IFP_VALUE_U32);
    append_u32(header, file_type(writer));
    const char *name = writer->model->info.name;
    append_key(header, ORIGIN_KEY, IFP_VALUE_STRING);
    ifp_encode_string(header, name, strlen(name));
    return count + 3;
}

static void append_tensor_records(gguf_writer *writer, ifp_text *header)
{
    const ifp_model_info *info = &writer->model->info;
    for (size_t i = 0; i < info->tensor_count; i++) {
        const ifp_tensor *tensor = &info->tensors[i];
        ifp_encode_string(header, tensor->name, strlen(tensor->name));
        size_t matrices = writer->model->places[i].matrices;
        const uint64_t extents[] = {tensor->columns, tensor->rows / matrices, matrices};
        uint32_t rank = matrices > 1 ? 3 : tensor->rows > 1 ? 2 : 1;
        append_u32(header, rank);
        ifp_text_append(header, extents, rank * sizeof *extents);
        append_u32(header, written_type(writer, tensor)->type);
        append_u64(header, writer->total_bytes);
        writer->total_bytes += ifp_round_up(written_bytes(writer, tensor), IFP_GGUF_ALIGNMENT);
    }
}

static ifp_status put(gguf_writer *writer, const void *bytes, size_t length, ifp_error *err)
{
    if (fwrite(bytes, 1, length, writer->output.stream) != length)
        return ifp_fail_errno(err, IFP_ERR_IO, "%s: cannot write", writer->output.path);
    return IFP_OK;
}

static ifp_status pad(gguf_writer *writer, size_t written, ifp_error *err)
{
    static const char zeros[IFP_GGUF_ALIGNMENT];
    return put(writer, zeros, ifp_round_up(written, IFP_GGUF_ALIGNMENT) - written, err);
}

static ifp_status write_header(gguf_writer *writer, ifp_text *header, ifp_error *err)
{
    ifp_text_puts(header, IFP_GGUF_MAGIC);
    append_u32(header, VERSION);
    append_u64(header, writer->model->info.tensor_count);
    size_t key_count_at = header->length;
    append_u64(header, 0);
    uint64_t key_count = append_metadata(writer, header);
    append_tensor_records(writer, header);
    if (header->failed)
        return ifp_fail_memory(err);
    memcpy(header->data + key_count_at, &key_count, sizeof key_count);

    if (writer->output.temporary)
        IFP_TRY(ifp_name_failure(ifp_check_disk_space(fileno(writer->output.stream),
                                                      header->length + writer->total_bytes, err),
                                 writer->output.path, err));
    IFP_TRY(put(writer, header->data, header->length, err));
    return pad(writer, header->length, err);
}

static ifp_status convert(gguf_writer *writer, const ifp_tensor *tensor, size_t count,
                          ifp_error *err)
{
    const ifp_type_info *type = written_type(writer, tensor);
    tensor->type->to_float(writer->stored, writer->values, count);
    for (size_t i = 0; i < count; i++)
        if (!(fabsf(writer->values[i]) <= type->largest))
            return ifp_fail(err, IFP_ERR_FORMAT, "%s: tensor %s holds %g, which cannot become %s",
                            writer->model->info.source, tensor->name, writer->values[i],
                            type->name);
    type->from_float(writer->values, writer->converted, count);
    return IFP_OK;
}

static ifp_status write_tensor(gguf_writer *writer, const ifp_tensor *tensor, ifp_error *err)
{
    const ifp_type_info *type = written_type(writer, tensor);
    size_t chunk_rows = CHUNK_VALUES / tensor->columns;
    for (size_t row = 0; row < tensor->rows; row += chunk_rows) {
        ifp_progress_update(writer->progress, writer->task, writer->done_bytes,
                            writer->total_bytes);
        size_t rows = ifp_min_size(chunk_rows, tensor->rows - row);
        size_t bytes = rows * ifp_type_row_bytes(type, tensor->columns);
        IFP_TRY(ifp_model_read_rows(writer->model, tensor, row, rows, writer->stored, err));
        if (type != tensor->type)
            IFP_TRY(convert(writer, tensor, rows * tensor->columns, err));
        IFP_TRY(put(writer, type == tensor->type ? writer->stored : writer->converted, bytes, err));
        writer->done_bytes += bytes;
    }
    writer->done_bytes = ifp_round_up(writer->done_bytes, IFP_GGUF_ALIGNMENT);
    return pad(writer, written_bytes(writer, tensor), err);
}

static ifp_status write_file(gguf_writer *writer, const char *path, ifp_output_mode mode,
                             ifp_error *err)
{
    IFP_TRY(ifp_output_open(path, mode, &writer->output, err));
    ifp_text header = {0};
    ifp_status status = write_header(writer, &header, err);
    ifp_text_release(&header);
    for (size_t i = 0; status == IFP_OK && i < writer->model->info.tensor_count; i++)
        status = write_tensor(writer, &writer->model->tensors[i], err);
    if (status != IFP_OK) {
        ifp_output_discard(&writer->output);
        return status;
    }
    IFP_TRY(ifp_output_commit(&writer->output, err));
    ifp_progress_update(writer->progress, writer->task, writer->total_bytes, writer->total_bytes);
    return IFP_OK;
}

ifp_status ifp_model_write(const ifp_model *model, const ifp_type_info *type, const char *path,
                           ifp_output_mode mode, const ifp_progress *progress, ifp_error *err)
{
    ifp_arena arena = {0};
    gguf_writer writer = {
        .model = model,
        .type = type,
        .progress = progress,
        .task = ifp_arena_printf(&arena, "writing %s", basename(path)),
        .stored = ifp_arena_alloc(&arena, CHUNK_VALUES, sizeof(float)),
        .values = ifp_arena_alloc(&arena, CHUNK_VALUES, sizeof(float)),
        .converted = ifp_arena_alloc(&arena, CHUNK_VALUES, sizeof(float)),
    };
    ifp_status status = writer.task && writer.stored && writer.values && writer.converted
                            ? write_file(&writer, path, mode, err)
                            : ifp_fail_memory(err);
    ifp_arena_release(&arena);
    return status;
}
