#include <inferprof/panel.h>
#include <inferprof/status.h>
#include <inferprof/step.h>
#include <stddef.h>

static const struct {
    const char *name;
    ifp_family family;
    bool offloaded; /* a GPU does it, if the engine has one */
} steps[] = {
    [IFP_STEP_OPEN] = {"open", IFP_FAMILY_OTHER, false},
    [IFP_STEP_PACK] = {"pack", IFP_FAMILY_OTHER, false},
    [IFP_STEP_SETUP] = {"setup", IFP_FAMILY_OTHER, false},
    [IFP_STEP_EMBED] = {"embed", IFP_FAMILY_OTHER, true},
    [IFP_STEP_NORM] = {"norm", IFP_FAMILY_OTHER, false},
    [IFP_STEP_QUANTIZE] = {"quantize", IFP_FAMILY_OTHER, false},
    [IFP_STEP_QKV] = {"qkv", IFP_FAMILY_PRODUCT, true},
    [IFP_STEP_ATTENTION] = {"attention", IFP_FAMILY_ATTENTION, true},
    [IFP_STEP_ATTENTION_OUT] = {"attention_out", IFP_FAMILY_PRODUCT, true},
    [IFP_STEP_GATE_UP] = {"gate_up", IFP_FAMILY_PRODUCT, true},
    [IFP_STEP_DOWN] = {"down", IFP_FAMILY_PRODUCT, true},
    [IFP_STEP_ROUTER] = {"router", IFP_FAMILY_PRODUCT, false},
    [IFP_STEP_EXPERTS_GATE_UP] = {"experts_gate_up", IFP_FAMILY_PRODUCT, false},
    [IFP_STEP_EXPERTS_DOWN] = {"experts_down", IFP_FAMILY_PRODUCT, false},
    [IFP_STEP_RECURRENT] = {"recurrent", IFP_FAMILY_OTHER, false},
    [IFP_STEP_LOGITS] = {"logits", IFP_FAMILY_PRODUCT, true},
    [IFP_STEP_SCORE] = {"score", IFP_FAMILY_SCORE, false},
    [IFP_STEP_COPY] = {"copy", IFP_FAMILY_OTHER, true},
    [IFP_STEP_SAMPLE] = {"sample", IFP_FAMILY_SAMPLE, false},
    [IFP_STEP_PRINT] = {"print", IFP_FAMILY_PRINT, false},
    [IFP_STEP_IDLE] = {"idle", IFP_FAMILY_OTHER, false},
};

_Static_assert(IFP_COUNT(steps) == IFP_STEP_KINDS, "every step has a row");

/* Adds a matrix's weights if they are quantised, and else takes them away. It may be NULL. */
static void weigh(double *balance, const ifp_tensor *matrix)
{
    if (matrix)
        *balance += (ifp_is_quantized(matrix->type) ? 1.0 : -1.0) * (double)matrix->rows *
                    (double)matrix->columns;
}

static void weigh_layer(double balances[IFP_STEP_KINDS], const ifp_layer *layer)
{
    const struct {
        ifp_step step;
        const ifp_tensor *matrices[4];
    } products[] = {
        {IFP_STEP_QKV,
         {layer->attention.query, layer->attention.gate, layer->attention.key,
          layer->attention.value}},
        {IFP_STEP_QKV,
         {layer->delta_net.qkv, layer->delta_net.gate, layer->delta_net.alpha,
          layer->delta_net.beta}},
        {IFP_STEP_ATTENTION_OUT, {layer->attention.out, layer->delta_net.out}},
        {IFP_STEP_GATE_UP, {layer->ffn.gate, layer->ffn.up, layer->input.gate}},
        {IFP_STEP_DOWN, {layer->ffn.down, layer->input.out}},
        {IFP_STEP_ROUTER, {layer->experts.router}},
        {IFP_STEP_EXPERTS_GATE_UP, {layer->experts.gate, layer->experts.up}},
        {IFP_STEP_EXPERTS_DOWN, {layer->experts.down}},
    };
    for (size_t i = 0; i < IFP_COUNT(products); i++)
        for (size_t j = 0; j < IFP_COUNT(products[i].matrices); j++)
            weigh(&balances[products[i].step], products[i].matrices[j]);
}

ifp_step_list ifp_describe_steps(const ifp_model_info *model, bool on_gpu)
{
    double balances[IFP_STEP_KINDS] = {0};
    weigh(&balances[IFP_STEP_EMBED], model->layer_embeddings.projection);
    for (size_t i = 0; i < model->config.layers; i++)
        weigh_layer(balances, &model->layer[i]);
    weigh(&balances[IFP_STEP_LOGITS], model->output);

    ifp_step_list list;
    for (size_t i = 0; i < IFP_STEP_KINDS; i++) {
        bool in_int8 = balances[i] > 0;
        list.names[i] = steps[i].name;
        list.kinds[i] =
            (ifp_kernel_kind){steps[i].family, in_int8 ? IFP_ARITHMETIC_INT8 : IFP_ARITHMETIC_FLOAT,
                              on_gpu && steps[i].offloaded ? IFP_DEVICE_GPU : IFP_DEVICE_CPU};
    }
    return list;
}
