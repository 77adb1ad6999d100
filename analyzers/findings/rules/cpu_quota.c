/* A cgroup's quota that holds the threads back. */
#include "findings/rules/rules.h"

#include <inferprof/checked.h>
#include <inferprof/limits.h>

#define LEAST_THROTTLED_SHARE 0.1
#define LEAST_THROTTLED_PERIODS 3
#define SPENT_QUOTA_SHARE 0.9
#define LEAST_QUOTA_RUN_S 1.0

/* Without the kernel's counts, a run that uses its whole quota and wants more is throttled. */
static const char *say_throttling(const ifp_facts *facts, const ifp_node_usage *usage, double quota)
{
    const ifp_node_load_row *load = usage->load;
    if (load && load->periods > 0 && load->throttled_periods >= 0)
        return load->throttled_periods >= LEAST_THROTTLED_PERIODS &&
                       (double)load->throttled_periods >=
                           LEAST_THROTTLED_SHARE * (double)load->periods
                   ? ifp_build_text(facts->builder,
                                    "it was throttled in %" PRId64 " of %" PRId64 " periods",
                                    load->throttled_periods, load->periods)
                   : NULL;
    double time_s = usage->all.end_s - usage->all.start_s, used = usage->all.cpu_s / time_s;
    if (time_s >= LEAST_QUOTA_RUN_S && (double)usage->all.at_once > quota &&
        (double)usage->all.cpu_count > quota && used >= SPENT_QUOTA_SHARE * quota)
        return ifp_build_text(facts->builder, "the run used %s", ifp_say_number(used).text);
    return NULL;
}

ifp_finding ifp_find_cpu_quota(const ifp_facts *facts, const ifp_node_usage *usage)
{
    const ifp_cpu_group *all = &usage->all;
    double quota = ifp_known(usage->node->row->cpu_quota);
    const char *evidence = quota > 0 ? say_throttling(facts, usage, quota) : NULL;
    if (!evidence)
        return (ifp_finding){0};
    const char *message = ifp_build_text(
        facts->builder, "%zu busy thread%s in a cgroup with a quota of %.3g CPU%s; %s.",
        all->at_once, ifp_plural(all->at_once), quota, ifp_plural(quota), evidence);
    size_t running = all->cpu_count > 0 ? ifp_min_size(all->at_once, all->cpu_count) : all->at_once;
    double cost_s = usage->load ? usage->load->throttled_s / (double)running : NAN;
    size_t threads = ifp_threads_within_quota(running, quota);
    if (threads < all->at_once)
        return ifp_use_fewer_threads(facts, all, threads, message, cost_s);
    /* As many threads as the quota are stopped for a moment whenever anything else runs. */
    if ((double)running <= quota && !ifp_loss_matters(facts, cost_s))
        return (ifp_finding){0};
    ifp_finding found = {.message = message,
                         .fix =
                             "Raise the quota (docker run --cpus, or Kubernetes' limits.cpu), or "
                             "move other programs out of the cgroup."};
    return ifp_grade_shortage(facts, all, found, cost_s);
}
