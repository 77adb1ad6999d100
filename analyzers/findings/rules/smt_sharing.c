/* Two busy threads on the hardware threads of one core. */
#include "findings/rules/rules.h"

#include "findings/cores.h"

#define SIBLING_SPEED 0.6 /* of a thread whose sibling is busy: a usual figure, not measured */

ifp_finding ifp_find_smt_sharing(const ifp_facts *facts, const ifp_node_usage *usage)
{
    const ifp_node_team *team = &usage->team;
    if (team->count == 0)
        return (ifp_finding){0};
    ifp_core_use use = ifp_survey_cores(usage->node, team);
    if (use.shared == 0)
        return (ifp_finding){0};
    const char *evidence = ifp_build_text(
        facts->builder,
        "Threads ran side by side on the hardware threads of %zu core%s (CPUs %s), on one core "
        "for %s of %s",
        use.shared, ifp_plural(use.shared), ifp_say_set(facts, &use.shared_cpus),
        ifp_say_seconds(use.most_shared_s).text, ifp_say_seconds(team->time_s).text);
    bool fast_suffice = ifp_cpuset_count(&use.one_each_fast) >= team->count;
    ifp_finding found = ifp_advise_cpus(facts, team, &use, "Give each thread a core of its own",
                                        fast_suffice ? &use.one_each_fast : &use.one_each);
    if (use.idle_fast == 0) {
        found.severity = IFP_SEVERITY_INFO;
        found.message = ifp_build_text(
            facts->builder,
            "%s. They share the core's arithmetic units, so one thread a core is often faster.",
            evidence);
        return found;
    }
    found.cost_s = (1 - SIBLING_SPEED) * use.most_shared_s;
    found.message =
        ifp_build_text(facts->builder,
                       "%s, while %zu allowed core%s stood idle. The cost assumes that "
                       "such a thread runs at %.0f%% of its speed.",
                       evidence, use.idle_fast, ifp_plural(use.idle_fast), 100 * SIBLING_SPEED);
    return found;
}
