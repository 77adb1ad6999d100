/*
 * All that the library exports of ggml and llama.cpp. It does nothing until one of these is called,
 * prints nothing, and without a recorder only passes each call on. Like the sampling library it
 * needs no symbol that only glibc has: see preload/preload.h.
 */
#include "node_hooks.h"
#include "passes.h"
#include "preload/interpose.h"
#include "run.h"
#include "spans/channel.h"
#include "splits.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

/* A program that looks one of these up may find ours where there is no other. */
#define FAILED (-1)
#define FIND_REAL(name) ifp_find_real(name, __builtin_return_address(0))
#define CONTEXT_DECODE "_ZN13llama_context6decodeERK11llama_batch"

/* A `llama_batch` is passed in memory, and has 56 to 72 bytes. What follows it is only copied. */
typedef struct {
    llama_batch_head head;
    void *rest[9];
} any_batch;

typedef struct {
    bool no_alloc;
    void *context;
} gguf_options;

typedef int compute_function(void *, void *);
typedef void scheduler_function(void *);
typedef bool reserve_function(void *, void *);
typedef int32_t decode_function(void *, any_batch);
typedef uint32_t slots_function(void *);
typedef void clear_function(void *, bool);
typedef size_t state_function(void *, void *, size_t, size_t,
                              size_t); /* some have four arguments */
typedef void *gguf_function(const char *, gguf_options);

compute_function ifp_graph_compute REPLACES("ggml_graph_compute");
compute_function ifp_backend_compute REPLACES("ggml_backend_graph_compute_async");
compute_function ifp_scheduler_compute REPLACES("ggml_backend_sched_graph_compute_async");
scheduler_function ifp_scheduler_synchronize REPLACES("ggml_backend_sched_synchronize");
scheduler_function ifp_scheduler_free REPLACES("ggml_backend_sched_free");
reserve_function ifp_scheduler_reserve REPLACES("ggml_backend_sched_reserve");
gguf_function ifp_gguf_open REPLACES("gguf_init_from_file");
decode_function ifp_llama_decode REPLACES("llama_decode");
compute_function ifp_context_decode REPLACES(CONTEXT_DECODE); /* which Python's ctypes reaches */
clear_function ifp_memory_clear REPLACES("llama_memory_clear");
scheduler_function ifp_kv_cache_clear REPLACES("llama_kv_cache_clear");
state_function ifp_state_save REPLACES("llama_state_seq_get_data");
state_function ifp_state_restore REPLACES("llama_state_seq_set_data");

static bool has_recorder;

static void forget_parent(void)
{
    ifp_passes_forget();
    ifp_contexts_forget();
    ifp_runs_forget();
    ifp_teams_forget_thread();
    ifp_node_hooks_unlock();
}

static void look_for_recorder(void)
{
    has_recorder = getenv(CHANNEL_VARIABLE) && register_at_fork &&
                   register_at_fork(NULL, NULL, forget_parent, NULL) == 0;
}

static bool is_recorded(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, look_for_recorder);
    return has_recorder;
}

__attribute__((constructor)) static void guard_children(void)
{
    int saved = errno;
    ifp_exec_prepare(glibc_version != NULL, NULL);
    errno = saved;
}

/* An operator of the program's own may run a graph inside a graph. That is part of its step. */
int ifp_graph_compute(void *cgraph, void *cplan)
{
    real_function real = FIND_REAL("ggml_graph_compute");
    if (!real.function)
        return FAILED;
    if (!is_recorded() || ifp_run_is_joined())
        return ((compute_function *)real.function)(cgraph, cplan);
    bool is_whole_pass = ifp_pass_begin(NULL, real.library, cgraph);
    hook_context *context = ifp_pass_context();
    int status = context ? ifp_compute_on_cpu(context, real, cgraph, cplan)
                         : ((compute_function *)real.function)(cgraph, cplan);
    if (is_whole_pass)
        ifp_pass_leave(status == 0);
    return status;
}

