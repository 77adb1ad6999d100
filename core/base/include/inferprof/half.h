/* IEEE half and bfloat16 numbers in portable C. Narrowing rounds to nearest, ties to even. */
#ifndef INFERPROF_HALF_H
#define INFERPROF_HALF_H

#include <stdint.h>
#include <string.h>

static inline uint32_t ifp_float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float ifp_float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float ifp_half_to_float(uint16_t half)
{
    uint32_t sign = (uint32_t)(half & 0x8000U) << 16;
    uint32_t magnitude = half & 0x7fffU;
    if (magnitude >= 0x7c00U) /* infinity, NaN */
        return ifp_float_from_bits(sign | 0x7f800000U | magnitude << 13);
    if (magnitude < 0x0400U) /* zero, subnormal */
        return ifp_float_from_bits(sign | ifp_float_bits((float)magnitude * 0x1p-24F));
    return ifp_float_from_bits(sign | ((magnitude << 13) + (112U << 23)));
}

static inline uint16_t ifp_float_to_half(float value)
{
    uint32_t sign = ifp_float_bits(value) >> 16 & 0x8000U;
    uint32_t magnitude = ifp_float_bits(value) & 0x7fffffffU;
    if (magnitude > 0x7f800000U)
        return (uint16_t)(sign | 0x7e00U);
    if (magnitude >= 0x477ff000U) /* 65520 and up round to infinity */
        return (uint16_t)(sign | 0x7c00U);
    if (magnitude < 0x38800000U) /* floats near 0.5 have a subnormal half's spacing, 2^-24 */
        return (uint16_t)(sign | (ifp_float_bits(ifp_float_from_bits(magnitude) + 0.5F) & 0x7ffU));
    magnitude += 0xfffU + (magnitude >> 13 & 1U);
    return (uint16_t)(sign | (magnitude - (112U << 23)) >> 13);
}

static inline float ifp_bf16_to_float(uint16_t bf16)
{
    return ifp_float_from_bits((uint32_t)bf16 << 16);
}

static inline uint16_t ifp_float_to_bf16(float value)
{
    uint32_t bits = ifp_float_bits(value);
    if ((bits & 0x7fffffffU) > 0x7f800000U)
        return (uint16_t)(bits >> 16 | 0x40U);
    return (uint16_t)((bits + 0x7fffU + (bits >> 16 & 1U)) >> 16);
}

#endif
