#include <inferprof/limits.h>

#include "cgroup.h"

#include <inferprof/topology.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Version 1 writes "no limit" as the largest multiple of the page size below 2^63. */
#define NO_MEMORY_LIMIT 0x1p62

typedef struct {
    const char *limit, *usage;
    const char *cache_keys[2]; /* in memory.stat: file pages, which the kernel can take back */
} memory_files;

static const memory_files memory_files_by_version[] = {
    [1] = {"memory.limit_in_bytes",
           "memory.usage_in_bytes",
           {"total_active_file ", "total_inactive_file "}},
    [2] = {"memory.max", "memory.current", {"active_file ", "inactive_file "}},
};

/* NAN for anything but a count, such as "max", "unlimited" and "-1". */
static double parse_count(const char *text)
{
    text += strspn(text, " \t");
    return *text >= '0' && *text <= '9' ? (double)strtoull(text, NULL, 10) : NAN;
}

/* What follows `key` on the first line that starts with it; "" if there is none. */
static const char *find_value(const char *line, const char *key)
{
    while (*line && strncmp(line, key, strlen(key)) != 0) {
        line += strcspn(line, "\n");
        line += *line == '\n';
    }
    return *line ? line + strlen(key) : "";
}

static double read_count(const char *folder, const char *name, const char *key)
{
    ifp_text content = {0};
    double count = parse_count(find_value(ifp_read_system_file(folder, name, &content), key));
    ifp_text_release(&content);
    return count;
}

static double or_zero(double value)
{
    return isnan(value) ? 0 : value;
}

static double quota_of(const ifp_cgroup *group)
{
    const char *folder = group->folder.data;
    if (group->version == 1)
        return read_count(folder, "cpu.cfs_quota_us", "") /
               read_count(folder, "cpu.cfs_period_us", "");
    ifp_text content = {0};
    const char *line = ifp_read_system_file(folder, "cpu.max", &content); /* "QUOTA PERIOD" */
    double quota = parse_count(line) / parse_count(line + strcspn(line, " "));
    ifp_text_release(&content);
    return quota;
}

static double memory_left_in(const ifp_cgroup *group)
{
    const char *folder = group->folder.data;
    const memory_files *files = &memory_files_by_version[group->version];
    double limit = read_count(folder, files->limit, "");
    if (isnan(limit) || limit >= NO_MEMORY_LIMIT)
        return NAN;
    double used = or_zero(read_count(folder, files->usage, ""));
    for (size_t i = 0; i < IFP_COUNT(files->cache_keys); i++)
        used -= or_zero(read_count(folder, "memory.stat", files->cache_keys[i]));
    return limit - fmax(used, 0);
}

/* The least value on the way from a process's group to the root; NAN if no group has one. */
static double tightest(const char *root, int pid, const char *controller,
                       double (*value_of)(const ifp_cgroup *))
{
    ifp_cgroup group;
    if (!ifp_cgroup_find(root, pid, controller, &group))
        return NAN;
    double least = value_of(&group);
    while (ifp_cgroup_ascend(&group))
        least = fmin(least, value_of(&group));
    ifp_text_release(&group.folder);
    return least;
}

double ifp_cpu_quota_read(const char *root, int pid)
{
    double quota = tightest(root, pid, "cpu", quota_of);
    return quota > 0 && isfinite(quota) ? quota : NAN;
}

static ifp_throttling throttling_of(const ifp_cgroup *group)
{
    const char *folder = group->folder.data;
    return (ifp_throttling){
        .periods = read_count(folder, "cpu.stat", "nr_periods "),
        .throttled_periods = read_count(folder, "cpu.stat", "nr_throttled "),
        .throttled_s = group->version == 1
                           ? read_count(folder, "cpu.stat", "throttled_time ") / 1e9
                           : read_count(folder, "cpu.stat", "throttled_usec ") / 1e6,
    };
}

size_t ifp_throttling_read(const char *root, int pid, ifp_throttling *groups, size_t capacity)
{
    ifp_cgroup group;
    if (!ifp_cgroup_find(root, pid, "cpu", &group))
        return 0;
    size_t count = 0;
    do {
        if (count < capacity && quota_of(&group) > 0)
            groups[count++] = throttling_of(&group);
    } while (ifp_cgroup_ascend(&group));
    ifp_text_release(&group.folder);
    return count;
}

/* Leaves in `nodes` only those of the list that `text` begins with, if it begins with one. */
static void narrow_to(const char *text, ifp_cpuset *nodes)
{
    text += strspn(text, " \t");
    char *list = strndup(text, strspn(text, "0123456789,-"));
    ifp_cpuset listed;
    if (list && *list && ifp_cpuset_parse(list, &listed, NULL) == IFP_OK)
        *nodes = ifp_cpuset_common(nodes, &listed);
    free(list);
}

