#include "homes.h"

#include "roster.h"

ifp_cpuset ifp_cpus_on_node(const ifp_topology *topology, const ifp_cpuset *cpus, int node)
{
    ifp_cpuset found = {0};
    for (const ifp_cpu *cpu = topology->cpus; cpu < topology->cpus + topology->cpu_count; cpu++)
        if (cpu->numa_node == node && ifp_cpuset_has(cpus, (size_t)cpu->number))
            ifp_cpuset_add(&found, (size_t)cpu->number);
    return found;
}

int ifp_home_of(const ifp_topology *topology, const ifp_cpuset *cpus)
{
    const ifp_cpu *first = ifp_topology_find(topology, ifp_cpuset_next(cpus, -1));
    if (!first)
        return -1;
    ifp_cpuset near = ifp_cpus_on_node(topology, cpus, first->numa_node);
    return ifp_cpuset_equal(&near, cpus) ? first->numa_node : -1;
}

typedef struct {
    int node;
    size_t cores, cpus, members;
} home;

/* Every core gets a member before any gets a second, and every CPU likewise. */
static double fullness_with_one_more(const home *place)
{
    double members = (double)place->members + 1;
    return place->members < place->cores ? members / (double)place->cores
                                         : 1 + members / (double)place->cpus;
}

void ifp_choose_homes(const ifp_topology *topology, const ifp_cpuset *allowed, int first_cpu,
                      unsigned count, int *nodes)
{
    home homes[IFP_MAX_GROUPS] = {{.node = -1}};
    size_t home_count = 0, first = 0;
    for (const ifp_cpu *cpu = topology->cpus; cpu < topology->cpus + topology->cpu_count; cpu++) {
        size_t at = 0;
        while (at < home_count && homes[at].node != cpu->numa_node)
            at++;
        if (!ifp_cpuset_has(allowed, (size_t)cpu->number) || at == IFP_MAX_GROUPS)
            continue;
        if (at == home_count) {
            ifp_cpuset cpus = ifp_cpus_on_node(topology, allowed, cpu->numa_node);
            homes[home_count++] = (home){cpu->numa_node, ifp_topology_count_cores(topology, &cpus),
                                         ifp_cpuset_count(&cpus), 0};
        }
        first = cpu->number == first_cpu ? at : first;
    }
    for (unsigned member = 0; member < count; member++) {
        home *best = &homes[first];
        for (size_t i = 1; member > 0 && i < home_count; i++) {
            home *other = &homes[(first + i) % home_count];
            if (fullness_with_one_more(other) < fullness_with_one_more(best))
                best = other;
        }
        best->members++;
        nodes[member] = best->node;
    }
}
