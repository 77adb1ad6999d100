#include "support.h"

#include <inferprof/limits.h>

#define UNIFIED_MOUNT "30 23 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define MEMINFO "MemTotal:  16000 kB\nMemFree:  1000 kB\nMemAvailable:    8000 kB\n"

typedef struct {
    const char *path, *content;
} file;

/* The list ends with an empty entry. */
static ifp_limits read_tree(const file *files)
{
    static int trees;
    trees++;
    for (; files->path; files++) {
        char name[256];
        snprintf(name, sizeof name, "%d/%s", trees, files->path);
        test_write_text(name, files->content);
    }
    return ifp_limits_read(test_path("%d", trees));
}

static void absent_files_set_no_limit(void **state)
{
    (void)state;
    ifp_limits limits = read_tree((file[]){{0}});
    assert_true(isnan(limits.cpu_quota));
    assert_int_equal(limits.memory_available_bytes, UINT64_MAX);
}

static void version_2_takes_the_tightest_ancestor(void **state)
{
    (void)state;
    ifp_limits limits = read_tree((file[]){
        {"proc/self/cgroup", "0::/job/step/task\n"},
        {"proc/self/mountinfo", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n" UNIFIED_MOUNT},
        {"proc/meminfo", MEMINFO},
        {"sys/fs/cgroup/job/cpu.max", "765000 100000\n"},
        {"sys/fs/cgroup/job/step/cpu.max", "500000 50000\n"},
        {"sys/fs/cgroup/job/step/task/cpu.max", "max 100000\n"},
        {"sys/fs/cgroup/job/step/task/memory.max", "max\n"},
        {"sys/fs/cgroup/job/step/memory.max", "4000000\n"},
        {"sys/fs/cgroup/job/step/memory.current", "1000\n"},
        {"sys/fs/cgroup/job/memory.max", "5000000\n"},
        {"sys/fs/cgroup/job/memory.current", "4500000\n"},
        {"sys/fs/cgroup/job/memory.stat",
         "anon 1000000\nfile 3500000\nshmem 500000\ninactive_file 2000000\nactive_file 1000000\n"},
        {0},
    });
    assert_near(limits.cpu_quota, 7.65, 1e-12);
    assert_int_equal(limits.memory_available_bytes, 3500000);
    assert_string_equal(limits.memory_bound, "the cgroup's limit");
}

static void a_container_with_its_own_namespace_sees_its_group_as_the_root(void **state)
{
    (void)state;
    ifp_limits limits = read_tree((file[]){
        {"proc/self/cgroup", "0::/\n"},
        {"proc/self/mountinfo", UNIFIED_MOUNT},
        {"sys/fs/cgroup/cpu.max", "50000 100000\n"},
        {"sys/fs/cgroup/memory.max", "1000\n"},
        {"sys/fs/cgroup/memory.current", "1200\n"},
        {"sys/fs/cpu.max", "1000 100000\n"},
        {0},
    });
    assert_near(limits.cpu_quota, 0.5, 0);
    assert_int_equal(limits.memory_available_bytes, 0);
}

static void version_1_in_a_container_is_found_below_the_mounted_group(void **state)
{
    (void)state;
    ifp_limits limits = read_tree((file[]){
        {"proc/self/cgroup", "0::/\n5:cpuset:/\n4:cpu,cpuacct:/box/ab/in\n3:memory:/box/ab\n"},
        {"proc/self/mountinfo",
         UNIFIED_MOUNT "31 30 0:27 /box/ab /c\\040g/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"
                       "32 30 0:27 /box/a /other ro - cgroup cgroup rw,cpu,cpuacct\n"
                       "33 30 0:28 / /cpuset ro - cgroup cgroup rw,cpuset\n"
                       "34 30 0:29 /box/ab /memory ro master:9 - cgroup cgroup rw,memory\n"},
        {"c g/cpu/in/cpu.cfs_quota_us", "-1\n"},
        {"c g/cpu/in/cpu.cfs_period_us", "100000\n"},
        {"c g/cpu/cpu.cfs_quota_us", "250000\n"},
        {"c g/cpu/cpu.cfs_period_us", "100000\n"},
        {"memory/memory.limit_in_bytes", "9000\n"},
        {"memory/memory.usage_in_bytes", "8000\n"},
        {"memory/memory.stat", "active_file 1\ntotal_inactive_file 500\ntotal_active_file 250\n"},
        {0},
    });
    assert_near(limits.cpu_quota, 2.5, 0);
    assert_int_equal(limits.memory_available_bytes, 1750);
}

static void groups_that_are_unlimited_or_not_ours_set_no_limit(void **state)
{
    (void)state;
    ifp_limits limits = read_tree((file[]){
        {"proc/self/cgroup", "3:memory:/\n0::/../elsewhere\n"},
        {"proc/self/mountinfo", UNIFIED_MOUNT "34 30 0:29 / /memory ro - cgroup none rw,memory\n"},
        {"sys/fs/cgroup/cpu.max", "50000 100000\n"},
        {"memory/memory.limit_in_bytes", "9223372036854771712\n"},
        {"proc/self/limits", "Max address space         unlimited     unlimited     bytes\n"},
        {0},
    });
    assert_true(isnan(limits.cpu_quota));
    assert_int_equal(limits.memory_available_bytes, UINT64_MAX);
}

static void the_machine_and_the_address_space_bound_memory(void **state)
{
    (void)state;
    ifp_limits limits = read_tree((file[]){{"proc/meminfo", MEMINFO}, {0}});
    assert_int_equal(limits.memory_available_bytes, 8000 * 1024);
    assert_contains(limits.memory_bound, "available memory");

    limits = read_tree((file[]){
        {"proc/meminfo", MEMINFO},
        {"proc/self/limits", "Max open files  1024  4096  files\n"
                             "Max address space         2048000     unlimited     bytes\n"},
        {"proc/self/status", "VmPeak:\t    1900 kB\nVmSize:\t    1500 kB\n"},
        {0},
    });
    assert_int_equal(limits.memory_available_bytes, 500 * 1024);
    assert_contains(limits.memory_bound, "ulimit -v");
}

#define NODE_MEMINFO(node, free_kib)                                                               \
    {                                                                                              \
        "sys/devices/system/node/node" node "/meminfo",                                            \
            "Node " node " MemTotal: 9000 kB\nNode " node " MemFree: " free_kib " kB\nNode " node  \
            " Active(anon): 500 kB\nNode " node " Active(file): 30 kB\nNode " node                 \
            " Inactive(file): 20 kB\nNode " node " SReclaimable: 10 kB\n"                          \
    }

static void only_the_numa_nodes_that_may_be_used_count(void **state)
{
    (void)state;
    static const struct {
        const char *status, *maps;
        uint64_t kib;
    } cases[] = {
        {"Mems_allowed_list:\t0-2\n", "400000 default file=/a\n500000 bind:0\n", 8000},
        {"Mems_allowed_list:\t0-2\n", "400000 interleave:0 file=/a\n", 8000},
        {"Mems_allowed_list:\t0-2\n", "400000 prefer (many):0 file=/a\n", 8000},
        {"Mems_allowed_list:\t0-2\n", "400000 bind:0-2 file=/a\n", 8000},
        {"Mems_allowed_list:\t0-2\n", "400000 bind:1 file=/a\n", 2060},
        {"Mems_allowed_list:\t0,2\n", "400000 default file=/a\n", 4120},
        {"Mems_allowed_list:\t0,2\n", "400000 bind=static:1-2 file=/a\n", 3060},
        {"Mems_allowed_list:\t7\n", "", 8000},
    };
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        ifp_limits limits = read_tree((file[]){
            {"proc/meminfo", MEMINFO},
            {"proc/self/status", cases[i].status},
            {"proc/self/numa_maps", cases[i].maps},
            {"sys/devices/system/node/has_memory", "0-2\n"},
            NODE_MEMINFO("0", "1000"),
            NODE_MEMINFO("1", "2000"),
            NODE_MEMINFO("2", "3000"),
            {0},
        });
        assert_int_equal(limits.memory_available_bytes, cases[i].kib * 1024);
        assert_int_equal(limits.memory_shared_bytes, 8000 * 1024);
    }
}

static void a_quota_rounds_down_to_at_least_one_thread(void **state)
{
    (void)state;
    assert_int_equal(ifp_threads_within_quota(16, 7.65), 7);
    assert_int_equal(ifp_threads_within_quota(16, 0.5), 1);
    assert_int_equal(ifp_threads_within_quota(4, 7.65), 4);
    assert_int_equal(ifp_threads_within_quota(16, NAN), 16);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(absent_files_set_no_limit),
        cmocka_unit_test(version_2_takes_the_tightest_ancestor),
        cmocka_unit_test(a_container_with_its_own_namespace_sees_its_group_as_the_root),
        cmocka_unit_test(version_1_in_a_container_is_found_below_the_mounted_group),
        cmocka_unit_test(groups_that_are_unlimited_or_not_ours_set_no_limit),
        cmocka_unit_test(the_machine_and_the_address_space_bound_memory),
        cmocka_unit_test(only_the_numa_nodes_that_may_be_used_count),
        cmocka_unit_test(a_quota_rounds_down_to_at_least_one_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
