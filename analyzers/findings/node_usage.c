#include "findings/node_usage.h"

#include "findings/user_line.h"
#include <stdlib.h>

/* A thread is busy if it wants a CPU for this much of its life, or of the neediest's want. */
#define BUSY_SHARE 0.25
#define TOLERATED_LOAD 0.25 /* in CPUs */
#define LEAST_RUN_SHARE 0.1

static double demand(const ifp_thread_facts *thread)
{
    return thread->time_s + fmax(thread->runqueue_s, 0);
}

static bool is_busy(const ifp_facts *facts, const ifp_thread_facts *thread, double most_s)
{
    return thread->elapsed_s > 0 && demand(thread) > BUSY_SHARE * fmin(thread->elapsed_s, most_s) &&
           !ifp_is_idle(facts, thread);
}

/* A probed team, or else the team that the threads' lives reveal. NULL on failure. */
static bool *mark_members(const ifp_facts *facts)
{
    const ifp_profile *profile = facts->profile;
    bool *is_member = ifp_build_array(facts->builder, profile->threads.count, sizeof *is_member);
    for (size_t i = 0; is_member && i < profile->threads.count; i++)
        is_member[i] = facts->threads.all[i].worker || facts->threads.all[i].probed;
    const ifp_phase_facts *threaded = facts->phases.threaded;
    for (size_t i = 0; is_member && threaded && i < threaded->team; i++)
        is_member[threaded->threads.rows[i]] = true;
    return is_member;
}

/* A thread's time on each CPU is known for its whole life, so it counts in proportion. */
static void add_cpu_time(const ifp_team_member *member, double time_s, double *cpu_s)
{
    const ifp_thread_facts *thread = member->thread;
    double part = fmin(1, ifp_quotient(fmin(member->states.cpu_s, time_s), thread->time_s));
    for (unsigned i = 0; i < thread->cpu_time.count; i++)
        cpu_s[thread->cpu_time.cpus[i]] += part * thread->cpu_time.values[i];
}

/* `cpu_s` is scratch. */
static ifp_node_team find_team(const ifp_facts *facts, ifp_selection all, const bool *is_member,
                               double *cpu_s)
{
    ifp_node_team team = {.cpu_s = cpu_s};
    double start_s = NAN, end_s = NAN;
    for (size_t i = 0; i < all.count; i++) {
        ifp_team_member member = {.thread = &facts->threads.all[all.rows[i]]};
        if (!is_member[all.rows[i]] || !(member.thread->time_s > 0))
            continue;
        ifp_build_append(facts->builder, &team.members, &team.count, &member, sizeof member);
        start_s = fmin(start_s, member.thread->row->start_s);
        end_s = fmax(end_s, member.thread->row->end_s);
    }
    if (facts->phases.threaded) {
        start_s = facts->phases.threaded->row->start_s;
        end_s = facts->phases.threaded->end_s;
    }
    team.time_s = ifp_between(start_s, end_s);
    if (team.count == 0 || !(team.time_s > 0))
        return (ifp_node_team){0};
    memset(cpu_s, 0, IFP_MAX_CPUS * sizeof *cpu_s);
    for (ifp_team_member *at = team.members; at < team.members + team.count; at++) {
        at->states = ifp_states_within(facts, at->thread, start_s, end_s);
        team.spin_s += at->states.spin_s / (double)team.count;
        add_cpu_time(at, team.time_s, cpu_s);
    }
    if (team.members[0].thread->process == team.members[team.count - 1].thread->process)
        team.process = team.members[0].thread->process;
    return team;
}

/* Overwrites the rows of `all`. */
static ifp_selection keep_busy(const ifp_facts *facts, ifp_selection all)
{
    double most_s = 0;
    for (size_t i = 0; i < all.count; i++)
        most_s = fmax(most_s, demand(&facts->threads.all[all.rows[i]]));
    /* A wrapper's short life is all work, so brief threads count only beside a busy one. */
    ifp_selection busy = {all.rows, 0};
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        const ifp_process_row *process = facts->threads.all[all.rows[first]].process;
        double process_s = 0;
        for (; end < all.count && facts->threads.all[all.rows[end]].process == process; end++)
            process_s += fmax(demand(&facts->threads.all[all.rows[end]]), 0);
        for (size_t i = first; process_s >= LEAST_RUN_SHARE * most_s && i < end; i++)
            if (is_busy(facts, &facts->threads.all[all.rows[i]], most_s))
                busy.rows[busy.count++] = all.rows[i];
    }
    return busy;
}

