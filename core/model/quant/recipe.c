/* Which type each tensor gets, so that our files are the same mixes as published ones. */
#include "types.h"

#include "path.h"

#include <stdlib.h>
#include <string.h>

#define LAYER_PREFIX "blk."
#define MIXTRAL_EXPERTS 8 /* beside so few, the attention's matrices are cheap to widen */
#define LAYERS_OF_70B 80

/* The first and last eighths of the layers, and every third in between. */
static bool deserves_more_bits(size_t layer, size_t layers)
{
    return layer < layers / 8 || layer >= 7 * layers / 8 || (layer - layers / 8) % 3 == 2;
}

static size_t values_before(const ifp_recipe_model *model, size_t layer)
{
    size_t count = layer;
    for (size_t i = 0; model->lacks_values && i < layer && i < model->layers; i++)
        count -= model->lacks_values[i];
    return count;
}

static ifp_tensor_type for_values(ifp_tensor_type wanted, const ifp_recipe_model *model,
                                  size_t layer)
{
    size_t index = values_before(model, layer);
    bool much_shared = model->heads_per_kv_head >= 4;
    switch (wanted) {
    case IFP_TYPE_Q2_K:
        return much_shared ? IFP_TYPE_Q4_K : IFP_TYPE_Q3_K;
    case IFP_TYPE_Q3_K:
        return index < 2 ? IFP_TYPE_Q5_K : IFP_TYPE_Q4_K;
    case IFP_TYPE_IQ4_NL:
    case IFP_TYPE_IQ4_XS:
        return much_shared ? IFP_TYPE_Q5_K : wanted;
    case IFP_TYPE_Q4_K:
    case IFP_TYPE_Q5_K:
        return deserves_more_bits(index, values_before(model, model->layers)) ? IFP_TYPE_Q6_K
                                                                              : wanted;
    default:
        return wanted;
    }
}

static ifp_tensor_type for_down(ifp_tensor_type wanted, size_t layer, size_t layers)
{
    switch (wanted) {
    case IFP_TYPE_Q2_K:
        return IFP_TYPE_Q3_K;
    case IFP_TYPE_Q3_K:
        return layer < layers / 16 ? IFP_TYPE_Q5_K : IFP_TYPE_Q4_K;
    case IFP_TYPE_IQ4_NL:
    case IFP_TYPE_IQ4_XS:
        return layer < layers / 8 ? IFP_TYPE_Q5_K : wanted;
    case IFP_TYPE_Q4_K:
    case IFP_TYPE_Q5_K:
        return deserves_more_bits(layer, layers) ? IFP_TYPE_Q6_K : wanted;
    default:
        return wanted;
    }
}

static ifp_tensor_type for_attention_output(ifp_tensor_type wanted, const ifp_recipe_model *model)
{
    ifp_tensor_type usual = wanted == IFP_TYPE_Q2_K   ? IFP_TYPE_Q3_K
                            : wanted == IFP_TYPE_Q3_K ? IFP_TYPE_Q4_K
                                                      : wanted;
    bool widens = usual != wanted || wanted == IFP_TYPE_Q4_K || wanted == IFP_TYPE_IQ4_NL ||
                  wanted == IFP_TYPE_IQ4_XS;
    return widens && model->experts == MIXTRAL_EXPERTS ? IFP_TYPE_Q5_K : usual;
}

/* `wanted` has under 8 bits a weight. */
static ifp_tensor_type preferred(ifp_tensor_type wanted, const char *name,
                                 const ifp_recipe_model *model)
{
    if (wanted == IFP_TYPE_MXFP4)
        return ifp_has_suffix(name, "_exps.weight") ? wanted : IFP_TYPE_Q8_0;
    if (model->tied ? ifp_has_suffix(name, "token_embd.weight")
                    : strcmp(name, "output.weight") == 0)
        return IFP_TYPE_Q6_K;
    if (!ifp_has_prefix(name, LAYER_PREFIX))
        return wanted;
    size_t layer = strtoul(name + strlen(LAYER_PREFIX), NULL, 10);
    bool is_value = ifp_has_suffix(name, ".attn_v.weight") ||
                    ifp_has_suffix(name, ".attn_qkv.weight") ||
                    ifp_has_suffix(name, ".attn_kv_b.weight");
    if (model->experts == MIXTRAL_EXPERTS && (is_value || ifp_has_suffix(name, ".attn_k.weight")))
        return IFP_TYPE_Q8_0;
    if (is_value) {
        ifp_tensor_type type = for_values(wanted, model, layer);
        bool widens = model->layers == LAYERS_OF_70B && model->heads_per_kv_head != 1;
        return widens && (type == IFP_TYPE_Q3_K || type == IFP_TYPE_Q4_K) ? IFP_TYPE_Q5_K : type;
    }
    if (strstr(name, ".ffn_down"))
        return for_down(wanted, layer, model->layers);
    return ifp_has_suffix(name, ".attn_output.weight") ? for_attention_output(wanted, model)
                                                       : wanted;
}

/* For rows that do not divide into a type's blocks. */
static ifp_tensor_type fallback(ifp_tensor_type type)
{
    switch (type) {
    case IFP_TYPE_IQ4_XS:
        return IFP_TYPE_IQ4_NL;
    case IFP_TYPE_Q2_K:
    case IFP_TYPE_Q3_K:
        return IFP_TYPE_Q4_0;
    case IFP_TYPE_Q4_K:
        return IFP_TYPE_Q5_0;
    case IFP_TYPE_Q5_K:
        return IFP_TYPE_Q5_1;
    case IFP_TYPE_Q6_K:
        return IFP_TYPE_Q8_0;
    default:
        return IFP_TYPE_F16;
    }
}

/* Vectors, the experts' biases, routers and convolutions. */
static bool stays_single(const ifp_tensor *tensor)
{
    return tensor->rows == 1 || !ifp_has_suffix(tensor->name, "weight") ||
           ifp_has_suffix(tensor->name, ".ffn_gate_inp.weight") || strstr(tensor->name, "conv1d");
}

const ifp_type_info *ifp_recipe_type(const ifp_type_info *wanted, const ifp_tensor *tensor,
                                     const ifp_recipe_model *model)
{
    if (stays_single(tensor))
        return ifp_type_lookup(IFP_TYPE_F32);
    const ifp_type_info *type = wanted;
    if (wanted->block_weights > 1 && ifp_has_prefix(tensor->name, "per_layer_model_proj"))
        return ifp_type_lookup(IFP_TYPE_F16);
    if (wanted->block_bytes < wanted->block_weights)
        type = ifp_type_lookup(preferred(wanted->type, tensor->name, model));
    while (tensor->columns % type->block_weights != 0)
        type = ifp_type_lookup(fallback(type->type));
    return type;
}
