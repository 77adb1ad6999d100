/* The logits are right, and the same however the work is divided. */
#include "naive.h"
#include "stand_ins.h"
#include "trial.h"

#include <inferprof/variants.h>

#define ROUNDED_TOLERANCE 3e-2 /* where inputs are rounded to BF16 */

static const ifp_shape wide_heads = {.config = CONFIG(64, 2080, 2, 1, 80, 48, 2),
                                     .rope_divisors = true};
static const ifp_shape unaligned = {.config = CONFIG(42, 50, 7, 7, 6, 6, 1)};
static const ifp_shape qwen2 = {.config = CONFIG(96, 64, 7, 1, 24, 16, 1), .architecture = "qwen2"};
static const ifp_shape qwen3 = {.config = CONFIG(256, 256, 2, 1, 64, 64, 1),
                                .architecture = "qwen3"};

/* Of each token's root-mean-square error, relative to its logits'. */
static void assert_logits_within(const float *actual, const double *expected, double tolerance)
{
    for (size_t t = 0; t < TOKENS; t++) {
        double error = 0, size = 0;
        for (size_t i = t * VOCAB; i < (t + 1) * VOCAB; i++) {
            if (expected[i] == -INFINITY && actual[i] == -INFINITY)
                continue;
            error += (actual[i] - expected[i]) * (actual[i] - expected[i]);
            size += expected[i] * expected[i];
        }
        assert_near(sqrt(error / size), 0, tolerance);
    }
}

static void check_against_naive(const ifp_shape *shape, ifp_tensor_type type, double tolerance)
{
    ifp_model *model = open_shape(shape, type);
    double *expected = naive_logits(model, tokens, TOKENS);
    for (ifp_isa isa = 0; isa < IFP_ISA_COUNT; isa++) {
        if (!ifp_isa_name(isa) || !ifp_isa_runs(isa))
            continue;
        float *actual = run_trial(
            (trial){.model = model, .isa = ifp_isa_name(isa), .threads = 2, .batch = 200});
        bool rounds = isa == IFP_ISA_AVX512_BF16 && type == IFP_TYPE_BF16;
        assert_logits_within(actual, expected, rounds ? ROUNDED_TOLERANCE : tolerance);
        free(actual);
    }
    free(expected);
    ifp_model_close(model);
}

static void logits_match_a_plain_implementation(void **state)
{
    (void)state;
    check_against_naive(&grouped, IFP_TYPE_F32, 5e-4);
    check_against_naive(&grouped, IFP_TYPE_Q8_0, 6e-2);
    check_against_naive(&wide_heads, IFP_TYPE_BF16, 5e-4);
    check_against_naive(&wide_heads, IFP_TYPE_Q8_0, 6e-2);
    check_against_naive(&qwen2, IFP_TYPE_F32, 5e-4);
    check_against_naive(&qwen3, IFP_TYPE_F16, 5e-4);
    check_against_naive(&qwen3, IFP_TYPE_Q4_K, 6e-2); /* with Q5_0, Q6_K and Q8_0 */
    check_against_naive(&unaligned, IFP_TYPE_F16, 5e-4);
}

static void paired_bf16_goes_through_a_pass(void **state)
{
    (void)state;
    ifp_model *model = open_shape(&unaligned, IFP_TYPE_BF16);
    double *expected = naive_logits(model, tokens, TOKENS);
    stand_in = stand_in_for(IFP_ISA_AVX512_BF16);
    float *batched = run_trial((trial){.model = model, .threads = 2, .batch = 200});
    float *singly = run_trial((trial){.model = model, .threads = 1, .batch = 1});
    stand_in = NULL;
    assert_logits_within(batched, expected, ROUNDED_TOLERANCE);
    assert_memory_equal(batched, singly, sizeof(float) * TOKENS * VOCAB);
    free(singly);
    free(batched);
    free(expected);
    ifp_model_close(model);
}

/* The stand-in aborts in a thread that has not been set up. */
static void amx_changes_no_bit(void **state)
{
    (void)state;
    static const ifp_shape narrow = {.config = CONFIG(32, 64, 2, 1, 16, 16, 1)};
    static ifp_kernels kernels;
    kernels = *stand_in_for(IFP_ISA_AMX);
    ifp_model *model = open_shape(&narrow, IFP_TYPE_Q8_0);
    stand_in = &kernels;
    float *expected = run_trial((trial){.model = model, .threads = 1, .batch = 70});
    assert_true(ifp_variant_adopt(&kernels, IFP_TYPE_Q8_0, IFP_MANY_TOKENS, "amx, matrix tiles"));
    float *actual = run_trial((trial){.model = model, .threads = 2, .batch = 70});
    stand_in = NULL;
    assert_memory_equal(actual, expected, sizeof(float) * TOKENS * VOCAB);
    free(actual);
    free(expected);
    ifp_model_close(model);
}

static void assert_same_bits(const ifp_model *model, const float *expected, const trial *trials,
                             size_t count)
{
    for (size_t i = 0; i < count; i++) {
        trial t = trials[i];
        t.model = model;
        float *actual = run_trial(t);
        size_t step = t.every ? t.every : 1;
        for (size_t token = step - 1; token < TOKENS; token += step)
            assert_memory_equal(actual + token * VOCAB, expected + token * VOCAB,
                                VOCAB * sizeof *actual);
        free(actual);
    }
}

