/* Hosts and links that stand out when each pair runs alone. */
#include "findings/rules.h"

#include "collectives/pairs.h"

static const char *fix_for(const ifp_sweep *sweep, const ifp_pairing *pairing)
{
    if (sweep->run->nodes == 1)
        return "See whether those ranks share a CPU, or lie on another socket or PCIe switch than "
               "the rest.";
    if (pairing->slow_members > 0)
        return "Check the link speed, cables, error counters and other load of what is named. "
               "Leave it out of jobs until then, since a collective waits for its slowest member.";
    return "Check the switches and routes between those hosts. Other traffic can cause this too, "
           "so measure again first.";
}

ifp_finding ifp_find_slow_node(const ifp_study *study)
{
    ifp_builder *builder = study->builder;
    ifp_finding found = {0};
    for (const ifp_sweep *sweep = study->sweeps; sweep < study->sweeps + study->sweep_count;
         sweep++) {
        ifp_pairing pairing = ifp_judge_pairs(study, sweep);
        const char *slow = ifp_say_slow_pairs(builder, &pairing);
        if (!slow)
            continue;
        if (study->sweep_count > 1)
            slow = ifp_build_text(builder, "%s: %s", sweep->name, slow);
        if (found.message)
            found.message = ifp_build_text(builder, "%s %s", found.message, slow);
        else
            found = (ifp_finding){.message = slow, .fix = fix_for(sweep, &pairing)};
    }
    return found;
}
