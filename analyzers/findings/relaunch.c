#include "findings/relaunch.h"

#include <stdlib.h>

#define MAX_LINE_BYTES 4096 /* nobody pastes more */

static bool replaces_pinning(const ifp_relaunch *plan)
{
    return plan->change.cpus || plan->change.bind || plan->for_tuner;
}

ifp_edit ifp_edit_option(const ifp_relaunch *plan, const ifp_word_row *option)
{
    const ifp_launched_program *program = &plan->program;
    if (program->is_llama && replaces_pinning(plan) && option->role >= IFP_WORD_CPU_MASK &&
        option->role <= IFP_WORD_BATCH_PINNING)
        return IFP_DROP;
    if (plan->option.name && option->role == plan->option.role && program->is_llama)
        return IFP_SET_COUNT;
    bool sets_count =
        plan->threads && plan->count.source == IFP_COUNT_BY_OPTION &&
        (option->role == IFP_WORD_THREADS || option->role == IFP_WORD_BATCH_THREADS) &&
        (program->is_ours || program->is_llama || strcmp(option->name, plan->count.option) == 0);
    return sets_count ? IFP_SET_COUNT : IFP_KEEP;
}

const char *ifp_new_value(const ifp_relaunch *plan, const ifp_word_row *option)
{
    return option->role == plan->option.role ? plan->option.value : plan->threads;
}

ifp_edit ifp_edit_variable(const ifp_relaunch *plan, const char *name, const char *value)
{
    if (ifp_word_matches("@(OMP_PLACES|OMP_PROC_BIND|GOMP_CPU_AFFINITY|KMP_AFFINITY)", name))
        return replaces_pinning(plan) || plan->change.unbind ? IFP_DROP : IFP_KEEP;
    size_t number = strtoul(value, NULL, 10);
    if (strcmp(name, "OMP_THREAD_LIMIT") == 0)
        return number < plan->change.threads ? IFP_DROP : IFP_KEEP;
    if (!plan->threads || plan->count.source != IFP_COUNT_BY_VARIABLE)
        return IFP_KEEP;
    return strcmp(name, "OMP_NUM_THREADS") == 0 || (ifp_word_matches(IFP_COUNT_VARIABLES, name) &&
                                                    number == plan->change.old_threads)
               ? IFP_SET_COUNT
               : IFP_KEEP;
}

typedef struct {
    const ifp_relaunch *plan;
    ifp_words line;
    const ifp_word_row *program; /* in `line`, after any wrappers */
    ifp_text out;
} rewriting;

/* The text is quoted already, and may be NULL. */
static void put(rewriting *job, const char *text)
{
    if (text)
        ifp_text_printf(&job->out, "%s%s", job->out.length > 0 ? " " : "", text);
}

static void put_word(rewriting *job, const char *word)
{
    put(job, "");
    ifp_text_shell_word(&job->out, word);
}

/* A value that was not saved as it was is left to where it came from. */
static bool is_restated(const rewriting *job, const char *name)
{
    const char *value = ifp_variable_of(job->plan->facts, job->plan->program.process, name);
    return ifp_word_matches("@(@(OMP|GOMP|KMP)_*|" IFP_COUNT_VARIABLES ")", name) &&
           (!value || ifp_edit_variable(job->plan, name, value) != IFP_KEEP ||
            !(ifp_is_redacted(value) || strchr(value, '~')));
}

static void put_unset_variables(rewriting *job, ifp_settings own)
{
    for (const ifp_setting_row *row = own.rows; row && row < own.rows + own.count; row++)
        if (ifp_is_variable(row) && ifp_edit_variable(job->plan, row->key, row->value) == IFP_DROP)
            ifp_text_printf(&job->out, " -u %s", row->key);
    for (const ifp_word_row *word = job->line.rows; word < job->program; word++)
        if (word->role == IFP_WORD_UNSET && is_restated(job, word->name))
            put(job, word->spelling);
}

/* The variables are restated, since they may have come from a prefix that is not in the line. */
static void put_environment(rewriting *job)
{
    const ifp_relaunch *plan = job->plan;
    ifp_builder *builder = plan->facts->builder;
    ifp_settings own = ifp_settings_of(plan->facts, plan->program.process);
    put(job, "env");
    if (!plan->for_tuner)
        put_unset_variables(job, own);
    for (size_t i = 0; i < own.count; i++) {
        const ifp_setting_row *row = &own.rows[i];
        if (!ifp_is_variable(row) || !is_restated(job, row->key))
            continue;
        ifp_edit edit = ifp_edit_variable(plan, row->key, row->value);
        bool comes_later =
            strcmp(row->key, "OMP_NUM_THREADS") == 0 && (edit == IFP_SET_COUNT || plan->for_tuner);
        if (edit != IFP_DROP && !comes_later)
            put_word(job, ifp_build_text(builder, "%s=%s", row->key,
                                         edit == IFP_KEEP ? row->value : plan->threads));
    }
    if (!plan->for_tuner && ifp_edit_variable(plan, "OMP_NUM_THREADS", "") == IFP_SET_COUNT)
        ifp_text_printf(&job->out, " OMP_NUM_THREADS=%s", plan->threads);
    if (plan->change.bind)
        put(job, IFP_BIND_TO_CORES);
    if (job->out.length == strlen("env"))
        ifp_text_clear(&job->out);
}

