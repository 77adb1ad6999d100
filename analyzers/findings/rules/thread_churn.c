/* A team whose threads are started anew for every pass, as by a ggml without OpenMP. */
#include "findings/rules/rules.h"

#include "findings/relaunch.h"

#include <inferprof/checked.h>

#define LEAST_THREADS 100
#define BRIEF_LIFE_S 1.0
#define LEAST_START_SHARE 0.01 /* of the time in passes */

typedef struct {
    double time_s, passes;
    double start_s;    /* in which the threads were started */
    double parallel_s; /* their mean work in the other steps that all have a part in */
    double wait_s;     /* in those */
    size_t team;
} team_times;

static void add_phase(team_times *sums, const ifp_phase_facts *phase)
{
    sums->time_s += phase->time_s;
    sums->passes += phase->passes;
    sums->team = ifp_max_size(sums->team, ifp_team_size(phase));
    for (size_t i = 0; i < phase->kernel_count; i++) {
        const ifp_kernel_facts *kernel = &phase->kernels[i];
        if (kernel->kind.family == IFP_FAMILY_BARRIER) {
            sums->start_s += ifp_steps_time(&kernel->steps);
        } else if (!kernel->serial) {
            sums->parallel_s += kernel->steps.work_s;
            sums->wait_s += fmax(kernel->steps.wait_s, 0);
        }
    }
}

static size_t count_brief_threads(const ifp_facts *facts, const ifp_process_row *process)
{
    ifp_selection threads = facts->threads.of_process[process->id];
    size_t count = 0;
    for (size_t i = 0; i < threads.count; i++)
        count += facts->threads.all[threads.rows[i]].elapsed_s < BRIEF_LIFE_S;
    return count;
}

/* Fewer threads start sooner, and one neither starts nor waits. */
static ifp_finding advise(const ifp_facts *facts, const ifp_launched_program *program,
                          team_times sums)
{
    size_t fewer = sums.team / 2;
    double kept = (double)(fewer - 1) / (double)(sums.team - 1);
    double saved_s = (1 - kept) * sums.start_s + (fewer == 1 ? sums.wait_s : 0);
    if (saved_s > sums.parallel_s * ((double)sums.team / (double)fewer - 1))
        return ifp_advise(facts, program->process,
                          "The passes are too short for so many new threads. Use fewer",
                          (ifp_launch_change){.old_threads = sums.team, .threads = fewer});
    if (program->under_ollama)
        return (ifp_finding){.fix =
                                 "Ollama has no setting that keeps them, and fewer threads would "
                                 "be slower. A llama-server built with OpenMP keeps them.",
                             .severity = IFP_SEVERITY_INFO};
    return (ifp_finding){
        .fix = "Use a build with OpenMP (-DGGML_OPENMP=ON), which keeps its threads."};
}

ifp_finding ifp_find_thread_churn(const ifp_facts *facts)
{
    team_times *all = ifp_build_array(facts->builder, facts->profile->processes.count, sizeof *all);
    const ifp_process_row *process = NULL;
    for (size_t i = 0; all && i < facts->phases.recorded; i++) {
        const ifp_phase_facts *phase = &facts->phases.all[i];
        if (!(phase->tokens > 0) || ifp_team_size(phase) < 2)
            continue;
        add_phase(&all[phase->process->id], phase);
        if (!process || all[phase->process->id].start_s > all[process->id].start_s)
            process = phase->process;
    }
    size_t threads = process ? count_brief_threads(facts, process) : 0;
    if (threads < LEAST_THREADS)
        return (ifp_finding){0};
    team_times sums = all[process->id];
    ifp_launched_program program = ifp_program_of(facts, process);
    if (program.uses_openmp || !(sums.start_s >= IFP_LEAST_LOSS_S) ||
        !(sums.passes > 0 && sums.start_s >= LEAST_START_SHARE * sums.time_s))
        return (ifp_finding){0};
    ifp_finding found = advise(facts, &program, sums);
    found.message = ifp_build_text(
        facts->builder,
        "%s starts its team of %zu anew for every pass: %zu threads were seen to last under a "
        "second. Starting them took %s a pass, %s of the time.",
        program.name, sums.team, threads, ifp_say_seconds(sums.start_s / sums.passes).text,
        ifp_say_share(sums.start_s, sums.time_s).text);
    found.cost_s = sums.start_s;
    return found;
}
