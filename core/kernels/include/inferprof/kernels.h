/* The kernel table: made at run time for an instruction set, piece by piece. */
#ifndef INFERPROF_KERNELS_H
#define INFERPROF_KERNELS_H

#include <inferprof/isa.h>
#include <inferprof/panel.h>

/** Every ifp_tensor_type is below this. */
#define IFP_TYPE_SLOTS (IFP_TYPE_MXFP4 + 1)

/** What a product takes. Each form comes in blocks of IFP_BLOCK_COLUMNS. */
typedef enum {
    IFP_INPUT_FLOATS,
    IFP_INPUT_BYTES, /* ifp_input_block */
    IFP_INPUT_BF16S,
    IFP_INPUT_FORMS,
} ifp_input_form;

static inline size_t ifp_input_block_bytes(ifp_input_form form)
{
    if (form == IFP_INPUT_BYTES)
        return sizeof(ifp_input_block);
    return IFP_BLOCK_COLUMNS * (form == IFP_INPUT_FLOATS ? sizeof(float) : sizeof(uint16_t));
}

/** outputs[t][r] = (or +=) the sum over c of panel[r][c] * inputs[t][c], for a panel's 32 rows. */
typedef struct {
    ifp_tensor_type type;
    const void *panel; /* aligned to 32 bytes */
    size_t columns;
    const void *inputs; /* in the form that the type takes */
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

/** gate = f(gate, up), for a `count` that is a multiple of 32. */
typedef void ifp_gating(float *gate, const float *up, size_t count);

/** What one token brings to one head of a gated delta net. */
typedef struct {
    const float *query, *key; /* [size] */
    float *values;            /* [size], in whole panels; the output replaces them */
    float decay;              /* the factor of the state */
    float rate;               /* of the correction */
} ifp_delta_token;

typedef struct ifp_variant ifp_variant;
typedef void ifp_multiplier(const ifp_product *product, const ifp_variant *variant);

/** One instruction set's code for products. */
typedef struct {
    ifp_isa isa;
    const char *method; /* the name of tiles that have a fallback */
    ifp_multiplier *multiply;
    unsigned other_tile_tokens; /* worth trying beside its default; 0 for none */
    bool can_unpack;
    /* These may be NULL. A process must be permitted, and a thread enters before its products. */
    bool (*permit)(void);
    void (*enter)(void);
    void (*leave)(void);
} ifp_tiles;

/** A way to do a product. All that a table offers for one type give the same bits. */
struct ifp_variant {
    const ifp_tiles *tiles;
    /* For one token: */
    unsigned prefetch_level; /* the cache that weights are fetched into: 1 or 2 */
    unsigned prefetch_bytes; /* how far ahead */
    /* For more: */
    bool unpacks;         /* 16-bit floats once, rather than again for each tile */
    unsigned tile_tokens; /* the most in a register tile */
    /* Set if `tiles` need many tokens. These then do what they leave, and the fields above are for
     * them. */
    const ifp_tiles *fallback;
};

/** One token waits for memory, and more for arithmetic, so each has a variant of its own. */
typedef enum {
    IFP_ONE_TOKEN,
    IFP_MANY_TOKENS,
    IFP_REGIMES,
} ifp_regime;

/** All that depends on the weights' type. */
typedef struct {
    /* As ifp_panel_pack() and ifp_panel_unpack_row(). A panel's size is the same in any layout. */
    void (*pack)(const ifp_type_info *type, const void *rows, size_t row_count, size_t columns,
                 void *panel);
    void (*unpack_row)(const ifp_type_info *type, const void *panel, size_t row, size_t columns,
                       float *values);
    ifp_input_form inputs;
    ifp_variant variants[IFP_REGIMES];
    ifp_variant offers[4]; /* one for each kind of tiles that reads this layout */
    size_t offer_count;
} ifp_type_kernels;

typedef struct {
    ifp_isa isa;
    ifp_type_kernels types[IFP_TYPE_SLOTS];
    ifp_variant attention; /* for F16 panels as panel.h lays them out, and float inputs */
    /* Make each form of inputs. */
    void (*convert[IFP_INPUT_FORMS])(const float *values, void *blocks, size_t block_count);
    const ifp_tiles *to_enter; /* those of the variants in use that need it; else NULL */

    void (*rms_norm)(const float *values, const float *weights, float epsilon, float *out,
                     size_t count);
    ifp_gating *swiglu, *geglu, *clamped_swiglu; /* as layer.h defines them */
    ifp_gating *sigmoid_gate;                    /* sigmoid(gate) * up */
    /* values = cap * tanh(values / cap); `count` is a multiple of 32. */
    void (*soft_cap)(float *values, float cap, size_t count);
    float (*dot)(const float *a, const float *b, size_t count);
    /* out = silu(the sum of the rows of inputs * weights), both [rows][count], in whole panels. */
    void (*convolve)(const float *inputs, const float *weights, size_t rows, float *out,
                     size_t count);
    /* Takes tokens in turn through a head's state, [panels of the values][size][32], as layer.h's
     * delta net does. The bits do not depend on how the tokens are divided among calls. */
    void (*delta_rule)(float *state, size_t size, const ifp_delta_token *tokens, size_t count);
    /* Rotates the 16 adjacent pairs of one panel's outputs: v[i] = v[i] cos[i] + v[i^1] sin[i]. */
    void (*rotate)(float *values, const float *cosines, const float *sines);
    /* Narrows one panel's outputs to IEEE half. */
    void (*to_half)(const float *values, uint16_t *halves);
    /* scores = exp(scores - max), unnormalised. May overwrite up to the next multiple of 32. */
    ifp_softmax_part (*softmax)(float *scores, size_t count);
    /* into = into * keep + from * take; `count` is a multiple of 32. */
    void (*blend)(float *into, float keep, const float *from, float take, size_t count);
} ifp_kernels;

/** `isa` must run here, and have a name. */
void ifp_kernels_make(ifp_isa isa, ifp_kernels *out);

/** `tiles` may be NULL. */
static inline void ifp_tiles_enter(const ifp_tiles *tiles)
{
    if (tiles && tiles->enter)
        tiles->enter();
}

static inline void ifp_tiles_leave(const ifp_tiles *tiles)
{
    if (tiles && tiles->leave)
        tiles->leave();
}

static inline void ifp_multiply_as(const ifp_variant *variant, const ifp_product *product)
{
    variant->tiles->multiply(product, variant);
}

static inline void ifp_multiply(const ifp_kernels *kernels, const ifp_product *product)
{
    ifp_regime regime = product->tokens > 1 ? IFP_MANY_TOKENS : IFP_ONE_TOKEN;
    ifp_multiply_as(&kernels->types[product->type].variants[regime], product);
}

#endif
