/* Tensor types, synthetic models, and writing models out. */
#include "fixtures.h"
#include "support.h"

#include <inferprof/half.h>
#include <inferprof/random.h>
#include <inferprof/tokenizer.h>

static void q8_0_rounds_ties_away_with_the_unrounded_scale(void **state)
{
    (void)state;
    const ifp_type_info *type = ifp_type_lookup(IFP_TYPE_Q8_0);
    float values[96] = {-127, 0.5F, -0.5F, 2.5F, 0.49999997F, 126.5F, [64] = 1e-40F};
    ifp_block_q8_0 blocks[3];
    type->from_float(values, blocks, 96);
    assert_int_equal(blocks[0].scale, 0x3c00);
    assert_memory_equal(blocks[0].values, ((int8_t[]){-127, 1, -1, 3, 0, 127, 0}), 7);
    assert_memory_equal(&blocks[1], (ifp_block_q8_0[2]){0}, 2 * sizeof *blocks);

    uint64_t random = 1;
    for (int round = 0; round < 2000; round++) {
        for (size_t i = 0; i < 32; i++)
            values[i] = ifp_random_signed(&random);
        values[7] = 1 + (float)round / 999;
        type->from_float(values, blocks, 32);
        assert_int_equal(blocks->scale, ifp_float_to_half(values[7] / 127));
        for (size_t i = 0; i < 32; i++)
            assert_near(blocks->values[i], roundf(values[i] * (1 / (values[7] / 127))), 0);
    }
}

static void shapes_have_the_published_parameter_counts(void **state)
{
    (void)state;
    static const struct {
        const char *source;
        uint64_t parameters;
    } cases[] = {
        {"synth:llama-3.1-8b:q8_0", 8030261248},    {"synth:llama-3.1-70b", 70553706496},
        {"synth:llama-3.2-1b:F16", 1235814400},     {"synth:llama-3.2-3b:bf16", 3212749824},
        {"synth:llama-2-7b:f32", 6738415616},       {"synth:llama-2-13b", 13015864320},
        {"synth:mistral-7b", 7248023552},           {"synth:TinyLlama-1.1B", 1100048384},
        {"synth:smollm2-135m", 134515008},          {"synth:qwen3-30b-a3b", 30532122624},
        {"synth:granite-3.1-1b-a400m", 1334628352},
    };
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        ifp_model *model = fixture_open(cases[i].source);
        const ifp_model_info *info = ifp_model_describe(model);
        size_t divisors = info->ropes[0].divisors ? info->ropes[0].divisors->columns : 0;
        assert_int_equal(info->parameters - divisors, cases[i].parameters);
        assert_true(info->synthetic);
        ifp_model_close(model);
    }
    ifp_model *model;
    assert_fails(ifp_model_open("synth:llama:q8_0", &model, &test_error), IFP_ERR_USAGE,
                 "llama-3.1-8b, ");
    assert_fails(ifp_model_open("synth:tiny:q3", &model, &test_error), IFP_ERR_UNSUPPORTED,
                 "type q3; the supported types are F32");
}

static void weights_are_scaled_distinct_and_alike_in_every_type(void **state)
{
    (void)state;
    ifp_model *exact = fixture_open("synth:tiny:f32"), *quantised = fixture_open("synth:tiny:q8_0");
    const ifp_layer *layers = ifp_model_describe(exact)->layer;
    const ifp_tensor *down = ifp_model_describe(quantised)->layer[1].ffn.down;
    double sum = 0, squares = 0, across_rows = 0, across_layers = 0;
    for (size_t row = 0; row < down->rows; row++) {
        for (size_t column = 0; column < down->columns; column++) {
            double value = fixture_value(exact, layers[1].ffn.down, row, column);
            assert_weight(quantised, down, row, column, value);
            sum += value;
            squares += value * value;
            across_rows += value * fixture_value(quantised, down, (row + 1) % down->rows, column);
            across_layers += value * fixture_value(exact, layers[0].ffn.down, row, column);
        }
    }
    assert_near(sum / down->rows, 0, 0.4);
    assert_near(squares / down->rows, 1, 0.1);
    assert_near(across_rows / squares, 0, 0.05);
    assert_near(across_layers / squares, 0, 0.05);
    assert_near(fixture_value(exact, layers->ffn_norm, 0, 3), 1, 0.2);
    ifp_model_close(exact);
    ifp_model_close(quantised);
}

static void opens_a_callers_own_shape(void **state)
{
    (void)state;
    ifp_shape shape = {.config = {1, 64, 300, 3, 1, 10, 6, 37, 99, 1e-6F, 500, 2}, .tied = true};
    const ifp_type_info *type = ifp_type_lookup(IFP_TYPE_Q8_0);
    ifp_model *model;
    assert_ok(ifp_model_open_synthetic(&shape, type, &model, &test_error));
    const ifp_model_info *info = ifp_model_describe(model);
    assert_memory_equal(&info->config, &shape.config, offsetof(ifp_model_config, rope_scale) + 4);
    assert_ptr_equal(info->output, info->embedding);
    assert_string_equal(info->layer->ffn.up->type->name, "Q8_0");
    assert_string_equal(info->layer->ffn.down->type->name, "F16");
    assert_true(fixture_value(model, info->layer->ffn.down, 63, 299) != 0);
    ifp_model_close(model);
    shape.config.kv_heads = 2;
    assert_fails(ifp_model_open_synthetic(&shape, type, &model, &test_error), IFP_ERR_FORMAT,
                 "do not divide");
}

