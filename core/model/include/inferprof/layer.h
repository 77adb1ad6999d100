/*
 * What a layer computes, in terms that no architecture owns. The CPU's pass, the GPU's and the cost
 * model all read this.
 *
 * Notation: x is a token's residual vector, of the model's width. norm(v, g) is
 * v / sqrt(mean(v * v) + rms_epsilon) * g, and norm(v) the same without g. A matrix is
 * [outputs][inputs], and a vector has one row. A tensor marked "optional" is NULL where the step
 * that uses it is left out. Any tensor may be a view of some rows of a fused one, which only
 * ifp_model_read_rows() needs to know.
 */
#ifndef INFERPROF_LAYER_H
#define INFERPROF_LAYER_H

#include <inferprof/tensor.h>
#include <stdbool.h>

#define IFP_MAX_ROPES 2
#define IFP_MAX_EXPERTS 1024
#define IFP_MAX_EXPERTS_USED 32
#define IFP_MAX_CONVOLUTION 8

/**
 * A rotary position embedding. Pair i of a head turns by position * base^(-2i / size) / d[i], and
 * its cosine and sine are both multiplied by `gain`. ifp_rope_divisors() works out d from the
 * members after `gain`, so a pass needs none of those.
 */
typedef struct {
    size_t size; /* so many of a head's first values rotate: even, and may be 0 */
    bool halves; /* pair i is values i and i + size / 2, not 2i and 2i + 1 */
    float base;
    float gain;
    float scale; /* a factor of every d[i], but for YaRN's ramp */
    /* YaRN: 1 / d[i] is 1 up to pair ramp_start, 1 / scale from ramp_end, and linear between. */
    bool yarn;
    float ramp_start, ramp_end;
    const ifp_tensor *divisors;      /* [1][size / 2], a further factor of d; optional */
    const ifp_tensor *long_divisors; /* LongRoPE: replaces them for a context past the original */
    size_t original_context;
} ifp_rope;

/**
 * With h the layer's normed input, and each step done for each head:
 *
 *     q = rotate(norm(query h + query_bias, query_norm))
 *     k = rotate(norm(key h + key_bias, key_norm))
 *     v = value h + value_bias, then norm(v) if `norms_values`
 *     a = sum over the visible positions p of softmax(scale * q . k[p]) v[p]
 *     a = a * sigmoid(gate h)
 *     result = out a + out_bias
 *
 * Query head i uses key-value head i / (heads / kv_heads).
 */
typedef struct {
    size_t heads, kv_heads; /* the second divides the first */
    size_t head_size;       /* even; heads * head_size need not equal the width */
    float scale;
    size_t window; /* so many positions are visible, the token's own included; 0 for all */
    size_t rope;   /* an index into the model's ropes */
    /* The layer whose keys and values it reads: itself, or an earlier one with the same kv_heads,
     * head_size and window. Then it has no `key`, `value`, or biases or norm for them. */
    size_t cache_layer;
    bool norms_values;

    const ifp_tensor *query; /* [heads * head_size][width] */
    const ifp_tensor *key;   /* [kv_heads * head_size][width] */
    const ifp_tensor *value; /* likewise; if NULL, v starts as key h, before its norm and turn */
    const ifp_tensor *gate;  /* as `query`; optional */
    const ifp_tensor *out;   /* [width][heads * head_size] */
    const ifp_tensor *query_bias, *key_bias, *value_bias; /* optional, but all three or none */
    const ifp_tensor *out_bias;                           /* optional */
    /* [1][head_size], then a multiple of 32; optional, but a layer with keys has both or none */
    const ifp_tensor *query_norm, *key_norm;
    /* [1][heads]; optional. One more score in a head's softmax, not scaled, whose value is 0. */
    const ifp_tensor *sinks;
} ifp_attention;

/**
 * A gated delta net. With h the layer's normed input and d the head size:
 *
 *     c[t] = qkv h, for the token at position t; 0 before the sequence's start
 *     [q, k, v] = silu(sum over j of convolution[channel][j] * c[t - (kernel - 1) + j][channel])
 *     each head of q and of k is divided by max(its length, rms_epsilon), and q also by sqrt(d)
 *
 * Value head i uses head i % key_heads of q and k, and has a d x d state S that starts as 0:
 *
 *     S = S * exp(decay[i] * softplus((alpha h)[i] + alpha_bias[i]))
 *     S = S + k (sigmoid((beta h)[i]) * (v - S^T k))^T
 *     o = norm(S^T q, norm) * silu(head i of gate h)
 *     result = out o
 */
