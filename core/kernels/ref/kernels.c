/* The reference kernels: plain C that states what the others must compute. */
#include "tables.h"

#include <inferprof/checked.h>
#include <inferprof/half.h>
#include <inferprof/layer.h>
#include <math.h>

static float input_at(const ifp_product *product, bool quantized, size_t token, size_t column)
{
    const void *inputs = (const char *)product->inputs + token * product->input_stride_bytes;
    if (!quantized)
        return ((const float *)inputs)[column];
    const ifp_input_block *block = (const ifp_input_block *)inputs + column / IFP_BLOCK_COLUMNS;
    return block->scale * (float)block->values[column % IFP_BLOCK_COLUMNS];
}

static void multiply(const ifp_product *product, const ifp_variant *variant)
{
    (void)variant;
    enum {
        PIECE = 256
    };
    const ifp_type_info *type = ifp_type_lookup(product->type);
    for (size_t t = 0; t < product->tokens && !product->accumulate; t++)
        memset(product->outputs + t * product->output_stride, 0, IFP_PANEL_ROWS * sizeof(float));

    for (size_t first = 0; first < product->columns; first += PIECE) {
        size_t count = ifp_min_size(PIECE, product->columns - first);
        const char *piece = (const char *)product->panel + ifp_panel_bytes(type, first);
        for (size_t row = 0; row < IFP_PANEL_ROWS; row++) {
            float weights[PIECE];
            ifp_panel_unpack_row(type, piece, row, count, weights);
            for (size_t t = 0; t < product->tokens; t++) {
                float sum = product->outputs[t * product->output_stride + row];
                for (size_t c = 0; c < count; c++)
                    sum += weights[c] * input_at(product, ifp_is_quantized(type), t, first + c);
                product->outputs[t * product->output_stride + row] = sum;
            }
        }
    }
}

static void copy_floats(const float *values, void *blocks, size_t block_count)
{
    memcpy(blocks, values, block_count * ifp_input_block_bytes(IFP_INPUT_FLOATS));
}

static void round_to_bf16(const float *values, void *blocks, size_t block_count)
{
    for (size_t i = 0; i < block_count * IFP_BLOCK_COLUMNS; i++)
        ((uint16_t *)blocks)[i] = ifp_float_to_bf16(values[i]);
}

static float cross_of(const int8_t values[IFP_BLOCK_COLUMNS])
{
    int32_t sum = 0;
    for (size_t i = 0; i < IFP_BLOCK_COLUMNS / 2; i++) {
        int8_t x = values[i], y = values[i + IFP_BLOCK_COLUMNS / 2];
        sum += x * (y + IFP_LARGEST_INPUT) - y * IFP_CROSS_BIAS;
    }
    return IFP_CROSS_ORIGIN - (float)sum;
}

static void quantize(const float *values, void *out, size_t block_count)
{
    ifp_input_block *blocks = out;
    for (size_t b = 0; b < block_count; b++, values += IFP_BLOCK_COLUMNS) {
        float bound = 0;
        for (size_t i = 0; i < IFP_BLOCK_COLUMNS; i++) {
            float alone = fabsf(values[i]) * (127.0F / IFP_LARGEST_INPUT);
            float size = fmaxf(alone, fabsf(values[i] + values[i ^ 1]));
            bound = size <= bound ? bound : size; /* keeps a NaN */
        }
        float inverse = bound > 1e-30F ? 127 / bound : 0;
        int32_t sum = 0;
        for (size_t i = 0; i < IFP_BLOCK_COLUMNS; i++) {
            if (i == IFP_BLOCK_COLUMNS / 2)
                blocks[b].low_total = bound / 127 * (float)sum;
            blocks[b].values[i] = (int8_t)lrintf(values[i] * inverse);
            sum += blocks[b].values[i];
        }
        blocks[b].scale = bound / 127;
        blocks[b].total = blocks[b].scale * (float)sum;
        blocks[b].offset = -128 * sum;
        blocks[b].cross = cross_of(blocks[b].values);
    }
}

static void rms_norm(const float *values, const float *weights, float epsilon, float *out,
                     size_t count)
{
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (double)values[i] * values[i];
    float scale = 1 / sqrtf((float)(squares / (double)count) + epsilon);
    for (size_t i = 0; i < count; i++)
        out[i] = values[i] * scale * weights[i];
}

static void swiglu(float *gate, const float *up, size_t count)
{
    for (size_t i = 0; i < count; i++)
        gate[i] = gate[i] / (1 + expf(-gate[i])) * up[i];
}

static void geglu(float *gate, const float *up, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double g = gate[i];
        gate[i] = (float)(g / 2 * (1 + tanh(sqrt(M_2_PI) * (g + 0.044715 * g * g * g)))) * up[i];
    }
}

