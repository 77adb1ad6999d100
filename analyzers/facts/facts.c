#include "facts/sources/sources.h"

#include <string.h>

ifp_status ifp_facts_open(const ifp_profile *profile, ifp_builder *builder, ifp_facts *facts)
{
    static void (*const steps[])(ifp_facts *) = {
        ifp_read_gpus,           ifp_read_threads,        ifp_find_working_threads,
        ifp_read_nodes,          ifp_read_probed_phases,  ifp_choose_phases,
        ifp_read_sampled_phases, ifp_read_printed_phases, ifp_read_job,
        ifp_find_slow_passes,
    };
    *facts = (ifp_facts){.profile = profile, .builder = builder};
    for (size_t i = 0; i < IFP_COUNT(steps) && builder->status == IFP_OK; i++)
        steps[i](facts);
    return builder->status;
}

ifp_status ifp_facts_open_nodes(const ifp_profile *profile, ifp_builder *builder, ifp_facts *facts)
{
    *facts = (ifp_facts){.profile = profile, .builder = builder};
    ifp_read_nodes(facts);
    return builder->status;
}

void ifp_facts_release(ifp_facts *facts)
{
    for (size_t i = 0; facts->nodes && i < facts->profile->nodes.count; i++)
        if (i == 0 || facts->nodes[i].topology != facts->nodes[i - 1].topology)
            ifp_topology_free(facts->nodes[i].topology);
}

const char *ifp_run_setting(const ifp_facts *facts, const char *scope, const char *key)
{
    const char *found = NULL;
    for (size_t i = 0; i < facts->profile->settings.count; i++) {
        const ifp_setting_row *row = &facts->profile->settings.rows[i];
        if (!ifp_same_text(row->scope, scope) || !ifp_same_text(row->key, key))
            continue;
        if (!found || (facts->phases.focus && row->process == facts->phases.focus->row->process))
            found = row->value;
    }
    return found;
}

bool ifp_run_setting_is(const ifp_facts *facts, const char *scope, const char *key,
                        const char *value)
{
    const char *found = ifp_run_setting(facts, scope, key);
    return found && strcmp(found, value) == 0;
}

const char *ifp_omission_rule(const ifp_facts *facts, const char *subject)
{
    for (size_t i = 0; i < facts->profile->omissions.count; i++)
        if (ifp_same_text(facts->profile->omissions.rows[i].subject, subject))
            return facts->profile->omissions.rows[i].rule;
    return NULL;
}

const char *ifp_why_no_kernels(const ifp_facts *facts)
{
    if (facts->profile->run.probes == IFP_PROBES_OPERATORS)
        return "No kernel was timed here.";
    return ifp_run_setting_is(facts, "engine", "probes", "off")
               ? IFP_WHY_PROBES_OFF
               : "No kernel was timed here. That takes probes in the program.";
}
