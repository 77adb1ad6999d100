#include "types.h"

#include <float.h>
#include <inferprof/half.h>
#include <inferprof/text.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "weights are used as files store them");
_Static_assert(sizeof(ifp_block_q8_0) == 34, "a block has no padding");

#define LARGEST_HALF 65504.0F

static void f32_to_float(const void *blocks, float *values, size_t count)
{
    memcpy(values, blocks, count * sizeof(float));
}

static void f32_from_float(const float *values, void *blocks, size_t count)
{
    memcpy(blocks, values, count * sizeof(float));
}

static void f16_to_float(const void *blocks, float *values, size_t count)
{
    const uint16_t *halves = blocks;
    for (size_t i = 0; i < count; i++)
        values[i] = ifp_half_to_float(halves[i]);
}

static void f16_from_float(const float *values, void *blocks, size_t count)
{
    uint16_t *halves = blocks;
    for (size_t i = 0; i < count; i++)
        halves[i] = ifp_float_to_half(values[i]);
}

static void bf16_to_float(const void *blocks, float *values, size_t count)
{
    const uint16_t *halves = blocks;
    for (size_t i = 0; i < count; i++)
        values[i] = ifp_bf16_to_float(halves[i]);
}

static void bf16_from_float(const float *values, void *blocks, size_t count)
{
    uint16_t *halves = blocks;
    for (size_t i = 0; i < count; i++)
        halves[i] = ifp_float_to_bf16(values[i]);
}

static void q8_0_to_float(const void *blocks, float *restrict values, size_t count)
{
    const ifp_block_q8_0 *block = blocks;
    for (size_t done = 0; done < count; done += 32, block++) {
        float scale = ifp_half_to_float(block->scale);
        for (size_t i = 0; i < 32; i++)
            values[done + i] = scale * (float)block->values[i];
    }
}

/* Rounds ties away from zero, as roundf() does without its call. What cannot fit, which only a
 * block without a usable scale produces, becomes zero. */
static int8_t round_to_byte(float value)
{
    float bounded = fabsf(value) < 127.5F ? value : 0.0F;
    int whole = (int)bounded;
    return (int8_t)(whole + (int)(2.0F * (bounded - (float)whole)));
}

static void q8_0_from_float(const float *restrict values, void *blocks, size_t count)
{
    ifp_block_q8_0 *block = blocks;
    for (const float *end = values + count; values < end; values += 32, block++) {
        float peak = 0.0F;
        for (size_t i = 0; i < 32; i++)
            peak = fabsf(values[i]) > peak ? fabsf(values[i]) : peak;
        /* Files agree bit for bit only if the inverse is taken before the scale is narrowed. */
        float scale = peak / 127.0F;
        float inverse = scale > 0.0F ? 1.0F / scale : 0.0F;
        block->scale = ifp_float_to_half(scale);
        for (size_t i = 0; i < 32; i++)
            block->values[i] = round_to_byte(values[i] * inverse);
    }
}

static const ifp_type_info types[] = {
    {IFP_TYPE_F32, "F32", 1, 4, f32_to_float, f32_from_float, FLT_MAX, 0},
    {IFP_TYPE_F16, "F16", 1, 2, f16_to_float, f16_from_float, LARGEST_HALF, 1},
    {IFP_TYPE_BF16, "BF16", 1, 2, bf16_to_float, bf16_from_float, 0x1.fep127F, 32},
    {IFP_TYPE_Q8_0, "Q8_0", 32, sizeof(ifp_block_q8_0), q8_0_to_float, q8_0_from_float,
     127 * LARGEST_HALF, 7},
};

/* GGUF's other types, so that a refusal can name them. */
static const char *const other_names[] = {
    [2] = "Q4_0",      [3] = "Q4_1",      [6] = "Q5_0",      [7] = "Q5_1",     [9] = "Q8_1",
    [10] = "Q2_K",     [11] = "Q3_K",     [12] = "Q4_K",     [13] = "Q5_K",    [14] = "Q6_K",
    [15] = "Q8_K",     [16] = "IQ2_XXS",  [17] = "IQ2_XS",   [18] = "IQ3_XXS", [19] = "IQ1_S",
    [20] = "IQ4_NL",   [21] = "IQ3_S",    [22] = "IQ2_S",    [23] = "IQ4_XS",  [24] = "I8",
    [25] = "I16",      [26] = "I32",      [27] = "I64",      [28] = "F64",     [29] = "IQ1_M",
    [31] = "Q4_0_4_4", [32] = "Q4_0_4_8", [33] = "Q4_0_8_8", [34] = "TQ1_0",   [35] = "TQ2_0",
    [39] = "MXFP4",    [40] = "NVFP4",    [41] = "Q1_0",
};

const ifp_type_info *ifp_type_lookup(uint32_t type)
{
    for (size_t i = 0; i < IFP_COUNT(types); i++)
        if ((uint32_t)types[i].type == type)
            return &types[i];
    return NULL;
}

static ifp_status refuse_type(const char *name, ifp_error *err)
{
    ifp_text choices = {0};
    for (size_t i = 0; i < IFP_COUNT(types); i++)
        ifp_text_printf(&choices, "%s%s", i ? ", " : "", types[i].name);
    ifp_status status = ifp_fail(err, IFP_ERR_UNSUPPORTED,
                                 "unsupported tensor type %.40s; the supported types are %s", name,
                                 ifp_text_string(&choices));
    ifp_text_release(&choices);
    return status;
}

ifp_status ifp_type_require(uint32_t type, const ifp_type_info **out, ifp_error *err)
{
    const ifp_type_info *found = ifp_type_lookup(type);
    if (found) {
        *out = found;
        return IFP_OK;
    }
    char number[24];
    snprintf(number, sizeof number, "number %u", type);
    bool named = type < IFP_COUNT(other_names) && other_names[type];
    return refuse_type(named ? other_names[type] : number, err);
}

ifp_status ifp_type_parse(const char *name, const ifp_type_info **out, ifp_error *err)
{
    for (size_t i = 0; i < IFP_COUNT(types); i++) {
        if (strcasecmp(types[i].name, name) == 0) {
            *out = &types[i];
            return IFP_OK;
        }
    }
    return refuse_type(name, err);
}

const ifp_type_info *ifp_type_for_tensor(const ifp_type_info *wanted, size_t rows, size_t columns)
{
    if (rows == 1)
        return ifp_type_lookup(IFP_TYPE_F32);
    return columns % wanted->block_weights == 0 ? wanted : ifp_type_lookup(IFP_TYPE_F16);
}
