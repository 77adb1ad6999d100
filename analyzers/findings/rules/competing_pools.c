/* Pools of threads that each fit the CPUs, but spin on them while another pool needs them. */
#include "findings/rules/rules.h"

#include "findings/relaunch.h"

#include <inferprof/checked.h>

#define BELOW_BLAS_TOKENS 28  /* ggml gives BLAS the products of 32 tokens or more */
#define LEAST_MATH_SHARE 0.05 /* of a thread's time, most of which may be spinning */

/* The math library that a thread outside the teams works for; NULL if there is none. */
static const char *library_of(const ifp_facts *facts, const ifp_thread_facts *thread)
{
    const ifp_profile *profile = facts->profile;
    const char *module = NULL;
    double math_s = 0;
    for (size_t i = 0; !thread->worker && i < thread->samples.count; i++) {
        const ifp_sample_row *sample = &profile->samples.rows[thread->samples.rows[i]];
        const ifp_function_facts *function =
            &facts->code.functions[profile->sites.rows[sample->site].function];
        if (strcmp(function->category, "math") == 0) {
            math_s += ifp_sample_time(sample);
            module = function->module;
        }
    }
    return math_s >= LEAST_MATH_SHARE * thread->sampled_s ? module : NULL;
}

static size_t largest_team(const ifp_facts *facts, const ifp_process_row *process)
{
    size_t largest = 0;
    for (size_t i = 0; i < facts->phases.recorded; i++)
        if (facts->phases.all[i].process == process)
            largest = ifp_max_size(largest, ifp_team_size(&facts->phases.all[i]));
    return largest;
}

static ifp_finding check_blas(const ifp_facts *facts, const ifp_cpu_group *all)
{
    size_t team = largest_team(facts, all->process), helpers = 0;
    const char *library = NULL;
    for (size_t i = 0; i < all->threads.count; i++) {
        const char *own = library_of(facts, &facts->threads.all[all->threads.rows[i]]);
        helpers += own != NULL;
        library = ifp_text_or(own, library);
    }
    if (team < 2 || team > all->cpu_count || helpers == 0)
        return (ifp_finding){0};
    ifp_finding found = ifp_advise(
        facts, all->process,
        "Use a llama.cpp without BLAS, or keep passes below the 32 tokens from which it is used",
        (ifp_launch_change){.option = {IFP_WORD_MICRO_BATCH, BELOW_BLAS_TOKENS}});
    found.message = ifp_build_text(
        facts->builder,
        "ggml's %zu threads and %zu more of %s take turns on %zu CPUs, and each pool spins while "
        "the other works.%s",
        team, helpers, library, all->cpu_count, ifp_say_wait(facts, all));
    return found;
}

/* One server's models, each in a process of its own. */
static ifp_finding check_models(const ifp_facts *facts, const ifp_node_usage *usage)
{
    const ifp_profile *profile = facts->profile;
    const ifp_cpu_group *all = &usage->all;
    const ifp_process_row *process = NULL;
    size_t largest = 0;
    for (size_t i = 0; i < profile->servers.count; i++) {
        const ifp_process_row *own = &profile->processes.rows[profile->servers.rows[i].process];
        size_t team = &facts->nodes[own->node] == usage->node ? largest_team(facts, own) : 0;
        process = team > largest ? own : process;
        largest = ifp_max_size(largest, team);
    }
    if (profile->servers.count < 2 || largest < 2 || largest > all->cpu_count)
        return (ifp_finding){0};
    size_t pools = ifp_min_size(ifp_div_up(all->at_once, largest), profile->servers.count);
    size_t threads = ifp_max_size(ifp_count_cores(usage, &all->cpus) / pools, 1);
    ifp_finding found = ifp_advise(facts, process, "Give each model its share of the cores",
                                   (ifp_launch_change){.old_threads = largest, .threads = threads});
    found.message = ifp_build_text(
        facts->builder,
        "%zu models work at once on %zu CPUs, each with a pool of up to %zu threads.%s", pools,
        all->cpu_count, largest, ifp_say_wait(facts, all));
    return found;
}

ifp_finding ifp_find_competing_pools(const ifp_facts *facts, const ifp_node_usage *usage)
{
    const ifp_cpu_group *all = &usage->all;
    if (facts->threads.run_engine || !ifp_lacks_cpus(all) || ifp_is_misplaced(usage))
        return (ifp_finding){0};
    ifp_finding found = all->process ? check_blas(facts, all) : check_models(facts, usage);
    if (!found.message)
        return found;
    found = ifp_grade_shortage(facts, all, found,
                               ifp_shortage_cost(facts, all, (double)all->cpu_count));
    found.cost_is_least = true; /* the switches at ggml's barriers count as useful work */
    if (found.severity != IFP_SEVERITY_CRITICAL)
        found.severity =
            ifp_loss_matters(facts, all->wait_s) ? IFP_SEVERITY_WARNING : IFP_SEVERITY_INFO;
    return found;
}
