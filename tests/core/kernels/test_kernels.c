/* Every kernel table that can run here, against the reference; and that against the file format. */
#include "stand_ins.h"
#include "support.h"

#include <inferprof/half.h>
#include <inferprof/kernels.h>
#include <inferprof/memory.h>
#include <inferprof/random.h>
#include <inferprof/variants.h>

#define GUARD 12345.0F
#define MAX_VALUES 512

static const ifp_kernels *reference;
static ifp_kernels tables[MAX_TABLES];
static size_t table_count;
static uint64_t seed = 1;

static void fill(float *values, size_t count, float size)
{
    for (size_t i = 0; i < count; i++)
        values[i] = size * ifp_random_signed(&seed);
}

static void assert_all_near(const float *actual, const float *expected, size_t count,
                            float tolerance)
{
    for (size_t i = 0; i < count; i++)
        assert_near(actual[i], expected[i], tolerance * (1 + fabsf(expected[i])));
}

typedef struct {
    const ifp_type_info *type;
    size_t columns;
    void *rows; /* as in the file */
    void *panel;
    const ifp_type_kernels *packer; /* of the panel as it is */
    float *weights;                 /* [32][columns], as the file's own decoder reads them */
    ifp_arena memory;
} test_panel;

/* Whether a byte of a block is part of a float, which must stay a sound number. */
static bool is_in_scale(const ifp_type_info *type, size_t within)
{
    switch (type->type) {
    case IFP_TYPE_Q2_K:
        return within >= 80;
    case IFP_TYPE_Q3_K:
    case IFP_TYPE_Q6_K:
        return within >= type->block_bytes - 2;
    case IFP_TYPE_MXFP4:
        return within < 1;
    case IFP_TYPE_IQ4_NL:
    case IFP_TYPE_IQ4_XS:
        return within < 2;
    default:
        return within < 4;
    }
}

/* The largest weights, which are the worst for saturation. */
static uint8_t extreme_byte(ifp_tensor_type type)
{
    return type == IFP_TYPE_Q8_0 ? 0x7f : type == IFP_TYPE_MXFP4 ? 0x77 : 0xff;
}

/* Random bytes reach every corner of a quantised format, such as -128, which no quantiser writes.
 */
static void make_row(const ifp_type_info *type, size_t columns, bool extreme, uint8_t *row,
                     float *weights)
{
    size_t row_bytes = columns / type->block_weights * type->block_bytes;
    fill(weights, columns, 1);
    type->from_float(weights, row, columns);
    for (size_t at = 0; type->block_weights > 1 && at < row_bytes; at++) {
        if (!is_in_scale(type, at % type->block_bytes))
            row[at] = extreme ? extreme_byte(type->type) : (uint8_t)ifp_random_next(&seed);
    }
    type->to_float(row, weights, columns);
}

static test_panel make_panel(const ifp_type_info *type, size_t columns)
{
    test_panel p = {.type = type, .columns = columns};
    p.panel = aligned_alloc(32, ifp_panel_bytes(type, columns));
    p.weights = ifp_arena_alloc(&p.memory, IFP_PANEL_ROWS * columns, sizeof(float));
    size_t row_bytes = ifp_panel_bytes(type, columns) / IFP_PANEL_ROWS;
    uint8_t *rows = ifp_arena_alloc(&p.memory, IFP_PANEL_ROWS, row_bytes);
    for (size_t r = 0; r < IFP_PANEL_ROWS; r++)
        make_row(type, columns, r == 0, rows + r * row_bytes, p.weights + r * columns);
    p.rows = rows;
    return p;
}

static void pack_for(const ifp_kernels *kernels, test_panel *p)
{
    const ifp_type_kernels *own = &kernels->types[p->type->type];
    if (p->packer && p->packer->pack == own->pack)
        return;
    p->packer = own;
    float *unpacked = ifp_arena_alloc(&p->memory, p->columns, sizeof(float));
    memset(p->panel, 0, ifp_panel_bytes(p->type, p->columns));
    own->pack(p->type, p->rows, IFP_PANEL_ROWS, p->columns, p->panel);
    for (size_t r = 0; r < IFP_PANEL_ROWS; r++) {
        own->unpack_row(p->type, p->panel, r, p->columns, unpacked);
        assert_all_near(unpacked, p->weights + r * p->columns, p->columns, 1e-7F);
    }
}

