/* The probe for one number of threads, and what each of those threads has open. */
#ifndef PROBES_GGML_HOOKS_TEAM_H
#define PROBES_GGML_HOOKS_TEAM_H

#include "ggml/graph/graph.h"
#include "spans/graph_probe.h"

/* The kernels that follow ggml_kernel's. The first three are other back ends' parts of a graph. */
enum {
    KERNEL_BLAS = GGML_KERNELS,
    KERNEL_GPU,
    KERNEL_ACCELERATOR,
    KERNEL_WAKE,    /* starting the threads on a graph */
    KERNEL_GRAPH,   /* llama_decode()'s own work: building and scheduling it, inputs and outputs */
    KERNEL_PROGRAM, /* all that the program does between two such calls */
    KERNEL_COUNT,
};

/* The describer's operators are followed by one for each of those back ends. */
#define BACKEND_OPERATOR(kernel) (GGML_MAX_OPERATORS + (kernel)-KERNEL_BLAS)
#define NO_OPERATOR BACKEND_OPERATOR(KERNEL_WAKE)
#define NO_NODE SIZE_MAX

/** Its thread writes this only before a barrier, so thread 0 may take over after the last one. */
typedef struct {
    alignas(IFP_CACHE_LINE) uint64_t run; /* the serial number of the last that it joined */
    size_t node;                          /* the open step's first; NO_NODE while it wakes */
    uint64_t start, bytes;
    uint64_t wait, arrival;                /* at the step's earlier barriers; at its latest, or 0 */
    uint32_t steps, steps_without_barrier; /* in this run */
    uint16_t index, active;                /* of so many threads in this run */
    int32_t tid;
} team_member;

typedef struct {
    ifp_probe *probe;
    const ggml_describer *describer;
    unsigned size, layers, experts;
    size_t context_phases, recent_phases; /* begun for this context; since it last renamed any */
    team_member *members;
    uint16_t *operators; /* [layers + 1][NO_OPERATOR] the probe's number for each, plus 1 */
} hook_team;

/** A step of the calling thread alone, or of another back end. */
typedef struct {
    ifp_span span;
    unsigned operator_id;
} lone_step;

/** NULL if it is too large, or memory is short. `graph` and `describer` may be NULL. */
hook_team *ifp_team_open(unsigned size, const ggml_graph *graph, const ggml_describer *describer);
void ifp_team_close(hook_team *team);

/** Makes the calling thread that member. */
void ifp_team_join(hook_team *team, unsigned index);

/** For the child of a fork, whose thread has another number. */
void ifp_teams_forget_thread(void);

/* These two are for the calling thread, while no graph runs. */
void ifp_team_prepare(hook_team *team, const ggml_graph *graph);
void ifp_team_report_lone(hook_team *team, const lone_step *step);

void ifp_team_report(const hook_team *team, unsigned index, unsigned operator_id,
                     const ifp_span *span);

#endif
