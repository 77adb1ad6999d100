/* Products go into 16-bit sums: the fastest way, though only weights of up to 6 bits fit it. */
#include <immintrin.h>
#include <stdint.h>

typedef int8_t bytes __attribute__((vector_size(32)));
typedef int16_t sums __attribute__((vector_size(32)));
typedef float floats __attribute__((vector_size(32)));

#define REGISTER "+x"
#define CHAINS 12
#define BYTE_PRODUCTS 32

static inline sums dot(sums sum, bytes a, bytes b)
{
    return sum + (sums)_mm256_maddubs_epi16((__m256i)a, (__m256i)b);
}

static inline floats fused(floats sum, floats a, floats b)
{
    return _mm256_fmadd_ps(a, b, sum);
}

#include "bodies.h"

const ceiling_loops ifp_loops_avx2 = LOOPS("AVX2", "AVX2");