static int compare_strings(const void *left, const void *right)
{
    const ifp_string *a = left, *b = right;
    return a->length != b->length ? (int)a->length - (int)b->length
                                  : memcmp(a->bytes, b->bytes, a->length);
}

static void the_vocabulary_is_distinct_and_compact_for_english(void **state)
{
    (void)state;
    ifp_vocab *vocab;
    ifp_tokenizer *tokenizer;
    assert_ok(ifp_vocab_open("synth:llama-3.1-8b", &vocab, &test_error));
    static ifp_string sorted[128256];
    assert_int_equal(vocab->token_count, IFP_COUNT(sorted));
    memcpy(sorted, vocab->tokens, sizeof sorted);
    qsort(sorted, IFP_COUNT(sorted), sizeof *sorted, compare_strings);
    for (size_t i = 1; i < IFP_COUNT(sorted); i++)
        assert_true(compare_strings(&sorted[i - 1], &sorted[i]) != 0);

    assert_ok(ifp_tokenizer_open(vocab, &tokenizer, &test_error));
    const char *prompt = "what is a large language model?";
    ifp_token *tokens;
    size_t count;
    assert_ok(ifp_tokenizer_encode(tokenizer, prompt, strlen(prompt), IFP_ENCODE_ADD_SPECIAL,
                                   &tokens, &count, &test_error));
    assert_int_equal(count, 8);
    free(tokens);
    ifp_tokenizer_close(tokenizer);
    ifp_vocab_close(vocab);
}

static void count_endings(void *context, const char *task, uint64_t done, uint64_t total)
{
    assert_string_equal(task, "writing copy.gguf");
    assert_true(done <= total);
    *(int *)context += done == total;
}

static void a_written_model_reads_back_in_each_type(void **state)
{
    (void)state;
    static const struct {
        const char *type;
        double tolerance;
    } cases[] = {{"F32", 0}, {"F16", 3e-4}, {"BF16", 2e-3}, {"Q8_0", 3e-3}};
    ifp_model *model = fixture_open("synth:tiny:f32");
    const ifp_model_info *info = ifp_model_describe(model);
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        const ifp_type_info *type;
        int endings = 0;
        assert_ok(ifp_type_parse(cases[i].type, &type, &test_error));
        assert_ok(ifp_model_write(model, type, test_path("copy.gguf"), IFP_OUTPUT_REPLACE,
                                  &(ifp_progress){count_endings, &endings}, &test_error));
        assert_int_equal(endings, 1);
        ifp_model *copy = fixture_open(test_path("copy.gguf"));
        const ifp_model_info *copied = ifp_model_describe(copy);
        assert_string_equal(copied->type_name, cases[i].type);
        assert_string_equal(copied->output_norm->type->name, "F32");
        assert_true(copied->synthetic && copied->parameters == info->parameters);
        for (size_t t = 0; t < info->tensor_count; t++)
            for (size_t row = 0; row < info->tensors[t].rows; row++)
                assert_near(fixture_value(copy, &copied->tensors[t], row, row % 16),
                            fixture_value(model, &info->tensors[t], row, row % 16),
                            cases[i].tolerance);
        ifp_model_close(copy);
    }
    assert_fails(
        ifp_model_write(model, NULL, test_path("copy.gguf"), IFP_OUTPUT_NEW, NULL, &test_error),
        IFP_ERR_IO, "already exists");
    ifp_model_close(model);
}

static void a_failed_write_keeps_the_old_file(void **state)
{
    (void)state;
    ifp_text file = {0};
    fixture_gguf(&(gguf_variant){.keys = {{"general.alignment", U32, .number = 64}}}, &file);
    memcpy(file.data + file.length - 4, &(float){70000}, 4);
    const char *path = fixture_save(".", "large.gguf", &file);
    ifp_model *model = fixture_open(path);
    assert_fails(ifp_model_write(model, ifp_type_lookup(IFP_TYPE_F16), path, IFP_OUTPUT_REPLACE,
                                 NULL, &test_error),
                 IFP_ERR_FORMAT, "output.weight holds 70000, which cannot become F16");
    for (int rewritten = 0; rewritten < 2; rewritten++) { /* in place, with a new alignment */
        ifp_model_close(model);
        model = fixture_open(path);
        assert_weight(model, ifp_model_describe(model)->output, 9, 7, 70000);
        assert_ok(ifp_model_write(model, NULL, path, IFP_OUTPUT_REPLACE, NULL, &test_error));
    }
    ifp_model_close(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(q8_0_rounds_ties_away_with_the_unrounded_scale),
        cmocka_unit_test(shapes_have_the_published_parameter_counts),
        cmocka_unit_test(weights_are_scaled_distinct_and_alike_in_every_type),
        cmocka_unit_test(opens_a_callers_own_shape),
        cmocka_unit_test(the_vocabulary_is_distinct_and_compact_for_english),
        cmocka_unit_test(a_written_model_reads_back_in_each_type),
        cmocka_unit_test(a_failed_write_keeps_the_old_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
