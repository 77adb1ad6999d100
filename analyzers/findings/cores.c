#include "findings/cores.h"

#include "findings/relaunch.h"

#define LEAST_SHARED 0.3 /* of the team's time */
#define IDLE_BELOW 0.1

static void add_core(const ifp_node_team *team, const ifp_cpu_facts *cpus, size_t count,
                     ifp_core_use *use)
{
    double busy_s = 0;
    const ifp_cpu *first = NULL;
    for (size_t i = 0; i < count; i++) {
        busy_s += fmin(team->cpu_s[cpus[i].place.number], team->time_s);
        if (!first && cpus[i].allowed)
            first = &cpus[i].place;
    }
    /* What does not fit in the time one after the other must have run at once. */
    double shared_s = fmin(busy_s - team->time_s, team->time_s);
    if (shared_s >= LEAST_SHARED * team->time_s) {
        use->shared++;
        use->most_shared_s = fmax(use->most_shared_s, shared_s);
        for (size_t i = 0; i < count; i++)
            ifp_cpuset_add(&use->shared_cpus, (size_t)cpus[i].place.number);
    }
    for (size_t i = 0; i < count && busy_s >= IDLE_BELOW * team->time_s; i++)
        ifp_cpuset_add(&use->own, (size_t)cpus[i].place.number);
    if (!first)
        return;
    ifp_cpuset_add(&use->one_each, (size_t)first->number);
    if (first->slow)
        return;
    ifp_cpuset_add(&use->one_each_fast, (size_t)first->number);
    use->idle_fast += busy_s < IDLE_BELOW * team->time_s;
}

ifp_core_use ifp_survey_cores(const ifp_node_facts *node, const ifp_node_team *team)
{
    ifp_core_use use = {0};
    for (size_t first = 0, end; first < node->cpu_count; first = end) {
        int core = node->cpus[first].place.core;
        for (end = first + 1; core >= 0 && end < node->cpu_count; end++)
            if (node->cpus[end].place.core != core)
                break;
        add_core(team, &node->cpus[first], end - first, &use);
    }
    use.near = ifp_widen_to_numa_nodes(node, &use.own);
    return use;
}

ifp_finding ifp_advise_cpus(const ifp_facts *facts, const ifp_node_team *team,
                            const ifp_core_use *use, const char *advice, const ifp_cpuset *cpus)
{
    ifp_cpuset chosen = {0};
    size_t count = 0;
    const ifp_cpuset *by_distance[] = {&use->own, &use->near, cpus};
    for (size_t i = 0; i < IFP_COUNT(by_distance); i++) {
        ifp_cpuset offered = ifp_cpuset_common(by_distance[i], cpus);
        for (int cpu = -1; count < team->count && (cpu = ifp_cpuset_next(&offered, cpu)) >= 0;) {
            count += !ifp_cpuset_has(&chosen, (size_t)cpu);
            ifp_cpuset_add(&chosen, (size_t)cpu);
        }
    }
    if (count == 0)
        return (ifp_finding){.fix = ifp_build_text(facts->builder, "%s.", advice)};
    ifp_launch_change change = {.old_threads = team->count,
                                .threads = count < team->count ? count : 0,
                                .cpus = ifp_say_set(facts, &chosen)};
    const char *goal = ifp_build_text(facts->builder, "%s, with %zu thread%s on CPU%s %s", advice,
                                      count, ifp_plural(count), ifp_plural(count), change.cpus);
    return ifp_advise(facts, team->process, goal, change);
}
