#include "gguf.h"

#include "architecture.h"
#include "outline/outline.h"
#include "split.h"

#include <errno.h>
#include <inferprof/checked.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define MAX_HEADER_BYTES 64000000
#define MAX_KEYS 4096
#define MAX_NAME_BYTES 255 /* of a key or a tensor */
#define MAX_DIMENSIONS 4
#define MAX_ALIGNMENT (1 << 20)

typedef struct {
    ifp_weight_file file;
    uint64_t position;
    uint64_t tensor_count;
    ifp_metadata *metadata; /* of this file */
    ifp_text value;         /* the encoding of the value being read */
    ifp_load_scope scope;
    ifp_error *err;
} gguf_reader;

static ifp_status check_capacity(const gguf_reader *reader, uint64_t count, size_t item_bytes)
{
    if (count > (reader->file.bytes - reader->position) / item_bytes)
        return ifp_fail(reader->err, IFP_ERR_FORMAT,
                        "the file is truncated or damaged: its header runs past its %" PRIu64
                        " bytes; the download may be incomplete",
                        reader->file.bytes);
    if (count > (MAX_HEADER_BYTES - reader->position) / item_bytes)
        return ifp_fail(reader->err, IFP_ERR_LIMIT, "the header is larger than the limit of %s",
                        ifp_format_bytes(MAX_HEADER_BYTES).text);
    return IFP_OK;
}

static ifp_status take(gguf_reader *reader, void *out, size_t bytes)
{
    IFP_TRY(check_capacity(reader, bytes, 1));
    if (fread(out, 1, bytes, reader->file.stream) != bytes)
        return ifp_fail_errno(reader->err, IFP_ERR_IO, "cannot read the header");
    reader->position += bytes;
    return IFP_OK;
}

static ifp_status take_name(gguf_reader *reader, char name[MAX_NAME_BYTES + 1])
{
    uint64_t length = 0;
    IFP_TRY(take(reader, &length, sizeof length));
    if (length > MAX_NAME_BYTES)
        return ifp_fail(reader->err, IFP_ERR_LIMIT,
                        "the header is damaged, or the name at byte %" PRIu64
                        " is longer than the limit of %d",
                        reader->position, MAX_NAME_BYTES);
    IFP_TRY(take(reader, name, length));
    ifp_make_printable(name, length);
    name[length] = '\0';
    return IFP_OK;
}

/* The keep_ functions append what they read to reader->value. */
static ifp_status keep_field(gguf_reader *reader, void *field, size_t bytes)
{
    IFP_TRY(take(reader, field, bytes));
    ifp_text_append(&reader->value, field, bytes);
    return IFP_OK;
}

static ifp_status keep_items(gguf_reader *reader, uint64_t count, size_t item_bytes)
{
    IFP_TRY(check_capacity(reader, count, item_bytes));
    char chunk[4096];
    for (size_t done = 0, bytes = count * item_bytes; done < bytes; done += sizeof chunk)
        IFP_TRY(keep_field(reader, chunk, ifp_min_size(bytes - done, sizeof chunk)));
    return IFP_OK;
}

static ifp_status keep_strings(gguf_reader *reader, uint64_t count)
{
    IFP_TRY(check_capacity(reader, count, sizeof(uint64_t)));
    for (uint64_t i = 0; i < count; i++) {
        uint64_t length = 0;
        IFP_TRY(keep_field(reader, &length, sizeof length));
        IFP_TRY(keep_items(reader, length, 1));
    }
    return IFP_OK;
}

static ifp_status keep_value(gguf_reader *reader, const char *key, uint32_t type)
{
    uint64_t count = 1;
    if (type == IFP_VALUE_ARRAY) {
        IFP_TRY(keep_field(reader, &type, sizeof type));
        IFP_TRY(keep_field(reader, &count, sizeof count));
    }
    if (type == IFP_VALUE_STRING)
        return keep_strings(reader, count);
    if (type == IFP_VALUE_ARRAY)
        return ifp_fail(reader->err, IFP_ERR_UNSUPPORTED, "%s: nested arrays are unsupported", key);
    size_t item_bytes = ifp_value_bytes(type);
    if (item_bytes == 0)
        return ifp_fail(reader->err, IFP_ERR_FORMAT, "%s has the unknown value type %u", key, type);
    return keep_items(reader, count, item_bytes);
}

