/* The names and sizes of all tensor types that GGUF files hold, also those that we cannot decode.
 */
#include "types.h"

#include <inferprof/memory.h>

#define FLOATS(name, bytes)                                                                        \
    {                                                                                              \
        name, 1, bytes, IFP_VALUES_FLOAT                                                           \
    }
#define INTEGERS(name, bytes)                                                                      \
    {                                                                                              \
        name, 1, bytes, IFP_VALUES_INTEGER                                                         \
    }
#define BLOCKS(name, weights, bytes)                                                               \
    {                                                                                              \
        name, weights, bytes, IFP_VALUES_QUANTIZED                                                 \
    }
#define NAMED(name) BLOCKS(name, 0, 0)

/* clang-format off */
static const ifp_ggml_type others[] = {
    [9] = BLOCKS("Q8_1", 32, 36),      [15] = BLOCKS("Q8_K", 256, 292),
    [16] = BLOCKS("IQ2_XXS", 256, 66), [17] = BLOCKS("IQ2_XS", 256, 74),
    [18] = BLOCKS("IQ3_XXS", 256, 98), [19] = BLOCKS("IQ1_S", 256, 50),
    [21] = BLOCKS("IQ3_S", 256, 110),  [22] = BLOCKS("IQ2_S", 256, 82),
    [24] = INTEGERS("I8", 1),          [25] = INTEGERS("I16", 2),
    [26] = INTEGERS("I32", 4),         [27] = INTEGERS("I64", 8),
    [28] = FLOATS("F64", 8),           [29] = BLOCKS("IQ1_M", 256, 56),
    [31] = BLOCKS("Q4_0_4_4", 32, 18), [32] = BLOCKS("Q4_0_4_8", 32, 18),
    [33] = BLOCKS("Q4_0_8_8", 32, 18), [34] = BLOCKS("TQ1_0", 256, 54),
    [35] = BLOCKS("TQ2_0", 256, 66),   [40] = BLOCKS("NVFP4", 64, 36),
    [41] = BLOCKS("Q1_0", 128, 18),    [42] = NAMED("Q2_0"),
    /* ik_llama.cpp's. Many have a scale for each row, so their size is not that of their blocks. */
    [36] = NAMED("I2_S"),        [133] = NAMED("Q6_0"),      [134] = NAMED("IQ1_BN"),
    [135] = NAMED("IQ2_BN"),     [137] = NAMED("IQ2_K"),     [138] = NAMED("IQ3_K"),
    [139] = NAMED("IQ4_K"),      [140] = NAMED("IQ5_K"),     [141] = NAMED("IQ6_K"),
    [144] = NAMED("IQ4_KS"),     [145] = NAMED("IQ2_KS"),    [146] = NAMED("IQ4_KSS"),
    [151] = NAMED("Q8_KV"),      [152] = NAMED("IQ5_KS"),    [153] = NAMED("IQ2_KT"),
    [154] = NAMED("IQ3_KT"),     [155] = NAMED("IQ4_KT"),    [156] = NAMED("IQ3_KS"),
    [157] = NAMED("IQ2_KL"),     [158] = NAMED("IQ1_KT"),    [202] = NAMED("Q4_0_R8"),
    [206] = NAMED("Q5_0_R4"),    [208] = NAMED("Q8_0_R8"),   [210] = NAMED("Q2_K_R4"),
    [211] = NAMED("Q3_K_R4"),    [212] = NAMED("Q4_K_R4"),   [213] = NAMED("Q5_K_R4"),
    [214] = NAMED("Q6_K_R4"),    [216] = NAMED("IQ2_XXS_R4"), [217] = NAMED("IQ2_XS_R4"),
    [218] = NAMED("IQ3_XXS_R4"), [219] = NAMED("IQ1_S_R4"),  [220] = NAMED("IQ4_NL_R4"),
    [221] = NAMED("IQ3_S_R4"),   [222] = NAMED("IQ2_S_R4"),  [223] = NAMED("IQ4_XS_R8"),
    [229] = NAMED("IQ1_M_R4"),   [230] = FLOATS("BF16_R16", 2), [233] = NAMED("Q6_0_R4"),
    [335] = NAMED("IQ2_BN_R4"),  [337] = NAMED("IQ2_K_R4"),  [338] = NAMED("IQ3_K_R4"),
    [339] = NAMED("IQ4_K_R4"),   [340] = NAMED("IQ5_K_R4"),  [344] = NAMED("IQ4_KS_R4"),
    [352] = NAMED("IQ5_KS_R4"),  [353] = NAMED("MXFP4_R8"),  [397] = NAMED("Q8_K_R16"),
    [398] = NAMED("Q8_KV_R8"),   [399] = NAMED("Q8_K_R8"),
};
/* clang-format on */

ifp_ggml_type ifp_ggml_type_of(uint32_t type)
{
    const ifp_type_info *own = ifp_type_lookup(type);
    if (own)
        return (ifp_ggml_type){own->name, (uint16_t)own->block_weights, (uint16_t)own->block_bytes,
                               own->block_weights > 1 ? IFP_VALUES_QUANTIZED : IFP_VALUES_FLOAT};
    return type < IFP_COUNT(others) ? others[type] : (ifp_ggml_type){0};
}

const char *ifp_mix_name(double file_type)
{
    static const char *const mixes[] = {
        [10] = "Q2_K",   [11] = "Q3_K_S",    [12] = "Q3_K_M", [13] = "Q3_K_L", [14] = "Q4_K_S",
        [15] = "Q4_K_M", [16] = "Q5_K_S",    [17] = "Q5_K_M", [18] = "Q6_K",   [21] = "Q2_K_S",
        [22] = "IQ3_XS", [25] = "IQ4_NL",    [27] = "IQ3_M",  [28] = "IQ2_S",  [29] = "IQ2_M",
        [30] = "IQ4_XS", [38] = "MXFP4_MOE",
    };
    size_t count = IFP_COUNT(mixes);
    return file_type >= 0 && file_type < (double)count ? mixes[(size_t)file_type] : NULL;
}
