/* Finding the tensors that an architecture asks for, and checking their shapes. */
#include "builder.h"

#include <stdarg.h>
#include <string.h>

typedef struct {
    char text[IFP_TENSOR_NAME_BYTES];
} full_name;

/* What stands in for a tensor that is only listed, or that is refused. */
static const ifp_tensor placeholder;

static full_name name_under(const ifp_naming *naming, size_t layer, const char *name)
{
    for (size_t i = 0; naming && i < naming->name_count; i++) {
        if (strcmp(naming->names[i][0], name) == 0) {
            name = naming->names[i][1];
            break;
        }
    }
    full_name full;
    if (layer == IFP_NO_LAYER)
        snprintf(full.text, sizeof full.text, "%s", name);
    else
        snprintf(full.text, sizeof full.text, "%s.%zu.%s", naming ? naming->layer_prefix : "blk",
                 layer, name);
    return full;
}

static full_name stored_name(const ifp_model_builder *builder, const char *name)
{
    return name_under(builder->naming, builder->layer, name);
}

void ifp_builder_mismatch(ifp_model_builder *builder, ifp_status status, const char *format, ...)
{
    if (builder->mismatch != IFP_OK)
        return;
    char message[sizeof builder->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    builder->mismatch = ifp_fail(&builder->mismatch_error, status, "%s", message);
}

const ifp_tensor *ifp_peek_tensor(ifp_model_builder *builder, const char *name)
{
    return ifp_model_find_tensor(builder->model, stored_name(builder, name).text);
}

bool ifp_has_tensor(ifp_model_builder *builder, const char *name, bool usually)
{
    return builder->make ? usually : ifp_peek_tensor(builder, name) != NULL;
}

static bool check_shape(ifp_model_builder *builder, const ifp_tensor *tensor, size_t matrices,
                        size_t rows, size_t columns)
{
    size_t stacked = builder->model->places[tensor->origin].matrices;
    if (stacked > 1 && matrices == 1)
        ifp_builder_mismatch(builder, IFP_ERR_UNSUPPORTED,
                             "unsupported tensor %s: it has more than two dimensions",
                             tensor->name);
    else if (stacked != matrices)
        ifp_builder_mismatch(builder, IFP_ERR_FORMAT,
                             "tensor %s holds %zu experts, but the model's settings call for %zu",
                             tensor->name, stacked, matrices);
    else if (tensor->rows / stacked != rows || tensor->columns != columns)
        ifp_builder_mismatch(builder, IFP_ERR_FORMAT,
                             "tensor %s is %zu x %zu, but the model's settings call for %zu x %zu",
                             tensor->name, tensor->rows / stacked, tensor->columns, rows, columns);
    else
        return true;
    return false;
}

const ifp_tensor *ifp_take_stack(ifp_model_builder *builder, const char *name, size_t matrices,
                                 size_t rows, size_t columns)
{
    ifp_model *model = builder->model;
    full_name full = stored_name(builder, name);
    if (builder->status != IFP_OK)
        return &placeholder;
    if (builder->make) {
        ifp_tensor wanted = {.name = full.text, .rows = matrices * rows, .columns = columns};
        ifp_builder_keep(builder,
                         builder->make(builder->context, wanted, matrices, &builder->error));
        return &placeholder;
    }
    ifp_tensor *tensor = ifp_model_find_tensor(model, full.text);
    if (!tensor) {
        ifp_builder_mismatch(builder, IFP_ERR_FORMAT, "tensor %s is missing%s", full.text,
                             model->info.tensor_count ? "" : "; the file holds no weights at all");
        return &placeholder;
    }
    model->places[tensor->origin].used = true;
    if (!check_shape(builder, tensor, matrices, rows, columns))
        return &placeholder;
    if (builder->naming) {
        const char *own =
            ifp_arena_strdup(&model->arena, name_under(NULL, builder->layer, name).text);
        tensor->name = own ? own : tensor->name;
        ifp_builder_keep(builder, own ? IFP_OK : ifp_fail_memory(&builder->error));
    }
    return tensor;
}

const ifp_tensor *ifp_take_view(ifp_model_builder *builder, const ifp_tensor *whole, size_t first,
                                size_t rows, size_t period)
{
    ifp_model *model = builder->model;
    size_t index = model->info.tensor_count + model->info.view_count;
    if (whole == &placeholder)
        return &placeholder;
    if (index >= model->tensor_capacity || index >= model->place_capacity) {
        ifp_builder_fail(builder, IFP_ERR_LIMIT, "too many fused tensors");
        return &placeholder;
    }
    model->tensors[index] = *whole;
    model->tensors[index].origin = index;
    model->places[index] = model->places[whole->origin];
    ifp_model_narrow_tensor(model, index, (ifp_row_slice){first, rows, period});
    model->info.view_count++;
    return &model->tensors[index];
}

void ifp_skip_tensors(ifp_model_builder *builder, const char *start)
{
    ifp_model *model = builder->model;
    full_name full = stored_name(builder, start);
    for (size_t i = 0; !builder->make && i < model->info.tensor_count; i++)
        if (ifp_has_prefix(model->tensors[i].name, full.text) &&
            model->tensors[i].columns <= IFP_MAX_WIDTH)
            model->places[i].used = true;
}
