#include "fixtures.h"
#include "support.h"

#include <sys/stat.h>
#include <unistd.h>

static const char *save(gguf_variant variant)
{
    ifp_text file = {0};
    fixture_gguf(&variant, &file);
    return fixture_save(".", "model.gguf", &file);
}

static ifp_model *open_variant(gguf_variant variant)
{
    return fixture_open(save(variant));
}

static void assert_refused(const char *path, ifp_status status, const char *cause)
{
    ifp_model *model = NULL;
    assert_fails(ifp_model_open(path, &model, &test_error), status, cause);
    assert_contains(test_error.message, path);
    assert_null(model);
}

static void describes_a_hand_built_file(void **state)
{
    (void)state;
    const gguf_variant variants[] = {
        {.version = 2}, {.version = 3}, {.keys = {{"general.alignment", U32, .number = 256}}}};
    for (size_t i = 0; i < IFP_COUNT(variants); i++) {
        ifp_model *model = open_variant(variants[i]);
        const ifp_model_info *info = ifp_model_describe(model);
        const ifp_model_config *c = &info->config;
        const size_t counts[] = {c->layers,    c->width,      c->ffn_width,
                                 c->heads,     c->kv_heads,   c->head_size,
                                 c->rope_size, c->vocab_size, c->train_context};
        assert_memory_equal(counts, ((size_t[]){1, 8, 12, 2, 1, 4, 4, 10, 64}), sizeof counts);
        assert_true(c->rms_epsilon == 0.25F && c->rope_base == 10000 && c->rope_scale == 1);
        assert_string_equal(info->name, "By Hand");
        assert_string_equal(info->type_name, "F32");
        assert_int_equal(info->parameters, 664);
        assert_int_equal(info->weight_bytes, 4 * 664);
        assert_true(!info->synthetic && !info->ropes[0].divisors);
        assert_true(info->sampling.top_k == -1 && isnan(info->sampling.temperature));
        assert_true(info->vocab.eos == 2 && info->vocab.bos == IFP_NO_TOKEN);
        assert_true(info->vocab.add_bos == IFP_FLAG_FALSE && !info->vocab.add_eos);
        assert_memory_equal(info->vocab.tokens[9].bytes, "j", 1);

        const ifp_layer *l = info->layer;
        const ifp_tensor *in_order[] = {info->embedding,    info->output_norm, l->mixer_norm,
                                        l->attention.query, l->attention.key,  l->attention.value,
                                        l->attention.out,   l->ffn_norm,       l->ffn.gate,
                                        l->ffn.up,          l->ffn.down,       info->output};
        for (size_t t = 0; t < IFP_COUNT(in_order); t++)
            assert_weight(model, in_order[t], 0, 5, 1000 * t + 5);
        assert_weight(model, l->attention.query, 1, 0, 3008); /* not permuted again */
        ifp_model_close(model);
    }
}

static void reads_optional_settings(void **state)
{
    (void)state;
    ifp_model *model =
        open_variant((gguf_variant){.keys = {{"llama.rope.scale_linear", F32, .number = 4},
                                             {"general.sampling.temp", F32, .number = 0.5}},
                                    .tensor = {"output.weight", .extents = {0}}});
    const ifp_model_info *info = ifp_model_describe(model);
    assert_ptr_equal(info->output, info->embedding);
    assert_true(info->config.rope_scale == 4 && info->sampling.temperature == 0.5F);
    ifp_model_close(model);

    model = open_variant(
        (gguf_variant){.keys = {{"llama.rope.dimension_count", U32, .number = 2},
                                {"general.name", STRING, .text = "\x1b[2Jcaf\xc3\xa9\xff"}},
                       .tensor = {"rope_freqs.weight", .extents = {1}}});
    info = ifp_model_describe(model);
    assert_int_equal(info->config.rope_size, 2);
    assert_weight(model, info->ropes[0].divisors, 0, 0, 12000);
    assert_string_equal(info->name, "?[2Jcaf\xc3\xa9?");
    ifp_model_close(model);

    model =
        open_variant((gguf_variant){.keys = {{"llama.rope.scaling.type", STRING, .text = "none"},
                                             {"llama.rope.scaling.factor", F32, .number = 4}}});
    assert_near(ifp_model_describe(model)->config.rope_scale, 1, 0);
    ifp_model_close(model);
}

