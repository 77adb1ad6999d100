/* NEON with the dot-product instructions of Armv8.2: 32 registers of 4 lanes. */
#define ISA IFP_ISA_NEON
#define FLOAT_TILE_TOKENS 3
#define BYTE_TILE_TOKENS 6

#include "primitives.h"
#include "simd/scaling.h"

/* The instruction takes signed weights. Small ones are that already; the others lose their bias
 * here, and then need no offset. */
INLINE vint dot_start(ifp_tensor_type type, const ifp_input_block *input)
{
    return is_small(type) ? bias_offset(type, splat_bytes(&input->offset)) : (vint){0};
}

INLINE vint dot_step(ifp_tensor_type type, vint sums, vint weights, vint inputs)
{
    vbits unbiased = is_small(type) ? (vbits)weights : (vbits)weights ^ 0x80808080U;
    return vdotq_s32(sums, (int8x16_t)unbiased, (int8x16_t)inputs);
}

#include "simd/byte_product.h"
#include "simd/elementwise.h"
#include "simd/float_product.h"
#include "simd/wide_sums.h"

void ifp_override_neon(ifp_kernels *kernels)
{
    use_elementwise(kernels);
    use_float_products(kernels);
    use_byte_products(kernels, USUAL_PREFETCHING);
}
