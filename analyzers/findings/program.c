#include "findings/program.h"

#include <stdlib.h>
#include <strings.h>

const ifp_process_row *ifp_parent_of(const ifp_facts *facts, const ifp_process_row *process)
{
    for (int64_t i = process->id; i-- > 0;) {
        const ifp_process_row *other = &facts->profile->processes.rows[i];
        if (other->node == process->node && other->pid == process->parent_pid)
            return other;
    }
    return NULL;
}

ifp_launched_program ifp_program_of(const ifp_facts *facts, const ifp_process_row *process)
{
    const ifp_process_row *parent = ifp_parent_of(facts, process);
    ifp_tool tool = (ifp_tool)process->tool;
    ifp_launched_program program = {
        .process = process,
        .name = ifp_process_name(process),
        .line = ifp_words_of(facts, process),
        .is_ours = tool == IFP_TOOL_INFERPROF || tool == IFP_TOOL_INFERPROF_RUN,
        .is_llama = tool >= IFP_TOOL_LLAMA,
        .under_ollama = tool == IFP_TOOL_OLLAMA || (parent && parent->tool == IFP_TOOL_OLLAMA),
        .obeys_mask = ifp_tool_obeys_mask(tool),
        .generates = tool == IFP_TOOL_INFERPROF_RUN || tool == IFP_TOOL_LLAMA_COMPLETION ||
                     tool == IFP_TOOL_LLAMA_CLI,
        .serves = tool == IFP_TOOL_LLAMA_SERVER || tool == IFP_TOOL_OLLAMA,
        .uses_openmp = facts->threads.run_engine};
    const ifp_word_row *word = ifp_last_word(program.line, IFP_WORD_PROGRAM);
    if (program.is_ours) /* the engine is a child of the command that the user typed */
        program.name = "inferprof";
    else if (word && *word->value)
        program.name = ifp_build_text(facts->builder, "%s %s", word->name, word->value);
    for (size_t i = 0; i < facts->profile->functions.count; i++) {
        const ifp_function_facts *function = &facts->code.functions[i];
        program.uses_openmp |=
            strcmp(function->category, "openmp") == 0 || function->row->is_outlined == 1;
        program.uses_torch |= strncmp(function->module, "libtorch_cpu", 12) == 0;
    }
    program.uses_openmp |= program.uses_torch;
    return program;
}

/* "NAME=VALUE" if the variable starts with that number; else NULL. */
static const char *variable_at(const ifp_facts *facts, const ifp_launched_program *program,
                               const char *name, size_t number)
{
    const char *value = ifp_variable_of(facts, program->process, name);
    return value && strtoul(value, NULL, 10) == number
               ? ifp_build_text(facts->builder, "%s=%s", name, value)
               : NULL;
}

static ifp_thread_count known_option(const ifp_facts *facts, const ifp_launched_program *program,
                                     size_t seen)
{
    ifp_thread_count count = {IFP_COUNT_BY_OPTION, "-t",
                              variable_at(facts, program, "OMP_THREAD_LIMIT", seen)};
    const ifp_word_row *given = ifp_last_word(program->line, IFP_WORD_THREADS);
    if (!count.setting && !given)
        count.setting = variable_at(
            facts, program, program->is_ours ? "OMP_NUM_THREADS" : "LLAMA_ARG_THREADS", seen);
    else if (!count.setting && !ifp_is_redacted(given->value))
        count.setting = ifp_build_text(facts->builder, "-t %s", given->value);
    return count;
}

/* Such as -t 8, --num-threads 8 or --threads=8. */
static ifp_thread_count guessed_option(const ifp_facts *facts, ifp_words line, size_t seen)
{
    const char *number = ifp_build_text(facts->builder, "%zu", seen);
    for (size_t i = 0; i < line.count; i++)
        if (line.rows[i].role == IFP_WORD_THREADS && strcmp(line.rows[i].value, number) == 0)
            return (ifp_thread_count){IFP_COUNT_BY_OPTION, line.rows[i].name,
                                      line.rows[i].spelling};
    return (ifp_thread_count){0};
}

/* OpenMP starts a thread for each CPU of the mask that it finds, and MKL for each core. */
static bool is_default_count(const ifp_facts *facts, const ifp_process_row *process, size_t seen)
{
    const ifp_node_facts *node = &facts->nodes[process->node];
    ifp_selection threads = facts->threads.of_process[process->id];
    ifp_cpuset cpus = {0};
    for (size_t i = 0; i < threads.count; i++)
        ifp_add_cell_cpus(&cpus, &facts->threads.all[threads.rows[i]].allowed);
    size_t count = ifp_cpuset_count(&cpus);
    return count == 0 || seen == count ||
           (node->topology && seen == ifp_topology_count_cores(node->topology, &cpus));
}

ifp_thread_count ifp_thread_count_of(const ifp_facts *facts, const ifp_launched_program *program,
                                     size_t seen)
{
    if (program->under_ollama) /* it writes its engine's line itself */
        return (ifp_thread_count){0};
    if (program->is_ours || program->is_llama)
        return known_option(facts, program, seen);
    ifp_thread_count count = guessed_option(facts, program->line, seen);
    if (count.option || facts->code.runs_ggml) /* ggml names the size of each of its teams */
        return count;
    static const char *const names[] = {"OMP_NUM_THREADS", "MKL_NUM_THREADS",
                                        "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS"};
    for (size_t i = 0; i < IFP_COUNT(names); i++)
        if ((count.setting = variable_at(facts, program, names[i], seen)))
            return (ifp_thread_count){IFP_COUNT_BY_VARIABLE, .setting = count.setting};
    if (program->uses_openmp && !ifp_variable_of(facts, program->process, "OMP_NUM_THREADS") &&
        is_default_count(facts, program->process, seen))
        count.source = IFP_COUNT_BY_VARIABLE;
    return count;
}

const char *ifp_openmp_pinning(const ifp_facts *facts, const ifp_process_row *process)
{
    static const char *const names[] = {"GOMP_CPU_AFFINITY", "KMP_AFFINITY", "OMP_PROC_BIND",
                                        "OMP_PLACES"};
    for (size_t i = 0; i < IFP_COUNT(names); i++) {
        const char *value = ifp_variable_of(facts, process, names[i]);
        if (value && strcasecmp(value, "false") == 0)
            return NULL;
        if (value && *value && !strstr(value, "none") && !strstr(value, "disabled"))
            return ifp_build_text(facts->builder, "%s=%s", names[i], value);
    }
    return NULL;
}

bool ifp_line_sets_mask(const ifp_facts *facts)
{
    ifp_words line = ifp_words_of(facts, NULL);
    while (line.count > 0 && line.rows[line.count - 1].sets_mask != 1)
        line.count--;
    return line.count > 0;
}
