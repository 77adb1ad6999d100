#include <inferprof/marks.h>

#include "local_plan.h"

#include <string.h>

#define ONEVIEW_MARK "<OMP_NUM_THREADS>"
#define THREADS_SETTING "OMP_NUM_THREADS="

enum {
    THREADS,
    ONEVIEW_THREADS,
    CPUS,
    REPLICAS,
    NO_MARK
};

static const char *const marks[] = {[THREADS] = "{threads}",
                                    [ONEVIEW_THREADS] = ONEVIEW_MARK,
                                    [CPUS] = "{cpus}",
                                    [REPLICAS] = "{replicas}"};

static bool stands_alone(const char *word, const char *at, size_t length)
{
    return !at[length] && (at == word || (word[0] == '-' && at - 1 == strchr(word, '=')));
}

/* ${threads} is a shell's variable. */
static size_t mark_at(const char *word, const char *at, bool only_alone)
{
    for (size_t i = 0; i < NO_MARK; i++) {
        size_t length = strlen(marks[i]);
        if (strncmp(at, marks[i], length) != 0)
            continue;
        if (i == ONEVIEW_THREADS ||
            (only_alone ? stands_alone(word, at, length) : at == word || at[-1] != '$'))
            return i;
    }
    return NO_MARK;
}

/* With a bit for each mark that is there. */
static unsigned marks_in(const char *const *command, bool only_alone)
{
    unsigned found = 0;
    for (; command && *command; command++)
        for (const char *at = *command; *at; at++)
            found |= 1U << mark_at(*command, at, only_alone);
    return found & ~(1U << NO_MARK);
}

bool ifp_marks_threads(const char *const *command)
{
    return marks_in(command, false) & (1U << THREADS | 1U << ONEVIEW_THREADS);
}

bool ifp_marks_replicas(const char *const *command)
{
    return marks_in(command, false) & 1U << REPLICAS;
}

bool ifp_is_placement_mark(const char *name)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < NO_MARK; i++)
        if (marks[i][0] == '{' && strlen(marks[i]) == length + 2 &&
            memcmp(marks[i] + 1, name, length) == 0)
            return true;
    return false;
}

static ifp_status list_cpus(const ifp_placement *placement, ifp_text *list, ifp_error *err)
{
    for (unsigned i = 0; placement->cpus && i < placement->threads; i++)
        ifp_text_printf(list, "%s%u", i ? "," : "", placement->cpus[i]);
    if (!placement->cpus) {
        ifp_cpuset ours;
        IFP_TRY(ifp_cpuset_of_thread(0, &ours, err));
        ifp_cpuset_format(&ours, list);
    }
    return IFP_OK;
}

static const char *replace_in_word(const char *word, const char *const values[NO_MARK],
                                   bool only_alone, ifp_arena *memory)
{
    ifp_text text = {0};
    for (const char *at = word; *at;) {
        size_t mark = mark_at(word, at, only_alone);
        if (mark == NO_MARK) {
            ifp_text_putc(&text, *at++);
        } else {
            ifp_text_puts(&text, values[mark]);
            at += strlen(marks[mark]);
        }
    }
    return ifp_arena_keep(memory, &text);
}

static ifp_status replace(const ifp_placement *placement, const char *const *command,
                          bool only_alone, ifp_arena *memory, const char *const **out,
                          ifp_error *err)
{
    size_t count = 0;
    while (command[count])
        count++;
    const char **words = ifp_arena_alloc(memory, count + 1, sizeof *words);
    ifp_text cpus = {0};
    IFP_TRY(list_cpus(placement, &cpus, err));
    const char *threads = ifp_arena_format(memory, "%u", ifp_placement_team(placement));
    const char *const values[] = {
        [THREADS] = threads,
        [ONEVIEW_THREADS] = threads,
        [CPUS] = ifp_arena_keep(memory, &cpus),
        [REPLICAS] = ifp_arena_format(memory, "%u", ifp_placement_replicas(placement))};
    for (size_t i = 0; words && i < count; i++)
        words[i] = replace_in_word(command[i], values, only_alone, memory);
    if (memory->failed)
        return ifp_fail_memory(err);
    *out = words;
    return IFP_OK;
}

ifp_status ifp_replace_marks(const ifp_placement *placement, const char *const *command,
                             ifp_arena *memory, const char *const **out, ifp_error *err)
{
    return replace(placement, command, false, memory, out, err);
}

ifp_status ifp_replace_marks_for_recording(const char *const *command, ifp_arena *memory,
                                           const char *const **out, ifp_error *err)
{
    if (!marks_in(command, true)) {
        *out = command;
        return IFP_OK;
    }
    ifp_plan plan;
    ifp_core_counts cores;
    IFP_TRY(ifp_plan_here(1, &plan, &cores, err));
    ifp_arena_release(&plan.memory);
    ifp_placement own = ifp_users_placement(&cores);
    for (const char *const *word = command; *word; word++)
        if (strncmp(*word, THREADS_SETTING, strlen(THREADS_SETTING)) == 0)
            own.threads = ifp_threads_set_by(*word + strlen(THREADS_SETTING), own.threads);
    return replace(&own, command, true, memory, out, err);
}
