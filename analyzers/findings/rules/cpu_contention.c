/* Other programs, or other virtual machines, on the run's CPUs. */
#include "findings/rules/rules.h"

#include "findings/relaunch.h"
#include <stdlib.h>

/* In CPUs. One thread that is held up stops a whole team, so this does not grow with the team. */
#define LEAST_LOAD 0.2
#define LEAST_WAIT_S 0.25
#define LEAST_WAIT_SHARE 0.005
#define LEAST_STEAL_SHARE 0.2
#define LEAST_STEAL_S 1.0
#define FREE_SHARE 0.15 /* of a CPU, that others may use and leave it free */

/* NULL if none was seen. Other users' processes share one row, without a name. */
static const ifp_neighbour_row *find_heaviest(const ifp_facts *facts, const ifp_node_usage *usage)
{
    const ifp_neighbour_row *heaviest = NULL;
    for (size_t i = 0; i < facts->profile->neighbours.count; i++) {
        const ifp_neighbour_row *row = &facts->profile->neighbours.rows[i];
        if (row->node == usage->node->row->id &&
            ifp_known(row->load) > (heaviest ? heaviest->load : 0))
            heaviest = row;
    }
    return heaviest;
}

static const char *say_heaviest(ifp_builder *builder, const ifp_neighbour_row *heaviest)
{
    if (!heaviest)
        return "";
    if (!heaviest->name)
        return " The heaviest load seen was that of other users' processes.";
    if (heaviest->pid < 0 || heaviest->cpu < 0)
        return ifp_build_text(builder, " The heaviest seen was %s.", heaviest->name);
    return ifp_build_text(builder,
                          " The heaviest seen was %s (PID %" PRId64 ", last on CPU %" PRId64 ").",
                          heaviest->name, heaviest->pid, heaviest->cpu);
}

static double longest_wait(const ifp_facts *facts, const ifp_cpu_group *group)
{
    double wait_s = group->wait_s / (double)group->at_once;
    for (size_t i = 0; i < group->threads.count; i++)
        wait_s = fmax(wait_s, facts->threads.all[group->threads.rows[i]].runqueue_s);
    return wait_s;
}

/* A server's other threads may run beside those that its line asks for. */
static size_t team_size(const ifp_facts *facts, const ifp_cpu_group *group)
{
    ifp_words line = group->process ? ifp_program_of(facts, group->process).line : (ifp_words){0};
    const ifp_word_row *given = ifp_last_word(line, IFP_WORD_THREADS);
    if (!given || facts->job.replica_count > 1 || ifp_last_word(line, IFP_WORD_BATCH_THREADS))
        return group->at_once;
    char *end;
    size_t count = strtoul(given->value, &end, 10);
    return *end == '\0' && count > 0 && count < group->at_once ? count : group->at_once;
}

/* A neighbour that stays on its CPUs can be avoided. One that wanders must be left room. */
static ifp_launch_change give_way(const ifp_facts *facts, const ifp_node_usage *usage, double load)
{
    const ifp_cpu_group *all = &usage->all;
    ifp_cpuset quiet = {0};
    const ifp_cell *launch = &usage->node->allowed;
    for (unsigned i = 0; usage->other_s && i < launch->count; i++)
        if (ifp_other_share(usage, launch->cpus[i]) < FREE_SHARE)
            ifp_cpuset_add(&quiet, launch->cpus[i]);
    /* The run's memory is on its own NUMA nodes, so it leaves them only if no CPU there is free. */
    ifp_cpuset near = ifp_widen_to_numa_nodes(usage->node, &all->cpus);
    near = ifp_cpuset_common(&near, &quiet);
    if (ifp_cpuset_count(&near) > 0)
        quiet = near;
    size_t taken = (size_t)fmin(fmax(ceil(load - FREE_SHARE), 1), IFP_MAX_CPUS);
    size_t left = all->cpu_count > taken ? all->cpu_count - taken : 1;
    ifp_launch_change change = {.old_threads = team_size(facts, all)};
    if (ifp_cpuset_count(&quiet) >= left) {
        change.cpus = ifp_say_set(facts, &quiet);
        left = ifp_count_cores(usage, &quiet);
    }
    change.threads = left < change.old_threads ? left : 0;
    return change;
}

