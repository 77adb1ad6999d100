#include <inferprof/isa.h>

#include <inferprof/cpu_features.h>
#include <inferprof/text.h>
#include <string.h>

static const struct {
    const char *name;
    ifp_isa base;
    unsigned needs; /* beside what its base does */
} sets[IFP_ISA_COUNT] = {
    [IFP_ISA_REF] = {"ref", IFP_ISA_REF, .needs = 0},
    [IFP_ISA_AVX2] = {"avx2", IFP_ISA_REF, .needs = IFP_CPU_AVX2_FMA | IFP_CPU_F16C},
    [IFP_ISA_AVX_VNNI] = {"avx-vnni", IFP_ISA_AVX2, .needs = IFP_CPU_AVX_VNNI},
    [IFP_ISA_AVX512_BW] = {NULL, IFP_ISA_AVX2, .needs = IFP_CPU_AVX512_F_BW},
    [IFP_ISA_AVX512] = {"avx512", IFP_ISA_AVX512_BW,
                        .needs = IFP_CPU_AVX512_VL_DQ | IFP_CPU_AVX512_VNNI},
    [IFP_ISA_AVX512_BF16] = {"avx512-bf16", IFP_ISA_AVX512, .needs = IFP_CPU_AVX512_BF16},
    [IFP_ISA_AMX] = {"amx", IFP_ISA_AVX512, .needs = IFP_CPU_AMX_INT8},
    [IFP_ISA_NEON] = {"neon", IFP_ISA_REF, .needs = IFP_CPU_DOT_PRODUCT},
    [IFP_ISA_I8MM] = {"i8mm", IFP_ISA_NEON, .needs = IFP_CPU_I8MM},
};

/* An older compiler lacks the newer sets. */
static const bool built[IFP_ISA_COUNT] = {
    [IFP_ISA_REF] = true,
#ifdef IFP_HAVE_AVX2
    [IFP_ISA_AVX2] = true,
#endif
#ifdef IFP_HAVE_AVX_VNNI
    [IFP_ISA_AVX_VNNI] = true,
#endif
#ifdef IFP_HAVE_AVX512_BW
    [IFP_ISA_AVX512_BW] = true,
#endif
#ifdef IFP_HAVE_AVX512
    [IFP_ISA_AVX512] = true,
#endif
#ifdef IFP_HAVE_AVX512_BF16
    [IFP_ISA_AVX512_BF16] = true,
#endif
#ifdef IFP_HAVE_AMX
    [IFP_ISA_AMX] = true,
#endif
#ifdef IFP_HAVE_NEON
    [IFP_ISA_NEON] = true,
#endif
#ifdef IFP_HAVE_I8MM
    [IFP_ISA_I8MM] = true,
#endif
};

const char *ifp_isa_name(ifp_isa isa)
{
    return sets[isa].name;
}

ifp_isa ifp_isa_base(ifp_isa isa)
{
    return sets[isa].base;
}

bool ifp_isa_runs(ifp_isa isa)
{
    unsigned needs = 0;
    for (; isa != IFP_ISA_REF; isa = sets[isa].base) {
        if (!built[isa])
            return false;
        needs |= sets[isa].needs;
    }
    return ifp_cpu_has(needs);
}

ifp_status ifp_isa_find(const char *name, ifp_isa *out, ifp_error *err)
{
    ifp_text names = {0};
    for (int i = IFP_ISA_COUNT - 1; i >= 0; i--) {
        if (!sets[i].name || !ifp_isa_runs((ifp_isa)i))
            continue;
        if (!name || strcmp(name, "auto") == 0 || strcmp(name, sets[i].name) == 0) {
            ifp_text_release(&names);
            *out = (ifp_isa)i;
            return IFP_OK;
        }
        ifp_text_printf(&names, "%s%s", names.length > 0 ? ", " : "", sets[i].name);
    }
    ifp_error_set(err, IFP_ERR_UNSUPPORTED, 0, "this CPU has no kernels named '%s'; it can run: %s",
                  name, ifp_text_string(&names));
    ifp_text_release(&names);
    return IFP_ERR_UNSUPPORTED;
}
