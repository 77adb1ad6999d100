#include "loops.h"

#include <inferprof/status.h>

#if defined(__x86_64__)
#include <cpuid.h>

#define LEAF_7_0_EDX_AMX_INT8 (1U << 25)
#define LEAF_7_1_EAX_AVX_VNNI (1U << 4)

static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

#ifdef IFP_HAVE_AVX_VNNI
static bool has_avx_vnni(void)
{
    unsigned a, b, c, d;
    return has_avx2() && __get_cpuid_count(7, 1, &a, &b, &c, &d) && (a & LEAF_7_1_EAX_AVX_VNNI);
}
#endif

static bool has_avx512(void)
{
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
}

static bool has_avx512_vnni(void)
{
    return has_avx512() && __builtin_cpu_supports("avx512vnni");
}

static const char *matrix_caveat(void)
{
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (d & LEAF_7_0_EDX_AMX_INT8)
               ? "This CPU has AMX, so the VNNI peak is not the chip's limit."
               : NULL;
}
#elif defined(__aarch64__)
#include <sys/auxv.h>

#define HWCAP2_INT8_MATRICES (1UL << 13)

static bool has_dot_product(void)
{
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
}

static const char *matrix_caveat(void)
{
    return getauxval(AT_HWCAP2) & HWCAP2_INT8_MATRICES
               ? "This CPU has i8mm, so the dotprod peak is not the chip's limit."
               : NULL;
}
#else
static const char *matrix_caveat(void)
{
    return NULL;
}
#endif

static const struct {
    const ceiling_loops *loops;
    bool (*runs_here)(void); /* NULL: everywhere */
} candidates[] = {
#if defined(__x86_64__)
    {&ifp_loops_avx512_vnni, has_avx512_vnni},
    {&ifp_loops_avx512, has_avx512},
#ifdef IFP_HAVE_AVX_VNNI
    {&ifp_loops_avx_vnni, has_avx_vnni},
#endif
    {&ifp_loops_avx2, has_avx2},
#elif defined(__aarch64__)
    {&ifp_loops_neon, has_dot_product},
#endif
    {&ifp_loops_plain, NULL},
};

const ceiling_loops *ifp_loops_available(size_t index)
{
    for (size_t i = 0; i < IFP_COUNT(candidates); i++)
        if ((!candidates[i].runs_here || candidates[i].runs_here()) && index-- == 0)
            return candidates[i].loops;
    return NULL;
}

const char *ifp_loops_int8_caveat(void)
{
    if (ifp_loops_available(0) == &ifp_loops_plain)
        return "inferprof has no int8 loop for this CPU's own instructions, which may be faster.";
    return matrix_caveat();
}
