/* The list of tensors, the files that hold them, and reading their rows. */
#include "internal.h"

#include <errno.h>
#include <inferprof/checked.h>
#include <inferprof/interleave.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Above any sound shape; rows * row_bytes stays far below 2^63. */
#define MAX_DIMENSION (1 << 24)

ifp_status ifp_model_add_file(ifp_model *model, const char *path, const char *name, ifp_error *err)
{
    const char *kept_path = ifp_arena_strdup(&model->arena, path);
    if (!kept_path || !ifp_array_reserve(&model->files, &model->file_capacity,
                                         model->file_count + 1, sizeof *model->files))
        return ifp_fail_memory(err);
    struct stat status;
    if (stat(path, &status) != 0)
        return ifp_fail_errno(err, IFP_ERR_NOT_FOUND, "cannot open");
    if (!S_ISREG(status.st_mode))
        return ifp_fail(err, IFP_ERR_FORMAT,
                        "not a regular file; a model cannot be read from a pipe or a device");
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return ifp_fail_errno(err, IFP_ERR_NOT_FOUND, "cannot open");
    model->files[model->file_count++] =
        (ifp_weight_file){name, stream, (uint64_t)status.st_size, kept_path};
    return IFP_OK;
}

ifp_status ifp_model_add_tensor(ifp_model *model, ifp_tensor tensor, ifp_place place,
                                ifp_error *err)
{
    size_t index = model->info.tensor_count;
    if (index == IFP_MAX_TENSORS)
        return ifp_fail(err, IFP_ERR_LIMIT, "more tensors than the limit of %d", IFP_MAX_TENSORS);
    if (tensor.rows < 1 || tensor.rows > MAX_DIMENSION || tensor.columns < 1 ||
        tensor.columns > MAX_DIMENSION)
        return ifp_fail(err, IFP_ERR_FORMAT, "tensor %s has the impossible shape %zu x %zu",
                        tensor.name, tensor.rows, tensor.columns);
    if (tensor.columns % tensor.type->block_weights != 0)
        return ifp_fail(err, IFP_ERR_FORMAT,
                        "tensor %s has rows of %zu values, which do not divide into %s blocks",
                        tensor.name, tensor.columns, tensor.type->name);
    for (size_t i = 0; i < index; i++)
        if (strcmp(model->tensors[i].name, tensor.name) == 0)
            return ifp_fail(err, IFP_ERR_FORMAT, "tensor %s appears twice", tensor.name);

    tensor.name = ifp_arena_strdup(&model->arena, tensor.name);
    tensor.row_bytes = ifp_type_row_bytes(tensor.type, tensor.columns);
    tensor.origin = index;
    place.matrices = ifp_max_size(place.matrices, 1);
    if (!tensor.name ||
        !ifp_array_reserve(&model->tensors, &model->tensor_capacity, index + 1, sizeof tensor) ||
        !ifp_array_reserve(&model->places, &model->place_capacity, index + 1, sizeof place))
        return ifp_fail_memory(err);
    model->tensors[index] = tensor;
    model->places[index] = place;
    model->info.tensor_count++;
    return IFP_OK;
}

ifp_tensor *ifp_model_find_tensor(ifp_model *model, const char *name)
{
    for (size_t i = 0; i < model->info.tensor_count; i++)
        if (!model->places[i].used && strcmp(model->tensors[i].name, name) == 0)
            return &model->tensors[i];
    return NULL;
}

void ifp_model_remove_tensor(ifp_model *model, size_t index)
{
    model->info.tensor_count--;
    for (size_t i = index; i < model->info.tensor_count; i++) {
        model->tensors[i] = model->tensors[i + 1];
        model->tensors[i].origin = i;
        model->places[i] = model->places[i + 1];
    }
}

void ifp_model_narrow_tensor(ifp_model *model, size_t index, ifp_row_slice slice)
{
    model->tensors[index].rows = model->tensors[index].rows / slice.period * slice.rows;
    model->places[index].slice = slice;
}

static bool in_last_file(const ifp_model *model, size_t index)
{
    return !model->places[index].generate && model->places[index].file == model->file_count - 1;
}

static uint64_t tensor_bytes(const ifp_model *model, size_t index)
{
    return (uint64_t)model->tensors[index].rows * model->tensors[index].row_bytes;
}

