/* The losses that the recorder notes, on fixture trees and made-up readings. */
#include "support.h"

#include "host/disturbances.h"
#include "recorder/probe_set.h"

#include <unistd.h>

#define MS UINT64_C(1000000)
/* Above the usual range, so that they are not this test's own. */
#define OURS 4100001
#define HOG 4100009

static ifp_tasks tasks;
static ifp_thread *threads[2];
static ifp_recording recording;
static ifp_record_options options;
static void *probe;
static ifp_profile *profile;

static void write_stat(const char *folder, int major_faults, int ticks)
{
    char name[64], text[256];
    snprintf(name, sizeof name, "proc/%s/stat", folder);
    snprintf(text, sizeof text,
             "1 (hog) R 0 0 0 0 0 0 0 0 %d 0 %d 0 0 0 20 0 1 0 7 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 17 "
             "0 0\n",
             major_faults, ticks);
    test_write_text(name, text);
}

static void write_cpus(int busy, int steal_of_0)
{
    char text[128];
    snprintf(text, sizeof text, "cpu  1\ncpu0 %d 0 0 9 0 0 0 %d\ncpu1 %d 0 0 9 0 0 0 5\n", busy,
             steal_of_0, busy);
    test_write_text("proc/stat", text);
}

static void write_throttled(int ms)
{
    char text[128];
    snprintf(text, sizeof text, "nr_periods 9\nnr_throttled 1\nthrottled_usec %d000\n", ms);
    test_write_text("v2/app/cpu.stat", text);
}

/* The program is in a group of its own, and the recorder is not. */
static int begin(void **state)
{
    (void)state;
    test_write_text("proc/self/cgroup", "0::/\n");
    test_write_text("proc/4100001/cgroup", "0::/app\n");
    test_write_text("proc/self/mountinfo", "3 2 0:6 / /v2 rw - cgroup2 none rw\n");
    test_write_text("v2/app/cpu.max", "50000 100000\n");
    write_throttled(7000);
    write_cpus(1, 5);
    write_stat("4100009", 0, 0);
    tasks = (ifp_tasks){0};
    assert_ok(ifp_tasks_init(&tasks, &test_error));
    for (int i = 0; i < 2; i++) {
        threads[i] = ifp_tasks_add(&tasks, OURS, OURS + i, 0);
        require(threads[i], "out of memory");
        threads[i]->cpu = i;
        threads[i]->runqueue_ns = 0;
    }
    recording = (ifp_recording){
        .options = &options, .root = test_path("."), .tasks = &tasks, .is_instrumented = true};
    probe = calloc(1, ifp_load_probe.state_bytes);
    require(probe, "out of memory");
    ifp_load_probe.on[IFP_ON_START](probe, &recording);
    return 0;
}

static int end(void **state)
{
    (void)state;
    ifp_load_probe.close(probe);
    free(probe);
    ifp_tasks_release(&tasks);
    ifp_profile_free(profile);
    profile = NULL;
    return 0;
}

static void spend(int thread, uint64_t ran_ms, uint64_t waited_ms)
{
    threads[thread]->cpu_ns += ran_ms * MS;
    threads[thread]->runqueue_ns += (int64_t)(waited_ms * MS);
}

/* Readings are far apart, so that however long one takes here, the next is due. */
static void read_after(uint64_t seconds)
{
    recording.now_ns = recording.reading_ns += seconds * 1000 * MS;
    ifp_load_probe.on[IFP_ON_POLL](probe, &recording);
}

static void save(size_t rows)
{
    assert_ok(ifp_profile_writer_open(test_path("lost.ifp"), IFP_OUTPUT_REPLACE, &recording.writer,
                                      &test_error));
    ifp_profile_writer_put(recording.writer, IFP_ROW_RUN, &(ifp_run_row){0});
    ifp_profile_writer_put(recording.writer, IFP_ROW_NODE, &(ifp_node_row){0});
    ifp_profile_writer_put(recording.writer, IFP_ROW_PROCESS, &(ifp_process_row){0});
    for (int64_t id = 0; id < 2; id++)
        ifp_profile_writer_put(recording.writer, IFP_ROW_THREAD, &(ifp_thread_row){.id = id});
    recording.run.complete = 1;
    ifp_load_probe.on[IFP_ON_SAVE](probe, &recording);
    assert_ok(ifp_profile_writer_commit(recording.writer, &test_error));
    ifp_profile_writer_close(recording.writer);
    assert_ok(ifp_profile_load(test_path("lost.ifp"), &profile, &test_error));
    assert_int_equal(profile->disturbances.count, rows);
}

