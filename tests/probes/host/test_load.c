/* Other programs' load and throttling, on fixture trees. */
#include "support.h"

#include "host/load.h"
#include "recorder/probe_set.h"
#include "threads/rows.h"

#include <inferprof/ceilings.h>
#include <unistd.h>

#define SECOND_NS UINT64_C(1000000000)
/* Above the usual range, so that they are not this test's own. */
#define HOG 4100001
#define DISTANT_HOG 4100002
#define SLEEPER 4100003
#define OURS 4100004

static int helper_pid;
static bool is_another_users;

static void write_process(int pid, int ticks, int cpu)
{
    char name[64], text[256];
    snprintf(name, sizeof name, "proc/%d/stat", pid);
    snprintf(text, sizeof text,
             "%d (a) b) R 0 0 0 0 0 0 0 0 0 0 %d 0 0 0 20 0 1 0 7 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 17 "
             "%d 0\n",
             pid, ticks, cpu);
    test_write_text(name, text);
    snprintf(name, sizeof name, "proc/%d/status", pid);
    snprintf(text, sizeof text,
             "Name:\ta\nUid:\t%u\t0\nCpus_allowed_list:\t1-2\nMems_allowed:\t1\n",
             getuid() + is_another_users);
    test_write_text(name, text);
}

static void write_processes(int ticks)
{
    write_process(HOG, ticks, 1);
    write_process(DISTANT_HOG, ticks, 2);
    write_process(SLEEPER, 50, 1);
    write_process(OURS, ticks, 1);
}

/* Two seconds, in which our one thread waits for `wait_ns`. */
static ifp_profile *watch(int64_t wait_ns, const char *throttling_file, const char *before,
                          const char *after)
{
    ifp_tasks tasks = {0};
    assert_ok(ifp_tasks_init(&tasks, &test_error));
    ifp_thread *thread = ifp_tasks_add(&tasks, OURS, OURS, 0);
    require(thread, "out of memory");
    thread->cpu = 1;
    thread->runqueue_ns = wait_ns;

    ifp_recording recording = {.options = &(ifp_record_options){.helper_pid = helper_pid},
                               .root = test_path("."),
                               .tasks = &tasks};
    void *load = calloc(1, ifp_load_probe.state_bytes);
    require(load, "out of memory");
    test_write_text(throttling_file, before);
    test_write_text("proc/stat", "cpu  1\ncpu0 0 0 0 0 0 0 0 0\ncpu1 10 0 0 500 0 0 0 5 0 0\n");
    ifp_load_probe.on[IFP_ON_START](load, &recording);
    test_write_text(throttling_file, after);
    test_write_text("proc/stat",
                    "cpu  1\ncpu0 0 0 0 0 0 0 0 0\ncpu1 110 20 20 510 10 5 5 35 9 0\n");
    write_processes(100);
    recording.reading_ns = SECOND_NS;
    ifp_load_probe.on[IFP_ON_POLL](load, &recording);
    write_processes(150);

    ifp_profile_writer *writer;
    assert_ok(
        ifp_profile_writer_open(test_path("load.ifp"), IFP_OUTPUT_REPLACE, &writer, &test_error));
    ifp_profile_writer_put(writer, IFP_ROW_RUN, &(ifp_run_row){0});
    ifp_profile_writer_put(writer, IFP_ROW_NODE, &(ifp_node_row){0});
    recording.now_ns = 2 * SECOND_NS;
    recording.run.complete = 1;
    recording.writer = writer;
    ifp_load_probe.on[IFP_ON_SAVE](load, &recording);
    assert_ok(ifp_profile_writer_commit(writer, &test_error));
    ifp_profile_writer_close(writer);
    ifp_load_probe.close(load);
    free(load);
    ifp_tasks_release(&tasks);
    ifp_profile *profile;
    assert_ok(ifp_profile_load(test_path("load.ifp"), &profile, &test_error));
    return profile;
}