static int by_mask(const void *left, const void *right, void *context)
{
    const ifp_thread_facts *threads = context;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int order = strcmp(ifp_text_or(threads[a].row->allowed_cpus, ""),
                       ifp_text_or(threads[b].row->allowed_cpus, ""));
    return order ? order : (a > b) - (a < b);
}

static void find_tightest(const ifp_facts *facts, ifp_node_usage *usage)
{
    size_t count = usage->all.threads.count;
    size_t *rows = ifp_build_array(facts->builder, count, sizeof *rows);
    if (!rows)
        return;
    memcpy(rows, usage->all.threads.rows, count * sizeof *rows);
    qsort_r(rows, count, sizeof *rows, by_mask, facts->threads.all);
    for (size_t first = 0, end = 0; first < count; first = end) {
        const ifp_thread_facts *thread = &facts->threads.all[rows[first]];
        const char *mask = ifp_text_or(thread->row->allowed_cpus, "");
        while (end < count &&
               strcmp(mask, ifp_text_or(facts->threads.all[rows[end]].row->allowed_cpus, "")) == 0)
            end++;
        if (thread->allowed.count == 0 || end - first <= thread->allowed.count)
            continue;
        ifp_cpu_group group = ifp_cpu_group_of(facts, (ifp_selection){rows + first, end - first});
        if (ifp_lacks_cpus(&group) && !(group.wait_s < usage->tightest.wait_s))
            usage->tightest = group;
    }
    /* Masks that overlap can be too few together, though each is enough alone. */
    if (usage->tightest.threads.count == 0 && ifp_lacks_cpus(&usage->all))
        usage->tightest = usage->all;
}

/* A mask from taskset is the user's to widen, but one from Slurm guards other people's CPUs. Ranks
 * may still be bound anew within a cgroup that has no more CPUs than the job was given. */
static void find_usable(const ifp_facts *facts, ifp_node_usage *usage)
{
    const ifp_node_facts *node = usage->node;
    const ifp_process_row *process = facts->threads.all[usage->all.threads.rows[0]].process;
    usage->usable = usage->all.cpus;
    ifp_add_cell_cpus(&usage->usable, &node->allowed);
    if (node->topology &&
        (!ifp_variable_of(facts, process, "SLURM_JOB_ID") ||
         (node->ranks.count > 1 && ifp_cpuset_count(&node->topology->allowed_cpus) <=
                                       ifp_slurm_count(facts, usage, "SLURM_CPUS_ON_NODE"))))
        ifp_cpuset_add_all(&usage->usable, &node->topology->allowed_cpus);
    usage->usable_count = ifp_cpuset_count(&usage->usable);
}

/* A job's nodes start and end at different times. */
static double recorded_seconds(const ifp_profile *profile, const ifp_node_facts *node)
{
    double longest_s = NAN;
    for (size_t i = 0; i < node->ranks.count; i++)
        longest_s = fmax(longest_s, profile->ranks.rows[node->ranks.rows[i]].wall_s);
    return longest_s > 0 ? longest_s : profile->run.wall_s;
}

/* `other_s` is scratch. A polled thread's time may be put on the wrong CPU, so a CPU's figure may
 * be negative; sums are right. */
static void find_others(const ifp_facts *facts, ifp_node_usage *usage, ifp_selection rows,
                        double *other_s)
{
    const ifp_node_facts *node = usage->node;
    if (!usage->load || !(usage->load->time_s > 0) || rows.count == 0)
        return;
    memset(other_s, 0, IFP_MAX_CPUS * sizeof *other_s);
    /* The load is not read at every save, so a window's readings may also reach back before it. */
    double covered = usage->load->time_s / recorded_seconds(facts->profile, node);
    if (!ifp_run_is_window(&facts->profile->run))
        covered = fmin(1, covered);
    for (size_t i = 0; i < node->cpu_count; i++)
        other_s[node->cpus[i].place.number] = -covered * node->cpus[i].busy_s;
    for (size_t i = 0; i < rows.count; i++) {
        const ifp_cpu_load_row *row = &facts->profile->cpu_loads.rows[rows.rows[i]];
        if (row->cpu < 0 || row->cpu >= IFP_MAX_CPUS)
            continue;
        double own_share = fmin(1, fmax(ifp_quotient(-other_s[row->cpu], row->busy_s), 0));
        usage->steal_s += own_share * fmax(row->steal_s, 0);
        other_s[row->cpu] += ifp_known(row->busy_s);
    }
    usage->other_s = other_s;
}