static const ifp_disturbance_row *expect(size_t id, ifp_cause cause, int64_t thread, double start_s,
                                         double end_s, double lost_s)
{
    const ifp_disturbance_row *row = &profile->disturbances.rows[id];
    assert_int_equal(row->cause, cause);
    assert_int_equal(row->thread, thread);
    assert_near(row->start_s, start_s, 1e-9);
    assert_near(row->end_s, end_s, 1e-9);
    assert_near(row->lost_s, lost_s, 1e-9);
    return row;
}

static void a_stop_during_a_reading_lies_before_its_end(void **state)
{
    (void)state;
    spend(0, 10000, 90000);
    recording.reading_ns = 10000 * MS;
    recording.now_ns = 100000 * MS;
    ifp_load_probe.on[IFP_ON_POLL](probe, &recording);
    spend(0, 50000, 50000);
    read_after(190);
    save(2);
    expect(0, IFP_CAUSE_PREEMPTED, 0, 0, 100, 90);
    expect(1, IFP_CAUSE_PREEMPTED, 0, 100, 200, 50);
}

static void perf_gives_the_moments_and_the_kernel_the_rest(void **state)
{
    (void)state;
    spend(0, 90000, 10000);
    threads[0]->detail->losses.waits[0] = (ifp_stretch){2000 * MS, 5000 * MS};
    threads[0]->detail->losses.wait_count = 1;
    spend(1, 99000, 1000); /* too little to say when */
    read_after(100);
    save(2);
    expect(0, IFP_CAUSE_PREEMPTED, 0, 0, 100, 7);
    expect(1, IFP_CAUSE_PREEMPTED, 0, 2, 5, 3);
}

static void throttled_time_goes_to_the_longest_waits_even_a_reading_late(void **state)
{
    (void)state;
    spend(0, 60000, 0); /* the kernel counts its wait of 40 s only when that has ended */
    spend(1, 100000, 0);
    write_throttled(47000);
    read_after(100);
    spend(0, 100000, 40000);
    spend(1, 90000, 10000);
    read_after(100);
    save(2);
    expect(0, IFP_CAUSE_THROTTLED, 0, 60, 200, 40);
    expect(1, IFP_CAUSE_PREEMPTED, 1, 100, 200, 10);
}

static void old_throttling_explains_nothing(void **state)
{
    (void)state;
    write_throttled(47000);
    read_after(100);
    read_after(100);
    spend(0, 60000, 40000);
    read_after(100);
    save(1);
    assert_int_equal(profile->disturbances.rows[0].cause, IFP_CAUSE_PREEMPTED);
}

static void a_failed_reading_makes_no_old_throttling_new(void **state)
{
    (void)state;
    const char *const files[] = {"proc/4100001/cgroup", "v2/app/cpu.stat"};
    for (size_t i = 0; i < IFP_COUNT(files); i++) {
        assert_int_equal(rename(test_path("%s", files[i]), test_path("aside")), 0);
        read_after(100);
        assert_int_equal(rename(test_path("aside"), test_path("%s", files[i])), 0);
        spend(0, 93000, 7000);
        read_after(100);
    }
    save(2);
    assert_int_equal(profile->disturbances.rows[0].cause, IFP_CAUSE_PREEMPTED);
    assert_int_equal(profile->disturbances.rows[1].cause, IFP_CAUSE_PREEMPTED);
}

static void throttling_is_read_through_a_process_that_lives(void **state)
{
    (void)state;
    ifp_thread *reaped = ifp_tasks_add(&tasks, OURS + 2, OURS + 2, 0);
    require(reaped, "out of memory");
    reaped->cpu_ns = 90000 * MS;
    ifp_thread_end(reaped);
    spend(0, 60000, 40000);
    write_throttled(47000);
    read_after(100);
    save(1);
    expect(0, IFP_CAUSE_THROTTLED, 0, 0, 100, 40);
}

static void steal_counts_on_the_cpu_of_a_busy_thread(void **state)
{
    (void)state;
    spend(0, 70000, 0);
    spend(1, 100000, 0);
    write_cpus(1, 3006);
    read_after(100);
    spend(0, 10, 0);
    write_cpus(1, 6006);
    read_after(100);
    save(1);
    expect(0, IFP_CAUSE_HYPERVISOR, 0, 0, 100, 30);
}

