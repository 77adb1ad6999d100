/* The steps of a pass. All members call each one, and it returns when its work is done. */
#ifndef RUNTIME_STEPS_H
#define RUNTIME_STEPS_H

#include "state.h"

/** One member's view of a pass. */
typedef struct {
    const ifp_engine *engine;
    ifp_worker *worker;
    const ifp_scratch *scratch;
    atomic_uint *overflow; /* the engine's */
    const ifp_token_set *set;
    const ifp_token_set *projected; /* whose rows the engine's `projected` holds */
    int layer;
    const ifp_layer_weights *weights; /* that layer's */
} ifp_pass;

/** Where results go: rows = (or +=) scale * result, and times a token's factor if there are any. */
typedef struct {
    ifp_float_rows rows;
    float scale;
    bool accumulate;
    const float *factors;
} ifp_target;

static inline ifp_target ifp_replacing(ifp_float_rows rows)
{
    return (ifp_target){.rows = rows, .scale = 1};
}

/** Where one of mixer_in's parts starts in a row of `projected`. */
static inline float *ifp_projected_part(const ifp_pass *pass, size_t row, unsigned part)
{
    size_t panels = 0;
    while (part-- > 0)
        panels += pass->weights->mixer_in.parts[part].panel_count;
    return ifp_rows_from(pass->engine->projected, row, panels).values;
}

/** Fills the residual from the embedding, and each token's rotations from its position. */
void ifp_step_embed(const ifp_pass *pass);

/** Turns the product in `layer_inputs` into the per-layer embeddings. */
void ifp_step_layer_embeddings(const ifp_pass *pass);

/**
 * Makes a projection's inputs from `source`, normalised if there are `norm_weights`. For a few
 * tokens this is no step of its own, but the start of the next one, which alone may use them.
 */
ifp_inputs ifp_step_prepare(const ifp_pass *pass, const ifp_projection *projection,
                            ifp_float_rows source, const float *norm_weights);

/** A plain product. The parts' outputs follow one another, each from a new panel. */
void ifp_step_project(const ifp_pass *pass, ifp_step step, const ifp_projection *projection,
                      ifp_inputs inputs, ifp_target target);

/** Fills `projected` with the rotated queries and any gates, and stores the keys and values. */
void ifp_step_qkv(const ifp_pass *pass, ifp_inputs inputs);

/** These two fill `attended` from `projected`. */
void ifp_step_attention(const ifp_pass *pass);
void ifp_step_recurrent(const ifp_pass *pass);

/** Fills `hidden`, in the form that `down` takes, and `ffn_gates` if the FFN has such a gate. */
void ifp_step_gate_up(const ifp_pass *pass, ifp_inputs inputs);

/** The router's step and the experts': gives their weighted sum to a target without factors. */
void ifp_run_experts(const ifp_pass *pass, ifp_target target);

/** Fills `hidden` from the layer's slice of `layer_inputs`, in the form that `input.out` takes. */
void ifp_step_gate_input(const ifp_pass *pass, ifp_inputs inputs);

/**
 * With each norm left out where it is NULL:
 *
 *     result = norm(branch, first_norm), and + norm(second_branch, second_norm) if there are two
 *     residual = (residual + scale * norm(result, norm)) * output_scale
 */
typedef struct {
    bool two_branches;
    const float *first_norm, *second_norm, *norm;
    float scale;
    const float *output_scale; /* NULL for 1 */
} ifp_join;

void ifp_step_join(const ifp_pass *pass, const ifp_join *join);

void ifp_step_logits(const ifp_pass *pass, ifp_inputs inputs);

#endif
