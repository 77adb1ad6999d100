/* What this process may use. hwloc knows the CPUs; quotas come from the cgroup files. */
#ifndef INFERPROF_LIMITS_H
#define INFERPROF_LIMITS_H

#include <inferprof/cpuset.h>
#include <inferprof/status.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    double cpu_quota;                /* in CPUs, the tightest on the way to the root; NAN if none */
    uint64_t memory_available_bytes; /* UINT64_MAX if nothing says */
    const char *memory_bound;        /* what sets it, as a phrase: "the cgroup's limit" */
    uint64_t memory_shared_bytes;    /* the same without a process's own ulimit -v and NUMA nodes */
} ifp_limits;

/** Reads /proc and /sys under `root`: "" for this machine. A file that is absent sets no limit. */
ifp_limits ifp_limits_read(const char *root);

/** The `cpu_quota` of any process, or ours for 0. */
double ifp_cpu_quota_read(const char *root, int pid);

/** The CPUs of a process's cpuset cgroup, which bound its threads' masks. False if none is seen. */
bool ifp_cgroup_cpus_read(const char *root, int pid, ifp_cpuset *out);

/** A cgroup's counts since it was made. Each is NAN if unknown. */
typedef struct {
    double periods, throttled_periods;
    double throttled_s; /* summed over the CPUs */
} ifp_throttling;

/**
 * Of the groups with a CPU quota, from a process's (or ours, for 0) towards the root: fills up to
 * `capacity` of them, and returns how many it filled.
 */
size_t ifp_throttling_read(const char *root, int pid, ifp_throttling *groups, size_t capacity);

/** `cores` or the quota rounded down, whichever is less, and at least 1. The quota may be NAN. */
unsigned ifp_threads_within_quota(size_t cores, double cpu_quota);

/**
 * One thread for each physical core that has one of `cpus` (operating system numbers), within this
 * process's CPU quota, and at least 1.
 */
unsigned ifp_default_thread_count(const unsigned *cpus, size_t cpu_count);

#endif
