#include "fixtures.h"
#include "fuzz.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *path;
    if (!path)
        path = test_path("model.gguf");
    fixture_overwrite(path, data, size);
    fixture_open_or_refuse(path);
    return 0;
}

bool fuzz_seed(size_t index, ifp_text *seed)
{
    static const gguf_variant variants[] = {
        {.version = 2, .keys = {{"general.alignment", U32, .number = 8}}},
        {.keys = {{"llama.rope.scaling.factor", F32, .number = 2},
                  {"general.sampling.top_k", I32, .number = 5}},
         .tensor = {"rope_freqs.weight", .extents = {2}}},
    };
    if (index < IFP_COUNT(variants))
        fixture_gguf(&variants[index], seed);
    return index < IFP_COUNT(variants);
}