static void refuses_bad_keys(void **state)
{
    (void)state;
    /* clang-format off */
    static const struct {
        gguf_key key;
        ifp_status status;
        const char *cause;
    } cases[] = {
        {{"general.architecture", STRING, 0, "mamba"}, IFP_ERR_UNSUPPORTED, "\"mamba\""},
        {{"general.architecture", ABSENT, 0, NULL}, IFP_ERR_FORMAT, "architecture is missing"},
        {{"general.architecture", U32, 1, NULL}, IFP_ERR_FORMAT, "not a string"},
        {{"general.type", STRING, 0, "adapter"}, IFP_ERR_UNSUPPORTED, "adapter"},
        {{"general.type", STRING, 0, "mmproj"}, IFP_ERR_UNSUPPORTED, "encoder of images"},
        {{"general.alignment", U32, 48, NULL}, IFP_ERR_FORMAT, "power of two"},
        {{"split.count", U32, 3, NULL}, IFP_ERR_NOT_FOUND, "one of 3 parts"},
        {{"odd", 13, 0, NULL}, IFP_ERR_FORMAT, "unknown value type 13"},
        {{"llama.expert_count", U32, 8, NULL}, IFP_ERR_FORMAT, "expert_used_count is missing"},
        {{"llama.expert_count", U32, 2000, NULL}, IFP_ERR_LIMIT, "limit of 1024"},
        {{"llama.logit_scale", F32, 8, NULL}, IFP_ERR_UNSUPPORTED, "(llama.logit_scale)"},
        {{"llama.nextn_predict_layers", U32, 1, NULL}, IFP_ERR_UNSUPPORTED, "drafts tokens"},
        {{"llama.attention.causal", BOOL, 0, NULL}, IFP_ERR_UNSUPPORTED, "causal"},
        {{"llama.rope.scaling.type", STRING, 0, "dynamic"}, IFP_ERR_UNSUPPORTED, "dynamic"},
        {{"llama.rope.scaling.yarn_beta_fast", F32, 16, NULL}, IFP_ERR_UNSUPPORTED, "YaRN"},
        {{"llama.rope.scaling.attn_factor", F32, -2, NULL}, IFP_ERR_FORMAT, "attn_factor"},
        {{"llama.rope.scaling.factor", F32, -2, NULL}, IFP_ERR_FORMAT, "rope scale"},
        {{"llama.rope.freq_base", F32, NAN, NULL}, IFP_ERR_FORMAT, "rope base"},
        {{"llama.rope.dimension_count", U32, 6, NULL}, IFP_ERR_FORMAT, "cannot rotate"},
        {{"llama.block_count", ABSENT, 0, NULL}, IFP_ERR_FORMAT, "block_count is missing"},
        {{"llama.block_count", I32, -1, NULL}, IFP_ERR_FORMAT, "is -1"},
        {{"llama.block_count", U64, 0x1p32 + 1, NULL}, IFP_ERR_LIMIT, "limit of 512"},
        {{"llama.block_count", U32, 2, NULL}, IFP_ERR_FORMAT, "blk.1.attn_norm.weight is missing"},
        {{"llama.attention.head_count", U32, 0, NULL}, IFP_ERR_FORMAT, "head_count is 0"},
        {{"llama.attention.head_count", ARRAY, 1, NULL}, IFP_ERR_FORMAT, "head_count is 0"},
        {{"llama.attention.head_count", ARRAY, 0, NULL}, IFP_ERR_FORMAT, "each of the 1 layers"},
        {{"llama.embedding_length", ARRAY, 1, NULL}, IFP_ERR_FORMAT, "not a single number"},
        {{"llama.attention.head_count_kv", U32, 3, NULL}, IFP_ERR_FORMAT, "do not divide"},
        {{"llama.attention.key_length", U32, 6, NULL}, IFP_ERR_FORMAT, "call for 12 x 8"},
        {{"llama.attention.value_length", U32, 6, NULL}, IFP_ERR_UNSUPPORTED, "values of size 6"},
        {{"llama.embedding_length", U32, 2048, NULL}, IFP_ERR_LIMIT, "heads of size 1024"},
        {{"llama.attention.layer_norm_rms_epsilon", ABSENT, 0, NULL}, IFP_ERR_FORMAT, "epsilon"},
        {{"tokenizer.ggml.scores", ARRAY, 3, NULL}, IFP_ERR_FORMAT, "3 entries for 10 tokens"},
        {{"tokenizer.ggml.tokens", ARRAY, 10, NULL}, IFP_ERR_FORMAT, "right type"},
        {{"tokenizer.ggml.add_bos_token", U32, 1, NULL}, IFP_ERR_FORMAT, "neither true nor false"},
    };
    /* clang-format on */
    for (size_t i = 0; i < IFP_COUNT(cases); i++)
        assert_refused(save((gguf_variant){.keys = {cases[i].key}}), cases[i].status,
                       cases[i].cause);
    gguf_key twice = {"twice", U32, .number = 1};
    assert_refused(save((gguf_variant){.keys = {twice, twice}}), IFP_ERR_FORMAT, "appears twice");
}

