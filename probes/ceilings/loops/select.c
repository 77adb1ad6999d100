#include "loops.h"

#include <inferprof/cpu_features.h>
#include <inferprof/status.h>

static const struct {
    const ceiling_loops *loops;
    unsigned needs;
} candidates[] = {
#if defined(__x86_64__)
    {&ifp_loops_avx512_vnni, IFP_CPU_AVX512_F_BW | IFP_CPU_AVX512_VNNI},
    {&ifp_loops_avx512, IFP_CPU_AVX512_F_BW},
#ifdef IFP_HAVE_AVX_VNNI
    {&ifp_loops_avx_vnni, IFP_CPU_AVX2_FMA | IFP_CPU_AVX_VNNI},
#endif
    {&ifp_loops_avx2, IFP_CPU_AVX2_FMA},
#elif defined(__aarch64__)
    {&ifp_loops_neon, IFP_CPU_DOT_PRODUCT},
#endif
    {&ifp_loops_plain, 0},
};

const ceiling_loops *ifp_loops_available(size_t index)
{
    for (size_t i = 0; i < IFP_COUNT(candidates); i++)
        if (ifp_cpu_has(candidates[i].needs) && index-- == 0)
            return candidates[i].loops;
    return NULL;
}

const char *ifp_loops_int8_caveat(void)
{
    if (ifp_loops_available(0) == &ifp_loops_plain)
        return "inferprof has no int8 loop for this CPU's own instructions, which may be faster.";
    if (ifp_cpu_has(IFP_CPU_AMX_INT8))
        return "This CPU has AMX, so the VNNI peak is not the chip's limit.";
    if (ifp_cpu_has(IFP_CPU_I8MM))
        return "This CPU has i8mm, so the dotprod peak is not the chip's limit.";
    return NULL;
}
