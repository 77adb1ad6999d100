#include "architecture.h"

#include "outline/outline.h"

#include <math.h>
#include <string.h>

#define IN_MODEL(member) .offset = offsetof(ifp_model_info, member)
#define IN_LAYER(member) .offset = offsetof(ifp_layer_tensors, member)

const ifp_role ifp_model_roles[IFP_MODEL_ROLE_COUNT] = {
    [IFP_ROLE_EMBEDDING] = {{IFP_EMBEDDING_NAME, "model.embed_tokens.weight"},
                            IN_MODEL(embedding),
                            IFP_EXTENT_VOCAB,
                            IFP_EXTENT_WIDTH},
    [IFP_ROLE_OUTPUT_NORM] = {{"output_norm.weight", "model.norm.weight"},
                              IN_MODEL(output_norm),
                              IFP_EXTENT_ONE,
                              IFP_EXTENT_WIDTH},
    [IFP_ROLE_OUTPUT] = {{IFP_OUTPUT_NAME, "lm_head.weight"},
                         IN_MODEL(output),
                         IFP_EXTENT_VOCAB,
                         IFP_EXTENT_WIDTH,
                         .optional = true},
    [IFP_ROLE_ROPE_DIVISORS] = {{IFP_ROPE_DIVISORS_NAME, IFP_ROPE_DIVISORS_NAME},
                                IN_MODEL(rope_divisors),
                                IFP_EXTENT_ONE,
                                IFP_EXTENT_ROPE_PAIRS,
                                .optional = true},
};

/* clang-format off */
static const ifp_role layer_roles[] = {
    {{"attn_norm.weight", "input_layernorm.weight"},
     IN_LAYER(attention_norm), IFP_EXTENT_ONE, IFP_EXTENT_WIDTH},
    {{"attn_q.weight", "self_attn.q_proj.weight"},
     IN_LAYER(query), IFP_EXTENT_HEADS, IFP_EXTENT_WIDTH, .rotated = true},
    {{"attn_k.weight", "self_attn.k_proj.weight"},
     IN_LAYER(key), IFP_EXTENT_KV_HEADS, IFP_EXTENT_WIDTH, .rotated = true},
    {{"attn_v.weight", "self_attn.v_proj.weight"},
     IN_LAYER(value), IFP_EXTENT_KV_HEADS, IFP_EXTENT_WIDTH},
    {{"attn_output.weight", "self_attn.o_proj.weight"},
     IN_LAYER(attention_out), IFP_EXTENT_WIDTH, IFP_EXTENT_HEADS},
    {{"ffn_norm.weight", "post_attention_layernorm.weight"},
     IN_LAYER(ffn_norm), IFP_EXTENT_ONE, IFP_EXTENT_WIDTH},
    {{"ffn_gate.weight", "mlp.gate_proj.weight"}, IN_LAYER(gate), IFP_EXTENT_FFN, IFP_EXTENT_WIDTH},
    {{"ffn_up.weight", "mlp.up_proj.weight"}, IN_LAYER(up), IFP_EXTENT_FFN, IFP_EXTENT_WIDTH},
    {{"ffn_down.weight", "mlp.down_proj.weight"}, IN_LAYER(down), IFP_EXTENT_WIDTH, IFP_EXTENT_FFN},
    {{"attn_q.bias", "self_attn.q_proj.bias"},
     IN_LAYER(query_bias), IFP_EXTENT_ONE, IFP_EXTENT_HEADS, .feature = IFP_FEATURE_QKV_BIAS},
    {{"attn_k.bias", "self_attn.k_proj.bias"},
     IN_LAYER(key_bias), IFP_EXTENT_ONE, IFP_EXTENT_KV_HEADS, .feature = IFP_FEATURE_QKV_BIAS},
    {{"attn_v.bias", "self_attn.v_proj.bias"},
     IN_LAYER(value_bias), IFP_EXTENT_ONE, IFP_EXTENT_KV_HEADS, .feature = IFP_FEATURE_QKV_BIAS},
    {{"attn_q_norm.weight", "self_attn.q_norm.weight"},
     IN_LAYER(query_norm), IFP_EXTENT_ONE, IFP_EXTENT_HEAD, .feature = IFP_FEATURE_HEAD_NORM},
    {{"attn_k_norm.weight", "self_attn.k_norm.weight"},
     IN_LAYER(key_norm), IFP_EXTENT_ONE, IFP_EXTENT_HEAD, .feature = IFP_FEATURE_HEAD_NORM},
};
/* clang-format on */

