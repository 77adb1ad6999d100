/* The layout of rows and the arithmetic on their blocks, against the reference decoders. */
#include "rig.h"
#include "row_layout.h"

#include <inferprof/checked.h>

#define ROWS 5

/* One block or value; an odd number of them; and more than a warp takes in one go. */
static size_t columns_for(ifp_tensor_type type, size_t size)
{
    static const size_t floats[] = {1, 42, 1061}, small[] = {32, 96, 1120}, k[] = {256, 768, 1280};
    size_t block = ifp_type_lookup(type)->block_weights;
    return (block == 1 ? floats : block == GPU_GROUP ? small : k)[size];
}

static void for_each_row_shape(void (*check)(ifp_tensor_type type, size_t columns, bool any_bytes))
{
    for (size_t t = 0; t < RIG_TYPE_COUNT; t++) {
        for (size_t variant = 0; variant < 6; variant++) {
            check(rig_types[t], columns_for(rig_types[t], variant / 2), variant % 2);
            rig_release(NULL);
        }
    }
}

static void every_type_that_loads_is_tested(void **state)
{
    (void)state;
    size_t count = 0;
    for (uint32_t type = 0; type < 256; type++)
        count += ifp_type_lookup(type) && ifp_cuda_has_type((ifp_tensor_type)type);
    assert_int_equal(count, RIG_TYPE_COUNT);
}

/* A scale and an offset may cancel, so rounding is relative to the group's largest weight. */
static double largest_in_group(const float *row, size_t column, size_t columns)
{
    double largest = 0;
    size_t first = column / GPU_GROUP * GPU_GROUP;
    for (size_t i = first; i < ifp_min_size(first + GPU_GROUP, columns); i++)
        largest = fmax(largest, fabsf(row[i]));
    return largest;
}

static void check_dequantization(ifp_tensor_type type, size_t columns, bool any_bytes)
{
    rig_matrix m = rig_random_matrix(type, ROWS, columns, any_bytes);
    size_t padded = m.matrix.groups * GPU_GROUP,
           file_bytes =
               ifp_type_lookup(type)->block_bytes * padded / ifp_type_lookup(type)->block_weights;
    assert_int_equal(m.matrix.row_bytes, ifp_round_up(file_bytes, 16));
    gpu_dequantization job = {m.matrix, rig_take(ROWS * padded, sizeof(float))};
    rig_launch("ifp_gpu_dequantize", ifp_div_up(ROWS * padded / 4, GPU_LANES), &job);
    for (size_t row = 0; row < ROWS; row++) {
        for (size_t i = 0; i < padded; i++)
            assert_near(job.out[row * padded + i], i < columns ? m.weights[row * columns + i] : 0,
                        0);
    }
}

static void rows_decode_exactly_as_the_reference(void **state)
{
    (void)state;
    for_each_row_shape(check_dequantization);
}

/* Both forms hold the same values, which use every level. */
static gpu_inputs random_inputs(size_t tokens, size_t columns)
{
    gpu_inputs inputs = rig_take_inputs(tokens, columns);
    size_t groups = tokens * inputs.groups;
    const float *draws = rig_random_floats(groups * GPU_GROUP, 127.9F);
    const float *scales = rig_random_floats(groups, 0.01F);
    for (size_t group = 0; group < groups; group++) {
        float scale = fabsf(scales[group]), sum = 0;
        for (size_t i = group * GPU_GROUP; i < (group + 1) * GPU_GROUP; i++) {
            inputs.levels[i] = (int8_t)(i % (inputs.groups * GPU_GROUP) < columns ? draws[i] : 0);
            inputs.floats[i] = scale * (float)inputs.levels[i];
            sum += (float)inputs.levels[i];
        }
        inputs.scales[group] = (gpu_input_scale){scale, scale * sum};
    }
    return inputs;
}

