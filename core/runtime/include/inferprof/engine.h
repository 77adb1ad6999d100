/* The forward pass. An engine belongs to a team, and only that team's `lead` may call it. */
#ifndef INFERPROF_ENGINE_H
#define INFERPROF_ENGINE_H

#include <inferprof/model.h>
#include <inferprof/team.h>

#define IFP_MAX_CONTEXT (1 << 24)
#define IFP_MAX_SEQUENCES 4096
#define IFP_MAX_BATCH 65536

typedef struct ifp_engine ifp_engine;

/**
 * Packed weights that several engines read. Each packs a part of them as it is created, so none may
 * run a pass until all have been. The caller owns the pages.
 */
typedef struct {
    void *pages;  /* from ifp_pages_alloc(); NULL for an engine that keeps its own */
    size_t bytes; /* ifp_engine_plan.weight_bytes */
    unsigned sharer, sharers;
    unsigned threads; /* the team size that they are laid out for; the same for all sharers */
} ifp_weight_copy;

/** An engine on a GPU has a team of one thread, and no ifp_weight_copy. */
typedef struct {
    bool used;
    unsigned gpu_index; /* as in gpu_info.h */
    unsigned sharers;   /* engines like this one that have yet to load onto the GPU; 0 for 1 */
} ifp_gpu_choice;

typedef struct {
    const char *isa;  /* as for ifp_isa_find() */
    size_t sequences; /* that the KV cache holds */
    size_t context;   /* tokens in each of them */
    size_t batch;     /* the most tokens in one pass */
    size_t outputs;   /* the most tokens of one pass that ask for logits */
    /* The context that the user set, by which LongRoPE chooses its factors; 0 for `context`. */
    size_t stated_context;
    bool marks; /* room for ifp_engine_mark() */
    ifp_weight_copy weights;
    ifp_gpu_choice gpu;
} ifp_engine_options;

/** For a GPU, `isa` is "cuda" and the sizes are of the GPU's memory. */
typedef struct {
    const char *isa;
    uint64_t weight_bytes;
    uint64_t cache_bytes;
    uint64_t buffer_bytes;
} ifp_engine_plan;

/**
 * Checks the options, and that the memory is there, without allocating it. The first time that a
 * GPU is named, here or in creating an engine, it must also match the CPU on a tiny model.
 */
ifp_status ifp_engine_check(const ifp_model *model, const ifp_engine_options *options,
                            unsigned threads, ifp_engine_plan *out, ifp_error *err);

/** Adds the cache and the buffers, without wrapping. */
void ifp_engine_plan_add(ifp_engine_plan *total, const ifp_engine_plan *plan);

/** Checks the memory for several engines with `threads` in all; or for all but their weights. */
ifp_status ifp_engine_check_total(const ifp_engine_plan *total, unsigned threads, ifp_error *err);
ifp_status ifp_engine_check_capacity(const ifp_engine_plan *total, ifp_error *err);

/** Loads the weights on the team's threads. `model` is not used afterwards. */
ifp_status ifp_engine_create(ifp_team *team, const ifp_model *model,
                             const ifp_engine_options *options, ifp_engine **out, ifp_error *err);
void ifp_engine_destroy(ifp_engine *engine);

typedef void ifp_variant_listener(void *context, const char *key, const char *value);

/** Says, as settings, which variants of the products an engine on the CPU uses. */
void ifp_engine_describe_variants(const ifp_engine *engine, ifp_variant_listener *put,
                                  void *context);

/**
 * Keeps the weights and the kernels, and replaces the KV cache with an empty one for these options.
 * After a failure the engine takes no batch until it has been resized.
 */
ifp_status ifp_engine_resize(ifp_engine *engine, const ifp_engine_options *options,
                             ifp_engine_plan *out, ifp_error *err);

/** Frees the KV cache until the next resize. Unless `options` is NULL, it plans one for them. */
ifp_status ifp_engine_vacate(ifp_engine *engine, const ifp_engine_options *options,
                             ifp_engine_plan *out, ifp_error *err);

typedef struct {
    ifp_token token;
    uint32_t sequence; /* the token goes at this sequence's end */
    bool wants_logits;
} ifp_batch_token;

/**
 * One pass over the model, without allocating. Sequences may be mixed in any order. A token's
 * logits on the CPU are the same, bit for bit, whatever the thread count and whatever else is in
 * the batch. On failure the sequences are as they were. A GPU fails if its logits are not finite.
 */
ifp_status ifp_engine_forward(ifp_engine *engine, const ifp_batch_token *tokens, size_t count,
                              ifp_error *err);

/**
 * Fails if the last pass had a key or value too large for the KV cache. Its logits, and all later
 * ones of that sequence, are then wrong; its time is not.
 */
ifp_status ifp_engine_check_range(const ifp_engine *engine, ifp_error *err);

/** [vocab_size], for the index-th token of the last pass that wanted them; else NULL. */
const float *ifp_engine_logits(const ifp_engine *engine, size_t index);

/**
 * For each token of the last pass that wanted logits, minus the logarithm of the probability that
 * they give to its target, which is in the vocabulary. This uses up the logits.
 */
void ifp_engine_score(ifp_engine *engine, const ifp_token *targets, double *surprisals);

/** Makes the sequences from 1 to count - 1 copies of sequence 0. */
ifp_status ifp_engine_fan_out(ifp_engine *engine, size_t count, ifp_error *err);

/**
 * Forgets all but the first `length` tokens of a sequence, and returns how many it then has. A
 * recurrent layer, or one that keeps only its window, cannot go back: with such a layer the
 * sequence returns to its mark, or else to 0, and the caller feeds it the rest again.
 */
size_t ifp_engine_truncate(ifp_engine *engine, size_t sequence, size_t length);

/**
 * Marks sequence 0's present length as one that it can return to, if the options left room. It says
 * whether that took a copy, as each return then will.
 */
bool ifp_engine_mark(ifp_engine *engine);

#endif