static const ifp_architecture architectures[] = {
    {"llama", {"llama", "mistral"}, 0},
    {"qwen2", {"qwen2"}, IFP_FEATURE_ROTATES_HALVES | IFP_FEATURE_QKV_BIAS},
    {"qwen3", {"qwen3"}, IFP_FEATURE_ROTATES_HALVES | IFP_FEATURE_HEAD_NORM},
};

const ifp_role *ifp_layer_role(const ifp_architecture *architecture, size_t index)
{
    for (size_t i = 0; i < IFP_COUNT(layer_roles); i++)
        if ((layer_roles[i].feature & ~architecture->features) == 0 && index-- == 0)
            return &layer_roles[i];
    return NULL;
}

ifp_status ifp_architecture_find(const char *name, ifp_naming naming, const ifp_architecture **out,
                                 ifp_error *err)
{
    ifp_text choices = {0};
    for (size_t i = 0; i < IFP_COUNT(architectures); i++) {
        const char *const own_name[] = {architectures[i].name, NULL};
        const char *const *known =
            naming == IFP_NAMES_GGUF ? own_name : architectures[i].model_types;
        for (; *known; known++) {
            if (strcmp(*known, name) == 0) {
                ifp_text_release(&choices);
                *out = &architectures[i];
                return IFP_OK;
            }
            ifp_text_printf(&choices, "%s%s", choices.length ? ", " : "", *known);
        }
    }
    ifp_error_set(err, IFP_ERR_UNSUPPORTED, 0, "unsupported architecture \"%.80s\"; supported: %s",
                  name, ifp_text_string(&choices));
    ifp_text_release(&choices);
    return IFP_ERR_UNSUPPORTED;
}

ifp_tensor ifp_role_tensor(const ifp_role *role, int layer, ifp_naming naming,
                           const ifp_model_config *config, char name[IFP_TENSOR_NAME_BYTES])
{
    const size_t extents[] = {
        [IFP_EXTENT_ONE] = 1,
        [IFP_EXTENT_WIDTH] = config->width,
        [IFP_EXTENT_FFN] = config->ffn_width,
        [IFP_EXTENT_HEADS] = config->heads * config->head_size,
        [IFP_EXTENT_KV_HEADS] = config->kv_heads * config->head_size,
        [IFP_EXTENT_HEAD] = config->head_size,
        [IFP_EXTENT_VOCAB] = config->vocab_size,
        [IFP_EXTENT_ROPE_PAIRS] = config->rope_size / 2,
    };
    if (layer < 0)
        snprintf(name, IFP_TENSOR_NAME_BYTES, "%s", role->names[naming]);
    else
        snprintf(name, IFP_TENSOR_NAME_BYTES, "%s.%d.%s",
                 naming == IFP_NAMES_GGUF ? "blk" : "model.layers", layer, role->names[naming]);
    return (ifp_tensor){
        .name = name, .rows = extents[role->rows], .columns = extents[role->columns]};
}

/* `owner` is the structure that the role's offset refers to. */
static ifp_status bind_role(ifp_model *model, const ifp_role *role, int layer, ifp_naming naming,
                            void *owner, ifp_error *err)
{
    const ifp_model_config *config = &model->info.config;
    char name[IFP_TENSOR_NAME_BYTES];
    ifp_tensor expected = ifp_role_tensor(role, layer, naming, config, name);
    ifp_tensor *tensor = ifp_model_find_tensor(model, name);
    if (!tensor)
        return role->optional ? IFP_OK
                              : ifp_fail(err, IFP_ERR_FORMAT, "tensor %s is missing", name);
    if (tensor->rows != expected.rows || tensor->columns != expected.columns)
        return ifp_fail(err, IFP_ERR_FORMAT,
                        "tensor %s is %zu x %zu, but the model's settings call for %zu x %zu", name,
                        tensor->rows, tensor->columns, expected.rows, expected.columns);

    ifp_place *place = &model->places[tensor->origin];
    place->used = true;
    if (naming == IFP_NAMES_TRANSFORMERS) {
        place->head_rows = role->rotated && !model->info.rotates_halves ? config->head_size : 0;
        ifp_role_tensor(role, layer, IFP_NAMES_GGUF, config, name);
        tensor->name = ifp_arena_strdup(&model->arena, name);
    }
    *(const ifp_tensor **)((char *)owner + role->offset) = tensor;
    return tensor->name ? IFP_OK : ifp_fail_memory(err);
}

