/*
 * The vector kernels are written once, in this folder, over the compiler's vector types. Each
 * instruction set's one file defines these, then includes the kernels that it wants:
 *
 *   ISA                          its ifp_isa
 *   LANES                        floats in a vector
 *   FLOAT_TILE_TOKENS            tokens in the largest register tile, for float weights: up to 12
 *   BYTE_TILE_TOKENS             and for quantised weights: 4 or 6
 *   SCARCE_REGISTER              if there are only 16 vector registers, the assembler's constraint
 *   the functions declared at the end of this file, and at the start of byte_product.h
 */
#ifndef KERNELS_SIMD_VECTOR_H
#define KERNELS_SIMD_VECTOR_H

#include <inferprof/kernels.h>
#include <string.h>

#ifdef __NO_INLINE__ /* as on the tests' stand-ins, where all those copies would only take time */
#define INLINE static inline
#else
#define INLINE static inline __attribute__((always_inline))
#endif

/* For loops whose bounds are constants once they are inlined. Given a count, Clang would unroll
 * them before that, in part, and then keep the tiles in memory. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 24")
#endif

#define PANEL_VECTORS (IFP_PANEL_ROWS / LANES)

typedef float vfloat __attribute__((vector_size(4 * LANES)));
typedef int32_t vint __attribute__((vector_size(4 * LANES)));
typedef uint32_t vbits __attribute__((vector_size(4 * LANES)));
typedef uint8_t vbytes __attribute__((vector_size(4 * LANES)));

INLINE vfloat load_floats(const float *from)
{
    vfloat vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

INLINE void store_floats(float *to, vfloat vector)
{
    memcpy(to, &vector, sizeof vector);
}

INLINE vint load_ints(const void *from)
{
    vint vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

INLINE vfloat splat(float value)
{
    return value - (vfloat){0};
}

/** Four bytes, repeated in every lane. */
INLINE vint splat_bytes(const void *four)
{
    int32_t value;
    memcpy(&value, four, sizeof value);
    return value + (vint){0};
}

/** A table of 16 bytes, repeated to fill a vector. */
INLINE vbytes splat_table(const int8_t *table)
{
    vint vector = {0};
    UNROLL
    for (size_t lane = 0; lane < LANES; lane++)
        vector[lane] = splat_bytes(table + lane % 4 * 4)[0];
    return (vbytes)vector;
}

INLINE vfloat to_floats(vint vector)
{
    return __builtin_convertvector(vector, vfloat);
}

/** Where a tile takes every register, this keeps the compiler from moving its sums about. */
INLINE vfloat pinned(vfloat vector)
{
#ifdef SCARCE_REGISTER
    __asm__ volatile("" : SCARCE_REGISTER(vector) : : "memory");
#endif
    return vector;
}

/** a * b + c, rounded once. */
INLINE vfloat multiply_add(vfloat a, vfloat b, vfloat c);
/** Where either is NaN, `b`. */
INLINE vfloat maximum(vfloat a, vfloat b);
INLINE vfloat swap_pairs(vfloat vector);
INLINE float sum_of_lanes(vfloat vector);
INLINE float max_of_lanes(vfloat vector);
/** To nearest, ties to even. */
INLINE vint round_to_ints(vfloat vector);
INLINE vfloat load_halves(const uint16_t *from);
INLINE vfloat load_bf16s(const uint16_t *from);
/** One byte for each lane. */
INLINE vint load_bytes(const uint8_t *from);
/** Replaces each byte, which is below 16, by that entry of a splat_table(). */
INLINE vbytes look_up(vbytes table, vbytes indices);
INLINE void store_halves(uint16_t *to, vfloat vector);
/** Narrows a block's 32 values, each within +-127. */
INLINE void store_block_bytes(int8_t *to, const vint vectors[PANEL_VECTORS]);

#endif
