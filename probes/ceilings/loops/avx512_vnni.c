#include <immintrin.h>
#include <stdint.h>

typedef int8_t bytes __attribute__((vector_size(64)));
typedef int32_t sums __attribute__((vector_size(64)));
typedef float floats __attribute__((vector_size(64)));

#define REGISTER "+v"
#define CHAINS 16
#define BYTE_PRODUCTS 64

static inline sums dot(sums sum, bytes a, bytes b)
{
    return (sums)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)a, (__m512i)b);
}

static inline floats fused(floats sum, floats a, floats b)
{
    return _mm512_fmadd_ps(a, b, sum);
}

#include "bodies.h"

const ceiling_loops ifp_loops_avx512_vnni = LOOPS("AVX-512", "AVX-512 VNNI");
