/* The quantised types, and the mixes of them that make a model. */
#include "support.h"
#include "types.h"

#include <inferprof/model.h>
#include <inferprof/random.h>

#define COUNT 4096

static double relative_error(const ifp_type_info *type, const float *values)
{
    static uint32_t blocks[COUNT];
    static float decoded[COUNT];
    type->from_float(values, blocks, COUNT);
    type->to_float(blocks, decoded, COUNT);
    double error = 0, size = 1e-30;
    for (size_t i = 0; i < COUNT; i++) {
        error += pow(decoded[i] - values[i], 2);
        size += pow(values[i], 2);
    }
    return sqrt(error / size);
}

static void round_trips_are_as_close_as_the_bits_allow(void **state)
{
    (void)state;
    /* Uniform values in 2^bits even steps err by about 1 / 2^bits. */
    static const struct {
        ifp_tensor_type type;
        int bits;
    } cases[] = {{IFP_TYPE_Q4_0, 4}, {IFP_TYPE_Q4_1, 4}, {IFP_TYPE_Q5_0, 5}, {IFP_TYPE_Q5_1, 5},
                 {IFP_TYPE_Q4_K, 4}, {IFP_TYPE_Q5_K, 5}, {IFP_TYPE_Q6_K, 6}, {IFP_TYPE_Q8_0, 8}};
    static float values[COUNT], zeros[COUNT], constant[COUNT];
    uint64_t seed = 3;
    for (size_t i = 0; i < COUNT; i++) {
        values[i] = ifp_random_signed(&seed) * (i / 32 % 2 ? 0.3F : 1);
        constant[i] = i < COUNT / 2 ? 0.75F : -0.75F;
    }
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        const ifp_type_info *type = ifp_type_lookup(cases[i].type);
        assert_near(ldexp(relative_error(type, values), cases[i].bits), 1, 0.15);
        assert_near(relative_error(type, zeros), 0, 0);
        assert_near(relative_error(type, constant), 0, 0.01);
    }
}

/* Bell-shaped weights, as trained ones are. The errors are those of ggml's own encoders. */
static void fitted_types_lose_no_more_than_in_ggml(void **state)
{
    (void)state;
    static const struct {
        ifp_tensor_type type;
        double error;
    } cases[] = {{IFP_TYPE_Q2_K, 0.293},
                 {IFP_TYPE_Q3_K, 0.150},
                 {IFP_TYPE_IQ4_NL, 0.076},
                 {IFP_TYPE_IQ4_XS, 0.076},
                 {IFP_TYPE_MXFP4, 0.114}};
    static float values[COUNT], zeros[COUNT], constant[COUNT];
    uint64_t seed = 3;
    for (size_t i = 0; i < COUNT; i++) {
        for (size_t term = 0; term < 12; term++)
            values[i] += ifp_random_signed(&seed);
        constant[i] = i < COUNT / 2 ? 0.75F : -0.75F;
    }
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        const ifp_type_info *type = ifp_type_lookup(cases[i].type);
        assert_true(relative_error(type, values) < 1.02 * cases[i].error);
        assert_near(relative_error(type, zeros), 0, 0);
        assert_near(relative_error(type, constant), 0, 0.01);
    }
}

static size_t count_of(const ifp_model_info *info, ifp_tensor_type type)
{
    size_t count = 0;
    for (size_t i = 0; i < info->tensor_count; i++)
        count += info->tensors[i].type->type == type;
    return count;
}

/* The counts are those of the published Q4_K_M files. */
static void mixes_match_published_files(void **state)
{
    (void)state;
    static const ifp_tensor_type types[] = {IFP_TYPE_F32, IFP_TYPE_Q5_0, IFP_TYPE_Q8_0,
                                            IFP_TYPE_Q4_K, IFP_TYPE_Q6_K};
    static const struct {
        const char *source;
        size_t counts[IFP_COUNT(types)];
    } cases[] = {{"synth:qwen2.5-0.5b:q4_k_m", {121, 132, 13, 12, 12}},
                 {"synth:smollm2-135m:q4_k_m", {61, 166, 15, 16, 14}}};
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        ifp_model *model;
        assert_ok(ifp_model_open(cases[i].source, &model, &test_error));
        for (size_t t = 0; t < IFP_COUNT(types); t++)
            assert_int_equal(count_of(ifp_model_describe(model), types[t]), cases[i].counts[t]);
        assert_string_equal(ifp_model_describe(model)->type_name, "Q4_K_M");
        ifp_model_close(model);
    }
}

