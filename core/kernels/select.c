#include "tables.h"

#include <inferprof/cpu_features.h>
#include <inferprof/text.h>
#include <string.h>

#define AVX2 (IFP_CPU_AVX2_FMA | IFP_CPU_F16C)
#define AVX512 (AVX2 | IFP_CPU_AVX512_F_BW | IFP_CPU_AVX512_VL_DQ | IFP_CPU_AVX512_VNNI)

static const struct {
    const ifp_kernels *kernels;
    unsigned needs;
} candidates[] = {
#if defined(__x86_64__)
    {&ifp_kernels_avx512, AVX512},
    {&ifp_kernels_avx2, AVX2},
#elif defined(__aarch64__)
    {&ifp_kernels_neon, IFP_CPU_DOT_PRODUCT},
#endif
    {&ifp_kernels_ref, 0},
};

const ifp_kernels *ifp_kernels_available(size_t index)
{
    for (size_t i = 0; i < IFP_COUNT(candidates); i++) {
        if (ifp_cpu_has(candidates[i].needs) && index-- == 0)
            return candidates[i].kernels;
    }
    return NULL;
}

ifp_status ifp_kernels_select(const char *name, const ifp_kernels **out, ifp_error *err)
{
    ifp_text names = {0};
    const ifp_kernels *kernels;
    for (size_t i = 0; (kernels = ifp_kernels_available(i)); i++) {
        if (!name || strcmp(name, "auto") == 0 || strcmp(name, kernels->name) == 0) {
            ifp_text_release(&names);
            *out = kernels;
            return IFP_OK;
        }
        ifp_text_printf(&names, "%s%s", i ? ", " : "", kernels->name);
    }
    ifp_error_set(err, IFP_ERR_UNSUPPORTED, 0, "this CPU has no kernels named '%s'; it can run: %s",
                  name, ifp_text_string(&names));
    ifp_text_release(&names);
    return IFP_ERR_UNSUPPORTED;
}
