/* The kernels between the matrix products. */
#include "delta_rule.h"
#include "vector.h"

#include <inferprof/layer.h>
#include <math.h>

INLINE vfloat magnitude(vfloat vector)
{
    return (vfloat)((vint)vector & 0x7fffffff);
}

/* e^x for x <= 0, within 3 units in the last place; exactly 0 below -86, and never subnormal. */
INLINE vfloat exp_negative(vfloat x)
{
    vint vanishes = x < splat(-86.0F);
    x = maximum(splat(-86.0F), x);
    /* x = n ln 2 + r, with ln 2 in two parts so that r keeps its low bits. */
    vint n = round_to_ints(x * 1.44269504F);
    vfloat r = multiply_add(to_floats(n), splat(-0.693359375F), x);
    r = multiply_add(to_floats(n), splat(2.12194440e-4F), r);
    vfloat series = splat(1.0F / 720);
    series = multiply_add(series, r, splat(1.0F / 120));
    series = multiply_add(series, r, splat(1.0F / 24));
    series = multiply_add(series, r, splat(1.0F / 6));
    series = multiply_add(series, r, splat(0.5F));
    series = multiply_add(series, r, splat(1.0F));
    series = multiply_add(series, r, splat(1.0F));
    vfloat two_to_n = (vfloat)(((n + 127) & 0xff) << 23 & ~vanishes);
    return series * two_to_n;
}

INLINE float cross_of(const vint values[PANEL_VECTORS])
{
    vfloat sums = {0};
    UNROLL
    for (size_t v = 0; v < PANEL_VECTORS / 2; v++) {
        vfloat x = to_floats(values[v]), y = to_floats(values[v + PANEL_VECTORS / 2]);
        sums += multiply_add(x, y + IFP_LARGEST_INPUT, y * -IFP_CROSS_BIAS);
    }
    return IFP_CROSS_ORIGIN - sum_of_lanes(sums);
}

static void quantize(const float *values, void *out, size_t block_count)
{
    ifp_input_block *blocks = out;
    for (size_t b = 0; b < block_count; b++, values += IFP_BLOCK_COLUMNS) {
        vfloat bounds = {0};
        UNROLL
        for (size_t v = 0; v < PANEL_VECTORS; v++) {
            vfloat x = load_floats(values + v * LANES);
            vfloat alone = magnitude(x) * (127.0F / IFP_LARGEST_INPUT);
            bounds = maximum(bounds, maximum(alone, magnitude(x + swap_pairs(x))));
        }
        float bound = max_of_lanes(bounds);
        float inverse = bound > 1e-30F ? 127 / bound : 0;

        vint rounded[PANEL_VECTORS];
        vfloat sums[2] = {{0}}; /* of the first 16 values, and of the last */
        UNROLL
        for (size_t v = 0; v < PANEL_VECTORS; v++) {
            rounded[v] = round_to_ints(load_floats(values + v * LANES) * inverse);
            sums[v >= PANEL_VECTORS / 2] += to_floats(rounded[v]);
        }
        store_block_bytes(blocks[b].values, rounded);
        float sum = sum_of_lanes(sums[0] + sums[1]);
        blocks[b].scale = bound / 127;
        blocks[b].total = blocks[b].scale * sum;
        blocks[b].low_total = blocks[b].scale * sum_of_lanes(sums[0]);
        /* A cast would be undefined for the sums that NaN inputs give. */
        blocks[b].offset = round_to_ints(splat(-128 * sum))[0];
        blocks[b].cross = cross_of(rounded);
    }
}

