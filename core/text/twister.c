#include "twister.h"

#include <math.h>

enum {
    MIDDLE_WORD = 397
};

void ifp_twister_seed(ifp_twister *twister, uint32_t seed)
{
    for (uint32_t i = 0; i < IFP_TWISTER_WORDS; i++) {
        twister->words[i] = seed;
        seed = 1812433253U * (seed ^ seed >> 30) + i + 1;
    }
    twister->position = 0;
}

/* Each word is renewed as it is used, so no one call pays for the whole state. */
uint32_t ifp_twister_next(ifp_twister *twister)
{
    uint32_t *words = twister->words;
    unsigned here = twister->position;
    unsigned next = (here + 1) % IFP_TWISTER_WORDS;
    uint32_t joined = (words[here] & 0x80000000U) | (words[next] & 0x7fffffffU);
    uint32_t value = words[(here + MIDDLE_WORD) % IFP_TWISTER_WORDS] ^ joined >> 1;
    if (joined & 1)
        value ^= 0x9908b0dfU;
    words[here] = value;
    twister->position = next;

    value ^= value >> 11;
    value ^= value << 7 & 0x9d2c5680U;
    value ^= value << 15 & 0xefc60000U;
    return value ^ value >> 18;
}

double ifp_twister_uniform(ifp_twister *twister)
{
    double low = ifp_twister_next(twister);
    double high = ifp_twister_next(twister);
    /* The sum can round up to 2^64. */
    return fmin((low + high * 0x1p32) * 0x1p-64, 1.0 - 0x1p-53);
}
