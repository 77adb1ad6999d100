#include "tables.h"

#include <inferprof/text.h>
#include <string.h>

typedef struct {
    const ifp_kernels *kernels;
    bool (*runs_here)(void);
} candidate;

#if defined(__x86_64__)
#include <cpuid.h>

static bool has_avx2(void)
{
    unsigned a, b, c, d; /* older compilers cannot ask for F16C by name */
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __get_cpuid(1, &a, &b, &c, &d) && (c & bit_F16C);
}

static bool has_avx512(void)
{
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vnni");
}
#elif defined(__aarch64__)
#include <sys/auxv.h>

static bool has_dot_product(void)
{
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
}
#endif

static bool always(void)
{
    return true;
}

static const candidate candidates[] = {
#if defined(__x86_64__)
    {&ifp_kernels_avx512, has_avx512},
    {&ifp_kernels_avx2, has_avx2},
#elif defined(__aarch64__)
    {&ifp_kernels_neon, has_dot_product},
#endif
    {&ifp_kernels_ref, always},
};

const ifp_kernels *ifp_kernels_available(size_t index)
{
    for (size_t i = 0; i < IFP_COUNT(candidates); i++) {
        if (candidates[i].runs_here() && index-- == 0)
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
