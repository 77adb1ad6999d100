/* Turns the program's calls into phases and passes. A pass is one graph of the scheduler's. */
#ifndef PROBES_GGML_HOOKS_PASSES_H
#define PROBES_GGML_HOOKS_PASSES_H

#include "context.h"

/** The one whose pass the calling thread is in; NULL if there is none. */
hook_context *ifp_pass_context(void);

/** False if the graph is not followed. `scheduler` may be NULL. */
bool ifp_pass_begin(const void *scheduler, void *library, const void *cgraph);
/** The graph has run, or is left to run on a device. */
void ifp_pass_leave(bool succeeded);
/** Accounts for the time until now, in which none of the graph's parts ran on the CPU. */
void ifp_pass_catch_up(hook_context *context);

/** `batch` lasts until the return. `slots` is the context's limit on sequences, or 0. */
void ifp_on_decode(const llama_batch_head *batch, uint32_t slots);
void ifp_on_decode_return(bool succeeded);
void ifp_on_synchronized(const void *scheduler);
void ifp_on_scheduler_free(const void *scheduler);
/** `erases_data` is llama_memory_clear()'s second argument. */
void ifp_on_cache_clear(bool erases_data);
void ifp_on_cache_save(void);
void ifp_on_cache_restore(void);
void ifp_on_model_open(void);
void ifp_on_graph_reserved(void);

/** For the child of a fork. */
void ifp_passes_forget(void);

#endif
