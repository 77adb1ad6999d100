/* How Transformers names and lays out the tensors. */
#include "folder.h"

#include "outline/outline.h"

#include <string.h>

#define FUSED_EXPERTS "block_sparse_moe.input_linear.weight"

static const char *const names[][2] = {
    {IFP_EMBEDDING_NAME, IFP_FOLDER_EMBEDDING_NAME},
    {"output_norm.weight", "model.norm.weight"},
    {IFP_OUTPUT_NAME, IFP_FOLDER_OUTPUT_NAME},
    {"attn_norm.weight", "input_layernorm.weight"},
    {"attn_q.weight", "self_attn.q_proj.weight"},
    {"attn_k.weight", "self_attn.k_proj.weight"},
    {"attn_v.weight", "self_attn.v_proj.weight"},
    {"attn_output.weight", "self_attn.o_proj.weight"},
    {"attn_q.bias", "self_attn.q_proj.bias"},
    {"attn_k.bias", "self_attn.k_proj.bias"},
    {"attn_v.bias", "self_attn.v_proj.bias"},
    {"attn_q_norm.weight", "self_attn.q_norm.weight"},
    {"attn_k_norm.weight", "self_attn.k_norm.weight"},
    {"ffn_norm.weight", "post_attention_layernorm.weight"},
    {"ffn_gate.weight", "mlp.gate_proj.weight"},
    {"ffn_up.weight", "mlp.up_proj.weight"},
    {"ffn_down.weight", "mlp.down_proj.weight"},
    {"ffn_gate_inp.weight", "block_sparse_moe.router.layer.weight"},
    {"ffn_gate_exps.weight", FUSED_EXPERTS " (gate)"},
    {"ffn_up_exps.weight", FUSED_EXPERTS " (up)"},
    {"ffn_down_exps.weight", "block_sparse_moe.output_linear.weight"},
};

static ifp_status add_half(ifp_model *model, size_t whole, const char *label, size_t half,
                           ifp_error *err)
{
    char name[2 * IFP_TENSOR_NAME_BYTES];
    ifp_tensor tensor = model->tensors[whole];
    snprintf(name, sizeof name, "%s (%s)", tensor.name, label);
    tensor.name = name;
    size_t period = tensor.rows / model->places[whole].matrices;
    if (period % 2 != 0)
        return ifp_fail(err, IFP_ERR_FORMAT, "tensor %s has an odd number of rows", name);
    IFP_TRY(ifp_model_add_tensor(model, tensor, model->places[whole], err));
    ifp_model_narrow_tensor(model, model->info.tensor_count - 1,
                            (ifp_row_slice){half * period / 2, period / 2, period});
    return IFP_OK;
}

/* llama.cpp takes Granite's experts only with the gate and up matrices apart. */
static ifp_status split_experts(ifp_model *model, ifp_error *err)
{
    for (size_t i = 0; i < model->info.tensor_count;) {
        if (!ifp_has_suffix(model->tensors[i].name, FUSED_EXPERTS)) {
            i++;
            continue;
        }
        IFP_TRY(add_half(model, i, "gate", 0, err));
        IFP_TRY(add_half(model, i, "up", 1, err));
        ifp_model_remove_tensor(model, i);
    }
    return IFP_OK;
}

ifp_status ifp_folder_bind_tensors(ifp_model *model, ifp_error *err)
{
    static const ifp_naming naming = {"model.layers", names, IFP_COUNT(names)};
    IFP_TRY(split_experts(model, err));
    IFP_TRY(ifp_model_bind_tensors(model, &naming, err));
    /* Transformers always pairs row i of a head with row i + head_size / 2. */
    for (size_t i = 0; !model->architecture->rotates_halves && i < model->info.config.layers; i++) {
        const ifp_attention *attention = &model->info.layer[i].attention;
        model->places[attention->query->origin].head_rows = attention->head_size;
        model->places[attention->key->origin].head_rows = attention->head_size;
    }
    return IFP_OK;
}
