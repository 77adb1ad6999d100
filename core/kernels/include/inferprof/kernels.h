/* The kernel table: one for each instruction set, chosen at run time. */
#ifndef INFERPROF_KERNELS_H
#define INFERPROF_KERNELS_H

#include <inferprof/panel.h>

/** outputs[t][r] = (or +=) the sum over c of panel[r][c] * inputs[t][c], for a panel's 32 rows. */
typedef struct {
    ifp_tensor_type type;
    const void *panel; /* aligned to 64 bytes */
    size_t columns;
    const void *inputs; /* float or ifp_input_block, if the type is quantised */
    size_t input_stride_bytes;
    float *outputs;
    size_t output_stride;
    size_t tokens;
    bool accumulate;
} ifp_product;

typedef struct {
    float max;
    float sum;
} ifp_softmax_part;

typedef struct {
    const char *name;
    void (*multiply)(const ifp_product *product);
    void (*quantize)(const float *values, ifp_input_block *blocks, size_t block_count);
    void (*rms_norm)(const float *values, const float *weights, float epsilon, float *out,
                     size_t count);
    /* gate = silu(gate) * up; `count` is a multiple of 32. */
    void (*swiglu)(float *gate, const float *up, size_t count);
    /* Rotates the 16 adjacent pairs of one panel's outputs: v[i] = v[i] cos[i] + v[i^1] sin[i]. */
    void (*rotate)(float *values, const float *cosines, const float *sines);
    /* Narrows one panel's outputs to IEEE half. */
    void (*to_half)(const float *values, uint16_t *halves);
    /* scores = exp(scores - max), unnormalised. May overwrite up to the next multiple of 32. */
    ifp_softmax_part (*softmax)(float *scores, size_t count);
    /* into = into * keep + from * take; `count` is a multiple of 32. */
    void (*blend)(float *into, float keep, const float *from, float take, size_t count);
} ifp_kernels;

/** `name` is "ref", "avx2", "avx512" or "neon"; NULL or "auto" is the best that this CPU runs. */
ifp_status ifp_kernels_select(const char *name, const ifp_kernels **out, ifp_error *err);

/** The index-th table that this CPU runs, best first; NULL after the last. */
const ifp_kernels *ifp_kernels_available(size_t index);

#endif
