/* A model's shape and totals, from keys that may be absent, or differ from layer to layer. */
#include "outline.h"

#include <math.h>
#include <string.h>

const ifp_metadata_entry *ifp_own_key(const ifp_model *model, const char *key)
{
    char full[256];
    snprintf(full, sizeof full, "%s.%s", model->info.architecture, key);
    return ifp_metadata_find(&model->metadata, full);
}

double ifp_layer_count(const ifp_model *model, const char *key, size_t layer, double if_absent)
{
    const ifp_metadata_entry *entry = ifp_own_key(model, key);
    if (!entry)
        return if_absent;
    double value = ifp_metadata_item(entry, layer);
    return value >= 0 && value <= UINT32_MAX && value == floor(value) ? value : NAN;
}

/* NAN in place of 0, with which a file says that the model has no such thing. */
static double greatest(const ifp_model *model, const char *key, double if_absent)
{
    double most = ifp_own_count(model, key, if_absent);
    const ifp_metadata_entry *entry = ifp_own_key(model, key);
    for (size_t layer = 1; entry && entry->type == IFP_VALUE_ARRAY && layer < IFP_MAX_LAYERS;
         layer++)
        most = fmax(most, ifp_layer_count(model, key, layer, NAN));
    return most > 0 ? most : NAN;
}

static void read_shape(const ifp_model *model, ifp_outline *out)
{
    out->layers = greatest(model, "block_count", NAN);
    out->width = greatest(model, "embedding_length", NAN);
    out->ffn_width = greatest(model, "feed_forward_length", NAN);
    out->heads = greatest(model, "attention.head_count", NAN);
    out->kv_heads = greatest(model, "attention.head_count_kv", out->heads);
    out->head_size = greatest(model, "attention.key_length", floor(out->width / out->heads));
    out->experts = greatest(model, "expert_count", NAN);
    out->experts_used = greatest(model, "expert_used_count", NAN);
    out->expert_width = greatest(model, "expert_feed_forward_length", NAN);
    out->train_context = greatest(model, "context_length", NAN);
    out->sliding_window = greatest(model, "attention.sliding_window", NAN);
    const ifp_metadata_entry *base = ifp_own_key(model, "rope.freq_base");
    out->rope_base = base ? ifp_metadata_item(base, 0) : NAN;
}

static const ifp_tensor_record *find_record(const ifp_outline *outline, const char *name)
{
    for (size_t i = 0; i < outline->tensor_count; i++)
        if (strcmp(outline->tensors[i].name, name) == 0)
            return &outline->tensors[i];
    return NULL;
}

static const char *commonest_type(const ifp_outline *outline)
{
    const char *name = NULL;
    uint64_t most = 0;
    for (size_t i = 0; i < outline->tensor_count; i++) {
        uint64_t values = 0;
        for (size_t j = i; j < outline->tensor_count; j++)
            if (outline->tensors[j].type == outline->tensors[i].type)
                values += ifp_record_values(&outline->tensors[j]);
        name = values > most ? outline->tensors[i].type_name : name;
        most = values > most ? values : most;
    }
    return name;
}

void ifp_model_make_outline(ifp_model *model)
{
    const ifp_model_info *info = &model->info;
    ifp_outline *out = &model->outline;
    out->source = info->source;
    out->name = info->name;
    out->architecture = info->architecture;
    out->synthetic = info->synthetic;
    out->tokenizer = info->vocab.kind;
    out->pre_tokenizer = info->vocab.pre;
    out->tensors = model->records;
    read_shape(model, out);

    const ifp_tensor_record *embedding = find_record(out, IFP_EMBEDDING_NAME);
    out->vocab_size = embedding ? (double)embedding->rows : NAN;
    out->tied = embedding && !find_record(out, IFP_OUTPUT_NAME);
    for (size_t i = 0; i < out->tensor_count; i++) {
        out->parameters += ifp_record_values(&out->tensors[i]);
        out->weight_bytes += out->tensors[i].bytes;
    }
    double file_type = -1;
    ifp_metadata_number(&model->metadata, IFP_FILE_TYPE_KEY, &file_type, NULL);
    const char *mix = ifp_mix_name(file_type);
    out->type_name = mix ? mix : commonest_type(out);
    if (info->layer)
        ifp_correct_shape(info, out);
    out->work = info->layer ? ifp_count_described_work(model) : ifp_count_work_by_name(model);
}
