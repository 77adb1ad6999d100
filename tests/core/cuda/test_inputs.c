/* The kernels that work token by token, against plain formulas. */
#include "rig.h"

#include <inferprof/checked.h>

#define TOKENS 3

static const size_t widths[] = {1, 42, 128, 1061};

static const gpu_token tokens[TOKENS] = {{.token = 4, .position = 0, .output_source = 2},
                                         {.token = 0, .position = 37, .output_source = 0},
                                         {.token = 2, .position = 301, .output_source = 1}};

static void check_turns(const gpu_embedding *job, size_t token)
{
    const float *turns = job->turns + token * job->rope_pairs * 2;
    for (size_t pair = 0; pair < job->rope_pairs; pair++) {
        double angle =
            tokens[token].position * pow(job->rope_ratio, (double)pair) / job->divisors[pair];
        assert_near(turns[2 * pair], cos(angle), 2e-4);
        assert_near(turns[2 * pair + 1], sin(angle), 2e-4);
    }
}

static void embedding_gives_rows_and_angles(void **state)
{
    for (size_t t = 0; t < RIG_TYPE_COUNT; t++) {
        size_t columns = gpu_is_float(rig_types[t]) ? 555 : 768, pairs = t % 2 ? 3 : 131;
        size_t stride = ifp_round_up(columns, GPU_GROUP);
        rig_matrix m = rig_random_matrix(rig_types[t], 5, columns, true);
        float *divisors = rig_random_floats(pairs, 1);
        for (size_t i = 0; i < pairs; i++)
            divisors[i] += 2;
        gpu_embedding job = {.tokens = tokens,
                             .matrix = m.matrix,
                             .residual = {rig_take(TOKENS * stride, sizeof(float)), stride},
                             .turns = rig_take(TOKENS * pairs * 2, sizeof(float)),
                             .divisors = divisors,
                             .rope_pairs = (uint32_t)pairs,
                             .rope_ratio = 0.9F};
        rig_launch("ifp_gpu_embed", TOKENS * GPU_BLOCK_WARPS, &job);
        for (size_t token = 0; token < TOKENS; token++) {
            const float *row = m.weights + tokens[token].token * columns;
            for (size_t i = 0; i < stride; i++)
                assert_near(job.residual.values[token * stride + i], i < columns ? row[i] : 0, 0);
            check_turns(&job, token);
        }
        rig_release(state);
    }
}

static gpu_normalization random_normalization(size_t columns, uint32_t token_blocks)
{
    size_t stride = ifp_round_up(columns, GPU_GROUP);
    float *source = rig_random_floats(TOKENS * stride, 2);
    for (size_t token = 0; token < TOKENS; token++)
        memset(source + token * stride + columns, 0, (stride - columns) * sizeof *source);
    return (gpu_normalization){.source = {source, stride},
                               .gains = rig_random_floats(columns, 1),
                               .epsilon = 0.1F,
                               .token_blocks = token_blocks,
                               .out = rig_take_inputs(TOKENS, columns)};
}

static void normalize(const gpu_normalization *job)
{
    rig_launch("ifp_gpu_normalize", TOKENS * job->token_blocks * GPU_BLOCK_WARPS, job);
}

static void norms_match_with_any_number_of_blocks(void **state)
{
    static const uint32_t blocks[] = {1, 2, 9};
    for (size_t variant = 0; variant < IFP_COUNT(widths) * IFP_COUNT(blocks); variant++) {
        size_t columns = widths[variant / IFP_COUNT(blocks)];
        gpu_normalization job = random_normalization(columns, blocks[variant % IFP_COUNT(blocks)]);
        job.choice = variant % 2 ? tokens : NULL;
        normalize(&job);
        double *expected = rig_take(columns, sizeof *expected);
        for (size_t token = 0; token < TOKENS; token++) {
            size_t row = job.choice ? tokens[token].output_source : token;
            const float *values = job.source.values + row * job.source.stride;
            double squares = 0;
            for (size_t i = 0; i < columns; i++)
                squares += (double)values[i] * values[i];
            for (size_t i = 0; i < columns; i++)
                expected[i] =
                    values[i] / sqrt(squares / (double)columns + job.epsilon) * job.gains[i];
            rig_check_inputs(job.out, token, expected, 2e-6);
        }
        rig_release(state);
    }
}

static void zeros_stay_zeros_and_a_nan_is_not_lost(void **state)
{
    (void)state;
    static const double zeros[GPU_GROUP];
    gpu_normalization job = random_normalization(GPU_GROUP, 1);
    memset(job.source.values, 0, GPU_GROUP * sizeof(float));
    job.source.values[GPU_GROUP + 7] = NAN;
    normalize(&job);
    rig_check_inputs(job.out, 0, zeros, 0);
    assert_true(isnan(job.out.scales[1].scale) && !rig_is_untouched(&job.out.scales[1].scale));
}

static void gates_match_even_when_huge(void **state)
{
    for (size_t w = 0; w < IFP_COUNT(widths); w++) {
        size_t columns = widths[w], stride = 2 * columns + 3;
        gpu_activation job = {{rig_random_floats(TOKENS * stride, 4), stride},
                              TOKENS,
                              rig_take_inputs(TOKENS, columns)};
        job.source.values[0] = -200;
        rig_launch("ifp_gpu_activate", TOKENS * job.out.groups, &job);
        double *expected = rig_take(columns, sizeof *expected);
        for (size_t token = 0; token < TOKENS; token++) {
            const float *gates = job.source.values + token * stride;
            for (size_t i = 0; i < columns; i++)
                expected[i] = gates[i] / (1 + exp(-gates[i])) * gates[columns + i];
            rig_check_inputs(job.out, token, expected, 1e-5);
        }
        rig_release(state);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(embedding_gives_rows_and_angles, rig_release),
        cmocka_unit_test_teardown(norms_match_with_any_number_of_blocks, rig_release),
        cmocka_unit_test_teardown(zeros_stay_zeros_and_a_nan_is_not_lost, rig_release),
        cmocka_unit_test_teardown(gates_match_even_when_huge, rig_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
