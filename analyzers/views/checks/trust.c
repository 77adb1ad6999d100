/* Whether a run's figures can be trusted. */
#include "views/checks/checks.h"

#include "facts/stacks.h"

#include <inttypes.h>

#define LEAST_LENGTH_S 10.0
#define LEAST_NAMED_PCT 80
#define MOST_WAIT_PCT 5
#define MOST_STEAL_PCT 5
#define LEAST_COUNTED_S 0.5 /* /proc/stat counts in hundredths of a second */

static const char *say_percent(const ifp_facts *facts, double percent)
{
    return ifp_build_text(facts->builder, "%s", ifp_say_percent(percent).text);
}

ifp_judgement ifp_check_length(const ifp_facts *facts)
{
    double wall_s = ifp_known(facts->profile->run.wall_s);
    if (isnan(wall_s))
        return ifp_check_unknown("The run's length was not recorded.", NULL);
    const char *value = ifp_build_text(facts->builder, "%s", ifp_say_seconds(wall_s).text);
    if (wall_s >= LEAST_LENGTH_S)
        return ifp_check_passes(value, "Brief disturbances weigh little in 10 s or more.");
    return (ifp_judgement){IFP_CHECK_WARN, value, "The run is shorter than 10 s.",
                           "Record for longer."};
}

ifp_judgement ifp_check_complete(const ifp_facts *facts)
{
    const ifp_run_row *run = &facts->profile->run;
    if (facts->profile->is_recording)
        return ifp_check_unknown("The recording goes on.", NULL);
    if (run->complete <= 0)
        return (ifp_judgement){IFP_CHECK_WARN, "no", "A recording stopped before its program did.",
                               "End the program, and not inferprof, to end a recording."};
    if (run->running_processes > 0)
        return (ifp_judgement){IFP_CHECK_WARN, "no", "The program left processes running.",
                               "Keep the program in the foreground, or use --pid."};
    return ifp_check_passes("yes", "The recording ran to its end.");
}

ifp_judgement ifp_check_lost_events(const ifp_facts *facts)
{
    int64_t lost = facts->profile->run.lost_events;
    if (lost < 0)
        return ifp_check_unknown("This collector does not count what it misses.", NULL);
    const char *value = ifp_build_text(facts->builder, "%" PRId64, lost);
    if (lost == 0)
        return ifp_check_passes(value, "No sample or context switch was dropped.");
    return (ifp_judgement){IFP_CHECK_WARN, value, "Samples or context switches were dropped.",
                           "Lower --rate, or leave the recorder a CPU."};
}

/* What is in "[kernel]" or "[unsampled]" has all the name that it can have. */
static bool lacks_name(const ifp_function_facts *function)
{
    return !function->row->name && !ifp_same_text(function->module, "[kernel]") &&
           !ifp_same_text(function->module, "[unsampled]");
}

ifp_judgement ifp_check_named_code(const ifp_facts *facts)
{
    if (!ifp_has_enough_samples(facts))
        return ifp_check_unknown("There are too few samples to tell.", NULL);
    double unnamed_s = 0;
    const ifp_function_facts *hottest = NULL;
    for (size_t i = 0; i < facts->code.hottest.count; i++) {
        const ifp_function_facts *function = &facts->code.functions[facts->code.hottest.rows[i]];
        /* Waiting is told by its instructions, and needs no name. */
        double time_s = lacks_name(function) ? function->time_s - function->spin_s : 0;
        unnamed_s += time_s;
        if (!hottest && time_s > function->spin_s)
            hottest = function;
    }
    double named_pct = 100 - ifp_percent(unnamed_s, facts->code.sampled_s);
    const char *value = say_percent(facts, named_pct);
    const char *seen = ifp_build_text(
        facts->builder, "Named functions, Linux and spin make up %s of the sampled time.", value);
    if (named_pct >= LEAST_NAMED_PCT || !hottest)
        return ifp_check_passes(value, seen);
    return (ifp_judgement){
        IFP_CHECK_WARN, value, seen,
        hottest->module[0] == '['
            ? "Have the program name the code that it generates in a perf map file."
            : ifp_build_text(facts->builder,
                             "Use a build of %s that is not stripped, or install "
                             "its debug symbols.",
                             hottest->module)};
}

ifp_judgement ifp_check_cpu_wait(const ifp_facts *facts, const ifp_checked_node *node)
{
    double cpu_s = 0, wait_s = 0;
    for (size_t i = 0; i < node->node->processes.count; i++) {
        ifp_selection threads = facts->threads.of_process[node->node->processes.rows[i]];
        for (size_t j = 0; j < threads.count; j++) {
            const ifp_thread_facts *thread = &facts->threads.all[threads.rows[j]];
            if (thread->works && !isnan(thread->time_s + thread->runqueue_s)) {
                cpu_s += thread->time_s;
                wait_s += thread->runqueue_s;
            }
        }
    }
    double wait_pct = ifp_percent(wait_s, cpu_s + wait_s);
    if (isnan(wait_pct))
        return ifp_check_unknown("No thread's wait for a CPU is known.", NULL);
    const char *value = say_percent(facts, wait_pct);
    const char *seen = ifp_build_text(
        facts->builder, "The working threads had no CPU for %s of the time that they were ready.",
        value);
    if (wait_pct <= MOST_WAIT_PCT)
        return ifp_check_passes(value, seen);
    return (ifp_judgement){IFP_CHECK_WARN, value, seen,
                           "Run on a quiet machine, with a CPU for each working thread."};
}

ifp_judgement ifp_check_steal(const ifp_facts *facts, const ifp_checked_node *node)
{
    ifp_cpuset used = {0};
    for (size_t i = 0; i < node->node->cpu_count; i++)
        if (node->node->cpus[i].ran.count > 0)
            ifp_cpuset_add(&used, (size_t)node->node->cpus[i].place.number);
    double busy_s = 0, steal_s = 0;
    for (size_t i = 0; i < node->loads.count; i++) {
        const ifp_cpu_load_row *row = &facts->profile->cpu_loads.rows[node->loads.rows[i]];
        if (ifp_cpuset_has(&used, (size_t)row->cpu) && !isnan(row->busy_s + row->steal_s)) {
            busy_s += row->busy_s;
            steal_s += row->steal_s;
        }
    }
    double steal_pct = ifp_percent(steal_s, busy_s + steal_s);
    if (busy_s + steal_s < LEAST_COUNTED_S || isnan(steal_pct))
        return ifp_check_unknown("Too little of the CPUs' time was counted.", NULL);
    const char *value = say_percent(facts, steal_pct);
    const char *seen = ifp_build_text(
        facts->builder,
        "Steal, the time that a hypervisor withholds, was %s of what the run's CPUs wanted.",
        value);
    if (steal_pct <= MOST_STEAL_PCT)
        return ifp_check_passes(value, seen);
    return (ifp_judgement){IFP_CHECK_WARN, value, seen,
                           "Use a virtual machine with dedicated CPUs."};
}
