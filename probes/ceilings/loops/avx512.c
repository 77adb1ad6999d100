/* Products go into 16-bit sums: the fastest way, though only weights of up to 6 bits fit it. */
#include <immintrin.h>
#include <stdint.h>

typedef int8_t bytes __attribute__((vector_size(64)));
typedef int16_t sums __attribute__((vector_size(64)));
typedef float floats __attribute__((vector_size(64)));

#define REGISTER "+v"
#define CHAINS 16
#define BYTE_PRODUCTS 64

static inline sums dot(sums sum, bytes a, bytes b)
{
    return sum + (sums)_mm512_maddubs_epi16((__m512i)a, (__m512i)b);
}

static inline floats fused(floats sum, floats a, floats b)
{
    return _mm512_fmadd_ps(a, b, sum);
}

#include "bodies.h"

const ceiling_loops ifp_loops_avx512 = LOOPS("AVX-512", "AVX-512");
