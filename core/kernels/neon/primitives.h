/* What vector.h asks for in NEON. */
#ifndef KERNELS_NEON_PRIMITIVES_H
#define KERNELS_NEON_PRIMITIVES_H

#define LANES 4

#include "simd/vector.h"

#include <arm_neon.h>

INLINE vfloat multiply_add(vfloat a, vfloat b, vfloat c)
{
    return vfmaq_f32(c, a, b);
}

INLINE vfloat maximum(vfloat a, vfloat b)
{
    return vmaxq_f32(a, b);
}

INLINE vfloat swap_pairs(vfloat vector)
{
    return vrev64q_f32(vector);
}

INLINE float sum_of_lanes(vfloat vector)
{
    return vaddvq_f32(vector);
}

INLINE float max_of_lanes(vfloat vector)
{
    return vmaxvq_f32(vector);
}

INLINE vint round_to_ints(vfloat vector)
{
    return vcvtnq_s32_f32(vector);
}

INLINE vfloat load_halves(const uint16_t *from)
{
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}

INLINE vfloat load_bf16s(const uint16_t *from)
{
    return (vfloat)vshll_n_u16(vld1_u16(from), 16);
}

INLINE vint load_bytes(const uint8_t *from)
{
    return (vint)vmovl_u16(vget_low_u16(vmovl_u8(vget_low_u8((uint8x16_t)splat_bytes(from)))));
}

INLINE vbytes look_up(vbytes table, vbytes indices)
{
    return vqtbl1q_u8(table, indices);
}

INLINE void store_halves(uint16_t *to, vfloat vector)
{
    vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(vector)));
}

INLINE void store_block_bytes(int8_t *to, const vint vectors[PANEL_VECTORS])
{
    UNROLL
    for (size_t v = 0; v < PANEL_VECTORS; v += 2)
        vst1_s8(to + v * LANES,
                vmovn_s16(vcombine_s16(vmovn_s32(vectors[v]), vmovn_s32(vectors[v + 1]))));
}

#endif
