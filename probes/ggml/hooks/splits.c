#include "splits.h"

#include "ggml/graph/describer.h"
#include "node_hooks.h"
#include "passes.h"
#include "run.h"

#include <inferprof/clock.h>
#include <string.h>

#define NO_NODE_HOOKS                                                                              \
    "This ggml calls its operators in a way that cannot be followed. Use a version from December " \
    "2024 or later, built without link-time optimisation and -Bsymbolic."
#define FAILED_CHECK                                                                               \
    "Not every thread showed every node of a graph, so operators were not timed from then on. A "  \
    "newer inferprof may know this ggml."
#define NO_TEAM "The probes found no memory, or a graph had over 1024 threads."
#define NO_BARRIERS                                                                                \
    "Some barriers were not seen, so in some phases work includes waiting. llama.cpp shows them "  \
    "all if it is built with GCC or with OpenMP; ik_llama.cpp with OpenMP, up to 32 tokens a "     \
    "pass."

typedef int compute_function(void *, void *);

/* How a `struct ggml_cplan` starts, in every version. */
typedef struct {
    size_t work_size;
    void *work_data;
    int threads;
} plan_head;

typedef struct {
    size_t first, end;
    size_t computing; /* 0 also for nodes that are not the pass's */
} node_range;

static node_range locate(const hook_context *context, const void *cgraph)
{
    const ggml_graph *graph = context->reporter.graph;
    int count = 0;
    const tensor *const *nodes =
        graph ? ifp_ggml_graph_nodes(&context->reporter.describer->layout, cgraph, &count) : NULL;
    if (count <= 0)
        return (node_range){0};
    node_range range = {.first = ifp_ggml_find_node(graph, nodes[0], context->next_node)};
    if (range.first == graph->node_count)
        return (node_range){0};
    size_t last = ifp_ggml_find_node(graph, nodes[count - 1],
                                     (range.first + (size_t)count - 1) % graph->node_count);
    range.end = last < graph->node_count ? last + 1 : 0;
    for (size_t i = range.first; i < range.end; i++)
        range.computing += graph->nodes[i].computes;
    return range;
}

static void count_seen(hook_context *context, node_range range)
{
    context->seen_nodes += range.computing;
    context->next_node = range.end % context->reporter.graph->node_count;
}

/* False if the level had to fall. */
static bool plan_run(hook_context *context, real_function real, run_plan *plan)
{
    hook_reporter *reporter = &context->reporter;
    if (!ifp_hook_nodes(real)) {
        ifp_reporter_lower(reporter, IFP_PROBES_GRAPHS, NO_NODE_HOOKS);
        return false;
    }
    unsigned threads = plan->threads;
    ifp_pass_catch_up(context);
    if (threads > 1)
        plan->team = ifp_reporter_team(reporter, threads);
    else
        plan->lone_steps = ifp_reporter_reserve(reporter, plan->end_node - plan->first_node + 1);
    plan->probe = reporter->teams[0] ? reporter->teams[0]->probe : NULL;
    if (plan->team || plan->lone_steps)
        return true;
    ifp_reporter_lower(reporter, IFP_PROBES_GRAPHS, NO_TEAM);
    return false;
}

static void judge_run(hook_context *context, const run_plan *plan, run_outcome outcome)
{
    hook_reporter *reporter = &context->reporter;
    reporter->step_count += outcome.lone_steps;
    if (!outcome.is_whole) {
        ifp_reporter_lower(reporter, IFP_PROBES_GRAPHS, FAILED_CHECK);
    } else if (plan->team && !outcome.saw_barriers) {
        ifp_probe_mix_waits(plan->team->probe);
        ifp_reporter_lower(reporter, IFP_PROBES_OPERATORS, NO_BARRIERS);
    }
    if (plan->team)
        reporter->reported = reporter->held = reporter->mark;
}

int ifp_compute_on_cpu(hook_context *context, real_function real, void *cgraph, void *cplan)
{
    compute_function *compute = (compute_function *)real.function;
    hook_reporter *reporter = &context->reporter;
    context->ended_on_cpu = true;
    node_range range =
        reporter->level == IFP_PROBES_OPERATORS ? locate(context, cgraph) : (node_range){0};
    if (range.computing == 0)
        return compute(cgraph, cplan);
    int threads = ((const plan_head *)cplan)->threads;
    run_plan plan = {reporter->describer,
                     reporter->graph,
                     range.first,
                     range.end,
                     .threads = threads > 1 ? (unsigned)threads : 1,
                     .routing = &reporter->routing};
    if (!plan_run(context, real, &plan))
        return compute(cgraph, cplan);

    count_seen(context, range);
    ifp_run_begin(context->slot, &plan, reporter->mark);
    int status = compute(cgraph, cplan);
    if (ifp_pass_context() != context) /* this is the child of a fork */
        return status;
    reporter->mark = ifp_ticks();
    judge_run(context, &plan, ifp_run_end(context->slot, reporter->mark, status != 0));
    return status;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* 0 for the CPU, whose graphs come to ifp_compute_on_cpu(). */
static unsigned kernel_of_backend(const char *name)
{
    static const char *const gpus[] = {"CUDA", "ROCm",   "Vulkan", "SYCL",
                                       "MUSA", "OpenCL", "WebGPU"};
    if (!name || starts_with(name, "CPU"))
        return 0;
    for (size_t i = 0; i < IFP_COUNT(gpus); i++)
        if (starts_with(name, gpus[i]))
            return KERNEL_GPU;
    return strstr(name, "BLAS") ? KERNEL_BLAS : KERNEL_ACCELERATOR;
}

/* Which experts several tokens choose cannot be read on a device, and then the bytes are unknown.
 */
static lone_step describe_split(const ggml_graph *graph, node_range range, unsigned kernel)
{
    lone_step step = {{.layer = -1, .kernel = (uint16_t)kernel}, BACKEND_OPERATOR(kernel)};
    bool is_first = true, is_exact = true;
    for (size_t i = range.first; i < range.end; i++) {
        const ggml_node *node = &graph->nodes[i];
        if (!node->computes)
            continue;
        step.span.layer = is_first || node->layer == step.span.layer ? node->layer : -1;
        step.span.bytes += node->bytes;
        step.span.ops += node->ops;
        is_exact &= !node->chooses || graph->tokens == 1;
        is_first = false;
    }
    step.span.bytes *= is_exact;
    /* A device's time is mostly spent after the call, where no layer can be told. */
    step.span.layer = kernel == KERNEL_BLAS ? step.span.layer : -1;
    return step;
}

int ifp_compute_on_backend(hook_context *context, real_function real, void *backend, void *cgraph)
{
    compute_function *compute = (compute_function *)real.function;
    unsigned kernel = context->backend_name ? kernel_of_backend(context->backend_name(backend)) : 0;
    if (kernel == 0)
        return compute(backend, cgraph);
    ifp_pass_catch_up(context);
    node_range range = locate(context, cgraph);
    int status = compute(backend, cgraph);
    if (range.computing > 0) {
        count_seen(context, range);
        ifp_reporter_hold(&context->reporter,
                          describe_split(context->reporter.graph, range, kernel), ifp_ticks());
    }
    context->ended_on_cpu = kernel == KERNEL_BLAS;
    if (kernel != KERNEL_BLAS)
        context->busy_kernel = kernel;
    return status;
}
