/* Small models, and a trial: one sequence of tokens through an engine, in some way of batching. */
#ifndef TESTS_RUNTIME_TRIAL_H
#define TESTS_RUNTIME_TRIAL_H

#include "support.h"

#include <inferprof/checked.h>
#include <inferprof/engine.h>
#include <inferprof/kernels.h>
#include <inferprof/probe.h>

/* Past two chunks of the cache and two work items of tokens. */
#define TOKENS 270
#define VOCAB 301

#define CONFIG(w, ffn, h, kv, head, rope, scale)                                                   \
    {                                                                                              \
        .layers = 2, .width = (w), .ffn_width = (ffn), .heads = (h), .kv_heads = (kv),             \
        .head_size = (head), .rope_size = (rope), .vocab_size = VOCAB, .train_context = 512,       \
        .rms_epsilon = 1e-5F, .rope_base = 10000, .rope_scale = (scale)                            \
    }

extern const ifp_shape grouped;

/** One of the tiny shapes that synth: knows, with our vocabulary. */
ifp_shape tiny(const char *name);

/** The caller closes it. */
ifp_model *open_shape(const ifp_shape *shape, ifp_tensor_type type);

extern ifp_token tokens[TOKENS];

/** The set-up of a group of tests. */
int make_tokens(void **state);

/** While it is set, engines get this table. */
extern const ifp_kernels *stand_in;

typedef struct {
    const ifp_model *model;
    const int *nodes;
    const char *isa;
    unsigned threads, batch_threads;
    size_t batch;      /* tokens of the sequence under test in each pass */
    size_t every;      /* one in this many wants logits; 0 for all */
    size_t bystanders; /* other sequences, mixed into each pass */
    const ifp_observer *observer;
    ifp_probe *probe;
    float *logits; /* [TOKENS][VOCAB]; zero where not wanted */
} trial;

/** Returns the logits, which the caller frees. */
float *run_trial(trial t);

#endif