int ifp_backend_compute(void *backend, void *cgraph)
{
    real_function real = FIND_REAL("ggml_backend_graph_compute_async");
    if (!real.function)
        return FAILED;
    hook_context *context = ifp_run_is_joined() ? NULL : ifp_pass_context();
    return context ? ifp_compute_on_backend(context, real, backend, cgraph)
                   : ((compute_function *)real.function)(backend, cgraph);
}

int ifp_scheduler_compute(void *scheduler, void *cgraph)
{
    real_function real = FIND_REAL("ggml_backend_sched_graph_compute_async");
    if (!real.function)
        return FAILED;
    bool is_pass = is_recorded() && ifp_pass_begin(scheduler, real.library, cgraph);
    int status = ((compute_function *)real.function)(scheduler, cgraph);
    if (is_pass)
        ifp_pass_leave(status == 0);
    return status;
}

void ifp_scheduler_synchronize(void *scheduler)
{
    real_function real = FIND_REAL("ggml_backend_sched_synchronize");
    if (real.function)
        ((scheduler_function *)real.function)(scheduler);
    if (is_recorded())
        ifp_on_synchronized(scheduler);
}

void ifp_scheduler_free(void *scheduler)
{
    real_function real = FIND_REAL("ggml_backend_sched_free");
    if (is_recorded())
        ifp_on_scheduler_free(scheduler);
    if (real.function)
        ((scheduler_function *)real.function)(scheduler);
}

bool ifp_scheduler_reserve(void *scheduler, void *cgraph)
{
    real_function real = FIND_REAL("ggml_backend_sched_reserve");
    bool succeeded = real.function && ((reserve_function *)real.function)(scheduler, cgraph);
    ifp_on_graph_reserved();
    return succeeded;
}

void *ifp_gguf_open(const char *path, gguf_options options)
{
    real_function real = FIND_REAL("gguf_init_from_file");
    ifp_on_model_open();
    return real.function ? ((gguf_function *)real.function)(path, options) : NULL;
}

int32_t ifp_llama_decode(void *context, any_batch batch)
{
    real_function real = FIND_REAL("llama_decode");
    if (!real.function)
        return FAILED;
    slots_function *count_slots =
        is_recorded() ? (slots_function *)ifp_find_function(real.library, "llama_n_seq_max") : NULL;
    ifp_on_decode(&batch.head, count_slots ? count_slots(context) : 0);
    int32_t result = ((decode_function *)real.function)(context, batch);
    ifp_on_decode_return(result == 0);
    return result;
}

int ifp_context_decode(void *context, void *batch)
{
    real_function real = FIND_REAL(CONTEXT_DECODE);
    if (!real.function)
        return FAILED;
    ifp_on_decode(batch, 0);
    int result = ((compute_function *)real.function)(context, batch);
    ifp_on_decode_return(result == 0);
    return result;
}

void ifp_memory_clear(void *memory, bool erases_data)
{
    real_function real = FIND_REAL("llama_memory_clear");
    ifp_on_cache_clear(erases_data);
    if (real.function)
        ((clear_function *)real.function)(memory, erases_data);
}

void ifp_kv_cache_clear(void *context)
{
    real_function real = FIND_REAL("llama_kv_cache_clear");
    ifp_on_cache_clear(false);
    if (real.function)
        ((scheduler_function *)real.function)(context);
}

size_t ifp_state_save(void *context, void *data, size_t bytes, size_t sequence, size_t flags)
{
    real_function real = FIND_REAL("llama_state_seq_get_data");
    size_t saved = real.function
                       ? ((state_function *)real.function)(context, data, bytes, sequence, flags)
                       : 0;
    ifp_on_cache_save();
    return saved;
}

size_t ifp_state_restore(void *context, void *data, size_t bytes, size_t sequence, size_t flags)
{
    real_function real = FIND_REAL("llama_state_seq_set_data");
    size_t restored = real.function
                          ? ((state_function *)real.function)(context, data, bytes, sequence, flags)
                          : 0;
    ifp_on_cache_restore();
    return restored;
}