static void refuses_bad_tensors(void **state)
{
    (void)state;
    static const struct {
        gguf_tensor tensor;
        ifp_status status;
        const char *cause;
    } cases[] = {
        {{"output.weight", {8, 10}, 21, 0}, IFP_ERR_UNSUPPORTED, "type IQ3_S"},
        {{"output.weight", {8, 10}, 500, 0}, IFP_ERR_UNSUPPORTED, "type number 500"},
        {{"output.weight", {8, 10}, 8, 0}, IFP_ERR_FORMAT, "Q8_0 blocks"},
        {{"output.weight", {10, 8}, 0, 0}, IFP_ERR_FORMAT, "is 8 x 10"},
        {{"output.weight", {8, 5, 2}, 0, 0}, IFP_ERR_UNSUPPORTED, "dimensions"},
        {{"output.weight", {8, 1ULL << 61}, 0, 0}, IFP_ERR_FORMAT, "impossible shape"},
        {{"output.weight", {8, 10}, 0, 4}, IFP_ERR_FORMAT, "bad offset"},
        {{"output.weight", {8, 10}, 0, -4096}, IFP_ERR_FORMAT, "bad offset"},
        {{"output.weight", {8, 10}, 0, -32}, IFP_ERR_FORMAT, "overlap"},
        {{"output.weight", {8, 10}, 0, 32}, IFP_ERR_FORMAT, "truncated"},
        {{"token_embd.weight", {8, 11}, 0, 0}, IFP_ERR_FORMAT, "has 10 tokens"},
        {{"token_embd.weight", {0}, 0, 0}, IFP_ERR_FORMAT, "token_embd.weight is missing"},
        {{"blk.0.attn_q.bias", {8}, 0, 0}, IFP_ERR_UNSUPPORTED, "blk.0.attn_q.bias"},
        {{"blk.1.ffn_norm.weight", {8}, 0, 0}, IFP_ERR_UNSUPPORTED, "does not use it"},
    };
    for (size_t i = 0; i < IFP_COUNT(cases); i++)
        assert_refused(save((gguf_variant){.tensor = cases[i].tensor}), cases[i].status,
                       cases[i].cause);
}

#define BYTES(literal) literal, sizeof(literal) - 1
#define ONE_KEY "GGUF\3\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0"
#define ARRAY_K ONE_KEY "\1\0\0\0\0\0\0\0k\x09\0\0\0"

static void names_foreign_files_and_limits(void **state)
{
    (void)state;
    static const struct {
        const char *bytes;
        size_t length;
        ifp_status status;
        const char *cause;
    } cases[] = {
        {BYTES(""), IFP_ERR_FORMAT, "empty"},
        {BYTES("\n<!DOCTYPE html>"), IFP_ERR_FORMAT, "HTML page"},
        {BYTES("version https://git-lfs.github.com/spec/v1\n"), IFP_ERR_FORMAT, "git lfs pull"},
        {BYTES("{\1\0\0\0\0\0\0{\"a\""), IFP_ERR_FORMAT, "safetensors"},
        {BYTES("tjgg\3\0\0\0"), IFP_ERR_FORMAT, "GGML"},
        {BYTES("PK\3\4"), IFP_ERR_FORMAT, "PyTorch"},
        {BYTES("plain words"), IFP_ERR_FORMAT, "not a GGUF file"},
        {BYTES("GGUF\0\0\0\3"), IFP_ERR_UNSUPPORTED, "big-endian"},
        {BYTES("GGUF\1\0\0\0"), IFP_ERR_UNSUPPORTED, "version 1"},
        {BYTES("GGUF\3\0\0\0\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\0"), IFP_ERR_LIMIT, "limits are"},
        {BYTES(ONE_KEY "\0\1\0\0\0\0\0\0"), IFP_ERR_LIMIT, "limit of 255"},
        {BYTES(ARRAY_K "\x09\0\0\0\1\0\0\0\0\0\0\0"), IFP_ERR_UNSUPPORTED, "nested"},
        {BYTES(ARRAY_K "\4\0\0\0\0\0\0\0\0\0\0\x40"), IFP_ERR_FORMAT, "truncated"},
    };
    for (size_t i = 0; i < IFP_COUNT(cases); i++)
        assert_refused(test_write("foreign", cases[i].bytes, cases[i].length), cases[i].status,
                       cases[i].cause);

    const char *sparse = test_write("sparse", BYTES(ARRAY_K "\0\0\0\0\0\0\0\4\0\0\0\0"));
    assert_int_equal(truncate(sparse, 1 << 27), 0);
    assert_refused(sparse, IFP_ERR_LIMIT, "header is larger");
    assert_refused(test_path("absent"), IFP_ERR_NOT_FOUND, "No such file");
    assert_int_equal(mkfifo(test_path("pipe"), 0600), 0);
    assert_refused(test_path("pipe"), IFP_ERR_FORMAT, "not a regular file");
}

