/* The candidates that run several replicas side by side. */
#include <inferprof/plan.h>

#include <inferprof/checked.h>
#include <inferprof/limits.h>
#include <inferprof/parts.h>
#include <string.h>

#define MAX_COUNTS 12

typedef struct {
    size_t values[MAX_COUNTS];
    size_t count, most;
} count_list;

static void add_count(count_list *list, size_t replicas)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->values[i] == replicas)
            return;
    if (replicas >= 2 && replicas <= list->most && list->count < MAX_COUNTS)
        list->values[list->count++] = replicas;
}

static count_list list_counts(const ifp_topology *topology, const ifp_cpuset *allowed, size_t most)
{
    ifp_cpuset nodes = {0}, caches = {0};
    for (const ifp_cpu *cpu = topology->cpus; cpu < topology->cpus + topology->cpu_count; cpu++) {
        if (!ifp_cpuset_has(allowed, (size_t)cpu->number))
            continue;
        ifp_cpuset_add(&nodes, cpu->numa_node > 0 ? (size_t)cpu->numa_node : 0);
        ifp_cpuset_add(&caches, cpu->cache > 0 ? (size_t)cpu->cache : 0);
    }
    count_list list = {.most = most};
    add_count(&list, ifp_cpuset_count(&nodes));
    add_count(&list, ifp_cpuset_count(&caches));
    add_count(&list, most);
    for (size_t replicas = 2; replicas < most; replicas *= 2)
        add_count(&list, replicas);
    return list;
}

/* Every replica gets as many threads as the smallest part has cores. False if memory runs out. */
static bool place(const ifp_division *division, size_t cores, ifp_arena *memory, ifp_placement *out)
{
    size_t replicas = division->count, threads = cores / replicas;
    for (size_t i = 0; i < replicas; i++)
        threads = ifp_min_size(threads, division->parts[i].core_count);
    unsigned *cpus = ifp_arena_alloc(memory, replicas * threads, sizeof *cpus);
    for (size_t i = 0; cpus && i < replicas; i++)
        memcpy(cpus + i * threads, division->parts[i].cpus, threads * sizeof *cpus);
    *out = (ifp_placement){.name = ifp_arena_printf(memory, "dp-%zux%zu", replicas, threads),
                           .threads = (unsigned)(replicas * threads),
                           .cpus = cpus,
                           .replicas = (unsigned)replicas};
    return cpus && out->name;
}

ifp_status ifp_plan_replicas(const ifp_topology *topology, const ifp_cpuset *allowed,
                             double cpu_quota, size_t most_replicas, ifp_plan *plan, ifp_error *err)
{
    allowed = allowed ? allowed : &topology->allowed_cpus;
    size_t cores = ifp_threads_within_quota(ifp_topology_count_cores(topology, allowed), cpu_quota);
    count_list counts = list_counts(topology, allowed, ifp_min_size(most_replicas, cores));
    ifp_placement *all = ifp_arena_alloc(&plan->memory, IFP_MAX_PLACEMENTS, sizeof *all);
    if (!all)
        return ifp_fail_memory(err);
    size_t count = 0;
    all[count++] = plan->placements[0];
    for (size_t i = 0; i < counts.count; i++) {
        ifp_division division;
        IFP_TRY(ifp_divide_cpus(topology, allowed, counts.values[i], &division, err));
        bool placed = place(&division, cores, &plan->memory, &all[count++]);
        ifp_arena_release(&division.memory);
        if (!placed)
            return ifp_fail_memory(err);
    }
    for (size_t i = 1; i < plan->count && count < IFP_MAX_PLACEMENTS; i++)
        all[count++] = plan->placements[i];
    plan->placements = all;
    plan->count = count;
    return IFP_OK;
}