static void finds_the_neighbour_on_our_cpu(void **state)
{
    (void)state;
    ifp_profile *profile = watch(SECOND_NS / 2, "unused", "", "");
    assert_int_equal(profile->node_loads.rows[0].periods, IFP_UNKNOWN);
    assert_int_equal(profile->cpu_loads.count, 1);
    assert_near(profile->cpu_loads.rows[0].busy_s, 1.5, 1e-9);
    assert_near(profile->cpu_loads.rows[0].steal_s, 0.3, 1e-9);
    assert_int_equal(profile->neighbours.count, 1);
    assert_int_equal(profile->neighbours.rows[0].pid, HOG);
    assert_string_equal(profile->neighbours.rows[0].name, "a) b");
    assert_string_equal(profile->neighbours.rows[0].allowed_cpus, "1-2");
    assert_near(profile->neighbours.rows[0].load, 0.5, 1e-9);
    ifp_profile_free(profile);

    profile = watch(0, "unused", "", "");
    assert_int_equal(profile->neighbours.count, 0);
    ifp_profile_free(profile);
}

static void another_users_process_has_only_its_load(void **state)
{
    (void)state;
    is_another_users = true;
    ifp_profile *profile = watch(SECOND_NS / 2, "unused", "", "");
    is_another_users = false;
    assert_int_equal(profile->neighbours.count, 1);
    assert_int_equal(profile->neighbours.rows[0].pid, IFP_UNKNOWN);
    assert_null(profile->neighbours.rows[0].name);
    assert_near(profile->neighbours.rows[0].load, 0.5, 1e-9);
    ifp_profile_free(profile);
}

/* All the fixture's processes have one name. */
static void a_namesake_of_our_helper_is_no_neighbour(void **state)
{
    (void)state;
    helper_pid = SLEEPER;
    ifp_profile *profile = watch(SECOND_NS / 2, "unused", "", "");
    helper_pid = 0;
    assert_int_equal(profile->neighbours.count, 0);
    ifp_profile_free(profile);
}

static void check_throttling(ifp_profile *profile)
{
    assert_int_equal(profile->node_loads.rows[0].periods, 20);
    assert_int_equal(profile->node_loads.rows[0].throttled_periods, 15);
    assert_near(profile->node_loads.rows[0].throttled_s, 1.5, 1e-9);
    ifp_profile_free(profile);
}

static void counts_throttling_in_both_versions(void **state)
{
    (void)state;
    test_write_text("proc/self/cgroup", "0::/pod/app\n");
    test_write_text("proc/self/mountinfo", "3 2 0:6 / /v2 rw - cgroup2 none rw\n"
                                           "4 2 0:7 / /v1 rw - cgroup none rw,cpu\n");
    test_write_text("v2/pod/app/cpu.max", "900000 100000\n");
    test_write_text("v2/pod/app/cpu.stat", "nr_periods 7\nnr_throttled 0\nthrottled_usec 0\n");
    test_write_text("v2/pod/cpu.max", "50000 100000\n");
    check_throttling(watch(0, "v2/pod/cpu.stat",
                           "nr_periods 100\nnr_throttled 5\nthrottled_usec 1000000\n",
                           "nr_periods 120\nnr_throttled 20\nthrottled_usec 2500000\n"));

    test_write_text("proc/self/cgroup", "4:cpu:/job\n");
    test_write_text("v1/job/cpu.cfs_quota_us", "50000\n");
    test_write_text("v1/job/cpu.cfs_period_us", "100000\n");
    check_throttling(watch(0, "v1/job/cpu.stat", "nr_periods 0\nnr_throttled 0\nthrottled_time 0\n",
                           "nr_periods 20\nnr_throttled 15\nthrottled_time 1500000000\n"));
}

/* The recorder has a quota of its own, and the server is in a container with another. */
static ifp_recording attach(void)
{
    static const ifp_record_options options = {.pid = OURS};
    test_write_text("host/proc/self/mountinfo", "3 2 0:6 / /v2 rw - cgroup2 none rw\n"
                                                "4 2 0:7 / /v1 rw - cgroup none rw,cpuset\n");
    test_write_text("host/proc/self/cgroup", "0::/user\n");
    test_write_text("host/v2/user/cpu.max", "100000 100000\n");
    test_write_text("host/v2/user/cpu.stat", "nr_periods 1\nnr_throttled 1\nthrottled_usec 1\n");
    test_write_text("host/proc/4100004/cgroup", "0::/docker/app\n");
    test_write_text("host/v2/cpuset.cpus.effective", "0-95\n");
    test_write_text("host/v2/docker/cpuset.cpus.effective", "0-47\n");
    test_write_text("host/v2/docker/app/cpu.max", "400000 100000\n");
    ifp_recording recording = {.options = &options, .root = test_path("host")};
    assert_ok(ifp_profile_writer_open(test_path("load.ifp"), IFP_OUTPUT_REPLACE, &recording.writer,
                                      &test_error));
    ifp_profile_writer_put(recording.writer, IFP_ROW_RUN, &(ifp_run_row){0});
    setenv("INFERPROF_CACHE", test_path("cache"), 1);
    return recording;
}

