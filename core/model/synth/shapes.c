#include "synth.h"

#include <string.h>

/* clang-format off */
static const ifp_shape shapes[] = {
    /*                 layers width    ffn  heads kv head rope   vocab context epsilon    base */
    {"llama-3.1-8b",   { 32,  4096, 14336,  32,  8, 128, 128, 128256, 131072, 1e-5F, 500000, 1},
     .rope_divisors = true},
    {"llama-3.1-70b",  { 80,  8192, 28672,  64,  8, 128, 128, 128256, 131072, 1e-5F, 500000, 1},
     .rope_divisors = true},
    {"llama-3.2-1b",   { 16,  2048,  8192,  32,  8,  64,  64, 128256, 131072, 1e-5F, 500000, 1},
     .tied = true, .rope_divisors = true},
    {"llama-3.2-3b",   { 28,  3072,  8192,  24,  8, 128, 128, 128256, 131072, 1e-5F, 500000, 1},
     .tied = true, .rope_divisors = true},
    {"llama-2-7b",     { 32,  4096, 11008,  32, 32, 128, 128,  32000,   4096, 1e-5F,  10000, 1},
     .tied = false},
    {"llama-2-13b",    { 40,  5120, 13824,  40, 40, 128, 128,  32000,   4096, 1e-5F,  10000, 1},
     .tied = false},
    {"mistral-7b",     { 32,  4096, 14336,  32,  8, 128, 128,  32768,  32768, 1e-5F,    1e6F, 1},
     .tied = false},
    {"tinyllama-1.1b", { 22,  2048,  5632,  32,  4,  64,  64,  32000,   2048, 1e-5F,  10000, 1},
     .tied = false},
    {"smollm2-135m",   { 30,   576,  1536,   9,  3,  64,  64,  49152,   8192, 1e-5F, 100000, 1},
     .tied = true},
    {"qwen2.5-7b",     { 28,  3584, 18944,  28,  4, 128, 128, 152064,  32768, 1e-6F,    1e6F, 1},
     .architecture = "qwen2"},
    {"qwen2.5-0.5b",   { 24,   896,  4864,  14,  2,  64,  64, 151936,  32768, 1e-6F,    1e6F, 1},
     .tied = true, .architecture = "qwen2"},
    {"qwen3-8b",       { 36,  4096, 12288,  32,  8, 128, 128, 151936,  40960, 1e-6F,    1e6F, 1},
     .architecture = "qwen3"},
    {"qwen3-0.6b",     { 28,  1024,  3072,  16,  8, 128, 128, 151936,  40960, 1e-6F,    1e6F, 1},
     .tied = true, .architecture = "qwen3"},
    /* For tests: the smallest whose rows all take K-quants. */
    {"small-llama",    {  4,   256,   512,   4,  2,  64,  64,   4000,   2048, 1e-5F,  10000, 1},
     .rope_divisors = true},
    {"small-qwen2",    {  4,   256,   512,   4,  2,  64,  64,   4000,   2048, 1e-6F,  10000, 1},
     .architecture = "qwen2"},
    {"small-qwen3",    {  4,   256,   512,   4,  2, 128, 128,   4000,   2048, 1e-6F,  10000, 1},
     .architecture = "qwen3"},
    /* For tests: the heads together are wider than the model, and little is a power of two. */
    {"tiny",           {  2,    96,   160,   6,  2,  32,  32,   1003,   2048, 1e-5F,  10000, 1},
     .rope_divisors = true},
};
/* clang-format on */

const ifp_shape *ifp_shapes(size_t *count)
{
    *count = IFP_COUNT(shapes);
    return shapes;
}

ifp_status ifp_synth_parse(const char *name, const ifp_shape **shape, const ifp_type_info **type,
                           ifp_error *err)
{
    size_t length = strcspn(name, ":");
    for (size_t i = 0; i < IFP_COUNT(shapes); i++) {
        if (strlen(shapes[i].name) == length && strncasecmp(shapes[i].name, name, length) == 0) {
            IFP_TRY(ifp_type_parse(name[length] ? name + length + 1 : "q8_0", type, err));
            *shape = &shapes[i];
            return IFP_OK;
        }
    }
    ifp_text choices = {0};
    for (size_t i = 0; i < IFP_COUNT(shapes); i++)
        ifp_text_printf(&choices, "%s%s", i ? ", " : "", shapes[i].name);
    ifp_error_set(err, IFP_ERR_USAGE, 0, "unknown shape; write synth:SHAPE:TYPE with one of %s",
                  ifp_text_string(&choices));
    ifp_text_release(&choices);
    return IFP_ERR_USAGE;
}
