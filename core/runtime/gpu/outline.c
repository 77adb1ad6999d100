#include "outline.h"

#include <string.h>

typedef const ifp_tensor *tensor_pointer;

static tensor_pointer among(const ifp_tensor *copies, const ifp_model_info *info,
                            tensor_pointer original)
{
    return original ? copies + (original - info->tensors) : NULL;
}

ifp_status ifp_outline_model(const ifp_model_info *info, ifp_arena *memory, ifp_model_info *out,
                             ifp_error *err)
{
    ifp_tensor *tensors = ifp_arena_alloc(memory, info->tensor_count, sizeof *tensors);
    ifp_layer_tensors *layers = ifp_arena_alloc(memory, info->config.layers, sizeof *layers);
    if (!tensors || !layers)
        return ifp_fail_memory(err);
    for (size_t i = 0; i < info->tensor_count; i++) {
        tensors[i] = info->tensors[i];
        tensors[i].name = "";
    }
    for (size_t layer = 0; layer < info->config.layers; layer++) {
        /* A layer is nothing but such pointers. */
        tensor_pointer members[sizeof *layers / sizeof(tensor_pointer)];
        memcpy(members, &info->layers[layer], sizeof members);
        for (size_t i = 0; i < IFP_COUNT(members); i++)
            members[i] = among(tensors, info, members[i]);
        memcpy(&layers[layer], members, sizeof members);
    }
    *out = (ifp_model_info){.rotates_halves = info->rotates_halves,
                            .parameters = info->parameters,
                            .weight_bytes = info->weight_bytes,
                            .config = info->config,
                            .embedding = among(tensors, info, info->embedding),
                            .layers = layers,
                            .output_norm = among(tensors, info, info->output_norm),
                            .output = among(tensors, info, info->output),
                            .rope_divisors = among(tensors, info, info->rope_divisors),
                            .tensors = tensors,
                            .tensor_count = info->tensor_count};
    return IFP_OK;
}