static ifp_status read_entry(gguf_reader *reader, ifp_metadata *metadata)
{
    char key[MAX_NAME_BYTES + 1];
    uint32_t type = 0;
    IFP_TRY(take_name(reader, key));
    IFP_TRY(take(reader, &type, sizeof type));
    if (ifp_metadata_find(metadata, key))
        return ifp_fail(reader->err, IFP_ERR_FORMAT, "the key \"%s\" appears twice", key);
    ifp_text_clear(&reader->value);
    IFP_TRY(keep_value(reader, key, type));
    if (reader->value.failed)
        return ifp_fail_memory(reader->err);
    ifp_metadata_set(metadata, key, type, reader->value.data, reader->value.length);
    return IFP_OK;
}

static ifp_status read_version(gguf_reader *reader)
{
    char start[256];
    size_t length = fread(start, 1, sizeof start, reader->file.stream);
    rewind(reader->file.stream);
    if (length == 0 || memcmp(start, IFP_GGUF_MAGIC, ifp_min_size(length, 4)) != 0) {
        const char *kind = ifp_recognise_foreign(start, length);
        return ifp_fail(reader->err, IFP_ERR_FORMAT, "not a GGUF file: it %s%s",
                        kind ? "is " : "does not start with the magic bytes \"GGUF\"",
                        kind ? kind : "");
    }
    uint32_t version = 0;
    IFP_TRY(take(reader, start, 4));
    IFP_TRY(take(reader, &version, sizeof version));
    if (version != 0 && version % 0x1000000 == 0)
        return ifp_fail(reader->err, IFP_ERR_UNSUPPORTED,
                        "big-endian GGUF files are unsupported; get the little-endian version");
    if (version != 2 && version != 3)
        return ifp_fail(reader->err, IFP_ERR_UNSUPPORTED,
                        "unsupported GGUF version %u; versions 2 and 3 are read", version);
    return IFP_OK;
}

/* The place's offset is from the start of the data, which is known only after the last record. */
static ifp_status read_tensor(gguf_reader *reader, ifp_model *model, size_t alignment)
{
    char name[MAX_NAME_BYTES + 1];
    uint32_t rank = 0, type = 0;
    uint64_t extents[MAX_DIMENSIONS] = {1, 1, 1, 1};
    ifp_place place = {.file = model->file_count - 1};
    IFP_TRY(take_name(reader, name));
    IFP_TRY(take(reader, &rank, sizeof rank));
    if (rank > MAX_DIMENSIONS)
        return ifp_fail(reader->err, IFP_ERR_FORMAT, "tensor %s has %u dimensions", name, rank);
    IFP_TRY(take(reader, extents, rank * sizeof *extents));
    IFP_TRY(take(reader, &type, sizeof type));
    IFP_TRY(take(reader, &place.offset, sizeof place.offset));
    if (place.offset % alignment != 0 || place.offset > INT64_MAX)
        return ifp_fail(reader->err, IFP_ERR_FORMAT, "tensor %s has the bad offset %" PRIu64, name,
                        place.offset);
    if (reader->scope == IFP_LOAD_OUTLINE) {
        ifp_tensor_record record = {name, type, .columns = extents[0], .rows = extents[1],
                                    .offset = place.offset};
        if (!ifp_checked_mul(extents[2], extents[3], &record.matrices))
            record.matrices = UINT64_MAX;
        return ifp_add_record(model, record, reader->err);
    }
    if (extents[3] != 1)
        return ifp_fail(reader->err, IFP_ERR_UNSUPPORTED,
                        "unsupported tensor %s: it has more than three dimensions", name);
    ifp_tensor tensor = {.name = name, .columns = extents[0]};
    place.matrices = extents[2];
    if (!ifp_checked_mul(extents[1], extents[2], &tensor.rows))
        tensor.rows = SIZE_MAX;
    ifp_status status = ifp_type_require(type, &tensor.type, reader->err);
    status = ifp_advise_other_file(status, model->info.source, reader->err);
    IFP_TRY(ifp_name_failure(status, name, reader->err));
    return ifp_model_add_tensor(model, tensor, place, reader->err);
}

static ifp_status read_tensors(gguf_reader *reader, ifp_model *model)
{
    double stated = IFP_GGUF_ALIGNMENT;
    IFP_TRY(ifp_metadata_number(reader->metadata, IFP_GGUF_ALIGNMENT_KEY, &stated, reader->err));
    int exponent;
    if (frexp(stated, &exponent) != 0.5 || stated < 1 || stated > MAX_ALIGNMENT)
        return ifp_fail(reader->err, IFP_ERR_FORMAT,
                        IFP_GGUF_ALIGNMENT_KEY " is %.12g, not a power of two up to %d", stated,
                        MAX_ALIGNMENT);
    size_t alignment = (size_t)stated;

    size_t first = model->info.tensor_count, first_record = model->outline.tensor_count;
    for (uint64_t i = 0; i < reader->tensor_count; i++)
        IFP_TRY(read_tensor(reader, model, alignment));
    uint64_t data_start = ifp_round_up(reader->position, alignment);
    for (size_t i = first; i < model->info.tensor_count; i++)
        model->places[i].offset += data_start;
    for (size_t i = first_record; i < model->outline.tensor_count; i++)
        model->records[i].offset += data_start;
    return reader->scope == IFP_LOAD_OUTLINE ? ifp_settle_records(model, first_record, reader->err)
                                             : ifp_model_check_extents(model, reader->err);
}

