/*
 * The few AVX-512 intrinsics that the kernels use, lane by lane in plain C. It lets any machine
 * check the 16-lane kernels' logic; no emulator in Debian runs these instructions in user mode.
 */
#ifndef TESTS_EMULATED_IMMINTRIN_H
#define TESTS_EMULATED_IMMINTRIN_H

#include "tiles.h"

#include <inferprof/half.h>
#include <math.h>

typedef float __m512 __attribute__((vector_size(64)));
typedef int32_t __m512i __attribute__((vector_size(64)));
typedef uint16_t __m512bh __attribute__((vector_size(64)));
typedef uint16_t __m256i __attribute__((vector_size(32), aligned(1)));
typedef int8_t __m128i __attribute__((vector_size(16), aligned(1)));

#define _MM_FROUND_TO_NEAREST_INT 0
#define EACH_LANE for (int i = 0; i < 16; i++)

static inline __m256i _mm256_loadu_si256(const __m256i *from)
{
    __m256i out;
    memcpy(&out, (const void *)from, sizeof out);
    return out;
}

static inline void _mm256_storeu_si256(__m256i *to, __m256i a)
{
    memcpy((void *)to, &a, sizeof a);
}

static inline __m128i _mm_loadu_si128(const __m128i *from)
{
    __m128i out;
    memcpy(&out, (const void *)from, sizeof out);
    return out;
}

static inline void _mm_storeu_si128(__m128i *to, __m128i a)
{
    memcpy((void *)to, &a, sizeof a);
}

static inline __m512 _mm512_fmadd_ps(__m512 a, __m512 b, __m512 c)
{
    EACH_LANE c[i] = fmaf(a[i], b[i], c[i]);
    return c;
}

static inline __m512 _mm512_max_ps(__m512 a, __m512 b)
{
    EACH_LANE a[i] = a[i] > b[i] ? a[i] : b[i];
    return a;
}

static inline __m512 _mm512_permute_ps(__m512 a, int order)
{
    __m512 out = {0};
    EACH_LANE out[i] = a[(i & ~3) + (order >> 2 * (i & 3) & 3)];
    return out;
}

static inline float _mm512_reduce_add_ps(__m512 a)
{
    float sum = 0;
    EACH_LANE sum += a[i];
    return sum;
}

static inline float _mm512_reduce_max_ps(__m512 a)
{
    float max = a[0];
    EACH_LANE max = max > a[i] ? max : a[i];
    return max;
}

static inline __m512i _mm512_cvtps_epi32(__m512 a)
{
    __m512i out = {0};
    EACH_LANE out[i] = fabsf(a[i]) < 0x1p31F ? (int32_t)lrintf(a[i]) : INT32_MIN;
    return out;
}

static inline __m512 _mm512_cvtph_ps(__m256i a)
{
    __m512 out = {0};
    EACH_LANE out[i] = ifp_half_to_float(a[i]);
    return out;
}

static inline __m256i _mm512_cvtps_ph(__m512 a, int rounding)
{
    (void)rounding;
    __m256i out = {0};
    EACH_LANE out[i] = ifp_float_to_half(a[i]);
    return out;
}

static inline __m512i _mm512_cvtepu16_epi32(__m256i a)
{
    return __builtin_convertvector(a, __m512i);
}

static inline __m512i _mm512_cvtepu8_epi32(__m128i a)
{
    __m512i out = {0};
    EACH_LANE out[i] = (uint8_t)a[i];
    return out;
}

/* Each 16 bytes have a table of their own. */
static inline __m512i _mm512_shuffle_epi8(__m512i tables, __m512i indices)
{
    __m512i out = {0};
    for (int i = 0; i < 64; i++) {
        int index = ((const uint8_t *)&indices)[i];
        ((uint8_t *)&out)[i] =
            index & 128 ? 0 : ((const uint8_t *)&tables)[(i & 48) | (index & 15)];
    }
    return out;
}

static inline __m512i _mm512_slli_epi32(__m512i a, int bits)
{
    EACH_LANE a[i] = (int32_t)((uint32_t)a[i] << bits);
    return a;
}

static inline __m128i _mm512_cvtsepi32_epi8(__m512i a)
{
    __m128i out = {0};
    EACH_LANE out[i] = (int8_t)(a[i] > 127 ? 127 : a[i] < -128 ? -128 : a[i]);
    return out;
}

static inline __m512i _mm512_dpbusd_epi32(__m512i sums, __m512i unsigned_bytes,
                                          __m512i signed_bytes)
{
    for (int i = 0; i < 64; i++)
        sums[i / 4] += ((const uint8_t *)&unsigned_bytes)[i] * ((const int8_t *)&signed_bytes)[i];
    return sums;
}

/* The BF16 instructions take subnormal numbers for zero. */
static inline float flushed(float value)
{
    return fabsf(value) < 0x1p-126F ? copysignf(0, value) : value;
}

static inline __m512bh _mm512_cvtne2ps_pbh(__m512 high, __m512 low)
{
    __m512bh out = {0};
    EACH_LANE out[i] = ifp_float_to_bf16(flushed(low[i]));
    EACH_LANE out[16 + i] = ifp_float_to_bf16(flushed(high[i]));
    return out;
}

static inline __m512 _mm512_dpbf16_ps(__m512 sums, __m512bh a, __m512bh b)
{
    for (int i = 31; i >= 0; i--) /* the odd one of each pair comes first */
        sums[i / 2] = flushed(fmaf(flushed(ifp_bf16_to_float(a[i])),
                                   flushed(ifp_bf16_to_float(b[i])), flushed(sums[i / 2])));
    return sums;
}

#endif