static float value_of(const ifp_input_block *blocks, size_t index)
{
    const ifp_input_block *block = &blocks[index / 32];
    return block->scale * (float)block->values[index % 32];
}

/* What lies past the last column must not matter. */
static void round_inputs(const ifp_kernels *kernels, test_panel *p, float *values,
                         ifp_product *product)
{
    size_t stride = (p->columns + 31) / 32 * 32;
    float *padded = ifp_arena_alloc(&p->memory, stride, sizeof *padded);
    uint16_t *rounded = ifp_arena_alloc(&p->memory, product->tokens * stride, sizeof *rounded);
    for (size_t t = 0; t < product->tokens; t++, values += p->columns) {
        for (size_t c = 0; c < stride; c++)
            padded[c] = c < p->columns ? values[c] : NAN;
        kernels->convert[IFP_INPUT_BF16S](padded, rounded + t * stride, stride / 32);
        for (size_t c = 0; c < p->columns; c++)
            values[c] = ifp_bf16_to_float(ifp_float_to_bf16(values[c]));
    }
    product->inputs = rounded;
    product->input_stride_bytes = stride * sizeof *rounded;
}

/* Makes `values` exactly what the product will see. The first token has the largest pairs, which
 * are the worst for saturation, and the second the largest values. */
static void make_inputs(const ifp_kernels *kernels, test_panel *p, size_t tokens, float *values,
                        ifp_product *product)
{
    size_t count = tokens * p->columns;
    fill(values, count, 3);
    for (size_t c = 0; c < p->columns; c++)
        values[c] = c % 64 < 32 ? 3 : -3;
    for (size_t c = 0; tokens > 1 && c < p->columns; c++)
        values[p->columns + c] = c % 2 ? 3 : -3;
    product->inputs = values;
    product->input_stride_bytes = p->columns * sizeof(float);
    if (kernels->types[p->type->type].inputs == IFP_INPUT_BF16S)
        round_inputs(kernels, p, values, product);
    if (!ifp_is_quantized(p->type))
        return;
    ifp_input_block *blocks = ifp_arena_alloc(&p->memory, count / 32, sizeof *blocks);
    reference->convert[IFP_INPUT_BYTES](values, blocks, count / 32);
    for (size_t i = 0; i < count; i++)
        values[i] = value_of(blocks, i);
    product->inputs = blocks;
    product->input_stride_bytes = p->columns / 32 * sizeof *blocks;
}

static void check_product(const ifp_kernels *kernels, test_panel *p, size_t tokens, bool accumulate)
{
    enum {
        STRIDE = IFP_PANEL_ROWS + 3
    };
    float *inputs = ifp_arena_alloc(&p->memory, tokens * p->columns, sizeof(float));
    float *outputs = ifp_arena_alloc(&p->memory, (tokens + 2) * STRIDE, sizeof(float));
    ifp_product product = {.type = p->type->type,
                           .panel = p->panel,
                           .columns = p->columns,
                           .outputs = outputs + STRIDE,
                           .output_stride = STRIDE,
                           .tokens = tokens,
                           .accumulate = accumulate};
    pack_for(kernels, p);
    make_inputs(kernels, p, tokens, inputs, &product);
    for (size_t i = 0; i < (tokens + 2) * STRIDE; i++)
        outputs[i] = 0.5F;
    ifp_multiply(kernels, &product);

    for (size_t i = 0; i < (tokens + 2) * STRIDE; i++) {
        size_t t = i / STRIDE - 1, r = i % STRIDE;
        bool inside = t < tokens && r < IFP_PANEL_ROWS;
        double sum = inside && !accumulate ? 0 : 0.5, size = 0;
        for (size_t c = 0; inside && c < p->columns; c++) {
            double term = (double)p->weights[r * p->columns + c] * inputs[t * p->columns + c];
            sum += term;
            size += fabs(term);
        }
        assert_near(outputs[i], sum, inside ? (1e-6 + 1e-8 * (double)p->columns) * (size + 1) : 0);
    }

    /* The last token alone must give the same bits as it did in a tile. */
    float alone[IFP_PANEL_ROWS];
    for (size_t r = 0; r < IFP_PANEL_ROWS; r++)
        alone[r] = 0.5F;
    product.inputs = (const char *)product.inputs + (tokens - 1) * product.input_stride_bytes;
    product.outputs = alone;
    product.tokens = 1;
    ifp_multiply(kernels, &product);
    assert_memory_equal(alone, outputs + tokens * STRIDE, sizeof alone);
}

