#include "fixtures.h"
#include "fuzz.h"
#include "support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A cost is unknown with a reason, or else within what the tensors hold. */
static void outline_or_refuse(const char *path)
{
    ifp_outline *outline;
    ifp_error err;
    ifp_status status = ifp_outline_open(path, &outline, &err);
    if (status != IFP_OK) {
        if (ifp_exit_code(status) != 2 || !strstr(err.message, path) || strchr(err.message, 0x1b))
            abort();
        return;
    }
    const ifp_model_work *work = &outline->work;
    bool is_sound = work->pass_bytes > 0 && work->pass_bytes <= (double)outline->weight_bytes &&
                    work->token_ops <= 2 * (double)outline->parameters &&
                    work->prompt_token_ops <= work->token_ops && work->position_bytes >= 0 &&
                    work->state_bytes >= 0 && work->window >= 0 &&
                    !(work->far_position_bytes > work->position_bytes);
    if (work->why_unknown ? !isnan(work->pass_bytes) : !is_sound)
        abort();
    ifp_outline_close(outline);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *path;
    if (!path)
        path = test_path("model.gguf");
    fixture_overwrite(path, data, size);
    fixture_open_or_refuse(path);
    outline_or_refuse(path);
    return 0;
}

/* Each architecture's tiny shape, shrunk until its keys and tensor records are much of the file. */
static bool put_architecture(size_t index, ifp_text *seed)
{
    size_t count;
    const ifp_shape *shapes = ifp_shapes(&count), *end = shapes + count;
    while (shapes < end && (strncmp(shapes->name, "tiny", 4) != 0 || index-- > 0))
        shapes++;
    if (shapes == end)
        return false;
    ifp_shape shape = *shapes;
    shape.config.width = shape.config.ffn_width = 32;
    shape.config.heads = shape.config.kv_heads;
    shape.config.vocab_size = 8;
    shape.experts.width = shape.experts.width > 0 ? 32 : 0;
    const char *path = test_path("seed.gguf");
    ifp_model *model;
    assert_ok(
        ifp_model_open_synthetic(&shape, ifp_type_lookup(IFP_TYPE_Q4_0), &model, &test_error));
    assert_ok(ifp_model_write(model, NULL, path, IFP_OUTPUT_REPLACE, NULL, &test_error));
    assert_ok(ifp_file_read(path, 1000000, seed, &test_error));
    ifp_model_close(model);
    return true;
}

bool fuzz_seed(size_t index, ifp_text *seed)
{
    static const gguf_variant variants[] = {
        {.version = 2, .keys = {{"general.alignment", U32, .number = 8}}},
        {.keys = {{"llama.rope.scaling.factor", F32, .number = 2},
                  {"general.sampling.top_k", I32, .number = 5}},
         .tensor = {"rope_freqs.weight", .extents = {2}}},
        {.keys = {{"llama.expert_count", U32, .number = 4},
                  {"llama.expert_used_count", U32, .number = 2}},
         .tensor = {"blk.0.ffn_up_exps.weight", .extents = {8, 3, 4}, .type = 139}},
        {.keys = {{"llama.attention.sliding_window", U32, .number = 4},
                  {"llama.attention.sliding_window_pattern", ARRAY, .number = 1}}},
        {.keys = {{"llama.ssm.inner_size", U32, .number = 16},
                  {"llama.ssm.state_size", U32, .number = 4}},
         .tensor = {"blk.0.ssm_out.weight", .extents = {32, 2}, .type = 39}},
    };
    if (index >= IFP_COUNT(variants))
        return put_architecture(index - IFP_COUNT(variants), seed);
    fixture_gguf(&variants[index], seed);
    return true;
}
