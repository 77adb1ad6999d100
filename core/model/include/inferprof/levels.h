/* What the 4-bit codes stand for, in the types whose levels are not evenly spaced. */
#ifndef INFERPROF_LEVELS_H
#define INFERPROF_LEVELS_H

#include <stdint.h>

/** Of IQ4_NL and IQ4_XS. */
static const int8_t ifp_iq4_levels[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                          1,    13,   25,  38,  53,  69,  89,  113};

/** Twice the values of a 4-bit float: a sign, two bits of exponent and one of fraction. */
static const int8_t ifp_mxfp4_levels[16] = {0, 1,  2,  3,  4,  6,  8,  12,
                                            0, -1, -2, -3, -4, -6, -8, -12};

#endif
