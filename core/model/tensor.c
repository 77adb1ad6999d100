#include "types.h"

#include "quant/quant.h"

#include <float.h>
#include <inferprof/half.h>
#include <inferprof/text.h>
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

/* clang-format off */
static const ifp_type_info types[] = {
    {IFP_TYPE_F32,  "F32",    1,   4, f32_to_float,    f32_from_float,  FLT_MAX,            0, "F32"},
    {IFP_TYPE_F16,  "F16",    1,   2, f16_to_float,    f16_from_float,  LARGEST_HALF,       1, "F16"},
    {IFP_TYPE_BF16, "BF16",   1,   2, bf16_to_float,   bf16_from_float, 0x1.fep127F,       32, "BF16"},
    {IFP_TYPE_Q8_0, "Q8_0",  32,  34, ifp_decode_q8_0, ifp_encode_q8_0, 127 * LARGEST_HALF, 7, "Q8_0"},
    {IFP_TYPE_Q4_0, "Q4_0",  32,  18, ifp_decode_q4_0, ifp_encode_q4_0, LARGEST_HALF,       2, "Q4_0"},
    {IFP_TYPE_Q4_1, "Q4_1",  32,  20, ifp_decode_q4_1, ifp_encode_q4_1, LARGEST_HALF,       3, "Q4_1"},
    {IFP_TYPE_Q5_0, "Q5_0",  32,  22, ifp_decode_q5_0, ifp_encode_q5_0, LARGEST_HALF,       8, "Q5_0"},
    {IFP_TYPE_Q5_1, "Q5_1",  32,  24, ifp_decode_q5_1, ifp_encode_q5_1, LARGEST_HALF,       9, "Q5_1"},
    {IFP_TYPE_Q2_K, "Q2_K", 256,  84, ifp_decode_q2_k, ifp_encode_q2_k, LARGEST_HALF,      10, "Q2_K"},
    {IFP_TYPE_Q3_K, "Q3_K", 256, 110, ifp_decode_q3_k, ifp_encode_q3_k, LARGEST_HALF,      12, "Q3_K_M"},
    {IFP_TYPE_Q4_K, "Q4_K", 256, 144, ifp_decode_q4_k, ifp_encode_q4_k, LARGEST_HALF,      15, "Q4_K_M"},
    {IFP_TYPE_Q5_K, "Q5_K", 256, 176, ifp_decode_q5_k, ifp_encode_q5_k, LARGEST_HALF,      17, "Q5_K_M"},
    {IFP_TYPE_Q6_K, "Q6_K", 256, 210, ifp_decode_q6_k, ifp_encode_q6_k, LARGEST_HALF,      18, "Q6_K"},
    {IFP_TYPE_IQ4_NL, "IQ4_NL",  32,  18, ifp_decode_iq4_nl, ifp_encode_iq4_nl, LARGEST_HALF, 25, "IQ4_NL"},
    {IFP_TYPE_IQ4_XS, "IQ4_XS", 256, 136, ifp_decode_iq4_xs, ifp_encode_iq4_xs, LARGEST_HALF, 30, "IQ4_XS"},
    {IFP_TYPE_MXFP4,  "MXFP4",   32,  17, ifp_decode_mxfp4,  ifp_encode_mxfp4,  FLT_MAX,      38, "MXFP4_MOE"},
};
/* clang-format on */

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
    const char *name = ifp_ggml_type_of(type).name;
    return refuse_type(name ? name : number, err);
}

ifp_status ifp_type_parse(const char *name, const ifp_type_info **out, ifp_error *err)
{
    for (size_t i = 0; i < IFP_COUNT(types); i++) {
        if (strcasecmp(types[i].name, name) == 0 || strcasecmp(types[i].mix_name, name) == 0) {
            *out = &types[i];
            return IFP_OK;
        }
    }
    return refuse_type(name, err);
}
