#include "node_hooks.h"

#include "preload/interpose.h"
#include "run.h"
#include "weight_places.h"

#include <pthread.h>

#define MAX_COPIES 4 /* of the CPU library in one process */

/* These pass on all the argument registers and the result, whichever are in use. */
#define PARAMETERS void *a, void *b, void *c, void *d, void *e, void *f
#define ARGUMENTS a, b, c, d, e, f
typedef void *any_function(PARAMETERS);

typedef enum {
    HOOK_NODE,
    HOOK_FUSED_NORM,
    HOOK_IS_NOOP,
    HOOK_BARRIER,
    HOOK_COUNT,
} hook_kind;

typedef struct {
    _Atomic(void *) graph_compute; /* covers the rest */
    bool shows_nodes;
    any_function *real[HOOK_COUNT];
    int (*thread_index)(void), (*thread_count)(void); /* OpenMP's; NULL without it */
} cpu_library;

static cpu_library copies[MAX_COPIES];
static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;
static PER_THREAD const void *loop_frame;

/* The first argument starts with the thread's index and the number of threads. */
static void *on_node(any_function *real, PARAMETERS)
{
    const int *params = a;
    ifp_run_meet_node(b, params[0], params[1]);
    return real(ARGUMENTS);
}

/* ik_llama.cpp's loop asks this of each node. So do its look-aheads, from deeper in the stack. */
static void *on_is_noop(const cpu_library *copy, const void *frame, PARAMETERS)
{
    void *result = copy->real[HOOK_IS_NOOP](ARGUMENTS);
    if (!ifp_run_is_joined())
        loop_frame = frame;
    if ((uint8_t)(uintptr_t)result || frame != loop_frame)
        return result;
    if (copy->thread_index && copy->thread_count)
        ifp_run_meet_node(a, copy->thread_index(), copy->thread_count());
    else
        ifp_run_meet_node(a, UNKNOWN_INDEX, 0);
    return result;
}

static void *on_barrier(any_function *real, PARAMETERS)
{
    uint64_t arrival = ifp_run_reach_barrier();
    void *result = real(ARGUMENTS);
    ifp_run_leave_barrier(arrival);
    return result;
}

/* Each copy gets functions of its own, as nothing else tells a hook whose call it is. */
#define DEFINE_HOOKS(copy, node, fused_norm, is_noop, barrier)                                     \
    static void *node(PARAMETERS)                                                                  \
    {                                                                                              \
        return on_node(copies[copy].real[HOOK_NODE], ARGUMENTS);                                   \
    }                                                                                              \
    static void *fused_norm(PARAMETERS)                                                            \
    {                                                                                              \
        return on_node(copies[copy].real[HOOK_FUSED_NORM], ARGUMENTS);                             \
    }                                                                                              \
    static void *is_noop(PARAMETERS)                                                               \
    {                                                                                              \
        return on_is_noop(&copies[copy], __builtin_frame_address(0), ARGUMENTS);                   \
    }                                                                                              \
    static void *barrier(PARAMETERS)                                                               \
    {                                                                                              \
        return on_barrier(copies[copy].real[HOOK_BARRIER], ARGUMENTS);                             \
    }

DEFINE_HOOKS(0, hook_node_0, hook_fused_norm_0, hook_is_noop_0, hook_barrier_0)
DEFINE_HOOKS(1, hook_node_1, hook_fused_norm_1, hook_is_noop_1, hook_barrier_1)
DEFINE_HOOKS(2, hook_node_2, hook_fused_norm_2, hook_is_noop_2, hook_barrier_2)
DEFINE_HOOKS(3, hook_node_3, hook_fused_norm_3, hook_is_noop_3, hook_barrier_3)

static any_function *const hooks[MAX_COPIES][HOOK_COUNT] = {
    {hook_node_0, hook_fused_norm_0, hook_is_noop_0, hook_barrier_0},
    {hook_node_1, hook_fused_norm_1, hook_is_noop_1, hook_barrier_1},
    {hook_node_2, hook_fused_norm_2, hook_is_noop_2, hook_barrier_2},
    {hook_node_3, hook_fused_norm_3, hook_is_noop_3, hook_barrier_3},
};

static bool divert(size_t copy, real_function inside, hook_kind kind, const char *name)
{
    return ifp_divert_calls(inside, name, (void *)hooks[copy][kind],
                            (void **)&copies[copy].real[kind]);
}

static const char *_Atomic has_avx2;

const char *ifp_ggml_has_avx2(void)
{
    return has_avx2;
}

/* Clang inlines ggml_barrier() into the loop, so OpenMP's barriers come first. */
static void add_copy(size_t index, real_function inside)
{
    static const char *const barriers[] = {"GOMP_barrier", "__kmpc_barrier", "ggml_barrier"};
    cpu_library *copy = &copies[index];
    copy->shows_nodes = divert(index, inside, HOOK_NODE, "ggml_cpu_extra_compute_forward");
    if (copy->shows_nodes)
        divert(index, inside, HOOK_FUSED_NORM, "ggml_compute_forward_rms_norm_mul_fused");
    else
        copy->shows_nodes = divert(index, inside, HOOK_IS_NOOP, "ggml_is_noop");
    for (size_t i = 0; copy->shows_nodes && i < IFP_COUNT(barriers); i++)
        if (divert(index, inside, HOOK_BARRIER, barriers[i]))
            break;
    if (copy->shows_nodes)
        ifp_hook_weight_reads(inside);
    copy->thread_index = (int (*)(void))ifp_find_callee(inside, "omp_get_thread_num");
    copy->thread_count = (int (*)(void))ifp_find_callee(inside, "omp_get_num_threads");
    int (*is_built_wide)(void) =
        (int (*)(void))ifp_find_function(inside.library, "ggml_cpu_has_avx2");
    has_avx2 = !is_built_wide ? NULL : is_built_wide() ? "yes" : "no";
    copy->graph_compute = inside.function;
}

/* The copy that has the function, else the first unused one; MAX_COPIES if there is neither. */
static size_t find_copy(const void *graph_compute)
{
    size_t index = 0;
    while (index < MAX_COPIES && copies[index].graph_compute &&
           copies[index].graph_compute != graph_compute)
        index++;
    return index;
}

bool ifp_hook_nodes(real_function graph_compute)
{
    size_t index = find_copy(graph_compute.function);
    if (index < MAX_COPIES && copies[index].graph_compute != graph_compute.function) {
        pthread_mutex_lock(&adding);
        index = find_copy(graph_compute.function);
        if (index < MAX_COPIES && !copies[index].graph_compute)
            add_copy(index, graph_compute);
        pthread_mutex_unlock(&adding);
    }
    return index < MAX_COPIES && copies[index].shows_nodes;
}

void ifp_node_hooks_unlock(void)
{
    adding = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