static ifp_status read_keys(gguf_reader *reader)
{
    uint64_t tensor_count = 0, key_count = 0;
    IFP_TRY(read_version(reader));
    IFP_TRY(take(reader, &tensor_count, sizeof tensor_count));
    IFP_TRY(take(reader, &key_count, sizeof key_count));
    if (key_count > MAX_KEYS || tensor_count > IFP_MAX_TENSORS)
        return ifp_fail(reader->err, IFP_ERR_LIMIT,
                        "the header claims %" PRIu64 " keys and %" PRIu64
                        " tensors; the limits are %d and %d",
                        key_count, tensor_count, MAX_KEYS, IFP_MAX_TENSORS);
    for (uint64_t i = 0; i < key_count; i++)
        IFP_TRY(read_entry(reader, reader->metadata));
    reader->tensor_count = tensor_count;
    return IFP_OK;
}

/* Leaves the reader at the file's list of tensors. */
static ifp_status open_file(ifp_model *model, const char *path, const char *name,
                            gguf_reader *reader)
{
    IFP_TRY(ifp_model_add_file(model, path, name, reader->err));
    reader->file = model->files[model->file_count - 1];
    ifp_status status = read_keys(reader);
    ifp_text_release(&reader->value);
    return status;
}

static ifp_status read_later_part(ifp_model *model, ifp_load_scope scope, ifp_split split,
                                  ifp_error *err)
{
    ifp_path path;
    if (split.index < model->copy_count)
        IFP_TRY(ifp_path_format(&path, err, "%s", model->copies[split.index]));
    else
        IFP_TRY(ifp_split_path(model->info.source, split, &path, err));
    const char *name = ifp_arena_strdup(&model->arena, basename(path.text));
    if (!name)
        return ifp_fail_memory(err);
    ifp_metadata metadata = {0};
    gguf_reader reader = {.metadata = &metadata, .scope = scope, .err = err};
    ifp_status status = open_file(model, path.text, name, &reader);
    if (status == IFP_OK)
        status = ifp_split_check(&metadata, split, err);
    if (status == IFP_OK)
        status = read_tensors(&reader, model);
    ifp_metadata_release(&metadata);
    return ifp_name_failure(status, name, err);
}

static ifp_status read_parts(gguf_reader *first, ifp_model *model, ifp_split split)
{
    IFP_TRY(read_tensors(first, model));
    while (++split.index < split.count)
        IFP_TRY(read_later_part(model, first->scope, split, first->err));
    /* Some tensors are optional, so the loss of one could otherwise go unseen. */
    size_t count =
        first->scope == IFP_LOAD_OUTLINE ? model->outline.tensor_count : model->info.tensor_count;
    return split.count > 1 ? ifp_split_check_total(&model->metadata, count, first->err) : IFP_OK;
}

ifp_status ifp_gguf_load(ifp_model *model, ifp_load_scope scope, ifp_error *err)
{
    gguf_reader reader = {.metadata = &model->metadata, .scope = scope, .err = err};
    ifp_split split;
    IFP_TRY(open_file(model, model->copy_count > 0 ? model->copies[0] : model->info.source, NULL,
                      &reader));
    IFP_TRY(ifp_split_of_first(&model->metadata, &split, err));
    if (scope == IFP_LOAD_VOCAB)
        return ifp_model_load_vocab(model, err);

    if (scope == IFP_LOAD_OUTLINE) {
        IFP_TRY(ifp_model_load_identity(model, err));
        ifp_model_load_vocab(model, NULL); /* only for its names: an odd one changes no cost */
        IFP_TRY(read_parts(&reader, model, split));
        ifp_model_make_outline(model);
        return IFP_OK;
    }

    /* Settings come first, so that a foreign architecture is named rather than its tensors. */
    IFP_TRY(ifp_model_load_config(model, err));
    IFP_TRY(ifp_model_load_vocab(model, err));
    IFP_TRY(read_parts(&reader, model, split));
    return ifp_model_bind_tensors(model, NULL, err);
}