static void faults_cost_the_sleep_of_the_threads_that_had_them(void **state)
{
    (void)state;
    write_stat("4100001/task/4100001", 5000, 0);
    write_stat("4100001/task/4100002", 0, 0);
    tasks.processes[0]->faults = (ifp_fault_totals){5000, 70, 2000 * MS};
    spend(0, 80000, 0);
    spend(1, 10, 0);
    read_after(100);
    /* One fault does not explain a long sleep. */
    write_stat("4100001/task/4100001", 5001, 0);
    tasks.processes[0]->faults.major++;
    spend(0, 10, 0);
    read_after(100);
    save(1);
    const ifp_disturbance_row *row = expect(0, IFP_CAUSE_PAGE_FAULTS, IFP_UNKNOWN, 0, 100, 22);
    assert_int_equal(row->major_faults, 5000);
    assert_int_equal(row->minor_faults, 70);
}

static void contend(unsigned user)
{
    char status[64];
    snprintf(status, sizeof status, "Name:\thog\nUid:\t%u\t0\n", user);
    test_write_text("proc/4100009/status", status);
    for (int turn = 1; turn <= 3; turn++) {
        spend(0, 50000, 50000);
        write_cpus(10000 * turn, 5);
        write_stat("4100009", 0, 5000 * turn);
        read_after(100);
    }
    save(3);
}

static void a_preemption_names_the_users_own_neighbour(void **state)
{
    (void)state;
    contend(getuid());
    for (size_t id = 0; id < 3; id++) {
        assert_string_equal(profile->disturbances.rows[id].rival_name, "hog");
        assert_int_equal(profile->disturbances.rows[id].rival_pid, HOG);
    }
}

static void another_users_neighbour_has_only_its_load(void **state)
{
    (void)state;
    contend(getuid() + 1);
    assert_null(profile->disturbances.rows[1].rival_name);
    assert_int_equal(profile->disturbances.rows[1].rival_pid, IFP_UNKNOWN);
    assert_near(profile->disturbances.rows[1].rival_load, 0.5, 1e-9);
}

static void a_program_without_passes_gets_no_rows(void **state)
{
    (void)state;
    recording.is_instrumented = false;
    spend(0, 50000, 50000);
    read_after(100);
    save(0);
}

static void a_long_run_keeps_its_first_its_latest_and_its_heaviest(void **state)
{
    (void)state;
    enum {
        LIMIT = 16,
        TURNS = 1000,
        HEAVY = 500
    };
    ifp_row_places places;
    require(ifp_row_places_open(&places, LIMIT), "out of memory");
    int turn_at[LIMIT];
    for (int turn = 0; turn < TURNS; turn++) {
        int64_t id = ifp_row_places_take(&places, turn == HEAVY ? 9 : turn % 3);
        assert_in_range(id, turn < LIMIT ? turn : 0, turn < LIMIT ? turn : LIMIT - 1);
        turn_at[id] = turn;
    }
    ifp_row_places_release(&places);
    int first = 0, latest = 0, heavy = 0;
    for (size_t id = 0; id < LIMIT; id++) {
        first += turn_at[id] < LIMIT / 4;
        latest += turn_at[id] >= TURNS - LIMIT / 2;
        heavy += turn_at[id] == HEAVY;
    }
    assert_int_equal(first, LIMIT / 4);
    assert_int_equal(latest, LIMIT / 2);
    assert_int_equal(heavy, 1);
}

#define WATCHED(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WATCHED(a_stop_during_a_reading_lies_before_its_end),
        WATCHED(perf_gives_the_moments_and_the_kernel_the_rest),
        WATCHED(throttled_time_goes_to_the_longest_waits_even_a_reading_late),
        WATCHED(old_throttling_explains_nothing),
        WATCHED(a_failed_reading_makes_no_old_throttling_new),
        WATCHED(throttling_is_read_through_a_process_that_lives),
        WATCHED(steal_counts_on_the_cpu_of_a_busy_thread),
        WATCHED(faults_cost_the_sleep_of_the_threads_that_had_them),
        WATCHED(a_preemption_names_the_users_own_neighbour),
        WATCHED(another_users_neighbour_has_only_its_load),
        WATCHED(a_program_without_passes_gets_no_rows),
        cmocka_unit_test(a_long_run_keeps_its_first_its_latest_and_its_heaviest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