static void a_mix_keeps_its_name_when_most_rows_fall_back(void **state)
{
    (void)state;
    ifp_model *model;
    assert_ok(ifp_model_open("synth:smollm2-135m:iq4_xs", &model, &test_error));
    const ifp_model_info *info = ifp_model_describe(model);
    assert_true(count_of(info, IFP_TYPE_IQ4_NL) > 5 * count_of(info, IFP_TYPE_IQ4_XS));
    assert_string_equal(info->type_name, "IQ4_XS");
    ifp_model_close(model);
}

/* As llama-quantize gives them. */
static void recipes_know_experts_and_hybrids(void **state)
{
    (void)state;
    static const bool every_sixth[30] = {
        [5] = true, [11] = true, [17] = true, [23] = true, [29] = true};
    static const ifp_recipe_model gpt_oss = {36, 128, 8, false, NULL},
                                  mixtral = {32, 8, 4, false, NULL},
                                  qwen35 = {40, 256, 8, false, NULL},
                                  gemma4 = {30, 128, 2, true, every_sixth};
    static const struct {
        const ifp_recipe_model *model;
        const char *recipe, *name;
        size_t columns;
        const char *expected;
    } cases[] = {
        {&gpt_oss, "mxfp4_moe", "blk.0.ffn_down_exps.weight", 2880, "MXFP4"},
        {&gpt_oss, "mxfp4_moe", "blk.0.ffn_down_exps.bias", 2880, "F32"},
        {&gpt_oss, "mxfp4_moe", "blk.0.ffn_gate_inp.weight", 2880, "F32"},
        {&gpt_oss, "mxfp4_moe", "output.weight", 2880, "Q8_0"},
        {&gpt_oss, "q2_k", "blk.9.ffn_up_exps.weight", 2880, "Q4_0"},
        {&gpt_oss, "iq4_xs", "blk.9.ffn_up_exps.weight", 2880, "IQ4_NL"},
        {&gpt_oss, "iq4_xs", "blk.9.attn_v.weight", 2880, "Q5_1"},
        {&mixtral, "q4_k_m", "blk.9.attn_k.weight", 4096, "Q8_0"},
        {&mixtral, "q4_k_m", "blk.9.attn_output.weight", 4096, "Q5_K"},
        {&qwen35, "q4_k_m", "blk.0.attn_qkv.weight", 2048, "Q6_K"},
        {&qwen35, "q4_k_m", "blk.0.ssm_conv1d.weight", 4, "F32"},
        {&qwen35, "q4_k_m", "blk.0.ssm_out.weight", 4096, "Q4_K"},
        {&qwen35, "q3_k_m", "blk.1.ffn_down_shexp.weight", 512, "Q5_K"},
        {&qwen35, "q3_k_m", "blk.2.ffn_down_exps.weight", 512, "Q4_K"},
        {&qwen35, "q2_k", "blk.3.attn_v.weight", 2048, "Q4_K"},
        {&gemma4, "q2_k", "blk.3.attn_v.weight", 2816, "Q3_K"},
        {&gemma4, "q4_k_m", "blk.6.attn_v.weight", 2816, "Q6_K"},
        {&gemma4, "q4_k_m", "blk.8.attn_v.weight", 2816, "Q4_K"},
    };
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        const ifp_type_info *wanted;
        assert_ok(ifp_type_parse(cases[i].recipe, &wanted, &test_error));
        ifp_tensor tensor = {.name = cases[i].name, .rows = 128, .columns = cases[i].columns};
        assert_string_equal(ifp_recipe_type(wanted, &tensor, cases[i].model)->name,
                            cases[i].expected);
    }
}