static void clamped_swiglu(float *gate, const float *up, size_t count)
{
    const float limit = IFP_CLAMPED_SWIGLU_LIMIT;
    for (size_t i = 0; i < count; i++) {
        float g = gate[i] > limit ? limit : gate[i]; /* these keep a NaN */
        float u = fabsf(up[i]) > limit ? copysignf(limit, up[i]) : up[i];
        gate[i] = g / (1 + expf(-IFP_CLAMPED_SWIGLU_SLOPE * g)) * (u + 1);
    }
}

static void sigmoid_gate(float *gate, const float *up, size_t count)
{
    for (size_t i = 0; i < count; i++)
        gate[i] = up[i] / (1 + expf(-gate[i]));
}

static void soft_cap(float *values, float cap, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = cap * tanhf(values[i] / cap);
}

static float dot(const float *a, const float *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)a[i] * b[i];
    return (float)sum;
}

static void convolve(const float *inputs, const float *weights, size_t rows, float *out,
                     size_t count)
{
    for (size_t i = 0; i < count; i++) {
        float sum = 0;
        for (size_t row = 0; row < rows; row++)
            sum += inputs[row * count + i] * weights[row * count + i];
        out[i] = sum / (1 + expf(-sum));
    }
}

static void delta_rule(float *state, size_t size, const ifp_delta_token *tokens, size_t count)
{
    for (const ifp_delta_token *token = tokens; token < tokens + count; token++) {
        for (size_t v = 0; v < ifp_round_up(size, IFP_PANEL_ROWS); v++) {
            float *column = state + v / IFP_PANEL_ROWS * size * IFP_PANEL_ROWS + v % IFP_PANEL_ROWS;
            float recalled = 0, output = 0;
            for (size_t k = 0; k < size; k++) {
                column[k * IFP_PANEL_ROWS] *= token->decay;
                recalled += column[k * IFP_PANEL_ROWS] * token->key[k];
            }
            float correction = token->rate * (token->values[v] - recalled);
            for (size_t k = 0; k < size; k++) {
                column[k * IFP_PANEL_ROWS] += token->key[k] * correction;
                output += column[k * IFP_PANEL_ROWS] * token->query[k];
            }
            token->values[v] = output;
        }
    }
}

static void rotate(float *values, const float *cosines, const float *sines)
{
    for (size_t i = 0; i < IFP_PANEL_ROWS; i += 2) {
        float even = values[i];
        float odd = values[i + 1];
        values[i] = even * cosines[i] + odd * sines[i];
        values[i + 1] = odd * cosines[i + 1] + even * sines[i + 1];
    }
}

static void to_half(const float *values, uint16_t *halves)
{
    for (size_t i = 0; i < IFP_PANEL_ROWS; i++)
        halves[i] = ifp_float_to_half(values[i]);
}

static ifp_softmax_part softmax(float *scores, size_t count)
{
    ifp_softmax_part part = {.max = -INFINITY};
    for (size_t i = 0; i < count; i++)
        part.max = fmaxf(part.max, scores[i]);
    for (size_t i = 0; i < count; i++) {
        scores[i] = expf(scores[i] - part.max);
        part.sum += scores[i];
    }
    return part;
}

static void blend(float *into, float keep, const float *from, float take, size_t count)
{
    for (size_t i = 0; i < count; i++)
        into[i] = into[i] * keep + from[i] * take;
}

static const ifp_tiles tiles = {.isa = IFP_ISA_REF, .multiply = multiply};

void ifp_override_ref(ifp_kernels *kernels)
{
    for (uint32_t id = 0; id < IFP_TYPE_SLOTS; id++) {
        const ifp_type_info *type = ifp_type_lookup(id);
        if (type)
            kernels->types[id] = (ifp_type_kernels){
                .pack = ifp_panel_pack,
                .unpack_row = ifp_panel_unpack_row,
                .inputs = ifp_is_quantized(type) ? IFP_INPUT_BYTES : IFP_INPUT_FLOATS,
                .variants = {{.tiles = &tiles}, {.tiles = &tiles}},
            };
    }
    kernels->attention = (ifp_variant){.tiles = &tiles};
    kernels->convert[IFP_INPUT_FLOATS] = copy_floats;
    kernels->convert[IFP_INPUT_BYTES] = quantize;
    kernels->convert[IFP_INPUT_BF16S] = round_to_bf16;
    kernels->rms_norm = rms_norm;
    kernels->swiglu = swiglu;
    kernels->geglu = geglu;
    kernels->clamped_swiglu = clamped_swiglu;
    kernels->sigmoid_gate = sigmoid_gate;
    kernels->soft_cap = soft_cap;
    kernels->dot = dot;
    kernels->convolve = convolve;
    kernels->delta_rule = delta_rule;
    kernels->rotate = rotate;
    kernels->to_half = to_half;
    kernels->softmax = softmax;
    kernels->blend = blend;
}
