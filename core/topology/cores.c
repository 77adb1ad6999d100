#include "cores.h"

int ifp_core_domain(const ifp_core *core, ifp_ranking rank)
{
    switch (rank) {
    case IFP_RANK_IN_CACHE:
        return core->cpu->cache;
    case IFP_RANK_IN_NODE:
        return core->cpu->numa_node;
    case IFP_RANK_IN_SOCKET:
        return core->cpu->socket;
    default:
        return 0;
    }
}

/* Each rank refines the one before it, so that a wider domain takes its parts in turn. */
static bool precedes(const ifp_core *a, const ifp_core *b, ifp_ranking rank)
{
    if (a->cpu->slow != b->cpu->slow)
        return b->cpu->slow;
    if (rank != IFP_RANK_COMPACT && a->ranks[rank - 1] != b->ranks[rank - 1])
        return a->ranks[rank - 1] < b->ranks[rank - 1];
    return a < b;
}

static void rank_cores(ifp_core *cores, size_t count, ifp_ranking rank)
{
    for (ifp_core *core = cores; core < cores + count; core++)
        for (const ifp_core *other = cores; other < cores + count; other++)
            core->ranks[rank] += ifp_core_domain(other, rank) == ifp_core_domain(core, rank) &&
                                 precedes(other, core, rank);
}

bool ifp_list_cores(const ifp_topology *topology, const ifp_cpuset *allowed, ifp_arena *memory,
                    ifp_core_list *out)
{
    ifp_core_list list = {
        .cores = ifp_arena_alloc(memory, topology->cpu_count, sizeof *list.cores),
        .cpus = ifp_arena_alloc(memory, topology->cpu_count, sizeof(const ifp_cpu *)),
    };
    if (!list.cores || !list.cpus)
        return false;
    ifp_cpuset siblings = {0};
    int latest_core = -1;
    for (const ifp_cpu *cpu = topology->cpus; cpu < topology->cpus + topology->cpu_count; cpu++) {
        if (!ifp_cpuset_has(allowed, (size_t)cpu->number))
            continue;
        if (cpu->core >= 0 && cpu->core == latest_core) {
            ifp_cpuset_add(&siblings, (size_t)cpu->number);
            continue;
        }
        latest_core = cpu->core;
        list.cores[list.count++].cpu = cpu;
        list.fast_count += !cpu->slow;
    }
    if (list.fast_count == 0)
        list.fast_count = list.count;
    for (ifp_ranking rank = IFP_RANK_COMPACT; rank < IFP_RANK_KINDS; rank++)
        rank_cores(list.cores, list.count, rank);

    for (size_t i = 0; i < list.count; i++)
        list.cpus[list.cores[i].ranks[IFP_RANK_COMPACT]] = list.cores[i].cpu;
    list.cpu_count = list.count;
    for (size_t i = 0; i < topology->cpu_count; i++)
        if (ifp_cpuset_has(&siblings, (size_t)topology->cpus[i].number))
            list.cpus[list.cpu_count++] = &topology->cpus[i];
    *out = list;
    return true;
}