/* The embedding gives the vocabulary's size: not every file states it. */
static ifp_status settle_vocab_size(ifp_model *model, ifp_naming naming, ifp_error *err)
{
    const char *name = ifp_model_roles[IFP_ROLE_EMBEDDING].names[naming];
    const ifp_tensor *embedding = ifp_model_find_tensor(model, name);
    size_t tokens = model->info.vocab.token_count;
    if (!embedding)
        return ifp_fail(err, IFP_ERR_FORMAT, "tensor %s is missing%s", name,
                        model->info.tensor_count ? "" : "; the file holds no weights at all");
    if (embedding->rows > IFP_MAX_VOCAB)
        return ifp_fail(err, IFP_ERR_LIMIT, "more tokens than the limit of %d", IFP_MAX_VOCAB);
    if (tokens != 0 && tokens != embedding->rows)
        return ifp_fail(err, IFP_ERR_FORMAT, "the vocabulary has %zu tokens, but %s has %zu rows",
                        tokens, name, embedding->rows);
    model->info.config.vocab_size = embedding->rows;
    return IFP_OK;
}

static ifp_status describe_layers(ifp_model *model, ifp_error *err)
{
    ifp_model_info *info = &model->info;
    const ifp_model_config *config = &info->config;
    ifp_layer *layers = ifp_arena_alloc(&model->arena, config->layers, sizeof *layers);
    if (!layers)
        return ifp_fail_memory(err);
    for (size_t i = 0; i < config->layers; i++) {
        const ifp_layer_tensors *from = &info->layers[i];
        layers[i] =
            (ifp_layer){.attention = {config->heads, config->kv_heads, config->head_size,
                                      1 / sqrtf((float)config->head_size), .cache_layer = i,
                                      .query = from->query, .key = from->key, .value = from->value,
                                      .out = from->attention_out, .query_bias = from->query_bias,
                                      .key_bias = from->key_bias, .value_bias = from->value_bias,
                                      .query_norm = from->query_norm, .key_norm = from->key_norm},
                        .ffn = {config->ffn_width, from->gate, from->up, from->down},
                        .residual_scale = 1,
                        .mixer_norm = from->attention_norm,
                        .ffn_norm = from->ffn_norm};
    }
    info->layer = layers;
    info->ropes[0] =
        (ifp_rope){config->rope_size, info->rotates_halves,        config->rope_base,
                   .gain = 1,         .scale = config->rope_scale, .divisors = info->rope_divisors};
    info->rope_count = 1;
    info->embedding_scale = info->logit_scale = 1;
    return IFP_OK;
}

ifp_status ifp_model_bind_tensors(ifp_model *model, ifp_naming naming, ifp_error *err)
{
    ifp_model_info *info = &model->info;
    const ifp_architecture *architecture = model->architecture;
    ifp_layer_tensors *layers = ifp_arena_alloc(&model->arena, info->config.layers, sizeof *layers);
    if (!layers)
        return ifp_fail_memory(err);
    info->rotates_halves = architecture->features & IFP_FEATURE_ROTATES_HALVES;
    if (architecture->features & IFP_FEATURE_HEAD_NORM && info->config.head_size % 32 != 0)
        return ifp_fail(err, IFP_ERR_UNSUPPORTED, "%s needs a head size that is a multiple of 32",
                        architecture->name);
    IFP_TRY(settle_vocab_size(model, naming, err));
    for (size_t i = 0; i < IFP_MODEL_ROLE_COUNT; i++)
        IFP_TRY(bind_role(model, &ifp_model_roles[i], -1, naming, info, err));
    for (size_t layer = 0; layer < info->config.layers; layer++)
        for (size_t i = 0; ifp_layer_role(architecture, i); i++)
            IFP_TRY(bind_role(model, ifp_layer_role(architecture, i), (int)layer, naming,
                              &layers[layer], err));
    for (size_t i = 0; i < info->tensor_count; i++)
        if (!model->places[i].used)
            return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                            "unsupported tensor %s: our %s architecture does not use it, and "
                            "ignoring it would give wrong text",
                            model->tensors[i].name, architecture->name);

    info->tensors = model->tensors;
    info->layers = layers;
    IFP_TRY(describe_layers(model, err));
    if (!info->output)
        info->output = info->embedding;
    IFP_TRY(ifp_record_tensors(model, err));
    ifp_model_make_outline(model);
    model->outline.rope_base = info->config.rope_base; /* which has a default */
    info->outline = &model->outline;
    info->type_name = model->outline.type_name;
    info->parameters = model->outline.parameters;
    info->weight_bytes = model->outline.weight_bytes;
    return IFP_OK;
}
