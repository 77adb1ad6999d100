#include "policy.h"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SAMPLED_PAGES 16

memory_policy ifp_memory_policy_now(void)
{
    memory_policy policy = {0};
    unsigned long bits = IFP_MAX_CPUS;
    syscall(SYS_get_mempolicy, &policy.mode, policy.nodes.words, bits, NULL, 0UL);
    syscall(SYS_get_mempolicy, NULL, policy.allowed.words, bits, NULL,
            (unsigned long)MPOL_F_MEMS_ALLOWED);
    return policy;
}

bool ifp_memory_policy_is_local(const memory_policy *policy)
{
    return ifp_cpuset_count(&policy->nodes) == 0;
}

bool ifp_pages_strayed(const void *pages, size_t bytes, int numa_node)
{
    for (size_t i = 0; i < SAMPLED_PAGES; i++) {
        int node = numa_node;
        syscall(SYS_get_mempolicy, &node, NULL, 0UL,
                (const char *)pages + bytes / SAMPLED_PAGES * i,
                (unsigned long)(MPOL_F_NODE | MPOL_F_ADDR));
        if (node != numa_node)
            return true;
    }
    return false;
}
