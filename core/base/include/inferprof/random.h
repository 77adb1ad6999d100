/* SplitMix64: a small, fast, seedable generator. Any 64-bit value is a good seed. */
#ifndef INFERPROF_RANDOM_H
#define INFERPROF_RANDOM_H

#include <stdint.h>

/** Scrambles a value; also serves as an integer hash. */
static inline uint64_t ifp_mix64(uint64_t value)
{
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9U;
    value = (value ^ value >> 27) * 0x94d049bb133111ebU;
    return value ^ value >> 31;
}

static inline uint64_t ifp_random_next(uint64_t *state)
{
    *state += 0x9e3779b97f4a7c15U;
    return ifp_mix64(*state);
}

/** Uniform in [-1, 1). */
static inline float ifp_random_signed(uint64_t *state)
{
    return (float)(ifp_random_next(state) >> 40) * 0x1p-23F - 1.0F;
}

#endif