ifp_status ifp_model_check_extents(const ifp_model *model, ifp_error *err)
{
    uint64_t file_bytes = model->files[model->file_count - 1].bytes;
    for (size_t i = 0; i < model->info.tensor_count; i++) {
        if (!in_last_file(model, i))
            continue;
        uint64_t start = model->places[i].offset;
        uint64_t bytes = tensor_bytes(model, i);
        if (start > file_bytes || bytes > file_bytes - start)
            return ifp_fail(err, IFP_ERR_FORMAT,
                            "the file is truncated: tensor %s ends past its %" PRIu64
                            " bytes; the download may be incomplete",
                            model->tensors[i].name, file_bytes);
        for (size_t other = 0; other < i; other++)
            if (in_last_file(model, other) && model->places[other].offset < start + bytes &&
                start < model->places[other].offset + tensor_bytes(model, other))
                return ifp_fail(err, IFP_ERR_FORMAT, "tensors %s and %s overlap",
                                model->tensors[other].name, model->tensors[i].name);
    }
    return IFP_OK;
}

static ifp_status read_at(const ifp_weight_file *file, uint64_t offset, size_t bytes, char *out,
                          ifp_error *err)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t got = pread(fileno(file->stream), out + done, bytes - done, (off_t)(offset + done));
        if (got < 0 && errno != EINTR)
            return ifp_fail_errno(err, IFP_ERR_IO, "cannot read");
        if (got == 0)
            return ifp_fail(err, IFP_ERR_FORMAT, "the file was truncated while it was being read");
        done += got > 0 ? (size_t)got : 0;
    }
    return IFP_OK;
}

static size_t stored_row(const ifp_place *place, size_t row)
{
    ifp_row_slice slice = place->slice;
    if (place->head_rows != 0)
        row = ifp_interleaved_source(row, place->head_rows, place->head_rows);
    return slice.period != 0 ? row / slice.rows * slice.period + slice.first + row % slice.rows
                             : row;
}

/* Rows that are stored one after another are read together. */
static ifp_status read_stored(const ifp_weight_file *file, const ifp_tensor *tensor,
                              const ifp_place *place, size_t first_row, size_t row_count, char *out,
                              ifp_error *err)
{
    size_t row_bytes = tensor->row_bytes;
    for (size_t done = 0, run; done < row_count; done += run) {
        size_t stored = stored_row(place, first_row + done);
        run = 1;
        while (done + run < row_count && stored_row(place, first_row + done + run) == stored + run)
            run++;
        IFP_TRY(read_at(file, place->offset + stored * row_bytes, run * row_bytes,
                        out + done * row_bytes, err));
    }
    return IFP_OK;
}

ifp_status ifp_model_read_rows(const ifp_model *model, const ifp_tensor *tensor, size_t first_row,
                               size_t row_count, void *rows, ifp_error *err)
{
    if (first_row > tensor->rows || row_count > tensor->rows - first_row)
        return ifp_fail(err, IFP_ERR_USAGE, "%s: tensor %s has only %zu rows", model->info.source,
                        tensor->name, tensor->rows);
    const ifp_place *place = &model->places[tensor->origin];
    if (place->generate) {
        for (size_t i = 0; i < row_count; i++)
            place->generate(tensor, place, stored_row(place, first_row + i),
                            (char *)rows + i * tensor->row_bytes);
        return IFP_OK;
    }
    const ifp_weight_file *file = &model->files[place->file];
    ifp_status status = read_stored(file, tensor, place, first_row, row_count, rows, err);
    if (file->name)
        ifp_name_failure(status, file->name, err);
    return ifp_name_failure(status, model->info.source, err);
}

ifp_status ifp_check_disk_space(int fd, uint64_t bytes, ifp_error *err)
{
    struct statvfs disk;
    if (fstatvfs(fd, &disk) != 0 || disk.f_blocks == 0) /* some file systems do not say */
        return IFP_OK;
    double free_bytes = (double)disk.f_bfree * (double)disk.f_frsize;
    if ((double)bytes <= free_bytes)
        return IFP_OK;
    return ifp_fail(err, IFP_ERR_IO, "needs %s of disk space, and %s is free",
                    ifp_format_bytes((double)bytes).text, ifp_format_bytes(free_bytes).text);
}