static void products_match_exact_sums(void **state)
{
    (void)state;
    static const size_t block_counts[] = {1, 3, 35};
    static const size_t token_counts[] = {1, 2, 3, 4, 5, 6, 7, 11, 24, 37};
    size_t types = 0;
    for (uint32_t id = 0; id < 64; id++) {
        const ifp_type_info *type = ifp_type_lookup(id);
        types += type != NULL;
        for (size_t b = 0; type && b < IFP_COUNT(block_counts); b++) {
            size_t block = type->block_weights > 1 ? type->block_weights : 37;
            test_panel p = make_panel(type, b == 0 ? type->block_weights
                                                   : block_counts[b] % (2048 / block) * block);
            for (size_t i = 0; i < table_count * IFP_COUNT(token_counts); i++)
                check_product(&tables[i % table_count], &p, token_counts[i / table_count], b == 1);
            free(p.panel);
            ifp_arena_release(&p.memory);
        }
    }
    assert_int_equal(types, 16);
}

/* K-quants are packed four rows at a time. */
static void rows_past_the_last_stay_zero(void **state)
{
    (void)state;
    enum {
        ROWS = 29,
        COLUMNS = 512
    };
    static const float zeros[COLUMNS];
    for (uint32_t id = 0; id < IFP_TYPE_SLOTS; id++) {
        const ifp_type_info *type = ifp_type_lookup(id);
        if (!type)
            continue;
        test_panel p = make_panel(type, COLUMNS);
        memset(p.panel, 0, ifp_panel_bytes(type, COLUMNS));
        ifp_panel_pack(type, p.rows, ROWS, COLUMNS, p.panel);
        for (size_t r = 0; r < IFP_PANEL_ROWS; r++) {
            float unpacked[COLUMNS];
            ifp_panel_unpack_row(type, p.panel, r, COLUMNS, unpacked);
            assert_all_near(unpacked, r < ROWS ? p.weights + r * COLUMNS : zeros, COLUMNS, 1e-7F);
        }
        free(p.panel);
        ifp_arena_release(&p.memory);
    }
}

/* Each row has one exponent, from the least to the greatest. */
static void mxfp4_scales_go_beyond_halves(void **state)
{
    (void)state;
    test_panel p = make_panel(ifp_type_lookup(IFP_TYPE_MXFP4), 32);
    uint8_t(*rows)[17] = p.rows;
    for (size_t r = 0; r < IFP_PANEL_ROWS; r++) {
        rows[r][0] = (uint8_t)(r < 3 ? r : r == 31 ? 255 : 8 * r);
        memset(rows[r] + 1, 0x11, 16); /* the level 1 */
        p.type->to_float(rows[r], p.weights + 32 * r, 32);
        assert_true(p.weights[32 * r] == ldexp(1, rows[r][0] - 128));
    }
    ifp_input_block inputs[32];
    for (size_t t = 0; t < IFP_COUNT(inputs); t++)
        inputs[t] = (ifp_input_block){{1}, .scale = 1, .total = 1, .low_total = 1, .offset = -128};
    for (size_t i = 0; i < 2 * table_count; i++) {
        float outputs[IFP_COUNT(inputs) * IFP_PANEL_ROWS];
        ifp_product product = {.type = IFP_TYPE_MXFP4,
                               .panel = p.panel,
                               .columns = 32,
                               .inputs = inputs,
                               .input_stride_bytes = sizeof *inputs,
                               .outputs = outputs,
                               .output_stride = IFP_PANEL_ROWS,
                               .tokens = i % 2 ? IFP_COUNT(inputs) : 1};
        pack_for(&tables[i / 2], &p);
        ifp_multiply(&tables[i / 2], &product);
        for (size_t r = 0; r < IFP_PANEL_ROWS; r++) /* subnormal scales may count as zero */
            assert_near(outputs[r], p.weights[32 * r], 0x1p-127);
    }
    free(p.panel);
    ifp_arena_release(&p.memory);
}