static void check_sum(float actual, double start, const float *weights, gpu_inputs inputs,
                      size_t token)
{
    const float *values = inputs.floats + token * inputs.groups * GPU_GROUP;
    double sum = start, size = fabs(start), largest = 0;
    for (size_t i = 0; i < inputs.columns; i++) {
        if (i % GPU_GROUP == 0)
            largest = largest_in_group(weights, i, inputs.columns);
        sum += (double)weights[i] * values[i];
        size += largest * fabsf(values[i]);
    }
    assert_near(actual, sum, 1e-6 * size + 1e-40);
}

static void check_product(const rig_matrix *parts, size_t part_count, size_t columns, size_t tokens,
                          bool accumulate)
{
    gpu_product job = {.inputs = random_inputs(tokens, columns),
                       .count = (uint32_t)tokens,
                       .accumulate = accumulate};
    size_t rows = 0;
    for (size_t p = 0; p < part_count; rows += parts[p++].matrix.rows)
        job.parts[p] = parts[p].matrix;
    job.out = (gpu_floats){rig_take(tokens * (rows + 1), sizeof(float)), rows + 1};
    for (size_t t = 0; t < tokens && accumulate; t++) {
        for (size_t row = 0; row < rows; row++)
            job.out.values[t * job.out.stride + row] = 3;
    }
    rig_launch(tokens == 1 ? "ifp_gpu_multiply_one" : "ifp_gpu_multiply_few",
               ifp_round_up(rows, GPU_BLOCK_WARPS) * ifp_div_up(tokens, GPU_TILE_TOKENS), &job);
    for (size_t t = 0; t < tokens; t++) {
        const float *out = job.out.values + t * job.out.stride;
        for (size_t p = 0; p < part_count; p++) {
            for (size_t row = 0; row < parts[p].matrix.rows; row++)
                check_sum(*out++, accumulate ? 3 : 0, parts[p].weights + row * columns, job.inputs,
                          t);
        }
        assert_true(rig_is_untouched(out));
    }
}

static void check_products(ifp_tensor_type type, size_t columns, bool any_bytes)
{
    rig_matrix m = rig_random_matrix(type, ROWS, columns, any_bytes);
    check_product(&m, 1, columns, 1, !any_bytes);
    check_product(&m, 1, columns, GPU_TILE_TOKENS + 3, any_bytes);
}

static void products_match_the_reference(void **state)
{
    (void)state;
    for_each_row_shape(check_products);
}

static void stacked_matrices_take_any_number_of_tokens(void **state)
{
    for (size_t tokens = 1; tokens <= 32; tokens++) {
        const rig_matrix parts[] = {rig_random_matrix(IFP_TYPE_Q4_K, 3, 256, false),
                                    rig_random_matrix(IFP_TYPE_F16, 1 + tokens % 4, 256, false),
                                    rig_random_matrix(IFP_TYPE_Q6_K, 2, 256, false)};
        check_product(parts, 2 + tokens % 2, 256, tokens, tokens % 3 == 0);
        rig_release(state);
    }
}

static void the_bandwidth_loop_reads_each_word_once(void **state)
{
    (void)state;
    enum {
        COUNT = 1001,
        WARPS = 3 * GPU_BLOCK_WARPS
    };
    uint32_t *words = rig_take(COUNT, sizeof(gpu_words4)), difference = 0;
    for (uint32_t i = 0; i < 4 * COUNT; i++)
        difference += words[i] = i * i + 1;
    gpu_reading job = {(gpu_words4 *)words, COUNT, rig_take(WARPS * GPU_LANES, sizeof(uint32_t))};
    rig_launch("ifp_gpu_read", WARPS, &job);
    for (size_t i = 0; i < WARPS * GPU_LANES; i++)
        difference -= job.sums[i];
    assert_int_equal(difference, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_that_loads_is_tested),
        cmocka_unit_test_teardown(rows_decode_exactly_as_the_reference, rig_release),
        cmocka_unit_test_teardown(products_match_the_reference, rig_release),
        cmocka_unit_test_teardown(stacked_matrices_take_any_number_of_tokens, rig_release),
        cmocka_unit_test_teardown(the_bandwidth_loop_reads_each_word_once, rig_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
