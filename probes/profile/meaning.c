#include <inferprof/profile_meaning.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The first routine of which a function's name holds a word. */
static const char *const routines[] = {
    [IFP_ROUTINE_INLINE_HELPER] =
        ("sum_i16_pairs_float mul_sum_us8_pairs_float mul_sum_i8_pairs_float hsum_float_8 "
         "bytes_from_nibbles_32 ggml_vdotq_s32 ggml_lookup_fp16_to_fp32 ggml_compute_fp16_to_fp32 "
         "neon_compute_fp16_to_fp32 fp32_from_bits fp32_to_bits"),
    [IFP_ROUTINE_SOFTWARE_HALF] = ("HALF_matmul HALF_dot npy_half_to_float npy_float_to_half "
                                   "__extendhfsf2 __truncsfhf2 __truncsfbf2"),
    [IFP_ROUTINE_HALF_DOT] = "16_dot_with_fp32_arith",
    [IFP_ROUTINE_HALF_GEMV] = "fp16_gemv_trans bf16_gemv_trans",
    [IFP_ROUTINE_HALF_GEMM] = "cpublas_gemm_impl",
    [IFP_ROUTINE_SERIAL_GEMV] = "mkl_blas_def_xsgemv",
    [IFP_ROUTINE_GEMV] = "gemv",
    [IFP_ROUTINE_GEMM] = "gemm",
    [IFP_ROUTINE_TORCH_OPERATOR] = "at::native::",
};

static ifp_routine routine_of(const char *name)
{
    if (strstr(name, "at::native::cpublas::") && ifp_name_has_any(name, "c10::Half c10::BFloat16"))
        return IFP_ROUTINE_HALF_GEMM;
    for (size_t i = IFP_ROUTINE_OTHER + 1; i < IFP_COUNT(routines); i++)
        if (ifp_name_has_any(name, routines[i]))
            return (ifp_routine)i;
    return IFP_ROUTINE_OTHER;
}

void ifp_describe_function(ifp_function_row *row, const char *module_path, ifp_ggml_program program)
{
    bool is_own = row->category && strcmp(row->category, "binary") == 0;
    ifp_ggml_function function = ifp_ggml_function_of(program, row->name, is_own);
    row->kernel = function.kernel;
    row->family = function.family;
    row->is_helper = function.is_helper;
    const char *name = row->name ? row->name : basename(module_path ? module_path : "");
    row->routine = routine_of(name);
    row->is_outlined = ifp_name_has_any(name, "._omp_fn omp_outlined");
    if (row->routine >= IFP_ROUTINE_SOFTWARE_HALF && row->routine <= IFP_ROUTINE_HALF_GEMM)
        row->half_type = ifp_name_has_any(name, "bf16 BFloat16 sfbf") ? "bfloat16"
                         : ifp_name_has_any(name, "fp16 alf HALF hf") ? "float16"
                                                                      : NULL;
}

int ifp_compare_kernel_kinds(const void *left, const void *right)
{
    const ifp_kernel_kind_row *a = left, *b = right;
    return a->process == b->process  ? strcmp(a->kernel, b->kernel)
           : a->process < b->process ? -1
                                     : 1;
}

double ifp_phase_end_s(const ifp_phase_row *phase)
{
    return phase->start_s + phase->time_s + fmax(0, phase->gaps_s);
}

bool ifp_contexts_overlap(const ifp_profile *profile)
{
    const ifp_run_row *run = &profile->run;
    if (!ifp_is_hooked(profile))
        return false;
    if (ifp_run_is_window(run))
        return run->contexts_overlap == 1;
    for (size_t i = 1; i < profile->phases.count; i++) {
        const ifp_phase_row *phase = &profile->phases.rows[i], *before = phase - 1;
        if (before->process == phase->process && before->tokens > 0 && phase->tokens > 0 &&
            !(before->gaps_s > 0) && phase->start_s > before->start_s &&
            ifp_phase_end_s(phase) < ifp_phase_end_s(before))
            return true;
    }
    return false;
}

const ifp_kernel_kind_row *ifp_kernel_kind_row_of(const ifp_profile *profile, int64_t process,
                                                  const char *kernel)
{
    const ifp_kernel_kind_row wanted = {.process = process, .kernel = kernel};
    if (!kernel || profile->kernel_kinds.count == 0)
        return NULL;
    return bsearch(&wanted, profile->kernel_kinds.rows, profile->kernel_kinds.count, sizeof wanted,
                   ifp_compare_kernel_kinds);
}
