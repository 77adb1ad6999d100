#include "fit.h"

#include "quant.h"

#include <inferprof/half.h>
#include <inferprof/memory.h>
#include <math.h>
#include <string.h>

#define RUN 16 /* a constant count lets compilers use vectors */

float ifp_peak_of(const float *values, unsigned count)
{
    float peak = 0;
    for (unsigned i = 0; i < count; i++)
        peak = fabsf(values[i]) > fabsf(peak) ? values[i] : peak;
    return peak;
}

/* Picks levels under `guess`, then the scale and minimum that suit those levels best. */
static ifp_part_fit refit(const float *values, unsigned count, ifp_part_fit guess, unsigned top)
{
    float inverse = ifp_inverse_or_zero(guess.scale);
    double n = count, q = 0, qq = 0, x = 0, qx = 0, xx = 0;
    for (unsigned i = 0; i < count; i++) {
        double level = ifp_nearest_level((values[i] + guess.minimum) * inverse, top);
        q += level;
        qq += level * level;
        x += values[i];
        qx += level * values[i];
        xx += (double)values[i] * values[i];
    }
    double spread = n * qq - q * q;
    double s = spread > 0 ? (n * qx - q * x) / spread : guess.scale;
    double m = (s * q - x) / n;
    if (m < 0) { /* the format can only subtract */
        m = 0;
        s = qq > 0 ? qx / qq : 0;
    }
    double error = xx + s * s * qq + n * m * m - 2 * s * qx + 2 * m * x - 2 * s * m * q;
    return (ifp_part_fit){(float)s, (float)m, (float)error};
}

/* Tries ranges a little wider and narrower than the values' own. */
ifp_part_fit ifp_fit_with_minimum(const float *values, unsigned count, unsigned top)
{
    float low = 0, high = values[0];
    for (unsigned i = 0; i < count; i++) {
        low = values[i] < low ? values[i] : low;
        high = values[i] > high ? values[i] : high;
    }
    ifp_part_fit best = {.scale = (high - low) / (float)top, .minimum = -low, .error = INFINITY};
    for (int stretch = -3; stretch <= 3; stretch++) {
        ifp_part_fit guess = {.scale = (high - low) / ((float)top + 0.3F * (float)stretch),
                              .minimum = -low};
        ifp_part_fit tried = refit(values, count, guess, top);
        best = tried.error < best.error ? tried : best;
    }
    return best;
}

/* A value's index is how many of the midpoints between levels lie below it. */
void ifp_choose_levels(const float *values, unsigned count, float scale, ifp_levels levels,
                       int32_t *indices)
{
    float inverse = 2 * ifp_inverse_or_zero(scale);
    for (unsigned first = 0; first < count; first += RUN) {
        float doubled[RUN];
        int32_t passed[RUN] = {0};
        memcpy(doubled, values + first, sizeof doubled);
        for (unsigned i = 0; i < RUN; i++)
            doubled[i] *= inverse;
        for (unsigned level = 1; level < levels.count; level++) {
            float midpoint = (float)(levels.values[level - 1] + levels.values[level]);
#pragma GCC unroll 4
            for (unsigned i = 0; i < RUN; i++)
                passed[i] += doubled[i] > midpoint;
        }
        memcpy(indices + first, passed, sizeof passed);
    }
}

/* Tries the peak at and around the first level, and at the last. For each choice of levels, least
 * squares give the scale. */
float ifp_fit_scale(const float *values, unsigned count, ifp_levels levels)
{
    float peak = ifp_peak_of(values, count);
    float first = levels.values[0], step = (float)levels.values[1] - first;
    const float targets[] = {first,
                             first + step / 4,
                             first - step / 4,
                             first + step / 2,
                             first - step / 2,
                             first - step * 3 / 4,
                             levels.values[levels.count - 1]};
    float best_scale = 0, best_gain = 0;
    for (size_t t = 0; t < IFP_COUNT(targets); t++) {
        int32_t indices[IFP_FIT_MOST_VALUES];
        ifp_choose_levels(values, count, peak / targets[t], levels, indices);
        float qx = 0;
        int qq = 0;
        for (unsigned i = 0; i < count; i++) {
            qx += (float)levels.values[indices[i]] * values[i];
            qq += levels.values[indices[i]] * levels.values[indices[i]];
        }
        float scale = qx * ifp_inverse_or_zero((float)qq);
        if (scale * qx > best_gain) {
            best_gain = scale * qx;
            best_scale = scale;
        }
    }
    return best_scale;
}

uint16_t ifp_fit_six_bit_scales(const float *values, unsigned parts, ifp_levels levels,
                                uint8_t *factors)
{
    float scales[16];
    unsigned count = 256 / parts;
    for (unsigned part = 0; part < parts; part++)
        scales[part] = ifp_fit_scale(values + count * part, count, levels);
    uint16_t unit = ifp_float_to_half(ifp_peak_of(scales, parts) / -32);
    float inverse = ifp_inverse_or_zero(ifp_half_to_float(unit));
    for (unsigned part = 0; part < parts; part++)
        factors[part] = (uint8_t)ifp_nearest_level(scales[part] * inverse + 32, 63);
    return unit;
}