static float dot(const float *a, const float *b, size_t count)
{
    size_t whole = count - count % IFP_BLOCK_COLUMNS;
    vfloat partial[PANEL_VECTORS] = {{0}};
    for (size_t i = 0; i < whole; i += IFP_BLOCK_COLUMNS) {
        UNROLL
        for (size_t v = 0; v < PANEL_VECTORS; v++)
            partial[v] = multiply_add(load_floats(a + i + v * LANES),
                                      load_floats(b + i + v * LANES), partial[v]);
    }
    for (size_t v = 1; v < PANEL_VECTORS; v++)
        partial[0] += partial[v];
    float sum = sum_of_lanes(partial[0]);
    for (size_t i = whole; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void rms_norm(const float *values, const float *weights, float epsilon, float *out,
                     size_t count)
{
    size_t whole = count - count % IFP_BLOCK_COLUMNS;
    float scale = 1 / sqrtf(dot(values, values, count) / (float)count + epsilon);
    for (size_t i = 0; i < whole; i += LANES)
        store_floats(out + i, load_floats(values + i) * scale * load_floats(weights + i));
    for (size_t i = whole; i < count; i++)
        out[i] = values[i] * scale * weights[i];
}

/* With e = exp(-|x|), which cannot overflow, the sigmoid is (x < 0 ? e : 1) / (1 + e). */
INLINE vfloat times_sigmoid(vfloat factor, vfloat x)
{
    vfloat e = exp_negative(-magnitude(x));
    vfloat one_or_zero = (vfloat)((vint)splat(1.0F) & (x >= splat(0.0F)));
    return factor * maximum(one_or_zero, e) / (e + 1.0F);
}

static void swiglu(float *gate, const float *up, size_t count)
{
    for (size_t i = 0; i < count; i += LANES) {
        vfloat x = load_floats(gate + i);
        store_floats(gate + i, times_sigmoid(x, x) * load_floats(up + i));
    }
}

/* (1 + tanh(z)) / 2 is the sigmoid of 2z. */
static void geglu(float *gate, const float *up, size_t count)
{
    const float slope = 1.59576912F; /* 2 sqrt(2 / pi) */
    for (size_t i = 0; i < count; i += LANES) {
        vfloat x = load_floats(gate + i);
        vfloat twice_z = x * multiply_add(x * x, splat(slope * 0.044715F), splat(slope));
        store_floats(gate + i, times_sigmoid(x, twice_z) * load_floats(up + i));
    }
}

static void clamped_swiglu(float *gate, const float *up, size_t count)
{
    const vfloat least = splat(-IFP_CLAMPED_SWIGLU_LIMIT);
    for (size_t i = 0; i < count; i += LANES) {
        vfloat g = -maximum(least, -load_floats(gate + i));
        vfloat u = maximum(least, -maximum(least, -load_floats(up + i)));
        store_floats(gate + i, times_sigmoid(g, g * IFP_CLAMPED_SWIGLU_SLOPE) * (u + 1.0F));
    }
}

static void sigmoid_gate(float *gate, const float *up, size_t count)
{
    for (size_t i = 0; i < count; i += LANES)
        store_floats(gate + i, times_sigmoid(load_floats(up + i), load_floats(gate + i)));
}

static void soft_cap(float *values, float cap, size_t count)
{
    for (size_t i = 0; i < count; i += LANES) {
        vfloat x = load_floats(values + i);
        vfloat e = exp_negative(magnitude(x) * (-2 / cap));
        vfloat capped = (1.0F - e) / (1.0F + e) * cap;
        store_floats(values + i, (vfloat)((vbits)capped | ((vbits)x & 0x80000000U)));
    }
}

static void convolve(const float *inputs, const float *weights, size_t rows, float *out,
                     size_t count)
{
    for (size_t i = 0; i < count; i += LANES) {
        vfloat sum = {0};
        for (size_t at = i; at < rows * count; at += count)
            sum = multiply_add(load_floats(inputs + at), load_floats(weights + at), sum);
        store_floats(out + i, times_sigmoid(sum, sum));
    }
}

static void rotate(float *values, const float *cosines, const float *sines)
{
    for (size_t i = 0; i < IFP_PANEL_ROWS; i += LANES) {
        vfloat x = load_floats(values + i);
        store_floats(values + i, multiply_add(x, load_floats(cosines + i),
                                              swap_pairs(x) * load_floats(sines + i)));
    }
}

static void to_half(const float *values, uint16_t *halves)
{
    for (size_t i = 0; i < IFP_PANEL_ROWS; i += LANES)
        store_halves(halves + i, load_floats(values + i));
}

static ifp_softmax_part softmax(float *scores, size_t count)
{
    for (; count % LANES != 0; count++)
        scores[count] = -INFINITY;
    vfloat maxima = load_floats(scores);
    for (size_t i = LANES; i < count; i += LANES)
        maxima = maximum(maxima, load_floats(scores + i));
    float max = max_of_lanes(maxima);

    vfloat sums = {0};
    for (size_t i = 0; i < count; i += LANES) {
        vfloat e = exp_negative(load_floats(scores + i) - max);
        store_floats(scores + i, e);
        sums += e;
    }
    return (ifp_softmax_part){.max = max, .sum = sum_of_lanes(sums)};
}

static void blend(float *into, float keep, const float *from, float take, size_t count)
{
    for (size_t i = 0; i < count; i += LANES)
        store_floats(into + i, multiply_add(load_floats(into + i), splat(keep),
                                            load_floats(from + i) * take));
}

static void use_elementwise(ifp_kernels *kernels)
{
    kernels->convert[IFP_INPUT_BYTES] = quantize;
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
