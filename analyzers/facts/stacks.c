#include "facts/stacks.h"

#include <stdlib.h>
#include <string.h>

static int by_place(const void *left, const void *right)
{
    const ifp_stack *a = left, *b = right;
    if (a->function != b->function)
        return a->function < b->function ? -1 : 1;
    return (a->caller > b->caller) - (a->caller < b->caller);
}

static int heaviest_first(const void *left, const void *right)
{
    const ifp_stack *a = left, *b = right;
    int order = ifp_compare(b->time_s, a->time_s);
    return order ? order : by_place(a, b);
}

unsigned ifp_stack_functions(const ifp_facts *facts, const ifp_stack *stack,
                             int64_t functions[IFP_MAX_FRAMES])
{
    const ifp_frame_row *frames = facts->profile->frames.rows;
    unsigned count = 0;
    functions[count++] = stack->function;
    for (int64_t at = stack->caller; at >= 0 && count < IFP_MAX_FRAMES; at = frames[at].parent)
        functions[count++] = frames[at].function;
    return count;
}

ifp_selection ifp_samples_of_process(const ifp_facts *facts, size_t process)
{
    ifp_selection threads = facts->threads.of_process[process], samples = {0};
    for (size_t i = 0; i < threads.count; i++)
        ifp_select_also(facts->builder, &samples, facts->threads.all[threads.rows[i]].samples);
    return samples;
}

ifp_stacks ifp_sum_stacks(const ifp_facts *facts, ifp_selection samples, bool by_caller)
{
    const ifp_profile *profile = facts->profile;
    ifp_stack *rows = ifp_build_array(facts->builder, samples.count, sizeof *rows);
    if (!rows)
        return (ifp_stacks){0};
    for (size_t i = 0; i < samples.count; i++) {
        const ifp_sample_row *sample = &profile->samples.rows[samples.rows[i]];
        rows[i] = (ifp_stack){profile->sites.rows[sample->site].function,
                              by_caller ? sample->caller : IFP_UNKNOWN, ifp_sample_time(sample)};
    }
    qsort(rows, samples.count, sizeof *rows, by_place);
    size_t count = 0;
    for (size_t i = 0; i < samples.count; i++) {
        if (count > 0 && by_place(&rows[count - 1], &rows[i]) == 0) {
            rows[count - 1].time_s += rows[i].time_s;
        } else {
            rows[count++] = rows[i];
        }
    }
    qsort(rows, count, sizeof *rows, heaviest_first);
    return (ifp_stacks){rows, count};
}

ifp_selection ifp_sampled_threads(const ifp_facts *facts)
{
    size_t count = facts->profile->threads.count;
    double *time_s = ifp_build_array(facts->builder, count, sizeof *time_s);
    for (size_t i = 0; time_s && i < count; i++)
        time_s[i] = facts->threads.all[i].sampled_s;
    return ifp_select_greatest(facts->builder, time_s, count);
}

const char *ifp_brief_name(ifp_builder *builder, const ifp_function_facts *function)
{
    static const char anonymous[] = "(anonymous namespace)::";
    const char *name = function->label;
    char *brief = ifp_build_array(builder, strlen(name) + 1, 1);
    const char *lambda = strstr(name, "::{lambda"), *operator_name = strstr(name, "operator");
    if (!brief || !function->row->name || (operator_name && !(lambda && lambda < operator_name)))
        return name;
    size_t length = 0, depth = 0;
    for (const char *at = name; *at && (depth > 0 || strncmp(at, "::{", 3) != 0); at++) {
        /* Python has names such as py::<module>, which are no template's arguments. */
        bool starts_name = depth == 0 && length > 0 && strchr(":.", brief[length - 1]);
        if (strncmp(at, anonymous, strlen(anonymous)) == 0)
            at += strlen(anonymous) - 1;
        else if ((*at == '<' && !starts_name) || *at == '(')
            depth++;
        else if (depth > 0)
            depth -= *at == '>' || *at == ')';
        else
            brief[length++] = *at;
    }
    return length > 0 ? brief : name;
}

const char *ifp_thread_title(ifp_builder *builder, const ifp_thread_facts *thread)
{
    if (thread->worker || !thread->name)
        return thread->label;
    return ifp_build_text(builder, "%s (%s)", thread->label, thread->name);
}