typedef struct {
    size_t key_heads, value_heads; /* the first divides the second */
    size_t head_size;              /* a multiple of 16 */
    size_t kernel;                 /* from 2 to IFP_MAX_CONVOLUTION */

    const ifp_tensor *qkv;          /* [channels][width]: (2 * key_heads + value_heads) * d rows */
    const ifp_tensor *convolution;  /* [channels][kernel] */
    const ifp_tensor *gate;         /* [value_heads * d][width] */
    const ifp_tensor *alpha, *beta; /* [value_heads][width] */
    const ifp_tensor *alpha_bias, *decay; /* [1][value_heads]; a decay is negative */
    const ifp_tensor *norm;               /* [1][d] */
    const ifp_tensor *out;                /* [width][value_heads * d] */
} ifp_delta_net;

/** act(g, u), where g comes from a `gate` matrix and u from an `up` matrix. */
typedef enum {
    IFP_ACTIVATION_SWIGLU, /* g * sigmoid(g) * u */
    IFP_ACTIVATION_GEGLU,  /* g / 2 * (1 + tanh(sqrt(2 / pi) * (g + 0.044715 g^3))) * u */
    /* g = min(g, LIMIT) and u is held to +-LIMIT; then g * sigmoid(SLOPE * g) * (u + 1) */
    IFP_ACTIVATION_CLAMPED_SWIGLU,
} ifp_activation;

#define IFP_CLAMPED_SWIGLU_LIMIT 7.0F
#define IFP_CLAMPED_SWIGLU_SLOPE 1.702F

/**
 * The feed-forward network that every token takes. Beside experts, it is the shared expert.
 *
 *     result = norm(down act(gate h, up h) * sigmoid(output_gate . h), post_norm)
 */
typedef struct {
    size_t width;                  /* 0 if the layer has none */
    const ifp_tensor *gate, *up;   /* [this width][the model's] */
    const ifp_tensor *down;        /* [the model's width][this] */
    const ifp_tensor *output_gate; /* [1][the model's width]; optional, and only beside experts */
    const ifp_tensor *post_norm;   /* likewise */
} ifp_ffn;

/** How a router's logits become scores. The values are GGUF's. */
typedef enum {
    IFP_ROUTING_SOFTMAX = 1,        /* over all experts */
    IFP_ROUTING_SIGMOID = 2,        /* of each */
    IFP_ROUTING_SOFTMAX_CHOSEN = 3, /* the logits are the scores; softmax follows the choice */
} ifp_routing;

#define IFP_LEAST_WEIGHT_SUM 0x1p-14F

/**
 * A mixture of experts. Its input h is norm(x, norm) if it has that, else the same as the FFN's.
 *
 *  1. logits = router r + router_bias, where r is h, or norm(x, router_norm) / sqrt(the model's
 *     width) if it has that. `routing` makes them scores.
 *  2. An expert's merit is its score + choice_bias. With several groups, of count / groups
 *     consecutive experts each, only those in the `groups_used` best groups can be chosen, by the
 *     sum of a group's two greatest merits. The `used` of greatest merit are chosen.
 *  3. Their weights are their scores, without choice_bias. If it `renormalizes`, they are divided
 *     by max(their sum, IFP_LEAST_WEIGHT_SUM). Then they are multiplied by weight_scale.
 *  4. Expert e gives down[e] act(gate[e] h + gate_bias[e], up[e] h + up_bias[e]) * down_scales[e]
 *     + down_bias[e].
 *  5. result = norm(the weighted sum, in order of merit, post_norm)
 */
typedef struct {
    size_t count; /* 0 if the layer has none */
    size_t used;
    size_t width; /* of one expert */
    ifp_routing routing;
    size_t groups, groups_used; /* 1 and 1 without groups */
    bool renormalizes;
    float weight_scale;

    const ifp_tensor *router;                         /* [count][the model's width] */
    const ifp_tensor *router_bias, *choice_bias;      /* [1][count]; optional */
    const ifp_tensor *norm, *router_norm, *post_norm; /* [1][the model's width]; optional */
    /* The experts' matrices follow one another: expert e's starts at row e * rows / count. */
    const ifp_tensor *gate, *up;           /* [count * this width][the model's] */
    const ifp_tensor *down;                /* [count * the model's width][this] */
    const ifp_tensor *gate_bias, *up_bias; /* [count][this width]; optional, but both or none */
    const ifp_tensor *down_bias;           /* [count][the model's width]; optional */
    const ifp_tensor *down_scales;         /* [1][count]; optional */
} ifp_experts;