static void put_wrappers(rewriting *job)
{
    const ifp_launch_change *change = &job->plan->change;
    const char *env = NULL; /* which stays only if one of its words does */
    for (const ifp_word_row *word = job->line.rows; word < job->program; word++) {
        if (word->role == IFP_WORD_ENV) {
            env = word->spelling;
        } else if (word->role != IFP_WORD_WRAPPER && !is_restated(job, word->name)) {
            put(job, env);
            put(job, word->spelling);
            env = NULL;
        } else if (word->role == IFP_WORD_WRAPPER &&
                   !(word->sets_mask == 1 && (change->cpus || job->plan->for_tuner))) {
            put(job, word->spelling);
        }
    }
    if (change->cpus) {
        put(job, "taskset -c");
        put_word(job, change->cpus);
    }
    put(job, change->prefix);
}

static void put_program(rewriting *job)
{
    const ifp_relaunch *plan = job->plan;
    bool lacks_option = plan->option.name;
    for (const ifp_word_row *word = job->program; word < job->line.rows + job->line.count; word++) {
        /* A second run must not replace the profile that it is to be compared with. */
        ifp_edit edit = word->role == IFP_WORD_OUTPUT ? IFP_DROP : ifp_edit_option(plan, word);
        if (edit == IFP_KEEP)
            put(job, word->spelling);
        if (edit != IFP_SET_COUNT)
            continue;
        put_word(job, word->name);
        ifp_text_putc(&job->out, word->is_joined == 1 ? '=' : ' ');
        ifp_text_shell_word(&job->out, ifp_new_value(plan, word));
        lacks_option &= word->role != plan->option.role;
    }
    if (lacks_option) {
        put_word(job, plan->option.name);
        put_word(job, plan->option.value);
    }
}

/* A report shows neither a placeholder's word nor a control character as it was typed. */
static const char *finish(rewriting *job)
{
    const ifp_text *line = &job->out;
    bool can_be_pasted =
        !line->failed && line->length <= MAX_LINE_BYTES && !ifp_is_redacted(ifp_text_string(line));
    uint32_t code_point;
    for (size_t at = 0, length = 0; can_be_pasted && at < line->length; at += length) {
        length = ifp_utf8_decode(line->data + at, line->length - at, &code_point);
        can_be_pasted = length > 0 && !ifp_is_control(code_point);
    }
    const char *text = can_be_pasted
                           ? ifp_build_text(job->plan->facts->builder, "%s", ifp_text_string(line))
                           : NULL;
    ifp_text_release(&job->out);
    return text;
}

static bool begin(const ifp_relaunch *plan, rewriting *job)
{
    const ifp_profile *profile = plan->facts->profile;
    const ifp_process_row *process = plan->program.process;
    *job =
        (rewriting){.plan = plan, .line = {profile->typed_words.rows, profile->typed_words.count}};
    if (job->line.count == 0)
        job->line = ifp_words_of(plan->facts, NULL);
    job->program = ifp_last_word(job->line, IFP_WORD_PROGRAM);
    const ifp_word_row *own = ifp_last_word(plan->program.line, IFP_WORD_PROGRAM);
    const char *sought = plan->program.is_ours ? "inferprof" : own ? own->name : NULL;
    /* Of a program that starts another of its kind, such as python, the line is the first's. */
    const ifp_process_row *parent = ifp_parent_of(plan->facts, process);
    return profile->nodes.count == 1 && !profile->run.launcher && sought && job->program &&
           strcmp(job->program->name, sought) == 0 &&
           (!parent || !parent->name || !ifp_same_text(parent->name, process->name) ||
            ifp_same_text(parent->command, process->command));
}

/* False if no one file is known. A model in several parts has only its first on the line. */
static bool begin_with_eviction(rewriting *job)
{
    const ifp_word_row *model = ifp_last_word(job->line, IFP_WORD_MODEL);
    if (!model || strstr(model->value, "-00001-of-") || strchr(model->value, ',') ||
        (model->is_joined == 1 ? model->value[0] == '~'
                               : strlen(model->spelling) <= strlen(model->name)))
        return false;
    ifp_text launch = job->out;
    job->out = (ifp_text){.failed = launch.failed};
    put(job, "dd iflag=nocache count=0 status=none <");
    if (model->is_joined == 1)
        put_word(job, model->value);
    else /* as it is spelt, so that a ~ still means the home folder */
        put(job, model->spelling + strlen(model->name) + 1);
    put(job, "&&");
    put(job, ifp_text_string(&launch));
    ifp_text_release(&launch);
    return true;
}

/* A wrapper that pins would be dropped, and with numactl the memory policy would go too. */
static bool would_drop_numactl(const rewriting *job)
{
    for (const ifp_word_row *word = job->line.rows; word < job->program; word++)
        if (word->role == IFP_WORD_WRAPPER && strcmp(word->name, "numactl") == 0)
            return job->plan->change.cpus || job->plan->for_tuner;
    return false;
}

