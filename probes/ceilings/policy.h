/* Where this process's memory goes. */
#ifndef CEILINGS_POLICY_H
#define CEILINGS_POLICY_H

#include <inferprof/cpuset.h>

/** All zero for the default policy, and where Linux does not say. */
typedef struct {
    int mode;
    ifp_cpuset nodes;   /* that the mode applies to */
    ifp_cpuset allowed; /* by the cgroup */
} memory_policy;

memory_policy ifp_memory_policy_now(void);

/** Whether pages go to the NUMA node of the thread that first writes them. */
bool ifp_memory_policy_is_local(const memory_policy *policy);

/** Whether Linux says that one of a few sampled pages is on another NUMA node. */
bool ifp_pages_strayed(const void *pages, size_t bytes, int numa_node);

#endif
