#include "team.h"

#include "node_hooks.h"

#include "preload/interpose.h"
#include "preload/system_call.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LEFT_OUT UINT16_MAX

static const struct {
    const char *name, *operator_name;
    ifp_kernel_kind kind;
} own_kernels[KERNEL_COUNT] = {
    [KERNEL_BLAS] = {"blas", "BLAS", {IFP_FAMILY_PRODUCT, IFP_ARITHMETIC_FLOAT, IFP_DEVICE_CPU}},
    [KERNEL_GPU] = {"gpu", "GPU", {.family = IFP_FAMILY_OTHER, .device = IFP_DEVICE_GPU}},
    [KERNEL_ACCELERATOR] = {"accelerator", "ACCELERATOR", {.family = IFP_FAMILY_OTHER}},
    [KERNEL_WAKE] = {"wake", NULL, {.family = IFP_FAMILY_BARRIER, .device = IFP_DEVICE_CPU}},
    [KERNEL_GRAPH] = {"graph", NULL, {.family = IFP_FAMILY_GRAPH, .device = IFP_DEVICE_CPU}},
    [KERNEL_PROGRAM] = {"program", NULL, {.family = IFP_FAMILY_SAMPLE, .device = IFP_DEVICE_CPU}},
};

static PER_THREAD int32_t own_tid;

hook_team *ifp_team_open(unsigned size, const ggml_graph *graph, const ggml_describer *describer)
{
    hook_team *team = size <= SHARED_MAX_THREADS ? malloc(sizeof *team) : NULL;
    if (!team)
        return NULL;
    *team = (hook_team){.describer = describer,
                        .size = size,
                        .layers = graph ? graph->layers : 0,
                        .experts = graph ? graph->experts : 0};
    team->members = aligned_alloc(alignof(team_member), size * sizeof *team->members);
    team->operators = calloc((size_t)(team->layers + 1) * NO_OPERATOR, sizeof *team->operators);
    const char *names[KERNEL_COUNT];
    ifp_kernel_kind kinds[KERNEL_COUNT] = {
        {0}}; /* another back end gets its kind once it is used */
    for (unsigned i = 0; i < KERNEL_COUNT; i++) {
        names[i] = i < GGML_KERNELS ? ifp_ggml_kernel_name(i) : own_kernels[i].name;
        if (i >= KERNEL_WAKE)
            kinds[i] = own_kernels[i].kind;
        else if (i < GGML_KERNELS && graph)
            kinds[i] = graph->kinds[i];
    }
    ifp_probe_options options = {size,
                                 team->layers,
                                 names,
                                 kinds,
                                 KERNEL_COUNT,
                                 .watches_graphs = true,
                                 .experts = team->experts};
    if (!team->members || !team->operators ||
        ifp_probe_open(&options, &team->probe, NULL) != IFP_OK) {
        ifp_team_close(team);
        return NULL;
    }
    ifp_probe_setting(team->probe, "engine", "ggml_avx2", ifp_ggml_has_avx2());
    memset(team->members, 0, size * sizeof *team->members);
    return team;
}

void ifp_team_close(hook_team *team)
{
    if (!team)
        return;
    ifp_probe_close(team->probe);
    free(team->members);
    free(team->operators);
    free(team);
}

/* Without OpenMP or a pool, ggml makes its threads anew for each graph. */
void ifp_team_join(hook_team *team, unsigned index)
{
    if (own_tid == 0)
        own_tid = (int32_t)system_call(SYS_gettid, 0, 0, 0, 0);
    if (team->members[index].tid != own_tid)
        ifp_probe_join(team->probe, index, NULL);
    team->members[index].tid = own_tid;
}

void ifp_teams_forget_thread(void)
{
    own_tid = 0;
}

static uint16_t *number_of(const hook_team *team, int layer, unsigned operator_id)
{
    bool fits = operator_id < NO_OPERATOR && (unsigned)(layer + 1) <= team->layers;
    return fits ? &team->operators[(size_t)(layer + 1) * NO_OPERATOR + operator_id] : NULL;
}

static void declare(hook_team *team, int layer, unsigned operator_id)
{
    uint16_t *number = number_of(team, layer, operator_id);
    if (!number || *number)
        return;
    shared_operator entry = {.layer = layer};
    if (operator_id < GGML_MAX_OPERATORS) {
        const ggml_operator *known = ifp_ggml_operator(team->describer, operator_id);
        _Static_assert(sizeof entry.name == sizeof known->name, "names are copied whole");
        memcpy(entry.name, known->name, sizeof entry.name);
        memcpy(entry.tensor_type, known->tensor_type, sizeof entry.tensor_type);
        memcpy(entry.weight, known->weight, sizeof entry.weight);
        entry.kernel = known->kernel;
        entry.arithmetic = known->arithmetic;
    } else {
        entry.kernel = KERNEL_BLAS + operator_id - GGML_MAX_OPERATORS;
        entry.arithmetic = own_kernels[entry.kernel].kind.arithmetic;
        ifp_probe_set_kind(team->probe, entry.kernel, own_kernels[entry.kernel].kind);
        snprintf(entry.name, sizeof entry.name, "%s", own_kernels[entry.kernel].operator_name);
    }
    uint32_t added = ifp_probe_add_operator(team->probe, &entry);
    *number = added == SHARED_NONE ? LEFT_OUT : (uint16_t)(added + 1);
}

void ifp_team_prepare(hook_team *team, const ggml_graph *graph)
{
    for (size_t i = 0; i < graph->node_count; i++)
        if (graph->nodes[i].computes)
            declare(team, graph->nodes[i].layer, graph->nodes[i].operator_id);
    for (unsigned i = 0; i < GGML_KERNELS; i++)
        if (graph->kinds[i].arithmetic)
            ifp_probe_set_kind(team->probe, i, graph->kinds[i]);
}

void ifp_team_report(const hook_team *team, unsigned index, unsigned operator_id,
                     const ifp_span *span)
{
    const uint16_t *number = number_of(team, span->layer, operator_id);
    bool is_kept = number && *number != 0 && *number != LEFT_OUT;
    ifp_probe_operator_span(team->probe, index, is_kept ? *number - 1U : SHARED_NONE, span);
}

/* The others wait for a serial step. Another back end's work is nobody's wait. */
void ifp_team_report_lone(hook_team *team, const lone_step *step)
{
    declare(team, step->span.layer, step->operator_id);
    ifp_team_report(team, 0, step->operator_id, &step->span);
    ifp_span other = step->span;
    other.bytes = other.ops = 0;
    other.arrival = other.serial ? other.start : other.end;
    for (unsigned index = 1; index < team->size; index++)
        ifp_team_report(team, index, step->operator_id, &other);
}
