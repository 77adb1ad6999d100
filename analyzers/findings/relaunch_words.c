/* A change to the launch, step by step in words. */
#include "findings/relaunch.h"

#include <stdarg.h>

#define MAX_STEPS_BYTES 1024 /* no real line needs more */

typedef struct {
    ifp_builder *builder;
    const char *text;
} step_list;

static void IFP_PRINTF(2, 3) add_step(step_list *steps, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *step = ifp_arena_vprintf(steps->builder->arena, format, arguments);
    va_end(arguments);
    if (step)
        steps->text =
            ifp_build_text(steps->builder, "%s%s%s", steps->text, *steps->text ? "; " : "", step);
    else
        ifp_build_out_of_memory(steps->builder);
}

static void add_variables(const ifp_relaunch *plan, step_list *steps)
{
    ifp_settings own = ifp_settings_of(plan->facts, plan->program.process);
    for (size_t i = 0; i < own.count; i++) {
        const ifp_setting_row *row = &own.rows[i];
        ifp_edit edit =
            ifp_is_variable(row) ? ifp_edit_variable(plan, row->key, row->value) : IFP_KEEP;
        if (edit == IFP_DROP)
            add_step(steps, "unset %s", row->key);
        else if (edit == IFP_SET_COUNT)
            add_step(steps, "set %s=%s", row->key, plan->threads);
    }
    if (!ifp_variable_of(plan->facts, plan->program.process, "OMP_NUM_THREADS") &&
        ifp_edit_variable(plan, "OMP_NUM_THREADS", "") == IFP_SET_COUNT)
        add_step(steps, "set OMP_NUM_THREADS=%s", plan->threads);
    if (plan->change.bind)
        add_step(steps, "set " IFP_BIND_TO_CORES);
}

static void add_options(const ifp_relaunch *plan, step_list *steps)
{
    ifp_words line = plan->program.line;
    bool lacks_option = plan->option.name;
    for (size_t i = 0; i < line.count && strlen(steps->text) < MAX_STEPS_BYTES; i++) {
        const ifp_word_row *word = &line.rows[i];
        ifp_edit edit = ifp_edit_option(plan, word);
        bool is_lost = ifp_is_redacted(word->spelling);
        const char *old = is_lost ? word->name : word->spelling,
                   *rest = is_lost ? " and its value" : "";
        if (edit == IFP_DROP)
            add_step(steps, "leave out %s%s", old, rest);
        if (edit != IFP_SET_COUNT)
            continue;
        add_step(steps, "use %s%c%s in place of %s%s", word->name, word->is_joined == 1 ? '=' : ' ',
                 ifp_new_value(plan, word), old, rest);
        lacks_option &= word->role != plan->option.role;
    }
    if (lacks_option)
        add_step(steps, "add %s %s to the options of %s", plan->option.name, plan->option.value,
                 plan->program.name);
}

static void add_ollama_setting(const ifp_relaunch *plan, step_list *steps)
{
    size_t value = plan->change.option.value;
    if (plan->change.option.role == IFP_WORD_SLOTS)
        add_step(steps, "set OLLAMA_NUM_PARALLEL=%zu for ollama serve", value);
    else
        add_step(steps, "set Ollama's option num_batch to %zu", value);
}

static void add_inner_count(const ifp_relaunch *plan, step_list *steps)
{
    const ifp_launched_program *program = &plan->program;
    if (program->under_ollama)
        add_step(steps, "set Ollama's option num_thread to %s", plan->threads);
    else if (plan->facts->code.runs_ggml)
        add_step(steps, "have %s give ggml n_threads = %s", program->name, plan->threads);
    else if (program->uses_torch)
        add_step(steps, "call torch.set_num_threads(%s) in the program, in place of any such call",
                 plan->threads);
    else
        add_step(steps, "set the number of threads to %s in %s itself", plan->threads,
                 program->name);
}

const char *ifp_say_relaunch(const ifp_relaunch *plan)
{
    step_list steps = {plan->facts->builder, ""};
    add_variables(plan, &steps);
    add_options(plan, &steps);
    if (plan->threads && plan->count.source == IFP_COUNT_IN_PROGRAM)
        add_inner_count(plan, &steps);
    if (plan->change.option.value && plan->program.under_ollama)
        add_ollama_setting(plan, &steps);
    const char *name = plan->program.under_ollama ? "ollama serve" : plan->program.name;
    if (plan->change.cpus)
        add_step(&steps, "put taskset -c %s in front of %s", plan->change.cpus, name);
    if (plan->change.prefix)
        add_step(&steps, "put %s in front of %s", plan->change.prefix, name);
    return steps.text;
}
