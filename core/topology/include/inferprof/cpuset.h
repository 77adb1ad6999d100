/* Sets of CPUs, by the operating system's numbers, and their text form: lists such as "0-3,8". */
#ifndef INFERPROF_CPUSET_H
#define INFERPROF_CPUSET_H

#include <inferprof/text.h>

/** CPU numbers are below this, the most that Linux can be built for. */
#define IFP_MAX_CPUS 8192

/** Start from {0}. */
typedef struct {
    uint64_t words[IFP_MAX_CPUS / 64];
} ifp_cpuset;

static inline bool ifp_cpuset_has(const ifp_cpuset *set, size_t cpu)
{
    return cpu < IFP_MAX_CPUS && (set->words[cpu / 64] >> cpu % 64 & 1);
}

/** A number past the limit is left out. */
static inline void ifp_cpuset_add(ifp_cpuset *set, size_t cpu)
{
    if (cpu < IFP_MAX_CPUS)
        set->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

size_t ifp_cpuset_count(const ifp_cpuset *set);
bool ifp_cpuset_equal(const ifp_cpuset *a, const ifp_cpuset *b);
bool ifp_cpuset_is_within(const ifp_cpuset *set, const ifp_cpuset *bounds);
ifp_cpuset ifp_cpuset_common(const ifp_cpuset *a, const ifp_cpuset *b);
void ifp_cpuset_add_all(ifp_cpuset *set, const ifp_cpuset *added);

/** The lowest CPU above `after`, or -1. Start from -1. */
int ifp_cpuset_next(const ifp_cpuset *set, int after);

/** Ranges may overlap and come in any order. "" is the empty set. */
ifp_status ifp_cpuset_parse(const char *list, ifp_cpuset *out, ifp_error *err);

/** Appends the list as Linux writes it: ascending, with neighbours joined into ranges. */
void ifp_cpuset_format(const ifp_cpuset *set, ifp_text *list);

/** The affinity mask of any process's thread; 0 is the calling thread. */
ifp_status ifp_cpuset_of_thread(int tid, ifp_cpuset *out, ifp_error *err);

/** Sets the calling thread's affinity mask. */
ifp_status ifp_cpuset_confine(const ifp_cpuset *set, ifp_error *err);

#endif