static void an_unknown_type_is_refused_with_another_file(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"IQ1_S/Qwen3.5-27B-UD-Q2_K_XL.gguf", " named Qwen3.5-27B-Q4_K_M.gguf"},
        {"GLM-4.5-Air.i1-IQ3_XXS.gguf", " named GLM-4.5-Air.i1-Q4_K_M.gguf"},
        {"big-IQ2_M-00001-of-00003.gguf", " named big-Q4_K_M*.gguf"},
        {"gemma_iq3_s.gguf", " named gemma_q4_k_m.gguf"},
        {"odd-Q4_K_M.gguf", " named odd-Q8_0.gguf"},
        {"m-IQ2_M/model.gguf", "Q4_K_M and Q8_0 files"},
    };
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        const ifp_type_info *type;
        ifp_status status = ifp_type_require(21, &type, &test_error);
        status = ifp_advise_other_file(status, cases[i][0], &test_error);
        assert_int_equal(status, IFP_ERR_UNSUPPORTED);
        assert_contains(test_error.message, "type IQ3_S");
        assert_contains(test_error.message, cases[i][1]);
    }
}

static void check_deviation(const ifp_model *model, const ifp_tensor *tensor)
{
    static uint32_t row[COUNT];
    static float values[COUNT];
    double sum = 0, squares = 0;
    for (size_t r = 0; r < tensor->rows; r++) {
        assert_ok(ifp_model_read_rows(model, tensor, r, 1, row, &test_error));
        tensor->type->to_float(row, values, tensor->columns);
        for (size_t c = 0; c < tensor->columns; c++) {
            sum += values[c];
            squares += values[c] * values[c];
        }
    }
    assert_near(sum / (double)(tensor->rows * tensor->columns), 0, 0.005);
    assert_near(sqrt(squares / (double)tensor->rows), 1, 0.1);
}

static void synthetic_matrices_keep_their_inputs_size(void **state)
{
    (void)state;
    static const char *const types[] = {"q4_0", "q4_1", "q5_0", "q5_1",   "q4_k",  "q5_k",
                                        "q6_k", "q2_k", "q3_k", "iq4_nl", "iq4_xs"};
    for (size_t i = 0; i < IFP_COUNT(types); i++) {
        char source[64];
        snprintf(source, sizeof source, "synth:small-llama:%s", types[i]);
        ifp_model *model;
        assert_ok(ifp_model_open(source, &model, &test_error));
        check_deviation(model, ifp_model_describe(model)->layer[0].ffn.up);
        ifp_model_close(model);
    }
}

/* Its scales are powers of two, but its deviation need not be. */
static void made_up_mxfp4_has_any_deviation(void **state)
{
    (void)state;
    static uint8_t blocks[8 * COUNT];
    static float values[8 * COUNT];
    const ifp_type_info *type = ifp_type_lookup(IFP_TYPE_MXFP4);
    uint64_t seed = 5;
    for (int step = 4; step <= 8; step++) {
        float deviation = 0.003F * (float)step;
        ifp_type_make_up(type, &seed, deviation, blocks, IFP_COUNT(values));
        type->to_float(blocks, values, IFP_COUNT(values));
        double squares = 0;
        for (size_t i = 0; i < IFP_COUNT(values); i++)
            squares += pow(values[i] / deviation, 2);
        assert_near(sqrt(squares / (8 * COUNT)), 1, 0.05);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(round_trips_are_as_close_as_the_bits_allow),
        cmocka_unit_test(fitted_types_lose_no_more_than_in_ggml),
        cmocka_unit_test(mixes_match_published_files),
        cmocka_unit_test(a_mix_keeps_its_name_when_most_rows_fall_back),
        cmocka_unit_test(recipes_know_experts_and_hybrids),
        cmocka_unit_test(an_unknown_type_is_refused_with_another_file),
        cmocka_unit_test(synthetic_matrices_keep_their_inputs_size),
        cmocka_unit_test(made_up_mxfp4_has_any_deviation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
