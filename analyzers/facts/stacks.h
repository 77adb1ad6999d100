/* What the tables of sampled code share. */
#ifndef ANALYZERS_FACTS_STACKS_H
#define ANALYZERS_FACTS_STACKS_H

#include "facts/facts.h"

typedef struct {
    int64_t function;
    int64_t caller; /* a frame, or IFP_UNKNOWN */
    double time_s;
} ifp_stack;

typedef struct {
    ifp_stack *rows;
    size_t count;
} ifp_stacks;

#define IFP_MAX_FRAMES 128

/** Fills `functions` from the innermost outwards, and returns how many there are. */
unsigned ifp_stack_functions(const ifp_facts *facts, const ifp_stack *stack,
                             int64_t functions[IFP_MAX_FRAMES]);

/** Those of all its threads, in an array that the caller may reorder. */
ifp_selection ifp_samples_of_process(const ifp_facts *facts, size_t process);

/** These samples summed by function and, if asked, by caller; the heaviest first. */
ifp_stacks ifp_sum_stacks(const ifp_facts *facts, ifp_selection samples, bool by_caller);

/** The threads that have samples, the one with the most sampled time first. */
ifp_selection ifp_sampled_threads(const ifp_facts *facts);

/** Whether shares of the samples are worth a place in the summary. */
static inline bool ifp_has_enough_samples(const ifp_facts *facts)
{
    return facts->code.sample_count >= 20 && facts->code.sampled_s > 0;
}

/** For sentences: without C++ arguments, template parameters and lambdas. */
const char *ifp_brief_name(ifp_builder *builder, const ifp_function_facts *function);
/** Such as "4012 (python3)". */
const char *ifp_thread_title(ifp_builder *builder, const ifp_thread_facts *thread);

#endif
