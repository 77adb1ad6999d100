/*
 * The loops themselves. The file that includes this first defines:
 *   bytes, sums, floats  vectors of one width
 *   REGISTER             the assembler's constraint for them
 *   CHAINS               enough independent sums to fill the pipelines
 *   BYTE_PRODUCTS        the multiply-adds in one dot()
 *   dot(), fused()       sum + a * b, for bytes and for floats
 */
#include "loops.h"

#define LANES(vector) (sizeof(vector) / sizeof(vector)[0])
#define PREFETCH_WORDS 192 /* as far ahead as the engine's kernels usually look */
#define LINE_WORDS 8
#define READ_CHAINS 4

/* Makes the compiler forget what it knows of a value, so that it cannot skip or merge the work. */
#define FORGET(vector) __asm__ volatile("" : REGISTER(vector))

typedef uint64_t word_vector __attribute__((vector_size(sizeof(floats)), may_alias));

static inline __attribute__((always_inline)) uint64_t sum_words(const uint64_t *words, size_t count,
                                                                bool prefetch)
{
    word_vector totals[READ_CHAINS] = {0};
    for (const uint64_t *block = words; block < words + count; block += READ_BLOCK_WORDS) {
#pragma GCC unroll 32
        for (size_t i = 0; i < READ_BLOCK_WORDS; i += LANES(totals[0])) {
            if (prefetch && i % LINE_WORDS == 0)
                __builtin_prefetch(block + i + PREFETCH_WORDS);
            word_vector *total = &totals[i / LANES(totals[0]) % READ_CHAINS];
            *total += *(const word_vector *)(block + i);
            FORGET(*total);
        }
    }
    word_vector all = totals[0] + totals[1] + totals[2] + totals[3];
    uint64_t sum = 0;
    for (size_t lane = 0; lane < LANES(all); lane++)
        sum += all[lane];
    return sum;
}

static uint64_t read_words(const uint64_t *words, size_t count, bool prefetch)
{
    return prefetch ? sum_words(words, count, true) : sum_words(words, count, false);
}

static uint64_t multiply_bytes(void)
{
    bytes a = (bytes){0} + 1, b = a;
    FORGET(b);
    sums chains[CHAINS] = {0};
    for (int round = 0; round < MULTIPLY_ROUNDS; round++) {
#pragma GCC unroll 32
        for (int i = 0; i < CHAINS; i++) {
            FORGET(a);
            chains[i] = dot(chains[i], a, b);
            FORGET(chains[i]);
        }
    }
    uint64_t sum = 0;
#pragma GCC unroll 32
    for (int i = 0; i < CHAINS; i++) {
        sums chain = chains[i];
        for (size_t lane = 0; lane < LANES(chain); lane++)
            sum += (uint64_t)chain[lane];
    }
    return sum;
}

static uint64_t multiply_floats(void)
{
    floats a = (floats){0} + 1, b = a;
    FORGET(b);
    floats chains[CHAINS] = {0};
    for (int round = 0; round < MULTIPLY_ROUNDS; round++) {
#pragma GCC unroll 32
        for (int i = 0; i < CHAINS; i++) {
            FORGET(a);
            chains[i] = fused(chains[i], a, b);
            FORGET(chains[i]);
        }
    }
    floats all = {0};
#pragma GCC unroll 32
    for (int i = 0; i < CHAINS; i++)
        all += chains[i];
    uint64_t sum = 0;
    for (size_t lane = 0; lane < LANES(all); lane++)
        sum += (uint64_t)all[lane];
    return sum;
}

#define LOOPS(name, int8_name)                                                                     \
    {                                                                                              \
        .read_isa = (name), .read = read_words,                                                    \
        .int8 = {(int8_name), multiply_bytes, MULTIPLY_ROUNDS * CHAINS * BYTE_PRODUCTS},           \
        .floats = {(name), multiply_floats, sizeof(floats) / 4 * MULTIPLY_ROUNDS * CHAINS},        \
    }
