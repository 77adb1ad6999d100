/* What vector.h asks for in AVX-512. */
#ifndef KERNELS_AVX512_PRIMITIVES_H
#define KERNELS_AVX512_PRIMITIVES_H

#define LANES 16

#include "simd/vector.h"

#include <immintrin.h>

INLINE vfloat multiply_add(vfloat a, vfloat b, vfloat c)
{
    return _mm512_fmadd_ps(a, b, c);
}

INLINE vfloat maximum(vfloat a, vfloat b)
{
    return _mm512_max_ps(a, b);
}

INLINE vfloat swap_pairs(vfloat vector)
{
    return _mm512_permute_ps(vector, 0xb1);
}

INLINE float sum_of_lanes(vfloat vector)
{
    return _mm512_reduce_add_ps(vector);
}

INLINE float max_of_lanes(vfloat vector)
{
    return _mm512_reduce_max_ps(vector);
}

INLINE vint round_to_ints(vfloat vector)
{
    return (vint)_mm512_cvtps_epi32(vector);
}

INLINE vfloat load_halves(const uint16_t *from)
{
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)from));
}

INLINE vfloat load_bf16s(const uint16_t *from)
{
    __m512i wide = _mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)from));
    return (vfloat)_mm512_slli_epi32(wide, 16);
}

INLINE vint load_bytes(const uint8_t *from)
{
    return (vint)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)from));
}

INLINE vbytes look_up(vbytes table, vbytes indices)
{
    return (vbytes)_mm512_shuffle_epi8((__m512i)table, (__m512i)indices);
}

INLINE void store_halves(uint16_t *to, vfloat vector)
{
    _mm256_storeu_si256((__m256i *)to, _mm512_cvtps_ph(vector, _MM_FROUND_TO_NEAREST_INT));
}

INLINE void store_block_bytes(int8_t *to, const vint vectors[PANEL_VECTORS])
{
    _mm_storeu_si128((__m128i *)to, _mm512_cvtsepi32_epi8((__m512i)vectors[0]));
    _mm_storeu_si128((__m128i *)(to + 16), _mm512_cvtsepi32_epi8((__m512i)vectors[1]));
}

#endif
