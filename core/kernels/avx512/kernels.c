/* AVX-512 with VNNI: 32 registers of 16 lanes. */
#define ISA IFP_ISA_AVX512
#define FLOAT_TILE_TOKENS 12
#define BYTE_TILE_TOKENS 6

#include "primitives.h"
#include "simd/scaling.h"

INLINE vint dot_start(ifp_tensor_type type, const ifp_input_block *input)
{
    return bias_offset(type, splat_bytes(&input->offset));
}

INLINE vint dot_step(ifp_tensor_type type, vint sums, vint weights, vint inputs)
{
    (void)type;
    return (vint)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)weights, (__m512i)inputs);
}

#include "simd/byte_product.h"
#include "simd/elementwise.h"
#include "simd/float_product.h"
#include "simd/wide_sums.h"
#include "winograd.h"

void ifp_override_avx512(ifp_kernels *kernels)
{
    use_elementwise(kernels);
    use_float_products(kernels);
    /* A Zen 4 decodes fastest if it asks L2 for the next lines only, except at Q8_0. */
    use_byte_products(kernels, (prefetching){2, 0});
    kernels->types[IFP_TYPE_Q8_0].variants[IFP_ONE_TOKEN].prefetch_bytes = 6144;
    offer_winograd_products(kernels);
}