bool ifp_cgroup_cpus_read(const char *root, int pid, ifp_cpuset *out)
{
    ifp_cgroup group;
    if (!ifp_cgroup_find(root, pid, "cpuset", &group))
        return false;
    const char *name = group.version == 1 ? "cpuset.effective_cpus" : "cpuset.cpus.effective";
    ifp_text list = {0};
    /* In version 2, a group without the controller has the CPUs of the nearest that has it. */
    do
        ifp_read_system_file(group.folder.data, name, &list);
    while (list.length == 0 && ifp_cgroup_ascend(&group));
    ifp_cpuset cpus;
    memset(&cpus, 0xff, sizeof cpus);
    narrow_to(ifp_text_string(&list), &cpus);
    ifp_text_release(&list);
    ifp_text_release(&group.folder);
    if (ifp_cpuset_count(&cpus) == IFP_MAX_CPUS)
        return false;
    *out = cpus;
    return true;
}

/* Containers deny get_mempolicy, but each line of numa_maps begins as "ADDRESS bind=FLAGS:NODES".
 * The kernel counts a mapping's pages to write its line, so only the first is read. */
static void narrow_to_binding(const char *root, ifp_cpuset *nodes)
{
    char path[PATH_MAX], policy[256];
    snprintf(path, sizeof path, "%s/proc/self/numa_maps", root);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    if (fscanf(file, "%*s %255s", policy) == 1 && strncmp(policy, "bind", strlen("bind")) == 0 &&
        strchr(policy, ':'))
        narrow_to(strchr(policy, ':') + 1, nodes);
    fclose(file);
}

static double memory_left_on(const char *root, int node)
{
    static const char *const parts[] = {"MemFree", "Active(file)", "Inactive(file)",
                                        "SReclaimable"};
    char name[64], key[64];
    snprintf(name, sizeof name, "sys/devices/system/node/node%d/meminfo", node);
    ifp_text content = {0};
    const char *lines = ifp_read_system_file(root, name, &content);
    double bytes = 0;
    for (size_t i = 0; i < IFP_COUNT(parts); i++) {
        snprintf(key, sizeof key, "Node %d %s:", node, parts[i]);
        bytes += 1024 * parse_count(find_value(lines, key));
    }
    ifp_text_release(&content);
    return bytes;
}

/* A process that is confined to some NUMA nodes is killed when those are full. NAN if it is not. */
static double memory_left_on_allowed_nodes(const char *root)
{
    ifp_text content = {0};
    ifp_cpuset all;
    memset(&all, 0xff, sizeof all);
    narrow_to(ifp_read_system_file(root, "sys/devices/system/node/has_memory", &content), &all);
    ifp_cpuset allowed = all;
    narrow_to(
        find_value(ifp_read_system_file(root, "proc/self/status", &content), "Mems_allowed_list:"),
        &allowed);
    ifp_text_release(&content);
    if (ifp_cpuset_count(&all) > 1)
        narrow_to_binding(root, &allowed);
    if (ifp_cpuset_equal(&allowed, &all) || ifp_cpuset_count(&allowed) == 0)
        return NAN;
    double bytes = 0;
    for (int node = -1; !isnan(bytes) && (node = ifp_cpuset_next(&allowed, node)) >= 0;)
        bytes += memory_left_on(root, node);
    return bytes;
}

static void bound_memory(ifp_limits *limits, double bytes, const char *bound)
{
    if (bytes < (double)limits->memory_available_bytes) {
        limits->memory_available_bytes = (uint64_t)fmax(bytes, 0);
        limits->memory_bound = bound;
    }
}

ifp_limits ifp_limits_read(const char *root)
{
    ifp_limits limits = {.cpu_quota = ifp_cpu_quota_read(root, 0),
                         .memory_available_bytes = UINT64_MAX,
                         .memory_bound = "no known limit"};
    bound_memory(&limits, 1024 * read_count(root, "proc/meminfo", "MemAvailable:"),
                 "the machine's available memory");
    bound_memory(&limits, tightest(root, 0, "memory", memory_left_in), "the cgroup's limit");
    limits.memory_shared_bytes = limits.memory_available_bytes;
    bound_memory(&limits, memory_left_on_allowed_nodes(root),
                 "the memory of the allowed NUMA nodes (numactl --membind, cpuset.mems)");
    bound_memory(&limits,
                 read_count(root, "proc/self/limits", "Max address space") -
                     1024 * or_zero(read_count(root, "proc/self/status", "VmSize:")),
                 "the address space limit (ulimit -v)");
    return limits;
}

unsigned ifp_threads_within_quota(size_t cores, double cpu_quota)
{
    /* Rounded down: one thread too many is throttled, and the whole team waits for it. */
    return (unsigned)fmax(1, floor(fmin((double)cores, cpu_quota)));
}

unsigned ifp_default_thread_count(const unsigned *cpus, size_t cpu_count)
{
    ifp_cpuset set = {0};
    for (size_t i = 0; i < cpu_count; i++)
        ifp_cpuset_add(&set, cpus[i]);
    size_t cores = ifp_cpuset_count(&set);
    ifp_topology *machine;
    if (ifp_topology_load(&machine, NULL) == IFP_OK) {
        cores = ifp_topology_count_cores(machine, &set);
        ifp_topology_free(machine);
    }
    return ifp_threads_within_quota(cores, ifp_cpu_quota_read("", 0));
}
