/* The quantised types, and the mixes of them that make a model. */
#include "support.h"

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
    static const char *const types[] = {"q4_0", "q4_1", "q5_0", "q5_1", "q4_k", "q5_k", "q6_k"};
    for (size_t i = 0; i < IFP_COUNT(types); i++) {
        char source[64];
        snprintf(source, sizeof source, "synth:small-llama:%s", types[i]);
        ifp_model *model;
        assert_ok(ifp_model_open(source, &model, &test_error));
        check_deviation(model, ifp_model_describe(model)->layers[0].up);
        ifp_model_close(model);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(round_trips_are_as_close_as_the_bits_allow),
        cmocka_unit_test(fitted_types_lose_no_more_than_in_ggml),
        cmocka_unit_test(mixes_match_published_files),
        cmocka_unit_test(synthetic_matrices_keep_their_inputs_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
