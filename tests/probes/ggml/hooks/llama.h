/*
 * A stand-in for ggml's scheduler and for llama.cpp, on top of those for ggml. Each function calls
 * the next from another file, so that no compiler binds the call early.
 */
#ifndef TESTS_GGML_HOOKS_LLAMA_H
#define TESTS_GGML_HOOKS_LLAMA_H

#include "layout.h"

#define DEVICE_NS 20000000 /* that another back end takes for its part of a graph */
#define SLOTS 4

typedef struct {
    const char *name;
    int threads;
} test_backend;

/** Also the scheduler. The other back end has the second half of each graph, if it has a name. */
typedef struct {
    test_backend cpu, other;
    int micro_batch;
    bool is_pending; /* the other is a device, and still at work */
} test_context;

/** A `llama_batch`, with the number of its sequences in the padding. */
typedef struct {
    int32_t tokens, sequences;
    const void *token_ids, *embeddings;
    const int32_t *positions, *sequence_counts;
    const int32_t *const *sequence_ids;
    const int8_t *outputs;
} test_batch;

EXPORTED const char *ggml_backend_name(const test_backend *backend);
EXPORTED int ggml_backend_graph_compute_async(test_backend *backend, stand_in_graph *graph);
EXPORTED int ggml_backend_sched_graph_compute_async(test_context *context, stand_in_graph *graph);
EXPORTED void ggml_backend_sched_synchronize(test_context *context);
EXPORTED void ggml_backend_sched_free(test_context *context);
EXPORTED int32_t llama_decode(test_context *context, test_batch batch);
EXPORTED uint32_t llama_n_seq_max(const test_context *context);
EXPORTED void llama_memory_clear(test_context *context, bool erases_data);

/* For a script, whose own calls by name would pass the probes by. */
EXPORTED test_context *test_open(const char *other_backend, int micro_batch);
EXPORTED int test_decode(test_context *context, int threads, int tokens, int sequences);
/** Part of a prompt, whose results nobody waits for. */
EXPORTED int test_queue(test_context *context, int tokens);
/** A server's batch, of up to 64 tokens. Its graph has as many tokens for each sequence. */
EXPORTED int test_serve(test_context *context, int tokens, int sequences, const int32_t *ids,
                        const int32_t *positions, const int8_t *outputs);
/** The same, without waiting for its results. */
EXPORTED int test_queue_batch(test_context *context, int tokens, int sequences, const int32_t *ids,
                              const int32_t *positions, const int8_t *outputs);
/** The same as a graph alone, as from a program that has llama.cpp linked in. */
EXPORTED int test_serve_graph(test_context *context, int tokens, int sequences, const int32_t *ids,
                              const int32_t *positions, const int8_t *outputs);
EXPORTED void test_clear(test_context *context, bool erases_data);
EXPORTED void test_close(test_context *context);

#endif