static void check_variants(const ifp_kernels *kernels, test_panel *p, size_t tokens)
{
    ifp_tensor_type type = p->type->type;
    size_t count = tokens * IFP_PANEL_ROWS;
    float *inputs = ifp_arena_alloc(&p->memory, tokens * p->columns, sizeof(float));
    float *expected = ifp_arena_alloc(&p->memory, 3 * count, sizeof(float));
    float *before = expected + count, *found = before + count;
    ifp_product product = {.type = type,
                           .panel = p->panel,
                           .columns = p->columns,
                           .output_stride = IFP_PANEL_ROWS,
                           .tokens = tokens,
                           .accumulate = (tokens + type) % 2};
    pack_for(kernels, p);
    make_inputs(kernels, p, tokens, inputs, &product);
    fill(before, count, 1);

    ifp_regime regime = tokens > 1 ? IFP_MANY_TOKENS : IFP_ONE_TOKEN;
    ifp_variant variants[IFP_MAX_VARIANTS];
    size_t variant_count = ifp_variants_list(kernels, type, regime, variants);
    assert_true(variant_count < IFP_MAX_VARIANTS);
    assert_true(variant_count > 1 || tokens > 1 || kernels == reference);
    for (size_t i = 0; i < variant_count; i++) {
        product.outputs = memcpy(i == 0 ? expected : found, before, count * sizeof *before);
        const ifp_tiles *tiles = variants[i].tiles;
        if (tiles->permit && !tiles->permit())
            continue;
        ifp_tiles_enter(tiles);
        ifp_multiply_as(&variants[i], &product);
        ifp_tiles_leave(tiles);
        if (memcmp((char *)product.outputs, (char *)expected, count * sizeof *found) != 0)
            fail_msg("%s, %zu tokens: %s\n", p->type->name, tokens,
                     ifp_name_variant(&variants[i], regime).text);
    }
}

static void variants_give_the_same_bits(void **state)
{
    (void)state;
    static const size_t token_counts[] = {1, 8, 47};
    for (uint32_t id = 0; id < IFP_TYPE_SLOTS; id++) {
        const ifp_type_info *type = ifp_type_lookup(id);
        if (!type)
            continue;
        /* Past the piece that is unpacked at a time. */
        test_panel p = make_panel(type, ifp_is_quantized(type) ? 1280 : 302);
        for (size_t i = 0; i < table_count * IFP_COUNT(token_counts); i++)
            check_variants(&tables[i % table_count], &p, token_counts[i / table_count]);
        free(p.panel);
        ifp_arena_release(&p.memory);
    }
}

static void quantizing_is_close_and_never_saturates(void **state)
{
    (void)state;
    enum {
        BLOCKS = MAX_VALUES / 32
    };
    float values[MAX_VALUES];
    fill(values, MAX_VALUES, 5);
    memset(values, 0, 32 * sizeof(float));
    for (size_t i = 0; i < 32; i++) {
        values[32 + i] = 1;
        values[64 + i] *= 1e-42F;
        values[96 + i] *= 1e30F;
    }
    ifp_input_block expected[BLOCKS + 1] = {0};
    reference->convert[IFP_INPUT_BYTES](values, expected, BLOCKS);
    for (size_t i = 0; i < MAX_VALUES; i++) {
        const ifp_input_block *block = &expected[i / 32];
        assert_near(value_of(expected, i), values[i], 0.501 * block->scale + 1e-30);
        assert_true(abs(block->values[i % 32] + block->values[i % 32 ^ 1]) <= 128);
        assert_true(abs(block->values[i % 32]) <= IFP_LARGEST_INPUT);
    }
    assert_near(expected[1].scale, 2.0 / 127, 1e-9);
    for (size_t k = 0; k < table_count; k++) {
        ifp_input_block actual[BLOCKS + 1] = {0};
        tables[k].convert[IFP_INPUT_BYTES](values, actual, BLOCKS);
        assert_memory_equal(actual, expected, sizeof actual);
    }
}

static void norms_match(void **state)
{
    (void)state;
    float out[MAX_VALUES + 1], expected[MAX_VALUES], values[MAX_VALUES], weights[MAX_VALUES];
    reference->rms_norm((float[]){3, -4}, (float[]){1, 2}, 12.5F, out, 2);
    assert_all_near(out, (float[]){0.6F, -1.6F}, 2, 1e-6F);
    fill(values, MAX_VALUES, 100);
    fill(weights, MAX_VALUES, 2);
    for (size_t count = 1; count <= MAX_VALUES; count += 31) {
        reference->rms_norm(values, weights, 1e-5F, expected, count);
        for (size_t k = 0; k < table_count; k++) {
            out[count] = GUARD;
            tables[k].rms_norm(values, weights, 1e-5F, out, count);
            assert_all_near(out, expected, count, 1e-6F);
            assert_true(out[count] == GUARD);
        }
    }
}