static void says_truncated_wherever_the_file_is_cut(void **state)
{
    (void)state;
    ifp_model *model = open_variant((gguf_variant){0});
    const ifp_model_info *info = ifp_model_describe(model);
    assert_fails(
        ifp_model_read_rows(model, info->layer->attention.key, 4, 1, (float[8]){0}, &test_error),
        IFP_ERR_USAGE, "only 4 rows");
    struct stat file;
    assert_int_equal(stat(info->source, &file), 0);
    for (off_t length = file.st_size - 1; length > 0; length--) {
        assert_int_equal(truncate(info->source, length), 0);
        assert_refused(info->source, IFP_ERR_FORMAT, "truncated");
    }
    assert_fails(ifp_model_read_rows(model, info->output, 0, 1, (float[8]){0}, &test_error),
                 IFP_ERR_FORMAT, "truncated while");
    ifp_model_close(model);
}

static void opens_the_vocabulary_of_any_architecture(void **state)
{
    (void)state;
    ifp_vocab *vocab;
    gguf_variant other = {.keys = {{"general.architecture", STRING, .text = "mamba"},
                                   {"tokenizer.ggml.eos_token_id", U32, .number = UINT32_MAX}}};
    assert_ok(ifp_vocab_open(save(other), &vocab, &test_error));
    assert_int_equal(vocab->token_count, FIXTURE_TOKENS);
    assert_int_equal(vocab->eos, IFP_NO_TOKEN);
    ifp_vocab_close(vocab);
    gguf_variant none = {.keys = {{.name = "tokenizer.ggml.tokens", ABSENT},
                                  {.name = "tokenizer.ggml.scores", ABSENT}}};
    assert_fails(ifp_vocab_open(save(none), &vocab, &test_error), IFP_ERR_FORMAT, "no vocabulary");
}

static void opens_a_published_vocabulary(void **state)
{
    (void)state;
    const char *path = test_data_path("vocab/ggml-vocab-llama-spm.gguf");
    ifp_vocab *vocab;
    assert_ok(ifp_vocab_open(path, &vocab, &test_error));
    assert_true(vocab->token_count == 32000 && vocab->bos == 1 && vocab->scores);
    assert_int_equal(vocab->types[3], IFP_TOKEN_BYTE);
    ifp_vocab_close(vocab);
    assert_refused(path, IFP_ERR_FORMAT, "no weights");
}

static void reads_all_parts_of_a_split_model_or_none(void **state)
{
    (void)state;
    const char *first = fixture_split_gguf("split", "output.weight");
    const char *second = test_path("split/m-00002-of-00002.gguf");
    ifp_model *model = fixture_open(first);
    assert_weight(model, ifp_model_describe(model)->output, 1, 2, 11010);
    ifp_model_close(model);
    assert_refused(second, IFP_ERR_USAGE, "name the first");
    assert_int_equal(unlink(second), 0);
    assert_refused(first, IFP_ERR_NOT_FOUND, "m-00002-of-00002.gguf");
    assert_refused(fixture_split_gguf("split", "token_embd.weight"), IFP_ERR_FORMAT, "twice");
    assert_refused(fixture_split_gguf("split", NULL), IFP_ERR_FORMAT, "11 tensors, not 12");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(describes_a_hand_built_file),
        cmocka_unit_test(reads_optional_settings),
        cmocka_unit_test(refuses_bad_keys),
        cmocka_unit_test(refuses_bad_tensors),
        cmocka_unit_test(names_foreign_files_and_limits),
        cmocka_unit_test(says_truncated_wherever_the_file_is_cut),
        cmocka_unit_test(opens_the_vocabulary_of_any_architecture),
        cmocka_unit_test(opens_a_published_vocabulary),
        cmocka_unit_test(reads_all_parts_of_a_split_model_or_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
