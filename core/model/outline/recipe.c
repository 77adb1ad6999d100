/* What llama.cpp's recipes for tensor types ask about a model. */
#include "outline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void note_values(ifp_model *model, const char *name)
{
    if (!ifp_has_prefix(name, IFP_LAYER_PREFIX) ||
        !(ifp_has_suffix(name, ".attn_v.weight") || ifp_has_suffix(name, ".attn_qkv.weight") ||
          ifp_has_suffix(name, ".attn_kv_b.weight")))
        return;
    size_t layer = strtoul(name + strlen(IFP_LAYER_PREFIX), NULL, 10);
    if (layer < IFP_MAX_LAYERS)
        model->lacks_values[layer] = false;
}

void ifp_settle_recipe(ifp_model *model, size_t layers, bool tied)
{
    double heads = ifp_own_count(model, "attention.head_count", 0);
    double kv_heads = ifp_own_count(model, "attention.head_count_kv", heads);
    model->recipe = (ifp_recipe_model){
        .layers = layers,
        .experts = (size_t)fmax(ifp_own_count(model, "expert_count", 0), 0),
        .heads_per_kv_head = heads > 0 && kv_heads > 0 ? (size_t)(heads / kv_heads) : 0,
        .tied = tied,
        .lacks_values = model->lacks_values};
    memset(model->lacks_values, true, sizeof model->lacks_values);
    /* A model that we cannot describe has only records, and one being described only tensors. */
    for (size_t i = 0; i < model->outline.tensor_count; i++)
        note_values(model, model->records[i].name);
    for (size_t i = 0; i < model->info.tensor_count; i++)
        note_values(model, model->tensors[i].name);
}
