/* What vector.h asks for in AVX2. */
#ifndef KERNELS_AVX2_PRIMITIVES_H
#define KERNELS_AVX2_PRIMITIVES_H

#define LANES 8
#define SCARCE_REGISTER "+x"

#include "simd/vector.h"

#include <immintrin.h>

INLINE vfloat multiply_add(vfloat a, vfloat b, vfloat c)
{
    return _mm256_fmadd_ps(a, b, c);
}

INLINE vfloat maximum(vfloat a, vfloat b)
{
    return _mm256_max_ps(a, b);
}

INLINE vfloat swap_pairs(vfloat vector)
{
    return _mm256_permute_ps(vector, 0xb1);
}

INLINE float sum_of_lanes(vfloat vector)
{
    vector += (vfloat)_mm256_permute2f128_ps(vector, vector, 1);
    vector += (vfloat)_mm256_permute_ps(vector, 0x4e);
    return (vector + swap_pairs(vector))[0];
}

INLINE float max_of_lanes(vfloat vector)
{
    vector = maximum(vector, _mm256_permute2f128_ps(vector, vector, 1));
    vector = maximum(vector, _mm256_permute_ps(vector, 0x4e));
    return maximum(vector, swap_pairs(vector))[0];
}

INLINE vint round_to_ints(vfloat vector)
{
    return (vint)_mm256_cvtps_epi32(vector);
}

INLINE vfloat load_halves(const uint16_t *from)
{
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from));
}

INLINE vfloat load_bf16s(const uint16_t *from)
{
    __m256i wide = _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)from));
    return (vfloat)_mm256_slli_epi32(wide, 16);
}

INLINE vint load_bytes(const uint8_t *from)
{
    return (vint)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)from));
}

INLINE vbytes look_up(vbytes table, vbytes indices)
{
    return (vbytes)_mm256_shuffle_epi8((__m256i)table, (__m256i)indices);
}

INLINE void store_halves(uint16_t *to, vfloat vector)
{
    _mm_storeu_si128((__m128i *)to, _mm256_cvtps_ph(vector, _MM_FROUND_TO_NEAREST_INT));
}

INLINE void store_block_bytes(int8_t *to, const vint vectors[PANEL_VECTORS])
{
    /* Packing works within each 128-bit half; the permutation restores the order. */
    __m256i bytes =
        _mm256_packs_epi16(_mm256_packs_epi32((__m256i)vectors[0], (__m256i)vectors[1]),
                           _mm256_packs_epi32((__m256i)vectors[2], (__m256i)vectors[3]));
    __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    _mm256_storeu_si256((__m256i *)to, _mm256_permutevar8x32_epi32(bytes, order));
}

#endif
