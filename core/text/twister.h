/* MT19937, the 32-bit Mersenne Twister. A seed gives the same numbers as C++'s std::mt19937. */
#ifndef TEXT_TWISTER_H
#define TEXT_TWISTER_H

#include <stdint.h>

enum {
    IFP_TWISTER_WORDS = 624
};

typedef struct {
    uint32_t words[IFP_TWISTER_WORDS];
    unsigned position;
} ifp_twister;

void ifp_twister_seed(ifp_twister *twister, uint32_t seed);
uint32_t ifp_twister_next(ifp_twister *twister);

/** Uniform in [0, 1), from two numbers, as libstdc++'s uniform_real_distribution<double>. */
double ifp_twister_uniform(ifp_twister *twister);

#endif
