#include "tables.h"

static ifp_override *const overrides[IFP_ISA_COUNT] = {
    [IFP_ISA_REF] = ifp_override_ref,
#ifdef IFP_HAVE_AVX2
    [IFP_ISA_AVX2] = ifp_override_avx2,
#endif
#ifdef IFP_HAVE_AVX_VNNI
    [IFP_ISA_AVX_VNNI] = ifp_override_avx_vnni,
#endif
#ifdef IFP_HAVE_AVX512
    [IFP_ISA_AVX512] = ifp_override_avx512,
#endif
#ifdef IFP_HAVE_AVX512_BF16
    [IFP_ISA_AVX512_BF16] = ifp_override_avx512_bf16,
#endif
#ifdef IFP_HAVE_AMX
    [IFP_ISA_AMX] = ifp_override_amx,
#endif
#ifdef IFP_HAVE_NEON
    [IFP_ISA_NEON] = ifp_override_neon,
#endif
#ifdef IFP_HAVE_I8MM
    [IFP_ISA_I8MM] = ifp_override_i8mm,
#endif
};

static bool extends(ifp_isa isa, ifp_isa base)
{
    while (isa != base && isa != IFP_ISA_REF)
        isa = ifp_isa_base(isa);
    return isa == base;
}

void ifp_kernels_make(ifp_isa isa, ifp_kernels *out)
{
    *out = (ifp_kernels){.isa = isa};
    for (ifp_isa base = IFP_ISA_REF; base <= isa; base++) {
        if (overrides[base] && extends(isa, base))
            overrides[base](out);
    }
}

void ifp_use_variant(ifp_type_kernels *type, ifp_variant variant)
{
    type->variants[IFP_ONE_TOKEN] = type->variants[IFP_MANY_TOKENS] = variant;
    type->offers[type->offer_count++] = variant;
}

ifp_variant ifp_offer_tiles(ifp_type_kernels *type, const ifp_tiles *tiles)
{
    ifp_variant variant = type->variants[IFP_MANY_TOKENS];
    variant.fallback = variant.tiles;
    variant.tiles = tiles;
    type->offers[type->offer_count++] = variant;
    return variant;
}