static ifp_profile *detach(const ifp_recording *recording)
{
    ifp_put_node(recording);
    assert_ok(ifp_profile_writer_commit(recording->writer, &test_error));
    ifp_profile_writer_close(recording->writer);
    ifp_profile *profile;
    assert_ok(ifp_profile_load(test_path("load.ifp"), &profile, &test_error));
    return profile;
}

static void an_attached_process_has_its_own_quota_and_cpus(void **state)
{
    (void)state;
    ifp_recording recording = attach();
    ifp_profile *profile = detach(&recording);
    assert_near(profile->nodes.rows[0].cpu_quota, 4, 0);
    assert_string_equal(profile->nodes.rows[0].allowed_cpus, "0-47");

    /* What was measured without a quota serves under one. */
    ifp_node_row host = profile->nodes.rows[0];
    host.cpu_quota = NAN;
    ifp_ceiling_row row = {.kind = "read", .threads = 1, .value = 45e9, .source = "inferprof"};
    ifp_profile stored = {.run.complete = 1, .nodes = {&host, 1}, .ceilings = {&row, 1}};
    assert_ok(ifp_ceilings_store(&stored, &test_error));
    ifp_profile_free(profile);
    recording = attach();
    profile = detach(&recording);
    assert_int_equal(profile->ceilings.count, 1);
    assert_near(profile->nodes.rows[0].cpu_quota, 4, 0);
    ifp_profile_free(profile);

    recording = attach();
    test_write_text("host/proc/4100004/cgroup", "5:cpuset:/job\n0::/\n");
    test_write_text("host/v1/job/cpuset.effective_cpus", "8-15,24\n");
    profile = detach(&recording);
    assert_true(isnan(profile->nodes.rows[0].cpu_quota));
    assert_string_equal(profile->nodes.rows[0].allowed_cpus, "8-15,24");
    ifp_profile_free(profile);
}

static void an_attached_process_keeps_its_throttling_when_it_has_gone(void **state)
{
    (void)state;
    ifp_tasks tasks = {0};
    assert_ok(ifp_tasks_init(&tasks, &test_error));
    require(ifp_tasks_add(&tasks, OURS, OURS, 0), "out of memory");
    ifp_recording recording = attach();
    recording.tasks = &tasks;
    void *load = calloc(1, ifp_load_probe.state_bytes);
    require(load, "out of memory");
    const char *counts = "host/v2/docker/app/cpu.stat";
    test_write_text(counts, "nr_periods 100\nnr_throttled 5\nthrottled_usec 1000000\n");
    ifp_load_probe.on[IFP_ON_START](load, &recording);
    test_write_text(counts, "nr_periods 120\nnr_throttled 20\nthrottled_usec 2500000\n");
    recording.now_ns = 2 * SECOND_NS;
    ifp_load_probe.on[IFP_ON_SAVE](load, &recording);
    assert_int_equal(unlink(test_path("host/proc/4100004/cgroup")), 0);
    recording.now_ns = 3 * SECOND_NS;
    recording.run.complete = 1;
    ifp_load_probe.on[IFP_ON_SAVE](load, &recording);
    ifp_load_probe.close(load);
    free(load);
    ifp_tasks_release(&tasks);
    check_throttling(detach(&recording));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_neighbour_on_our_cpu),
        cmocka_unit_test(another_users_process_has_only_its_load),
        cmocka_unit_test(a_namesake_of_our_helper_is_no_neighbour),
        cmocka_unit_test(counts_throttling_in_both_versions),
        cmocka_unit_test(an_attached_process_has_its_own_quota_and_cpus),
        cmocka_unit_test(an_attached_process_keeps_its_throttling_when_it_has_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
