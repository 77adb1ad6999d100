#include <inferprof/cpuset.h>

#include <errno.h>
#include <sched.h>
#include <string.h>

size_t ifp_cpuset_count(const ifp_cpuset *set)
{
    size_t count = 0;
    for (size_t i = 0; i < IFP_COUNT(set->words); i++)
        count += (size_t)__builtin_popcountll(set->words[i]);
    return count;
}

bool ifp_cpuset_equal(const ifp_cpuset *a, const ifp_cpuset *b)
{
    return memcmp(a->words, b->words, sizeof a->words) == 0;
}

bool ifp_cpuset_is_within(const ifp_cpuset *set, const ifp_cpuset *bounds)
{
    ifp_cpuset common = ifp_cpuset_common(set, bounds);
    return ifp_cpuset_equal(&common, set);
}

ifp_cpuset ifp_cpuset_common(const ifp_cpuset *a, const ifp_cpuset *b)
{
    ifp_cpuset common;
    for (size_t i = 0; i < IFP_COUNT(common.words); i++)
        common.words[i] = a->words[i] & b->words[i];
    return common;
}

void ifp_cpuset_add_all(ifp_cpuset *set, const ifp_cpuset *added)
{
    for (size_t i = 0; i < IFP_COUNT(set->words); i++)
        set->words[i] |= added->words[i];
}

int ifp_cpuset_next(const ifp_cpuset *set, int after)
{
    for (size_t cpu = after < 0 ? 0 : (size_t)after + 1; cpu < IFP_MAX_CPUS; cpu += 64 - cpu % 64) {
        uint64_t rest = set->words[cpu / 64] >> cpu % 64;
        if (rest)
            return (int)cpu + __builtin_ctzll(rest);
    }
    return -1;
}

/* Any number past the limit reads as the limit. */
static bool take_number(const char **cursor, size_t *number)
{
    const char *start = *cursor;
    for (*number = 0; **cursor >= '0' && **cursor <= '9'; ++*cursor) {
        *number = *number * 10 + (size_t)(**cursor - '0');
        if (*number > IFP_MAX_CPUS)
            *number = IFP_MAX_CPUS;
    }
    return *cursor != start;
}

static bool take_range(const char **cursor, size_t *first, size_t *last)
{
    if (!take_number(cursor, first))
        return false;
    *last = *first;
    if (**cursor != '-')
        return true;
    ++*cursor;
    return take_number(cursor, last) && *first <= *last;
}

/* A word at a time, so that a list of many wide ranges is still quick. */
static void add_range(ifp_cpuset *set, size_t first, size_t last)
{
    for (size_t word = first / 64; word <= last / 64; word++) {
        uint64_t from = word == first / 64 ? UINT64_MAX << first % 64 : UINT64_MAX;
        uint64_t to = word == last / 64 ? UINT64_MAX >> (63 - last % 64) : UINT64_MAX;
        set->words[word] |= from & to;
    }
}

ifp_status ifp_cpuset_parse(const char *list, ifp_cpuset *out, ifp_error *err)
{
    ifp_cpuset set = {0};
    for (const char *cursor = list; *cursor;) {
        size_t first;
        size_t last;
        bool separated = cursor == list || *cursor++ == ',';
        if (!separated || !take_range(&cursor, &first, &last))
            return ifp_fail(err, IFP_ERR_FORMAT, "\"%.60s\" is not a list of CPUs such as 0-3,8",
                            list);
        if (last >= IFP_MAX_CPUS)
            return ifp_fail(err, IFP_ERR_LIMIT, "\"%.60s\" names a CPU past the limit of %d", list,
                            IFP_MAX_CPUS - 1);
        add_range(&set, first, last);
    }
    *out = set;
    return IFP_OK;
}

void ifp_cpuset_format(const ifp_cpuset *set, ifp_text *list)
{
    const char *separator = "";
    for (int cpu = ifp_cpuset_next(set, -1); cpu >= 0; cpu = ifp_cpuset_next(set, cpu)) {
        ifp_text_printf(list, "%s%d", separator, cpu);
        int first = cpu;
        while (ifp_cpuset_has(set, (size_t)cpu + 1))
            cpu++;
        if (cpu > first)
            ifp_text_printf(list, "-%d", cpu);
        separator = ",";
    }
}

ifp_status ifp_cpuset_of_thread(int tid, ifp_cpuset *out, ifp_error *err)
{
    /* Linux refuses a mask smaller than its own, and cpu_set_t ends at 1024. */
    ifp_cpuset set = {0};
    if (sched_getaffinity(tid, sizeof set.words, (cpu_set_t *)set.words) != 0)
        return ifp_fail_errno(err, IFP_ERR_SYSTEM, "cannot read the affinity of thread %d", tid);
    *out = set;
    return IFP_OK;
}

ifp_status ifp_cpuset_confine(const ifp_cpuset *set, ifp_error *err)
{
    cpu_set_t mask[IFP_MAX_CPUS / CPU_SETSIZE] = {0};
    for (int cpu = ifp_cpuset_next(set, -1); cpu >= 0; cpu = ifp_cpuset_next(set, cpu))
        CPU_SET_S((size_t)cpu, sizeof mask, mask);
    if (sched_setaffinity(0, sizeof mask, mask) != 0)
        return ifp_fail_errno(err, IFP_ERR_SYSTEM, "sched_setaffinity");
    return IFP_OK;
}