static void swiglu_matches_its_formula(void **state)
{
    (void)state;
    float gate[MAX_VALUES], up[MAX_VALUES], out[MAX_VALUES + 1];
    fill(gate, MAX_VALUES, 12);
    fill(up, MAX_VALUES, 2);
    memcpy(gate, (float[]){0, -0.0F, 90, -90, 1e4F, -1e4F, 1e-20F}, 7 * sizeof(float));
    for (size_t k = 0; k < table_count; k++) {
        memcpy(out, gate, sizeof gate);
        out[MAX_VALUES] = GUARD;
        tables[k].swiglu(out, up, MAX_VALUES);
        for (size_t i = 0; i < MAX_VALUES; i++) {
            double expected = gate[i] / (1 + exp(-(double)gate[i])) * up[i];
            assert_near(out[i], expected, 1e-6 * fabs(expected) + 1e-30);
        }
        assert_true(out[MAX_VALUES] == GUARD);
    }
}

static void gates_and_caps_match_the_reference(void **state)
{
    (void)state;
    enum {
        RESULTS = 6,
        COUNT = MAX_VALUES / 4
    };
    float gate[MAX_VALUES], up[MAX_VALUES], out[MAX_TABLES][RESULTS][COUNT + 1] = {0};
    fill(gate, MAX_VALUES, 12);
    fill(up, MAX_VALUES, 9);
    memcpy(gate, (float[]){1, 8, 0, -0.0F, 90, -90, 1e4F, -1e4F}, 8 * sizeof(float));
    memcpy(up, (float[]){2, -9}, 2 * sizeof(float));
    for (size_t k = 0; k < table_count; k++) {
        for (size_t i = 0; i < RESULTS; i++) {
            memcpy(out[k][i], gate, COUNT * sizeof *gate);
            out[k][i][COUNT] = GUARD;
        }
        tables[k].geglu(out[k][0], up, COUNT);
        tables[k].clamped_swiglu(out[k][1], up, COUNT);
        tables[k].sigmoid_gate(out[k][2], up, COUNT);
        tables[k].soft_cap(out[k][3], 5, COUNT);
        tables[k].convolve(gate + COUNT, up, 3, out[k][4], COUNT);
        for (size_t i = 0; i < COUNT; i++)
            out[k][5][i] = tables[k].dot(gate + COUNT, up, i) / 100;
        for (size_t i = 0; i < RESULTS; i++) {
            assert_all_near(out[k][i], out[0][i], COUNT, 2e-5F);
            assert_true(out[k][i][COUNT] == GUARD);
        }
    }
    assert_all_near((float[]){out[0][0][0], out[0][1][1], out[0][2][0], out[0][3][0]},
                    (float[]){1.682384F, -41.99972F, 1.462117F, 0.986877F}, 4, 1e-6F);
}

static void the_delta_rule_matches_however_tokens_are_divided(void **state)
{
    (void)state;
    enum {
        SIZE = 48,
        PADDED = 64,
        COUNT = 5,
        VALUES = COUNT * PADDED,
        ALL = VALUES + PADDED * SIZE + 1
    };
    static float start[ALL], expected[ALL], together[ALL], singly[ALL], keys[2 * COUNT * SIZE];
    fill(start, ALL, 1);
    fill(keys, IFP_COUNT(keys), 0.2F);
    start[ALL - 1] = GUARD;
    for (size_t k = 0; k < table_count; k++) {
        memcpy(together, start, sizeof start);
        memcpy(singly, start, sizeof start);
        ifp_delta_token tokens[COUNT];
        for (size_t t = 0; t < COUNT; t++) {
            tokens[t] = (ifp_delta_token){keys + t * SIZE, keys + (COUNT + t) * SIZE,
                                          singly + t * PADDED, 1 - 0.1F * (float)t, 0.7F};
            tables[k].delta_rule(singly + VALUES, SIZE, &tokens[t], 1);
            tokens[t].values = together + t * PADDED;
        }
        tables[k].delta_rule(together + VALUES, SIZE, tokens, COUNT);
        if (k == 0)
            memcpy(expected, together, sizeof together);
        assert_memory_equal(together, singly, sizeof together);
        assert_all_near(together, expected, ALL, 1e-5F);
        assert_true(together[ALL - 1] == GUARD);
    }
}

