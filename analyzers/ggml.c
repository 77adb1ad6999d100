#include "ggml.h"

#include <string.h>

/* Under this share of the useful time, ggml is not what the run is about. */
#define LEAST_SHARE 0.1

/* The first kernel of which a function's name holds a word. Words end at a space. */
static const struct {
    const char *kernel;
    const char *words;
} rules[] = {
    {IFP_KERNEL_BARRIER, "ggml_barrier ggml_graph_compute_poll ggml_graph_compute_check"},
    {"attention", "flash_attn Flash iqk_fa_ soft_max MxN_fa ggml_vec_mad_f ggml_vec_scale_f16"},
    {"quantize", "quantize_row quantize_mat iqk_convert iqk_quantize fp32_to_fp16 fp16_to_fp32 "
                 "fp32_to_bf16 bf16_to_fp32"},
    {"matmul", "mul_mat MulMat ggml_vec_dot gemm gemv tinyBLAS tinygemm"},
    {"norm", "rms_norm forward_norm fused_norm group_norm l2_norm"},
    {"rope", "forward_rope rope_cache rope_yarn sincosf"},
    {"activation", "swiglu geglu reglu _silu _gelu forward_glu forward_unary mul_unary"},
    {"copy", "get_rows set_rows forward_dup forward_cpy forward_cont forward_concat"},
    {IFP_KERNEL_SAMPLE, "llama_sampler common_sampler llama_sample_ llama_token_data"},
    {"elementwise", "ggml_compute_forward_ ggml_vec_ apply_binary_op"},
    {IFP_KERNEL_GRAPH, "ggml_ llm_graph llm_build"},
};

static bool holds_any(const char *name, const char *words)
{
    size_t name_length = strlen(name);
    while (*words) {
        size_t length = strcspn(words, " ");
        if (memmem(name, name_length, words, length))
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

static const char *kernel_of(const char *name, bool quantized_model)
{
    /* With quantized weights, the only products of plain floats are those with the KV cache. */
    if (quantized_model && holds_any(name, "ggml_vec_dot_f16 ggml_vec_dot_f32"))
        return "attention";
    for (size_t i = 0; i < IFP_COUNT(rules); i++)
        if (holds_any(name, rules[i].words))
            return rules[i].kernel;
    return NULL;
}

void ifp_study_ggml(ifp_study *study)
{
    size_t count = study->profile->functions.count;
    bool present = false, quantized_model = false;
    for (size_t i = 0; i < count; i++) {
        const ifp_function_facts *function = &study->functions[i];
        const char *name = ifp_text_or(function->row->name, "");
        present |= strstr(name, "ggml_") || strstr(function->module, "libggml");
        quantized_model |= holds_any(name, "vec_dot_q vec_dot_iq gemv_q gemv_iq mul_mat_q block_q");
    }
    double matched_s = 0;
    for (size_t i = 0; present && i < count; i++) {
        ifp_function_facts *function = &study->functions[i];
        function->kernel = kernel_of(ifp_text_or(function->row->name, ""), quantized_model);
        if (function->kernel)
            matched_s += function->time_s - function->spin_s;
    }
    study->runs_ggml = matched_s > LEAST_SHARE * (study->sampled_s - study->sampled_spin_s);
}
