#include "squad.h"

#include <string.h>

/* A probed team, or else the team that the threads' lives reveal. NULL on failure. */
static bool *mark_members(const ifp_study *study)
{
    const ifp_profile *profile = study->profile;
    bool *is_member = ifp_build_array(study->builder, profile->threads.count, sizeof *is_member);
    for (size_t i = 0; is_member && i < profile->threads.count; i++)
        is_member[i] = study->threads[i].worker || study->threads[i].probed;
    for (size_t i = 0; is_member && i < study->team.threads.count; i++)
        is_member[study->team.threads.rows[i]] = true;
    return is_member;
}

static void gather(const ifp_study *study, const bool *is_member, ifp_squad *squad)
{
    double start_s = NAN, end_s = NAN;
    for (size_t i = 0; i < squad->node->processes.count; i++) {
        ifp_selection threads = study->process_threads[squad->node->processes.rows[i]];
        for (size_t j = 0; j < threads.count; j++) {
            ifp_squad_member member = {.thread = &study->threads[threads.rows[j]]};
            if (!is_member[threads.rows[j]] || !(member.thread->time_s > 0))
                continue;
            ifp_build_append(study->builder, &squad->members, &squad->count, &member,
                             sizeof member);
            start_s = fmin(start_s, member.thread->row->start_s);
            end_s = fmax(end_s, member.thread->row->end_s);
        }
    }
    if (study->team.threads.count > 0) {
        start_s = study->team.start_s;
        end_s = study->team.end_s;
    }
    squad->time_s = ifp_between(start_s, end_s);
    for (size_t i = 0; i < squad->count; i++)
        squad->members[i].states =
            ifp_states_within(study, squad->members[i].thread, start_s, end_s);
}

/* A thread's time on each CPU is known for its whole life, so it counts in proportion. */
static void sum_cpus(const ifp_squad *squad, double *cpu_s)
{
    memset(cpu_s, 0, IFP_MAX_CPUS * sizeof *cpu_s);
    for (size_t i = 0; i < squad->count; i++) {
        const ifp_thread_facts *thread = squad->members[i].thread;
        double part = fmin(
            1, ifp_quotient(fmin(squad->members[i].states.cpu_s, squad->time_s), thread->time_s));
        for (unsigned j = 0; j < thread->cpu_time.count; j++)
            cpu_s[thread->cpu_time.cpus[j]] += part * thread->cpu_time.values[j];
    }
}

static bool is_graver(const ifp_finding *found, const ifp_finding *worst)
{
    if (!found->message || !worst->message)
        return found->message;
    int order = (worst->severity == IFP_SEVERITY_INFO) - (found->severity == IFP_SEVERITY_INFO);
    return (order ? order : ifp_compare(found->cost_s, worst->cost_s)) > 0;
}

ifp_finding ifp_worst_squad(const ifp_study *study, ifp_squad_rule *rule)
{
    ifp_finding worst = {0};
    const bool *is_member = mark_members(study);
    double *cpu_s = ifp_build_array(study->builder, IFP_MAX_CPUS, sizeof *cpu_s);
    for (size_t i = 0; is_member && cpu_s && i < study->profile->nodes.count; i++) {
        ifp_squad squad = {.node = &study->nodes[i], .where = "", .cpu_s = cpu_s};
        if (!squad.node->topology)
            continue;
        gather(study, is_member, &squad);
        if (squad.count == 0 || !(squad.time_s > 0))
            continue;
        if (study->profile->nodes.count > 1)
            squad.where = ifp_build_text(study->builder, " on %s", squad.node->label);
        sum_cpus(&squad, cpu_s);
        ifp_finding found = rule(study, &squad);
        if (is_graver(&found, &worst))
            worst = found;
    }
    return worst;
}

double ifp_squad_spin(const ifp_squad *squad)
{
    double spin_s = 0;
    for (size_t i = 0; i < squad->count; i++)
        spin_s += squad->members[i].states.spin_s;
    return spin_s / (double)squad->count;
}

const ifp_process_row *ifp_squad_process(const ifp_squad *squad)
{
    const ifp_process_row *process = squad->members[0].thread->process;
    return squad->members[squad->count - 1].thread->process == process ? process : NULL;
}
