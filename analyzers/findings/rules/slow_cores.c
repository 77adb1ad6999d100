/* Threads on efficiency cores. */
#include "findings/rules/rules.h"

#include "findings/cores.h"

#define LEAST_SLOW 0.5 /* of one thread's time */
#define LEAST_LAG 0.1
#define MUCH_SPIN 0.25

/* How much longer the threads that were mostly on slow cores worked than the others, on average.
 * Unknown unless there are both. */
static double lag_of_slow_threads(const ifp_node_team *team, const ifp_cpuset *slow)
{
    double useful_s[2] = {0}, threads[2] = {0};
    for (size_t i = 0; i < team->count; i++) {
        const ifp_team_member *member = &team->members[i];
        const ifp_cell *cpu_time = &member->thread->cpu_time;
        double lead_s = 0;
        for (unsigned j = 0; j < cpu_time->count; j++)
            lead_s += (ifp_cpuset_has(slow, cpu_time->cpus[j]) ? 1 : -1) * cpu_time->values[j];
        useful_s[lead_s > 0] += member->states.cpu_s - member->states.spin_s;
        threads[lead_s > 0]++;
    }
    return ifp_quotient(useful_s[1], threads[1]) - ifp_quotient(useful_s[0], threads[0]);
}

ifp_finding ifp_find_slow_cores(const ifp_facts *facts, const ifp_node_usage *usage)
{
    const ifp_node_team *team = &usage->team;
    if (team->count == 0)
        return (ifp_finding){0};
    ifp_builder *builder = facts->builder;
    ifp_cpuset slow = {0};
    double slow_s = 0, all_s = 0;
    for (size_t i = 0; i < usage->node->cpu_count; i++) {
        const ifp_cpu *cpu = &usage->node->cpus[i].place;
        all_s += team->cpu_s[cpu->number];
        if (cpu->slow && team->cpu_s[cpu->number] > 0) {
            slow_s += team->cpu_s[cpu->number];
            ifp_cpuset_add(&slow, (size_t)cpu->number);
        }
    }
    ifp_core_use use = ifp_survey_cores(usage->node, team);
    if (slow_s < LEAST_SLOW * team->time_s || ifp_cpuset_count(&use.one_each_fast) == 0)
        return (ifp_finding){0};
    ifp_finding found =
        ifp_advise_cpus(facts, team, &use, "Use only the fast cores", &use.one_each_fast);
    found.message =
        ifp_build_text(builder, "%s of the threads' CPU time was on slow cores (CPUs %s).",
                       ifp_say_share(slow_s, all_s).text, ifp_say_set(facts, &slow));
    found.cost_s = lag_of_slow_threads(team, &slow);
    double spin_s = team->spin_s;
    if (found.cost_s >= LEAST_LAG * team->time_s) {
        found.message = ifp_build_text(
            builder, "%s The threads there worked %s longer than the others, in %s.", found.message,
            ifp_say_seconds(found.cost_s).text, ifp_say_seconds(team->time_s).text);
    } else if (spin_s >= MUCH_SPIN * team->time_s) { /* threads that move take turns to be slow */
        found.cost_s = spin_s;
        found.message = ifp_build_text(builder, "%s Threads spun for %s of the time.",
                                       found.message, ifp_say_share(spin_s, team->time_s).text);
    } else if (use.idle_fast == 0) {
        found.severity = IFP_SEVERITY_INFO;
    }
    if (use.idle_fast > 0)
        found.message = ifp_build_text(builder, "%s %zu allowed fast core%s stood idle.",
                                       found.message, use.idle_fast, ifp_plural(use.idle_fast));
    return found;
}
