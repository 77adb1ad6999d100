#include "candidates.h"

#include "launch/local_plan.h"

#include <inferprof/analyze.h>
#include <inferprof/encoding.h>
#include <inferprof/marks.h>
#include <inferprof/tune.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

static const ifp_placement *find_placement(const ifp_plan *plan, const char *name, size_t length)
{
    for (size_t i = 0; i < plan->count; i++)
        if (strlen(plan->placements[i].name) == length &&
            strncmp(plan->placements[i].name, name, length) == 0)
            return &plan->placements[i];
    return NULL;
}

static ifp_status pick(const char *only, ifp_candidates *list, ifp_error *err)
{
    ifp_placement twin = list->placements[TUNE_BASELINE];
    twin.name = "baseline-again";
    /* The first is of use only where values vary. */
    ifp_placement own[] = {list->placements[TUNE_BASELINE], twin};
    bool varies = list->lists.count > 0;
    const ifp_plan own_plan = {.placements = own + !varies, .count = 1 + (size_t)varies};
    for (const char *name = only; name;) {
        size_t length = strcspn(name, ",");
        const ifp_placement *found = find_placement(&list->plan, name, length);
        if (!found)
            found = find_placement(&own_plan, name, length);
        if (!found)
            return ifp_fail(err, IFP_ERR_USAGE,
                            "--only: there is no candidate '%.*s'; 'inferprof tune --plan' lists "
                            "them, and %s is the baseline's twin",
                            (int)length, name, twin.name);
        bool repeated = false;
        for (int i = 0; i < list->placement_count; i++)
            repeated |= list->placements[i].name == found->name;
        if (!repeated && list->placement_count < (int)IFP_COUNT(list->placements))
            list->placements[list->placement_count++] = *found;
        name = name[length] ? name + length + 1 : NULL;
    }
    return IFP_OK;
}

static size_t most_replicas(const ifp_tune_options *options)
{
    if (options->sequences > 0)
        return (size_t)options->sequences;
    return ifp_marks_replicas(options->command) ? SIZE_MAX : 1;
}

ifp_status ifp_list_candidates(const ifp_tune_options *options, ifp_candidates *list,
                               ifp_error *err)
{
    const char *only = options->only;
    ifp_core_counts cores;
    IFP_TRY(ifp_plan_here(most_replicas(options), &list->plan, &cores, err));
    list->usable_cores = cores.usable;
    const ifp_placement baseline = ifp_users_placement(&cores);
    for (size_t i = 0; i < options->varied_count; i++)
        IFP_TRY(ifp_vary_parse(options->varied[i], options->command, &list->plan.memory,
                               &list->lists, err));
    list->placements[list->placement_count++] = baseline;
    for (size_t i = 0; !only && i < list->plan.count; i++) {
        const ifp_placement *placement = &list->plan.placements[i];
        if (placement->cpus || placement->threads != baseline.threads ||
            placement->memory != baseline.memory || placement->wait != baseline.wait)
            list->placements[list->placement_count++] = *placement;
    }
    IFP_TRY(pick(only, list, err));
    for (int i = 0; i < list->lists.count; i++)
        list->grid.lengths[list->grid.axes++] = list->lists.items[i].count;
    list->grid.lengths[list->grid.axes++] = list->placement_count;
    ifp_locate_candidate(list, TUNE_BASELINE);
    return IFP_OK;
}

void ifp_locate_candidate(ifp_candidates *list, int index)
{
    const uint8_t *at = list->grid.points[index].at;
    ifp_tune_candidate *candidate = &list->items[index];
    for (int i = 0; i < list->lists.count; i++)
        candidate->values[i] = list->lists.items[i].values[at[i]];
    candidate->placement = list->placements[at[list->lists.count]];
    candidate->is_placed = at[list->lists.count] > 0;
}

bool ifp_describe_placement(const ifp_placement *placement, ifp_arena *memory,
                            ifp_candidate_row *row)
{
    static const char *const policies[] = {
        [IFP_MEMORY_INTERLEAVE] = "interleave", [IFP_MEMORY_BIND] = "bind"};
    static const char *const waits[] = {
        [IFP_WAIT_ACTIVE] = "active", [IFP_WAIT_PASSIVE] = "passive"};
    ifp_text cpus = {0};
    for (unsigned i = 0; placement->cpus && i < placement->threads; i++)
        ifp_text_printf(&cpus, "%s%u", i ? "," : "", placement->cpus[i]);
    row->name = placement->name;
    row->threads = placement->threads;
    row->replicas = ifp_placement_replicas(placement);
    row->cpus = placement->cpus ? ifp_arena_keep(memory, &cpus) : NULL;
    row->memory = policies[placement->memory];
    row->numa_nodes = placement->numa_nodes;
    row->wait = waits[placement->wait];
    return !memory->failed;
}

static ifp_status load_topology(const char *source, ifp_topology **out, ifp_error *err)
{
    if (access(source, F_OK) != 0 && !strchr(source, '/') && strchr(source, ':'))
        return ifp_topology_from_synthetic(source, out, err);
    ifp_text xml = {0};
    ifp_error why;
    ifp_status status = ifp_file_read_text(source, IFP_TOPOLOGY_MAX_XML_BYTES, &xml, err);
    if (status == IFP_OK && xml.length == 0)
        status = ifp_fail(err, IFP_ERR_FORMAT, "%s: is empty", source);
    if (status == IFP_OK &&
        (status = ifp_topology_from_xml(ifp_text_string(&xml), out, &why)) != IFP_OK)
        ifp_error_set(err, status, 0, "%s: %s", source, why.message);
    ifp_text_release(&xml);
    return status;
}

static ifp_status plan_elsewhere(const char *source, size_t replicas, ifp_plan *plan,
                                 ifp_error *err)
{
    ifp_topology *topology;
    IFP_TRY(load_topology(source, &topology, err));
    ifp_status status = ifp_plan_for(topology, NULL, NAN, replicas, plan, err);
    ifp_topology_free(topology);
    return status;
}

static ifp_status report_plan(ifp_plan *plan, const ifp_report_options *options, FILE *stream,
                              ifp_error *err)
{
    ifp_candidate_row rows[IFP_MAX_PLACEMENTS] = {0};
    for (size_t i = 0; i < plan->count; i++) {
        rows[i].id = (int64_t)i;
        if (!ifp_describe_placement(&plan->placements[i], &plan->memory, &rows[i]))
            return ifp_fail_memory(err);
    }
    const ifp_profile profile = {.candidates = {rows, plan->count}};
    ifp_analysis *analysis;
    IFP_TRY(ifp_analyze_plan(&profile, &analysis, err));
    ifp_status status = ifp_report_write(analysis, options, stream, err);
    ifp_analysis_free(analysis);
    return status;
}

ifp_status ifp_report_plan(const char *topology, const ifp_tune_options *tuning,
                           const ifp_report_options *options, FILE *stream, ifp_error *err)
{
    ifp_plan plan;
    size_t replicas = most_replicas(tuning);
    IFP_TRY(topology ? plan_elsewhere(topology, replicas, &plan, err)
                     : ifp_plan_here(replicas, &plan, NULL, err));
    ifp_status status = report_plan(&plan, options, stream, err);
    ifp_arena_release(&plan.memory);
    return status;
}