static ifp_finding advise(const ifp_facts *facts, const ifp_node_usage *usage, double load,
                          bool can_stop)
{
    ifp_launch_change change = give_way(facts, usage, load);
    /* Our engine goes on without a thread that has no CPU, so fewer threads are no faster. */
    if (facts->gpus.only || facts->threads.run_engine || (change.threads == 0 && !change.cpus))
        return (ifp_finding){
            .fix =
                can_stop
                    ? "Stop the other programs, or move them to other CPUs: taskset -acp CPUS PID"
                    : "Run when the machine is quieter, or on CPUs that are reserved for you."};
    size_t threads = change.threads > 0 ? change.threads : change.old_threads;
    const char *goal =
        ifp_build_text(facts->builder, "%s them room with %zu thread%s%s%s",
                       can_stop ? "Stop them, or leave" : "Leave", threads, ifp_plural(threads),
                       change.cpus ? " under taskset -c " : "", ifp_text_or(change.cpus, ""));
    return ifp_advise(facts, usage->all.process, goal, change);
}

static ifp_finding check_steal(const ifp_facts *facts, const ifp_node_usage *usage)
{
    double share = ifp_quotient(usage->steal_s, usage->steal_s + usage->all.cpu_s);
    if (!(share >= LEAST_STEAL_SHARE && usage->steal_s >= LEAST_STEAL_S))
        return (ifp_finding){0};
    return (ifp_finding){
        .message =
            ifp_build_text(facts->builder,
                           "The hypervisor gave %s of the threads' CPU time (%s) to other "
                           "virtual machines.",
                           ifp_say_percent(100 * share).text, ifp_say_seconds(usage->steal_s).text),
        .fix = "Use a virtual machine with dedicated CPUs. No setting in this one helps.",
        .cost_s = usage->steal_s / (double)usage->all.at_once,
    };
}

ifp_finding ifp_find_cpu_contention(const ifp_facts *facts, const ifp_node_usage *usage)
{
    const ifp_cpu_group *all = &usage->all;
    double load = ifp_other_load(usage, &all->cpus);
    double least_s = fmax(LEAST_LOAD * (all->end_s - all->start_s), LEAST_WAIT_SHARE * all->cpu_s);
    if (all->cpu_count == 0 || !(all->wait_s >= fmax(least_s, LEAST_WAIT_S)) || load < LEAST_LOAD ||
        (isnan(load) && usage->tightest.threads.count > 0))
        return check_steal(facts, usage);
    const char *cpus = ifp_say_cpus(facts, &all->cpus);
    const char *others =
        isnan(load)
            ? ifp_build_text(facts->builder,
                             "Other programs seem to use %s, though their load is unknown.", cpus)
            : ifp_build_text(facts->builder, "Other programs used %s CPUs' worth of %s.",
                             ifp_say_number(load).text, cpus);
    const ifp_neighbour_row *heaviest = find_heaviest(facts, usage);
    ifp_finding found = advise(facts, usage, load, !heaviest || heaviest->name);
    found.message = ifp_build_text(
        facts->builder, "%s%s The run's threads waited for a CPU %s of the time (%s in all).",
        others, say_heaviest(facts->builder, heaviest),
        ifp_say_share(all->wait_s, all->cpu_s + all->wait_s).text,
        ifp_say_seconds(all->wait_s).text);
    found.cost_is_least = !facts->threads.run_engine;
    found.cost_s =
        found.cost_is_least ? longest_wait(facts, all) : all->wait_s / (double)all->at_once;
    /* Threads that outnumber their CPUs also wait for each other. */
    if (usage->tightest.threads.count > 0)
        found.cost_s =
            fmin(found.cost_s, (all->end_s - all->start_s) * load / (double)all->cpu_count);
    if (!ifp_loss_matters(facts, all->wait_s))
        found.severity = IFP_SEVERITY_INFO;
    return found;
}
