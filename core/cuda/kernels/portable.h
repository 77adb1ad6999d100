/*
 * The kernels are written in what C11 and CUDA C++ have in common, so that tests can run them on
 * the host. This file holds all that differs between the two.
 */
#ifndef CUDA_KERNELS_PORTABLE_H
#define CUDA_KERNELS_PORTABLE_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GPU_LANES 32
#define GPU_BLOCK_WARPS 4
#define GPU_BLOCK_THREADS (GPU_BLOCK_WARPS * GPU_LANES)

#ifdef __CUDACC__

#include <cuda_fp16.h>

#define GPU_KERNEL extern "C" __global__ __launch_bounds__(GPU_BLOCK_THREADS)
#define GPU_FUNCTION static __device__ __forceinline__
#define GPU_VECTOR(bytes) __align__(bytes)
#define GPU_PRAGMA(text) _Pragma(#text)
#define GPU_UNROLL(count) GPU_PRAGMA(unroll count)

GPU_FUNCTION float gpu_from_bits(uint32_t bits)
{
    return __uint_as_float(bits);
}

GPU_FUNCTION float gpu_from_half(uint32_t low_bits)
{
    return __half2float(__ushort_as_half((unsigned short)low_bits));
}

GPU_FUNCTION uint16_t gpu_to_half(float value)
{
    return __half_as_ushort(__float2half_rn(value));
}

GPU_FUNCTION int gpu_dot_bytes(uint32_t a, uint32_t b, int sum)
{
    return __dp4a((int)a, (int)b, sum);
}

#else

#include <inferprof/half.h>

#define GPU_KERNEL
#define GPU_FUNCTION static inline
#define GPU_VECTOR(bytes) __attribute__((aligned(bytes), may_alias))
#define GPU_UNROLL(count)

GPU_FUNCTION float gpu_from_bits(uint32_t bits)
{
    return ifp_float_from_bits(bits);
}

GPU_FUNCTION float gpu_from_half(uint32_t low_bits)
{
    return ifp_half_to_float((uint16_t)low_bits);
}

GPU_FUNCTION uint16_t gpu_to_half(float value)
{
    return ifp_float_to_half(value);
}

/** Adds the products of four pairs of signed bytes. */
GPU_FUNCTION int gpu_dot_bytes(uint32_t a, uint32_t b, int sum)
{
    for (unsigned shift = 0; shift < 32; shift += 8)
        sum += (int8_t)(a >> shift) * (int8_t)(b >> shift);
    return sum;
}

#endif

/* Each of these is one load or store, which faults on a GPU unless it is aligned to its size. */

typedef struct GPU_VECTOR(16) {
    uint32_t at[4];
} gpu_words4;

typedef struct GPU_VECTOR(8) {
    uint32_t at[2];
} gpu_words2;

typedef struct GPU_VECTOR(16) {
    float at[4];
} gpu_floats4;

#endif
