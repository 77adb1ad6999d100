/*
 * What a token multiplies in a model that we cannot describe, by the names that llama.cpp gives to
 * tensors.
 */
#include "outline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST_EXACT 0x1p53
#define NEGLIGIBLE 0.01 /* of a token's bytes */

typedef struct {
    ifp_model *model;
    size_t layers;         /* that run for each token */
    size_t caching_layers; /* the later ones read an earlier one's keys and values */
    ifp_layer_kind kinds[IFP_MAX_LAYERS];
    ifp_work_count sum;
    double unplaced_bytes; /* of matrices whose use we do not know */
} work_count;

static bool has_any_prefix(const char *name, const char *const *prefixes)
{
    while (*prefixes && !ifp_has_prefix(name, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

#define STARTS_WITH(name, ...) has_any_prefix(name, (const char *const[]){__VA_ARGS__, NULL})

/* The biases and scales of all experts together have two dimensions too, as have some norms. */
static bool is_matrix(const ifp_tensor_record *tensor)
{
    return tensor->columns > 1 && tensor->rows * tensor->matrices > 1 &&
           !strstr(tensor->name, "norm") && !ifp_has_suffix(tensor->name, "bias") &&
           !ifp_has_suffix(tensor->name, "scale");
}

static bool is_projection(const char *name)
{
    return ifp_has_suffix(name, "proj.weight");
}

/* A token looks up one row of it. */
static bool is_table(const ifp_tensor_record *tensor)
{
    return ifp_ggml_type_of(tensor->type).values == IFP_VALUES_INTEGER ||
           ifp_has_prefix(tensor->name, "token_types") ||
           ((strstr(tensor->name, "embd") || strstr(tensor->name, "embed")) &&
            !is_projection(tensor->name));
}

/* `role` is what follows the layer's number. */
static void add_in_layer(work_count *count, const ifp_tensor_record *tensor, size_t layer,
                         const char *role)
{
    const ifp_outline *outline = &count->model->outline;
    count->kinds[layer].attends |= STARTS_WITH(role, "attn_output.", "attn_out.");
    count->kinds[layer].recurs |= STARTS_WITH(role, "ssm_", "shortconv.", "time_mix_");
    if (STARTS_WITH(role, "vis_") ||
        (layer >= count->caching_layers && STARTS_WITH(role, "attn_k.", "attn_v.")) ||
        (STARTS_WITH(role, "attn_kv_b.") && ifp_own_key(count->model, "attention.key_length_mla")))
        return;
    double used = (double)tensor->matrices;
    if (strstr(role, "exps.")) {
        if (used != outline->experts || !(outline->experts_used <= used))
            count->sum.work.why_unknown = "the header does not say how many experts a token uses";
        used = outline->experts_used;
        count->sum.work.expert_bytes += (double)tensor->bytes;
    }
    ifp_count_product(&count->sum, tensor, used,
                      layer + 1 < count->layers || !STARTS_WITH(role, "ffn_", "channel_mix_"));
}

static void add_tensor(work_count *count, const ifp_tensor_record *tensor)
{
    const char *name = tensor->name;
    if (strcmp(name, count->model->outline.tied ? IFP_EMBEDDING_NAME : IFP_OUTPUT_NAME) == 0) {
        ifp_count_product(&count->sum, tensor, (double)tensor->matrices, false);
        return;
    }
    /* Ollama's files also hold the towers for images and sound, and layers that draft tokens. */
    if (!is_matrix(tensor) || is_table(tensor) || STARTS_WITH(name, "v.", "a.", "mm.", "mtp."))
        return;
    char *rest = NULL;
    size_t layer = ifp_has_prefix(name, IFP_LAYER_PREFIX)
                       ? strtoul(name + strlen(IFP_LAYER_PREFIX), &rest, 10)
                       : 0;
    if (rest && *rest == '.' && (double)layer < count->model->outline.layers) {
        if (layer < count->layers)
            add_in_layer(count, tensor, layer, rest + 1);
    } else if (is_projection(name) && STARTS_WITH(name, "per_layer_", "altup_")) {
        ifp_count_product(&count->sum, tensor, (double)tensor->matrices, true);
    } else {
        count->unplaced_bytes += (double)tensor->bytes;
    }
}

static const char *count_all(work_count *count)
{
    ifp_model *model = count->model;
    const ifp_outline *outline = &model->outline;
    /* Layers that draft further tokens are in the count, and idle in plain decoding. */
    double layers = outline->layers - ifp_own_count(model, "nextn_predict_layers", 0);
    double sharing = ifp_own_count(model, "attention.shared_kv_layers", 0);
    if (isnan(outline->vocab_size) || ifp_own_count(model, "attention.causal", 1) == 0)
        return "this is not a model that generates one token after another";
    if (!(layers >= 1 && layers <= IFP_MAX_LAYERS && sharing <= layers))
        return "the header does not say how many layers run";
    count->layers = (size_t)layers;
    ifp_settle_recipe(model, count->layers, outline->tied);
    count->sum.recipe = model->recipe;
    count->caching_layers = (size_t)(layers - sharing);
    for (size_t i = 0; i < outline->tensor_count; i++)
        add_tensor(count, &outline->tensors[i]);

    ifp_model_work *work = &count->sum.work;
    if (work->why_unknown)
        return work->why_unknown;
    if (count->unplaced_bytes > NEGLIGIBLE * work->pass_bytes)
        return "the model has matrices outside its layers, and the header does not say when they "
               "run";
    if (outline->experts > 1 && work->expert_bytes == 0)
        return "the header does not say which tensors are the experts";
    ifp_count_memory(model, count->kinds, count->layers, work);
    if (!(work->position_bytes + work->state_bytes > 0))
        return "the header does not give the size of the KV cache or the recurrent state";
    if (work->position_bytes + work->state_bytes + work->token_ops > LARGEST_EXACT)
        return "the header's sizes are impossible";
    return NULL;
}

ifp_model_work ifp_count_work_by_name(ifp_model *model)
{
    work_count count = {.model = model};
    const char *why = count_all(&count);
    return why ? (ifp_model_work){why, false, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN}
               : count.sum.work;
}
