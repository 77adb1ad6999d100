/* AVX-VNNI: AVX2 with one instruction for a dot product of bytes. */
#define ISA IFP_ISA_AVX_VNNI
#define BYTE_TILE_TOKENS 4

#include "primitives.h"
#include "simd/scaling.h"

INLINE vint dot_start(ifp_tensor_type type, const ifp_input_block *input)
{
    return bias_offset(type, splat_bytes(&input->offset));
}

INLINE vint dot_step(ifp_tensor_type type, vint sums, vint weights, vint inputs)
{
    (void)type;
    return (vint)_mm256_dpbusd_avx_epi32((__m256i)sums, (__m256i)weights, (__m256i)inputs);
}

#include "simd/byte_product.h"
#include "simd/wide_sums.h"

void ifp_override_avx_vnni(ifp_kernels *kernels)
{
    use_byte_products(kernels, USUAL_PREFETCHING);
}
