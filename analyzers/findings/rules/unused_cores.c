/* A program that can compute in parallel, on fewer threads than there are free cores. */
#include "findings/rules/rules.h"

#include "facts/headroom.h"
#include "facts/stacks.h"
#include "findings/hot_code.h"
#include "findings/relaunch.h"
#include <inferprof/checked.h>
#include <inferprof/limits.h>

#define LEAST_PARALLEL_PCT 20.0
#define LEAST_BUSY_SHARE 0.7
#define SPEED_UP 1.5 /* from twice the threads: an assumed figure */
#define BRIEF_PASS_S 0.001
#define FEW_THREADS 4        /* more than these may already read as fast as the memory can */
#define FIRST_STEP_THREADS 8 /* the most to advise, unless that is less than twice as many */

static bool is_parallel_code(const ifp_facts *facts, const ifp_site_row *site)
{
    const ifp_function_facts *function = &facts->code.functions[site->function];
    if (facts->code.runs_ggml)
        return function->family == IFP_FAMILY_PRODUCT;
    return function->row->is_outlined == 1 || function->row->routine >= IFP_ROUTINE_HALF_DOT;
}

/* The wall time in code that more threads would share; 0 if that is not what the run is about. */
static double parallel_time(const ifp_facts *facts)
{
    if (facts->profile->workers.count > 0)
        return facts->phases.focus ? ifp_working_time(facts) : 0;
    ifp_hot_code code = ifp_sum_code(facts, is_parallel_code);
    return code.share_pct >= LEAST_PARALLEL_PCT ? code.wall_s : 0;
}

/* A mask from taskset or a list of places is what the user chose. One that OpenMP or our engine
 * made for each thread grows with the team. */
static ifp_cpuset usable_cpus(const ifp_facts *facts, const ifp_node_usage *usage,
                              bool is_inherited)
{
    const ifp_process_row *process = usage->all.process;
    bool lists_places =
        strchr(ifp_text_or(ifp_variable_of(facts, process, "OMP_PLACES"), ""), '{') ||
        ifp_variable_of(facts, process, "GOMP_CPU_AFFINITY");
    bool pins_each = ifp_openmp_pinning(facts, process) || facts->threads.run_engine;
    ifp_cpuset usable = usage->all.cpus, fast = {0};
    if (is_inherited || (pins_each && !lists_places && !ifp_line_sets_mask(facts)))
        ifp_add_cell_cpus(&usable, &usage->node->allowed);
    for (size_t i = 0; i < usage->node->cpu_count; i++)
        if (!usage->node->cpus[i].place.slow)
            ifp_cpuset_add(&fast, (size_t)usage->node->cpus[i].place.number);
    return ifp_cpuset_common(&usable, &fast);
}

/* 0 if the other programs' load is unknown. */
static size_t count_free_cores(const ifp_facts *facts, const ifp_node_usage *usage,
                               const ifp_cpuset *usable)
{
    size_t cores = ifp_count_free_cores(usage, usable), granted = ifp_slurm_grant(facts, usage);
    if (!usage->other_s)
        return 0;
    return ifp_threads_within_quota(granted > 0 ? ifp_min_size(cores, granted) : cores,
                                    usage->node->row->cpu_quota);
}

/* Where no setting asked for so few threads, PyTorch may have no more to share out. */
static ifp_finding look_inside(const ifp_facts *facts, const ifp_function_facts *hottest,
                               size_t threads)
{
    bool is_shared =
        strcmp(hottest->category, "math") == 0 && hottest->row->routine == IFP_ROUTINE_GEMM;
    return (ifp_finding){
        .fix = ifp_build_text(
            facts->builder,
            "Call torch.set_num_threads(%zu) in the program, in place of any such call.", threads),
        .severity = is_shared ? IFP_SEVERITY_WARNING : IFP_SEVERITY_INFO};
}

/* Without a fix if nothing shows that the program could have more threads. */
static ifp_finding advise(const ifp_facts *facts, const ifp_node_usage *usage,
                          const ifp_process_row *pinner, size_t free_cores)
{
    ifp_builder *builder = facts->builder;
    const ifp_cpu_group *all = &usage->all;
    size_t used = all->at_once;
    size_t threads = ifp_min_size(free_cores, ifp_max_size(2 * used, FIRST_STEP_THREADS));
    ifp_launched_program program = ifp_program_of(facts, all->process);
    const char *setting = ifp_thread_count_of(facts, &program, used).setting;
    const ifp_function_facts *hottest = ifp_sum_code(facts, is_parallel_code).hottest;
    bool is_serial = hottest && used == 1 && hottest->row->routine == IFP_ROUTINE_SERIAL_GEMV;
    const char *cause = "";
    if (setting && !is_serial)
        cause = ifp_build_text(builder, ", because of %s", setting);
    else if (pinner)
        cause = " in a narrow mask";
    else if (hottest)
        cause = ifp_build_text(builder, ", mostly in %s", ifp_brief_name(builder, hottest));
    const char *message =
        ifp_build_text(builder, "%s computed on %zu thread%s%s, while %zu cores were free for it.",
                       program.name, used, ifp_plural(used), cause, free_cores);
    if (pinner)
        return ifp_advise_unpinning(facts, all, pinner, message);
    ifp_finding found = {0};
    if (is_serial)
        found.fix = ifp_serial_product_fix(hottest, program.uses_torch);
    else if (setting || facts->code.runs_ggml)
        found = ifp_advise(facts, all->process, ifp_build_text(builder, "Use %zu threads", threads),
                           (ifp_launch_change){.old_threads = used, .threads = threads});
    else if (program.uses_torch && hottest)
        found = look_inside(facts, hottest, threads);
    found.message = message;
    return found;
}

/* A server's ggml may start its threads anew for every pass, which one thread does not show. */
static bool has_brief_passes(const ifp_facts *facts)
{
    const ifp_phase_facts *decode = facts->phases.decode;
    return facts->profile->servers.count > 0 && decode &&
           decode->time_s < BRIEF_PASS_S * decode->passes;
}

ifp_finding ifp_find_unused_cores(const ifp_facts *facts, const ifp_node_usage *usage)
{
    const ifp_cpu_group *all = &usage->all;
    if (facts->gpus.any || facts->profile->ranks.count > 1 || !all->process ||
        all->cpu_count == 0 ||
        !(all->cpu_s >= LEAST_BUSY_SHARE * (all->cpu_s + fmax(all->wait_s, 0))))
        return (ifp_finding){0};
    const ifp_process_row *pinner = ifp_pinned_by(facts, usage, all);
    ifp_cpuset usable = usable_cpus(facts, usage, pinner);
    size_t free_cores = count_free_cores(facts, usage, &usable);
    if (free_cores < 2 * all->at_once || ifp_headroom_of(facts).is_spent)
        return (ifp_finding){0};
    ifp_finding found = advise(facts, usage, pinner, free_cores);
    found.cost_s = parallel_time(facts) * (1 - 1 / SPEED_UP);
    if (!found.fix || !(found.cost_s >= IFP_LEAST_LOSS_S))
        return (ifp_finding){0};
    found.message = ifp_build_text(
        facts->builder, "%s The cost assumes that twice the threads are %.1f times as fast.",
        found.message, SPEED_UP);
    if (all->at_once > FEW_THREADS || has_brief_passes(facts))
        found.severity = IFP_SEVERITY_INFO;
    return found;
}