static void softmax_matches_its_formula(void **state)
{
    (void)state;
    float scores[MAX_VALUES], out[MAX_VALUES];
    fill(scores, MAX_VALUES, 60);
    for (size_t i = 0; i < 128 * table_count; i++) {
        size_t count = 1 + i / table_count, padded = (count + 31) / 32 * 32;
        memcpy(out, scores, sizeof scores);
        out[count] = NAN; /* what lies past the count must not matter */
        out[padded] = GUARD;
        ifp_softmax_part part = tables[i % table_count].softmax(out, count);
        float max = -INFINITY;
        double sum = 0;
        for (size_t j = 0; j < count; j++)
            max = fmaxf(max, scores[j]);
        for (size_t j = 0; j < count; j++) {
            double expected = exp((double)(scores[j] - max));
            assert_near(out[j], expected, 1e-6 * expected + 1e-37);
            sum += expected;
        }
        assert_true(part.max == max && out[padded] == GUARD);
        assert_near(part.sum, sum, 1e-6 * sum);
    }
}

static void small_kernels_match_their_formulas(void **state)
{
    (void)state;
    float a[33], b[32], c[32], out[33];
    uint16_t halves[33] = {[32] = 77};
    fill(a, 32, 1000);
    fill(b, 32, 1);
    fill(c, 32, 1);
    a[32] = GUARD;
    for (size_t k = 0; k < table_count; k++) {
        memcpy(out, a, sizeof a);
        tables[k].rotate(out, b, c);
        for (size_t i = 0; i < 32; i++)
            assert_near(out[i], a[i] * b[i] + a[i ^ 1] * c[i], 1e-3);
        assert_true(out[32] == GUARD);
        memcpy(out, a, sizeof a);
        tables[k].blend(out, 0.25F, b, 3, 32);
        tables[k].to_half(a, halves);
        for (size_t i = 0; i < 32; i++) {
            assert_near(out[i], a[i] * 0.25 + b[i] * 3, 1e-4);
            assert_int_equal(halves[i], ifp_float_to_half(a[i]));
        }
        assert_true(out[32] == GUARD && halves[32] == 77);
    }
}

static void selection_names_the_choices(void **state)
{
    (void)state;
    ifp_isa chosen;
    assert_ok(ifp_isa_find(NULL, &chosen, &test_error));
    for (ifp_isa better = chosen + 1; better < IFP_ISA_COUNT; better++)
        assert_true(!ifp_isa_name(better) || !ifp_isa_runs(better));
    assert_true(ifp_isa_runs(chosen));
    assert_fails(ifp_isa_find("mmx", &chosen, &test_error), IFP_ERR_UNSUPPORTED, "ref");
}

/* An argument names the instruction set that this CPU must choose. */
int main(int argc, char **argv)
{
    ifp_isa best = IFP_ISA_REF;
    if (ifp_isa_find(NULL, &best, NULL) != IFP_OK ||
        (argc > 1 && strcmp(argv[1], ifp_isa_name(best)) != 0)) {
        printf("chose %s, not %s\n", ifp_isa_name(best), argv[1]);
        return 1;
    }
    table_count = make_tables(tables, argc == 1);
    reference = &tables[0];

    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_match_exact_sums),
        cmocka_unit_test(mxfp4_scales_go_beyond_halves),
        cmocka_unit_test(rows_past_the_last_stay_zero),
        cmocka_unit_test(variants_give_the_same_bits),
        cmocka_unit_test(quantizing_is_close_and_never_saturates),
        cmocka_unit_test(norms_match),
        cmocka_unit_test(swiglu_matches_its_formula),
        cmocka_unit_test(gates_and_caps_match_the_reference),
        cmocka_unit_test(the_delta_rule_matches_however_tokens_are_divided),
        cmocka_unit_test(softmax_matches_its_formula),
        cmocka_unit_test(small_kernels_match_their_formulas),
        cmocka_unit_test(selection_names_the_choices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
