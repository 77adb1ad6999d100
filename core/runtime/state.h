/* An engine's state. Everything is allocated when it is created; a pass only fills it in. */
#ifndef RUNTIME_STATE_H
#define RUNTIME_STATE_H

#include "cache.h"
#include "rows.h"
#include "weights.h"

#include <inferprof/engine.h>
#include <inferprof/kernels.h>
#include <stdatomic.h>

/* Up to this many tokens, each thread prepares a product's inputs for itself, which is cheaper
 * than dividing that work and meeting at one more barrier. */
#define IFP_FEW_TOKENS 4
/* A work item multiplies one unit by at most this many tokens: whole tiles on every ISA. */
#define IFP_ITEM_TOKENS 96
/* Attention takes consecutive tokens together, up to about this many query heads in all. */
#define IFP_ATTENTION_ROWS 48

/* A delta net's head takes this many tokens at a time through each panel of its state. */
#define IFP_DELTA_TOKENS 32

#define IFP_NO_INDEX UINT32_MAX

typedef struct {
    ifp_token token;
    uint32_t sequence;
    uint32_t position;
    uint32_t batch_index;
    uint32_t output_index; /* among the tokens that want logits, or IFP_NO_INDEX */
    uint32_t next;         /* the batch index of its sequence's next token, or IFP_NO_INDEX */
} ifp_placed_token;

/** Consecutive positions of one sequence, which attention handles together. */
typedef struct {
    size_t first;
    size_t count;
} ifp_token_run;

/** The tokens that go through a part of a pass. */
typedef struct {
    ifp_placed_token *tokens;
    size_t count;
    ifp_token_run *runs;
    size_t run_count;
    ifp_float_rows residual; /* [count][width] */
} ifp_token_set;

/** Attention over some positions, for several query heads, not yet divided by the sums. */
typedef struct {
    ifp_softmax_part *weights; /* [rows] */
    float *values;             /* [rows][padded_head] */
} ifp_attention_part;

/** One thread's own. */
typedef struct {
    ifp_inputs inputs; /* [IFP_FEW_TOKENS] */
    float *tiles[2];   /* [IFP_ITEM_TOKENS][32]; the first is as wide as any unit */
    float *queries;    /* [rows][padded_head] */
    float *scores;     /* [rows][IFP_CHUNK_POSITIONS] */
    ifp_attention_part chunk;
    ifp_attention_part total;
    float *unmixed; /* [kernel - 1 + IFP_DELTA_TOKENS][q, k, v][padded_head] of a delta net */
    float *mixed;   /* [IFP_DELTA_TOKENS] of the same, after its convolution */
} ifp_scratch;

typedef struct ifp_expert_buffers ifp_expert_buffers;
typedef struct ifp_device ifp_device;
typedef struct ifp_on_gpu ifp_on_gpu;

/** On a GPU, the weights, the cache and the buffers are unused, but for `lengths` and `logits`. */
struct ifp_engine {
    ifp_team *team;
    const ifp_device *device;
    ifp_on_gpu *on_gpu; /* NULL on the CPU */
    ifp_kernels kernels;
    const char *variant_origin; /* in words */
    ifp_model_config config;
    size_t sliding_window; /* the model's */
    ifp_engine_options options;
    size_t run_tokens; /* the most in an ifp_token_run */

    ifp_weights weights;
    ifp_cache cache;
    uint32_t *lengths;    /* [sequences] */
    atomic_uint overflow; /* 1 + the first layer that overflowed the cache in the last pass, or 0 */

    ifp_token_set all;
    ifp_token_set outputs; /* after the last layer that caches, only these go on */
    uint32_t *firsts;      /* the batch index of the first token of each sequence in the pass */
    size_t first_count;
    uint32_t *earliest;            /* [sequences], for finding those */
    ifp_float_rows cosines, sines; /* [batch], as rotation.h has them */
    ifp_float_rows layer_inputs;   /* [batch][layers][their width] */
    ifp_float_rows projected;      /* [batch][mixer_in's parts], but for keys and values */
    ifp_float_rows attended;       /* [batch][heads * head_size], from either kind of mixer */
    ifp_float_rows branch;         /* [batch][width], a result that awaits its norm */
    ifp_float_rows second_branch;  /* likewise, beside the FFN's */
    float *ffn_gates;              /* [batch], the factors of a shared expert */
    ifp_inputs inputs;             /* [batch], for more than a few tokens */
    ifp_inputs hidden;             /* [batch][ffn_width] */
    ifp_expert_buffers *experts;   /* NULL if no layer has any */
    ifp_float_rows logits;         /* [outputs][vocab_size] */
    ifp_attention_part parts;      /* a row for each head and chunk, when chunks are shared out */
    atomic_uint *parts_done;       /* [sequences][kv_heads] */
    ifp_scratch *scratch;          /* [threads] */

    char *buffers;
    size_t buffer_bytes;
};

/** How many tokens of a run a layer's attention takes together. */
static inline size_t ifp_attention_tokens(const ifp_attention *attention)
{
    return ifp_max_size(1, IFP_ATTENTION_ROWS / (attention->heads / attention->kv_heads));
}

/** Points the engine's buffers into `memory`, and returns their size. NULL only measures. */
size_t ifp_buffers_lay_out(ifp_engine *engine, unsigned threads, char *memory);

/** The forward pass: a job whose context is the engine. */
void ifp_forward(ifp_worker *worker, void *context);

#endif
