/* One of the program's contexts: the graphs of one scheduler, which run one after another. */
#ifndef PROBES_GGML_HOOKS_CONTEXT_H
#define PROBES_GGML_HOOKS_CONTEXT_H

#include "batches.h"
#include "benchmarks.h"

typedef struct {
    /* Under the list's lock. */
    const void *scheduler; /* NULL for graphs that come without one */
    bool is_taken, is_vacant;

    size_t slot;   /* for its runs */
    void *library; /* its copy of ggml */
    const char *(*backend_name)(const void *backend);
    char unknown_layout[SHARED_NOTE_BYTES];
    hook_reporter reporter;

    /* Of the pass that is open, or was last. */
    bool pass_is_open;
    uint64_t tokens, pass_start;
    uint64_t decoded_tokens; /* those that are their sequence's next */
    size_t seen_nodes, next_node;
    unsigned busy_kernel; /* of a back end that may still be at work; else 0 */
    bool ended_on_cpu;
    bool is_unread;    /* it has several tokens, and the program has not waited for their results */
    uint64_t call_end; /* when its llama_decode() returned */

    uint64_t mixed_tokens; /* that decode beside a prompt, in passes still to come */

    bool has_run;
    cache_history cache;
    hook_batch batch;
} hook_context;

/**
 * Takes the scheduler's context for the calling thread. If there is none and a `library` is given,
 * makes one. NULL if there are too many.
 */
hook_context *ifp_context_take(const void *scheduler, void *library);
/** False if another thread has it, or its scheduler is gone. */
bool ifp_context_retake(hook_context *context);
/** One that `is_vacant` has lost its scheduler, and serves the next with the same probes. */
void ifp_context_give_back(hook_context *context, bool is_vacant);

/** For the child of a fork, which must leave its parent's probes alone. */
void ifp_contexts_forget(void);

#endif