static const char *rewrite(const ifp_relaunch *plan)
{
    rewriting job;
    if (!begin(plan, &job) || would_drop_numactl(&job) ||
        (plan->threads && plan->count.source == IFP_COUNT_IN_PROGRAM) ||
        (plan->change.option.value && !plan->option.name))
        return NULL;
    put_environment(&job);
    put_wrappers(&job);
    put_program(&job);
    if (plan->change.evict && !begin_with_eviction(&job)) {
        ifp_text_release(&job.out);
        return NULL;
    }
    return finish(&job);
}

static ifp_relaunch make_plan(const ifp_facts *facts, const ifp_process_row *process,
                              ifp_launch_change change)
{
    ifp_relaunch plan = {
        .facts = facts, .program = ifp_program_of(facts, process), .change = change};
    plan.count = ifp_thread_count_of(facts, &plan.program, change.old_threads);
    static const char *const names[] = {
        [IFP_WORD_BATCH_SIZE] = "-b", [IFP_WORD_SLOTS] = "-np", [IFP_WORD_MICRO_BATCH] = "-ub"};
    if (change.option.value && plan.program.is_llama && !plan.program.under_ollama) {
        plan.option.role = change.option.role;
        plan.option.name = names[change.option.role];
        plan.option.value = ifp_build_text(facts->builder, "%zu", change.option.value);
    }
    if (change.distribute) {
        plan.option.role = IFP_WORD_NUMA;
        plan.option.name = "--numa";
        plan.option.value = "distribute";
    }
    return plan;
}

static void set_threads(ifp_relaunch *plan, const char *threads)
{
    plan->threads = threads;
    if (plan->count.source != IFP_COUNT_BY_OPTION)
        return;
    plan->option.role = IFP_WORD_THREADS;
    plan->option.name = plan->count.option;
    plan->option.value = threads;
}

ifp_finding ifp_advise(const ifp_facts *facts, const ifp_process_row *process, const char *goal,
                       ifp_launch_change change)
{
    ifp_builder *builder = facts->builder;
    size_t teams =
        facts->job.replica_count > 1 ? facts->job.replica_count : 1; /* -t counts one team's */
    if (!process || (change.threads > 0 && change.threads < teams))
        return (ifp_finding){.fix = ifp_build_text(builder, "%s.", goal)};
    ifp_relaunch plan = make_plan(facts, process, change);
    if (change.threads > 0)
        set_threads(&plan, ifp_build_text(builder, "%zu", change.threads / teams));
    if (plan.threads && plan.count.source == IFP_COUNT_BY_VARIABLE && plan.program.uses_torch)
        goal = ifp_build_text(builder, "%s (a call of torch.set_num_threads() would override this)",
                              goal);
    const char *command = rewrite(&plan), *words = command ? "" : ifp_say_relaunch(&plan);
    return (ifp_finding){.fix = *words ? ifp_build_text(builder, "%s: %s.", goal, words)
                                       : ifp_build_text(builder, "%s%s", goal, command ? ":" : "."),
                         .command = command};
}

static const char *tune_our_engine(const ifp_relaunch *plan)
{
    rewriting job;
    const ifp_word_row *model = begin(plan, &job) ? ifp_last_word(job.line, IFP_WORD_MODEL) : NULL;
    if (!model)
        return NULL;
    ifp_text_printf(&job.out, "inferprof tune %s", model->spelling);
    return finish(&job);
}

ifp_finding ifp_advise_tuning(const ifp_facts *facts, const ifp_process_row *process,
                              const char *remark, size_t threads)
{
    ifp_builder *builder = facts->builder;
    ifp_relaunch plan = make_plan(facts, process, (ifp_launch_change){.old_threads = threads});
    if (plan.count.source == IFP_COUNT_IN_PROGRAM || plan.program.serves) {
        size_t fewer = threads > 1 ? threads / 2 : 1;
        return ifp_advise(
            facts, process,
            ifp_build_text(builder, "%s Try %zu thread%s", remark, fewer, ifp_plural(fewer)),
            (ifp_launch_change){.old_threads = threads, .threads = fewer});
    }
    plan.for_tuner = true;
    set_threads(&plan, "{threads}");
    const char *command = plan.program.is_ours ? tune_our_engine(&plan) : rewrite(&plan);
    const char *how = "";
    if (command && !plan.program.is_ours)
        command = ifp_build_text(builder, "inferprof tune -- %s", command);
    else if (!command && plan.program.is_ours)
        how = ": give it the same -m";
    else if (!command && plan.count.source == IFP_COUNT_BY_OPTION)
        how =
            ifp_build_text(builder, ": give it -- and your line, with %s '{threads}' as its count",
                           plan.count.option);
    else if (!command)
        how = ": give it -- and your line";
    return (ifp_finding){
        .fix = ifp_build_text(
            builder, "%s `inferprof tune` measures thread counts, placements and wait policies%s%s",
            remark, how, command ? ":" : "."),
        .command = command};
}