/**
 * Per-layer embeddings: a further input of `width` values to each layer. With x the token's
 * embedding after its scale, layer i takes slice i of `table`'s row and of the product:
 *
 *     e[i] = (table[token][i] * sqrt(width) +
 *             norm((projection x)[i] / sqrt(the model's width), norm)) / sqrt(2)
 */
typedef struct {
    size_t width;                 /* 0 if the model has none */
    const ifp_tensor *table;      /* [vocab_size][layers * width] */
    const ifp_tensor *projection; /* [layers * width][the model's width] */
    const ifp_tensor *norm;       /* [1][width] */
} ifp_layer_embeddings;

/** How layer i takes that input: result = norm(out geglu(gate x, e[i]), post_norm) */
typedef struct {
    const ifp_tensor *gate;      /* [their width][the model's]; NULL without them */
    const ifp_tensor *out;       /* [the model's width][theirs] */
    const ifp_tensor *post_norm; /* [1][the model's width] */
} ifp_layer_input;

typedef enum {
    IFP_MIXER_ATTENTION,
    IFP_MIXER_DELTA_NET,
} ifp_mixer;

/**
 *     x = x + residual_scale * norm(mixer(norm(x, mixer_norm)), mixer_post_norm)
 *     h = norm(x, ffn_norm)
 *     x = x + residual_scale * norm(ffn(h) + experts(h), ffn_post_norm)
 *     x = x + input(x)
 *     x = x * output_scale
 */
typedef struct {
    ifp_mixer mixer; /* which of the next two it has; the other is all zeros */
    ifp_attention attention;
    ifp_delta_net delta_net;
    ifp_activation activation; /* of the FFN and the experts */
    ifp_ffn ffn;
    ifp_experts experts;
    ifp_layer_input input;
    float residual_scale;

    const ifp_tensor *mixer_norm, *ffn_norm;           /* [1][width] */
    const ifp_tensor *mixer_post_norm, *ffn_post_norm; /* [1][width]; optional */
    const ifp_tensor *output_scale;                    /* [1][1]; optional */
} ifp_layer;

/**
 * What a model may have beyond the plainest kind. That has the same full attention in every layer,
 * with one rope whose gain is 1, a scale of 1 / sqrt(head_size) and at most biases and norms of q,
 * k and v; the same SwiGLU FFN in every layer; and no other norm or scale.
 */
typedef enum {
    IFP_FEATURE_EXPERTS = 1 << 0,
    IFP_FEATURE_SHARED_EXPERT = 1 << 1, /* an FFN beside them, with or without its output_gate */
    IFP_FEATURE_EXPERT_NORMS = 1 << 2,  /* the experts' three norms, and the FFN's post_norm */
    IFP_FEATURE_DELTA_NET = 1 << 3,
    IFP_FEATURE_WINDOW = 1 << 4,
    IFP_FEATURE_SINKS = 1 << 5,
    IFP_FEATURE_ATTENTION_GATE = 1 << 6,
    IFP_FEATURE_ATTENTION_SCALE = 1 << 7,
    IFP_FEATURE_OUTPUT_BIAS = 1 << 8,
    IFP_FEATURE_VALUE_NORM = 1 << 9,
    IFP_FEATURE_VALUES_FROM_KEYS = 1 << 10,
    IFP_FEATURE_SHARED_CACHE = 1 << 11,
    IFP_FEATURE_ROPE_SCALING = 1 << 12,   /* YaRN, LongRoPE, a gain, or no rotation at all */
    IFP_FEATURE_UNEQUAL_LAYERS = 1 << 13, /* in their heads, ropes or FFN's width */
    IFP_FEATURE_POST_NORMS = 1 << 14,
    IFP_FEATURE_GEGLU = 1 << 15,
    IFP_FEATURE_CLAMPED_SWIGLU = 1 << 16,
    IFP_FEATURE_SCALES = 1 << 17, /* of the embedding, a residual, a layer's output or the logits */
    IFP_FEATURE_LOGIT_CAP = 1 << 18,
    IFP_FEATURE_SUPPRESSED_TOKENS = 1 << 19,
    IFP_FEATURE_LAYER_EMBEDDINGS = 1 << 20,
} ifp_feature;

#endif