static const int crossed_nodes[] = {1, 0, 1, 2, 0};

static void check_same_bits(const ifp_shape *shape, ifp_tensor_type type)
{
    static const trial trials[] = {
        {.threads = 2, .batch = 1},
        {.threads = 3, .batch = 4},
        {.threads = 7, .batch = 101, .every = 9},
        {.threads = 2, .batch = TOKENS, .every = TOKENS},
        {.threads = 3, .batch = 1, .bystanders = 2},
        {.threads = 2, .batch = 37, .every = 2, .bystanders = 3},
        {.threads = 3, .batch_threads = 5, .batch = 29, .every = 4, .nodes = crossed_nodes},
    };
    ifp_model *model = open_shape(shape, type);
    float *expected = run_trial((trial){.model = model, .threads = 1, .batch = TOKENS});
    assert_same_bits(model, expected, trials, IFP_COUNT(trials));
    free(expected);
    ifp_model_close(model);
}

static void threads_batches_and_other_sequences_change_no_bit(void **state)
{
    (void)state;
    check_same_bits(&grouped, IFP_TYPE_Q8_0);
    check_same_bits(&wide_heads, IFP_TYPE_Q8_0);
    check_same_bits(&qwen3, IFP_TYPE_Q5_K);
    check_same_bits(&qwen3, IFP_TYPE_Q2_K);
    ifp_shape gpt_oss = tiny("tiny-gpt-oss"); /* its experts' panels end in half a cache line */
    check_same_bits(&gpt_oss, IFP_TYPE_MXFP4);
    check_same_bits(&unaligned, IFP_TYPE_F16);
}

static void check_architecture(ifp_shape shape)
{
    static const trial trials[] = {
        {.threads = 3, .batch = 1},
        {.threads = 1, .batch = 29, .every = 29},
        {.threads = 3, .batch = 37, .every = 2, .bystanders = 3},
        {.threads = 1, .batch = 3, .every = 7, .bystanders = 1},
        {.threads = 3, .batch = 29, .every = 29, .nodes = crossed_nodes},
    };
    ifp_model *model = open_shape(&shape, IFP_TYPE_F16);
    double *plain = naive_logits(model, tokens, TOKENS);
    float *expected = run_trial((trial){.model = model, .threads = 2, .batch = TOKENS});
    assert_logits_within(expected, plain, 2e-3);
    setenv("OMP_WAIT_POLICY", "passive", 1); /* so that threads sleep, and miss steps */
    assert_same_bits(model, expected, trials, IFP_COUNT(trials));
    unsetenv("OMP_WAIT_POLICY");
    free(expected);
    free(plain);
    ifp_model_close(model);
}

static void each_architecture_is_right_and_the_same_in_any_batch(void **state)
{
    (void)state;
    static const char *const names[] = {"tiny-qwen3moe",   "tiny-mixtral", "tiny-granite",
                                        "tiny-granitemoe", "tiny-gpt-oss", "tiny-qwen35moe",
                                        "tiny-gemma3",     "tiny-gemma4",  "tiny-gemma4e",
                                        "tiny-phi",        "tiny-glm4moe"};
    for (size_t i = 0; i < IFP_COUNT(names); i++)
        check_architecture(tiny(names[i]));
}

/* With batches of 1 and of 29 tokens, these fill rings of one and two chunks to the last place. */
static void windows_may_span_chunks(void **state)
{
    (void)state;
    ifp_shape shape = tiny("tiny-gemma3");
    shape.config.layers = 1;
    for (shape.window = 128; shape.window <= 228; shape.window += 100)
        check_architecture(shape);
}

static void a_delta_net_may_come_last_and_fill_no_panel(void **state)
{
    (void)state;
    ifp_shape shape = tiny("tiny-qwen35");
    shape.config.layers = 2;
    shape.settings = (const ifp_setting[]){
        IFP_COUNT_SETTING("ssm.group_count", 1),
        IFP_COUNT_SETTING("ssm.time_step_rank", 2),
        IFP_COUNT_SETTING("ssm.state_size", 48),
        IFP_COUNT_SETTING("ssm.inner_size", 96),
        IFP_COUNT_SETTING("ssm.conv_kernel", 3),
        {"rope.dimension_sections", IFP_SETTING_LIST, {3, 3, 2, 0}, .length = 4},
        {0}};
    check_architecture(shape);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(logits_match_a_plain_implementation),
        cmocka_unit_test(paired_bf16_goes_through_a_pass),
        cmocka_unit_test(amx_changes_no_bit),
        cmocka_unit_test(threads_batches_and_other_sequences_change_no_bit),
        cmocka_unit_test(each_architecture_is_right_and_the_same_in_any_batch),
        cmocka_unit_test(windows_may_span_chunks),
        cmocka_unit_test(a_delta_net_may_come_last_and_fill_no_panel),
    };
    return cmocka_run_group_tests(tests, make_tokens, NULL);
}