void ifp_visit_nodes(const ifp_facts *facts,
                     void (*visit)(const ifp_facts *facts, const ifp_node_usage *usage,
                                   void *context),
                     void *context)
{
    const ifp_profile *profile = facts->profile;
    ifp_builder *builder = facts->builder;
    size_t nodes = profile->nodes.count;
    const ifp_selection *loads =
        IFP_GROUP(builder, profile->node_loads, ifp_node_load_row, node, nodes);
    const ifp_selection *cpus =
        IFP_GROUP(builder, profile->cpu_loads, ifp_cpu_load_row, node, nodes);
    double *other_s = ifp_build_array(builder, IFP_MAX_CPUS, sizeof *other_s);
    double *cpu_s = ifp_build_array(builder, IFP_MAX_CPUS, sizeof *cpu_s);
    const bool *is_member = mark_members(facts);
    for (size_t i = 0; builder->status == IFP_OK && i < nodes; i++) {
        ifp_node_usage usage = {.node = &facts->nodes[i]};
        ifp_selection threads = {0};
        for (size_t j = 0; j < usage.node->processes.count; j++)
            ifp_select_also(builder, &threads,
                            facts->threads.of_process[usage.node->processes.rows[j]]);
        if (usage.node->topology)
            usage.team = find_team(facts, threads, is_member, cpu_s);
        ifp_selection busy = keep_busy(facts, threads);
        if (busy.count == 0)
            continue;
        usage.all = ifp_cpu_group_of(facts, busy);
        usage.load = loads[i].count > 0 ? &profile->node_loads.rows[loads[i].rows[0]] : NULL;
        find_tightest(facts, &usage);
        find_usable(facts, &usage);
        find_others(facts, &usage, cpus[i], other_s);
        if (builder->status == IFP_OK)
            visit(facts, &usage, context);
    }
}

/* One process on a set of several CPUs was given that set on purpose, and has too many threads. */
bool ifp_is_misplaced(const ifp_node_usage *usage)
{
    const ifp_cpu_group *group = &usage->tightest;
    if (usage->all.at_once > usage->usable_count)
        return false;
    return group->cpu_count == 1 || !group->process ||
           group->threads.count < usage->all.threads.count;
}

double ifp_other_share(const ifp_node_usage *usage, size_t cpu)
{
    return usage->other_s ? fmax(usage->other_s[cpu] / usage->load->time_s, 0) : 0;
}

double ifp_other_load(const ifp_node_usage *usage, const ifp_cpuset *cpus)
{
    if (!usage->other_s)
        return NAN;
    double other_s = -fmax(usage->load->recorder_s, 0);
    for (int cpu = -1; (cpu = ifp_cpuset_next(cpus, cpu)) >= 0;)
        other_s += usage->other_s[cpu];
    return other_s / usage->load->time_s;
}

size_t ifp_count_cores(const ifp_node_usage *usage, const ifp_cpuset *cpus)
{
    const ifp_topology *topology = usage->node->topology;
    return topology ? ifp_topology_count_cores(topology, cpus) : ifp_cpuset_count(cpus);
}

ifp_cpuset ifp_widen_to_numa_nodes(const ifp_node_facts *node, const ifp_cpuset *cpus)
{
    ifp_cpuset nodes = {0}, wide = {0}; /* a node's number plus 1, since it may be -1 */
    for (size_t i = 0; i < node->cpu_count; i++)
        if (ifp_cpuset_has(cpus, (size_t)node->cpus[i].place.number))
            ifp_cpuset_add(&nodes, (size_t)node->cpus[i].place.numa_node + 1);
    for (size_t i = 0; i < node->cpu_count; i++)
        if (ifp_cpuset_has(&nodes, (size_t)node->cpus[i].place.numa_node + 1))
            ifp_cpuset_add(&wide, (size_t)node->cpus[i].place.number);
    return wide;
}

size_t ifp_count_free_cores(const ifp_node_usage *usage, const ifp_cpuset *cpus)
{
    double taken = ceil(fmax(ifp_other_load(usage, cpus) - TOLERATED_LOAD, 0));
    return (size_t)fmax((double)ifp_count_cores(usage, cpus) - taken, 0);
}

size_t ifp_slurm_count(const ifp_facts *facts, const ifp_node_usage *usage, const char *name)
{
    const char *value =
        ifp_variable_of(facts, facts->threads.all[usage->all.threads.rows[0]].process, name);
    long count = value ? strtol(value, NULL, 10) : 0;
    return count > 0 && count <= IFP_MAX_CPUS ? (size_t)count : 0;
}

size_t ifp_slurm_grant(const ifp_facts *facts, const ifp_node_usage *usage)
{
    size_t granted = ifp_slurm_count(facts, usage, "SLURM_CPUS_ON_NODE");
    return granted == 0 && usage->all.process ? ifp_slurm_count(facts, usage, "SLURM_CPUS_PER_TASK")
                                              : granted;
}
