/* The tensors of a model, whatever their types and dimensions. */
#include "outline.h"

#include <inferprof/checked.h>
#include <inttypes.h>
#include <string.h>

/* Sums over all tensors then stay far below 2^63. */
#define MAX_VALUES ((uint64_t)1 << 44)

ifp_status ifp_add_record(ifp_model *model, ifp_tensor_record record, ifp_error *err)
{
    size_t index = model->outline.tensor_count, values;
    if (index == IFP_MAX_TENSORS)
        return ifp_fail(err, IFP_ERR_LIMIT, "more tensors than the limit of %d", IFP_MAX_TENSORS);
    if (!ifp_checked_mul(record.columns, record.rows, &values) ||
        !ifp_checked_mul(values, record.matrices, &values) || values < 1 || values > MAX_VALUES)
        return ifp_fail(err, IFP_ERR_FORMAT, "tensor %s has an impossible shape", record.name);
    record.name = ifp_arena_strdup(&model->arena, record.name);
    record.type_name = ifp_ggml_type_of(record.type).name;
    if (!record.type_name)
        record.type_name = ifp_arena_printf(&model->arena, "type %u", record.type);
    if (!record.name || !record.type_name ||
        !ifp_array_reserve(&model->records, &model->record_capacity, index + 1, sizeof record))
        return ifp_fail_memory(err);
    model->records[model->outline.tensor_count++] = record;
    return IFP_OK;
}

/* A type whose blocks we do not know has all the room that it is given, padding included. */
static ifp_status settle(ifp_tensor_record *record, const ifp_tensor_record *next,
                         uint64_t file_bytes, ifp_error *err)
{
    ifp_ggml_type type = ifp_ggml_type_of(record->type);
    uint64_t end = next ? next->offset : file_bytes;
    uint64_t capacity = end > record->offset ? end - record->offset : 0;
    if (type.block_weights > 0 && record->columns % type.block_weights != 0)
        return ifp_fail(err, IFP_ERR_FORMAT,
                        "tensor %s has rows of %" PRIu64
                        " values, which do not divide into %s blocks",
                        record->name, record->columns, type.name);
    record->bytes = type.block_weights > 0
                        ? ifp_record_values(record) / type.block_weights * type.block_bytes
                        : ifp_max_size(capacity, 1);
    if (record->offset > file_bytes || record->bytes > file_bytes - record->offset)
        return ifp_fail(err, IFP_ERR_FORMAT,
                        "the file is truncated: tensor %s ends past its %" PRIu64
                        " bytes; the download may be incomplete",
                        record->name, file_bytes);
    if (next && record->bytes > capacity)
        return ifp_fail(err, IFP_ERR_FORMAT, "tensors %s and %s overlap", record->name, next->name);
    return IFP_OK;
}

ifp_status ifp_settle_records(ifp_model *model, size_t first, ifp_error *err)
{
    ifp_tensor_record *records = model->records;
    size_t count = model->outline.tensor_count;
    for (size_t i = first; i < count; i++) {
        const ifp_tensor_record *next = NULL;
        for (size_t other = 0; other < count; other++) {
            const ifp_tensor_record *at = &records[other];
            if (other < i && strcmp(at->name, records[i].name) == 0)
                return ifp_fail(err, IFP_ERR_FORMAT, "tensor %s appears twice", at->name);
            if (other >= first && other != i && at->offset >= records[i].offset &&
                (!next || at->offset < next->offset))
                next = at;
        }
        IFP_TRY(settle(&records[i], next, model->files[model->file_count - 1].bytes, err));
    }
    return IFP_OK;
}

ifp_tensor_record ifp_record_of(const ifp_tensor *tensor, size_t matrices)
{
    return (ifp_tensor_record){.name = tensor->name,
                               .type = tensor->type->type,
                               .columns = tensor->columns,
                               .rows = tensor->rows / matrices,
                               .matrices = matrices,
                               .bytes = (uint64_t)tensor->rows * tensor->row_bytes};
}

ifp_status ifp_record_tensors(ifp_model *model, ifp_error *err)
{
    for (size_t i = 0; i < model->info.tensor_count; i++) {
        ifp_tensor_record record = ifp_record_of(&model->tensors[i], model->places[i].matrices);
        record.offset = model->places[i].offset;
        IFP_TRY(ifp_add_record(model, record, err));
    }
    return IFP_OK;
}
