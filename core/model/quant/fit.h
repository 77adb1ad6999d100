/* Finding the scale under which a few weights lose least by being rounded to levels. */
#ifndef MODEL_QUANT_FIT_H
#define MODEL_QUANT_FIT_H

#include <stdint.h>

#define IFP_FIT_MOST_VALUES 32

/** The value of the greatest magnitude, with its sign. */
float ifp_peak_of(const float *values, unsigned count);

typedef struct {
    float scale, minimum;
    float error; /* squared */
} ifp_part_fit;

/** For weight = scale * level - minimum, with levels from 0 to `top` and a minimum of 0 or more. */
ifp_part_fit ifp_fit_with_minimum(const float *values, unsigned count, unsigned top);

/** Levels that rise, the first being of the greatest magnitude. */
typedef struct {
    const int8_t *values;
    unsigned count;
} ifp_levels;

/** For weight = scale * level. `count` is a multiple of 16, here and below. */
float ifp_fit_scale(const float *values, unsigned count, ifp_levels levels);

/**
 * For 256 values in up to 16 parts, whose scales are unit * (factor - 32), with factors of 6 bits.
 * Returns the unit, an IEEE half.
 */
uint16_t ifp_fit_six_bit_scales(const float *values, unsigned parts, ifp_levels levels,
                                uint8_t *factors);

/** Gives each value the index of its nearest level; of two, the lower. */
void ifp_choose_levels(const float *values, unsigned count, float scale, ifp_levels levels,
                       int32_t *indices);

#endif
