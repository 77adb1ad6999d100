/* The probes of settings, huge pages, clocks and energy, on fixture trees. */
#include "support.h"

#include "host/memory_slots.h"
#include "host/system.h"
#include "recorder/probe_set.h"

#include <inttypes.h>
#include <unistd.h>

#define PID 4242
#define KB_PER_GB (INT64_C(1) << 20)
#define GB (INT64_C(1) << 30)
#define CPUFREQ "sys/devices/system/cpu/cpu"
#define RAPL "sys/class/powercap/intel-rapl"

static struct {
    int number; /* each test has a tree of its own */
    const ifp_recorder_probe *probe;
    void *state;
    ifp_tasks tasks;
    ifp_thread *thread;
    ifp_record_options options;
    ifp_recording recording;
    ifp_profile *profile;
} run;

static int next_tree(void **state)
{
    (void)state;
    ifp_profile_free(run.profile);
    int number = run.number + 1;
    memset(&run, 0, sizeof run);
    run.number = number;
    return 0;
}

static const char *root(void)
{
    return test_path("root%d", run.number);
}

static const char *put(const char *name, const char *text)
{
    char path[256];
    snprintf(path, sizeof path, "root%d/%s", run.number, name);
    return test_write_text(path, text);
}

static void call(ifp_recording_moment moment, double at_s)
{
    run.recording.now_ns = (uint64_t)(at_s * 1e9);
    if (run.probe->on[moment])
        run.probe->on[moment](run.state, &run.recording);
}

static void begin(const ifp_recorder_probe *probe)
{
    run.probe = probe;
    run.state = calloc(1, probe->state_bytes);
    assert_ok(ifp_tasks_init(&run.tasks, &test_error));
    run.thread = ifp_tasks_add(&run.tasks, PID, PID, 0);
    run.recording = (ifp_recording){.options = &run.options, .root = root(), .tasks = &run.tasks};
    assert_ok(ifp_profile_writer_open(test_path("run.ifp"), IFP_OUTPUT_REPLACE,
                                      &run.recording.writer, &test_error));
    call(IFP_ON_RUNNING, 0);
}

static const ifp_profile *finish(double at_s)
{
    ifp_profile_writer *writer = run.recording.writer;
    run.recording.run.complete = 1;
    call(IFP_ON_SAVE, at_s);
    ifp_profile_writer_put(writer, IFP_ROW_RUN, &(ifp_run_row){0});
    ifp_profile_writer_put(writer, IFP_ROW_NODE, &(ifp_node_row){0});
    ifp_profile_writer_put(writer, IFP_ROW_PROCESS, &(ifp_process_row){.pid = PID});
    assert_ok(ifp_profile_writer_commit(writer, &test_error));
    ifp_profile_writer_close(writer);
    if (run.probe->close)
        run.probe->close(run.state);
    free(run.state);
    ifp_tasks_release(&run.tasks);
    assert_ok(ifp_profile_load(test_path("run.ifp"), &run.profile, &test_error));
    return run.profile;
}

static void settings_are_read_and_serial_numbers_are_not(void **state)
{
    (void)state;
    put("sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never\n");
    put("proc/sys/kernel/numa_balancing", "1\n");
    put("proc/meminfo", "MemAvailable:   100 kB\nSwapTotal:  64 kB\nSwapFree:  60 kB\n");
    put("proc/vmstat", "numa_hint_faults_local 7\nnuma_hint_faults 1000\n");
    put("run/udev/data/+dmi:id",
        "I:77\nE:MEMORY_DEVICE_0_SIZE=17179869184\nE:MEMORY_DEVICE_0_TYPE=DDR5\n"
        "E:MEMORY_DEVICE_0_SERIAL_NUMBER=SECRET\nE:MEMORY_DEVICE_0_LOCATOR=SECRET_DIMM_A1\n"
        "E:MEMORY_DEVICE_0_SPEED_MTS=5600\nE:MEMORY_DEVICE_0_CONFIGURED_SPEED_MTS=4400\n"
        "E:MEMORY_DEVICE_1_PRESENT=0\nE:MEMORY_DEVICE_1_TYPE=SECRET\n");
    begin(&ifp_system_probe);
    put("proc/vmstat", "numa_hint_faults_local 7\nnuma_hint_faults 9000\n");
    const ifp_profile *profile = finish(4);
    const ifp_system_row *system = profile->systems.rows;
    assert_string_equal(system->huge_pages, "madvise");
    assert_int_equal(system->numa_balancing, 1);
    assert_near(system->hint_faults_per_s, 2000, 1e-6);
    assert_int_equal(system->swap_bytes, 65536);
    assert_int_equal(system->swap_used_bytes, 4096);
    assert_int_equal(system->available_bytes, 102400);
    assert_int_equal(profile->memory_slots.count, 2);
    const ifp_memory_slot_row *slots = profile->memory_slots.rows;
    assert_int_equal(slots[0].bytes, 16 * GB);
    assert_string_equal(slots[0].type, "DDR5");
    assert_int_equal(slots[0].rated_mt_per_s, 5600);
    assert_int_equal(slots[0].mt_per_s, 4400);
    assert_int_equal(slots[1].bytes, 0);
    ifp_text file = {0};
    assert_ok(ifp_file_read(test_path("run.ifp"), 1 << 24, &file, &test_error));
    assert_null(memmem(file.data, file.length, "SECRET", 6));
    ifp_text_release(&file);
}

static void what_is_missing_is_unknown(void **state)
{
    (void)state;
    begin(&ifp_system_probe);
    const ifp_system_row *system = finish(1)->systems.rows;
    assert_null(system->huge_pages);
    assert_true(isnan(system->hint_faults_per_s));
    assert_int_equal(system->numa_balancing, IFP_UNKNOWN);
    assert_int_equal(system->swap_bytes, IFP_UNKNOWN);
    assert_int_equal(system->swap_used_bytes, IFP_UNKNOWN);
    assert_int_equal(system->energy_readable, IFP_UNKNOWN);
}

static void channels_are_told_from_labels(void **state)
{
    (void)state;
    static const struct {
        const char *locators[4], *banks[4];
        int64_t channels[4];
    } boards[] = {
        {{"DIMM 0", "DIMM 1", "DIMM 0", "DIMM 0"},
         {"P0 CHANNEL A", "P0 CHANNEL A", "P0 CHANNEL B", "P1 CHANNEL A"},
         {0, 0, 2, 3}},
        {{"Controller0-ChannelA-DIMM0", "Controller0-ChannelA-DIMM1", "Controller1-ChannelA-DIMM0",
          "Controller1-ChannelA-DIMM1"},
         {"BANK 0", "BANK 0", "BANK 0", "BANK 0"},
         {0, 0, 2, 2}},
        {{"", "", "", ""},
         {"N0_Channel1_Dimm0", "N0_Channel10_Dimm0", "N0_Channel10_Dimm1", "N0_Channel11_Dimm0"},
         {0, 1, 1, 3}},
        {{"P1-DIMMA1", "P1-DIMMA2", "P2-DIMMA1", "DIMM_B1"}, {"", "", "", ""}, {0, 0, 2, 3}},
        {{"A1", "A2", "B1", "B2"}, {"", "", "", ""}, {-1, -1, -1, -1}},
        {{"DIMM_A1", "DIMM_A2", "DIMM_A3", "DIMM_A4"}, {"", "", "", ""}, {-1, -1, -1, -1}},
    };
    for (size_t i = 0; i < IFP_COUNT(boards); i++) {
        ifp_text text = {0};
        for (size_t j = 0; j < 4; j++)
            ifp_text_printf(&text,
                            "E:MEMORY_DEVICE_%zu_LOCATOR=%s\nE:MEMORY_DEVICE_%zu_BANK_LOCATOR=%s\n",
                            j, boards[i].locators[j], j, boards[i].banks[j]);
        ifp_arena memory = {0};
        ifp_memory_slots slots = ifp_parse_memory_slots(text.data, &memory);
        assert_int_equal(slots.count, 4);
        for (size_t j = 0; j < slots.count; j++)
            assert_int_equal(slots.rows[j].channel, boards[i].channels[j]);
        ifp_arena_release(&memory);
        ifp_text_release(&text);
    }
}

static void put_process(int64_t anonymous_gb, int64_t file_gb, int64_t swap_gb)
{
    char text[256];
    snprintf(text, sizeof text,
             "Name:\tx\nRssAnon:\t%" PRId64 " kB\nRssFile:\t%" PRId64 " kB\nVmSwap:\t%" PRId64
             " kB\n",
             anonymous_gb * KB_PER_GB, file_gb * KB_PER_GB, swap_gb * KB_PER_GB);
    put("proc/4242/status", text);
}

static void put_machine(int64_t anonymous_gb, int64_t huge_gb, int64_t mapped_gb)
{
    char text[256];
    snprintf(text, sizeof text,
             "AnonPages: %" PRId64 " kB\nMapped: %" PRId64 " kB\nAnonHugePages: %" PRId64
             " kB\nFilePmdMapped: 0 kB\n",
             anonymous_gb * KB_PER_GB, mapped_gb * KB_PER_GB, huge_gb * KB_PER_GB);
    put("proc/meminfo", text);
}

static void a_small_process_is_asked_and_its_fullest_moment_kept(void **state)
{
    (void)state;
    put_machine(100, 50, 10);
    put_process(1, 1, 0);
    put("proc/4242/smaps_rollup", "0-1 [rollup]\nAnonHugePages: 2048 kB\nFilePmdMapped: 4096 kB\n");
    begin(&ifp_huge_pages_probe);
    call(IFP_ON_POLL, 1);
    put_process(0, 1, 1);
    put("proc/4242/smaps_rollup", "0-1 [rollup]\nAnonHugePages: 0 kB\n");
    call(IFP_ON_POLL, 1000);
    const ifp_huge_pages_row *row = finish(1001)->huge_pages.rows;
    assert_int_equal(row->anonymous_bytes, GB);
    assert_int_equal(row->file_bytes, GB);
    assert_int_equal(row->least_huge_bytes, 6 << 20);
    assert_int_equal(row->most_huge_bytes, 6 << 20);
    assert_int_equal(row->swap_bytes, GB);
}

static void a_large_process_is_bounded_by_its_machine(void **state)
{
    (void)state;
    put_machine(410, 390, 101);
    put_process(400, 100, 0);
    put("proc/4242/smaps_rollup", "0-1 [rollup]\nAnonHugePages: 0 kB\n"); /* must not be read */
    begin(&ifp_huge_pages_probe);
    call(IFP_ON_POLL, 1);
    put_machine(500, 390, 101);
    call(IFP_ON_POLL, 2);
    const ifp_huge_pages_row *row = finish(3)->huge_pages.rows;
    assert_int_equal(row->least_huge_bytes, 290 * GB);
    assert_int_equal(row->most_huge_bytes, 390 * GB);
}

static void clocks_are_read_where_threads_are_busy(void **state)
{
    (void)state;
    put(CPUFREQ "2/cpufreq/scaling_governor", "powersave\n");
    put(CPUFREQ "2/cpufreq/scaling_driver", "amd-pstate-epp\n");
    put(CPUFREQ "2/cpufreq/energy_performance_preference", "balance_power\n");
    put(CPUFREQ "2/cpufreq/cpuinfo_max_freq", "3700000\n");
    put(CPUFREQ "2/cpufreq/scaling_cur_freq", "3000000\n");
    put(CPUFREQ "3/cpufreq/scaling_governor", "performance\n");
    begin(&ifp_clocks_probe);
    run.thread->cpu = 2;
    run.thread->detail->busy_share = 1;
    call(IFP_ON_POLL, 1);
    put(CPUFREQ "2/cpufreq/cpuinfo_avg_freq", "2000000\n");
    call(IFP_ON_POLL, 1000);
    put(CPUFREQ "2/cpufreq/cpuinfo_avg_freq", "400000\n");
    run.thread->detail->busy_share = 0;
    call(IFP_ON_POLL, 2000);
    const ifp_profile *profile = finish(2001);
    assert_int_equal(profile->cpu_clocks.count, 1);
    const ifp_cpu_clock_row *row = profile->cpu_clocks.rows;
    assert_int_equal(row->cpu, 2);
    assert_string_equal(row->driver, "amd-pstate-epp");
    assert_string_equal(row->preference, "balance_power");
    assert_int_equal(row->readings, 2);
    assert_near(row->mean_hz, 2.5e9, 1);
    assert_near(row->least_hz, 2e9, 1);
    assert_near(row->top_hz, 3.7e9, 1);

    ifp_profile survey = {.nodes = {&(ifp_node_row){.allowed_cpus = "1-3"}, 1}};
    ifp_survey_system(root(), &survey);
    assert_int_equal(survey.cpu_clocks.count, 2);
    assert_string_equal(survey.cpu_clocks.rows[1].governor, "performance");
    ifp_arena_release(&survey.memory);
}

static void put_zone(const char *zone, const char *name, int64_t joules)
{
    char path[128], text[32];
    snprintf(path, sizeof path, RAPL "%s/name", zone);
    put(path, name);
    snprintf(path, sizeof path, RAPL "%s/max_energy_range_uj", zone);
    put(path, "1000000000\n");
    snprintf(path, sizeof path, RAPL "%s/energy_uj", zone);
    snprintf(text, sizeof text, "%" PRId64 "000000\n", joules % 1000);
    put(path, text);
}

static void put_zones(int64_t joules)
{
    put_zone(":0", "package-0\n", 950 + joules);
    put_zone(":0:0", "core\n", joules);
    put_zone(":0:1", "dram\n", joules / 10);
    put_zone(":1", "package-1\n", 2 * joules);
    put_zone(":2", "psys\n", 4 * joules);
    put_zone("-mmio:0", "package-0\n", joules);
}

static void each_package_counts_once_and_may_wrap(void **state)
{
    (void)state;
    put_zones(0);
    put("sys/class/hwmon/hwmon1/energy9_label", "Esocket0\n");
    put("sys/class/hwmon/hwmon1/energy9_input", "5\n");
    begin(&ifp_energy_probe);
    put_zones(100);
    call(IFP_ON_POLL, 1);
    put_zones(130);
    call(IFP_ON_POLL, 500); /* the recorder was stopped */
    put_zones(140);
    call(IFP_ON_POLL, 502);
    call(IFP_ON_SAVE, 502);
    put_zones(160);
    const ifp_profile *profile = finish(504);
    const ifp_energy_slice_row expected[] = {
        {0, 0, 1, 300, 10}, {0, 500, 502, 30, 1}, {0, 502, 504, 60, 2}};
    assert_int_equal(profile->energy_slices.count, IFP_COUNT(expected));
    for (size_t i = 0; i < IFP_COUNT(expected); i++) {
        const ifp_energy_slice_row *row = &profile->energy_slices.rows[i];
        assert_near(row->start_s, expected[i].start_s, 1e-6);
        assert_near(row->end_s, expected[i].end_s, 1e-6);
        assert_near(row->package_j, expected[i].package_j, 1e-6);
        assert_near(row->memory_j, expected[i].memory_j, 1e-6);
    }
}

static void only_old_readings_of_the_energy_stay_joined(void **state)
{
    (void)state;
    enum {
        START_S = 36000,
        END_S = START_S + 1000,
        BUSY_S = 30
    };
    put_zone(":0", "package-0\n", 0);
    begin(&ifp_energy_probe);
    call(IFP_ON_POLL, START_S);
    int64_t joules = 0;
    for (int at_s = START_S + 2; at_s <= END_S; at_s += 2) {
        joules += at_s > END_S - BUSY_S ? 700 : 150;
        put_zone(":0", "package-0\n", joules);
        call(IFP_ON_POLL, at_s);
        call(IFP_ON_SAVE, at_s);
    }
    const ifp_profile *profile = finish(END_S);
    const ifp_energy_slice_row *rows = profile->energy_slices.rows;
    double reached_s = START_S, all_j = 0, busy_j = 0;
    for (size_t i = 0; i < profile->energy_slices.count; i++) {
        assert_near(rows[i].start_s, reached_s, 1e-6);
        reached_s = rows[i].end_s;
        all_j += rows[i].package_j;
        busy_j += rows[i].start_s > END_S - BUSY_S - 1 ? rows[i].package_j : 0;
    }
    assert_near(reached_s, END_S, 1e-6);
    assert_near(all_j, (double)joules, 1e-3);
    assert_near(busy_j, 350 * BUSY_S, 1e-3);
    assert_true(rows[0].end_s > START_S + 300);
}

static void hwmon_serves_where_powercap_is_refused(void **state)
{
    (void)state;
    put_zones(0);
    assert_int_equal(unlink(put(RAPL ":1/energy_uj", "")), 0);
    begin(&ifp_system_probe);
    assert_int_equal(finish(1)->systems.rows->energy_readable, 0);
    ifp_profile_free(run.profile);

    put("sys/class/hwmon/hwmon1/energy1_label", "Ecore000\n");
    put("sys/class/hwmon/hwmon1/energy1_input", "0\n");
    put("sys/class/hwmon/hwmon1/energy9_label", "Esocket0\n");
    put("sys/class/hwmon/hwmon1/energy9_input", "5000000\n");
    memset(&run.tasks, 0, sizeof run.tasks);
    begin(&ifp_energy_probe);
    put("sys/class/hwmon/hwmon1/energy1_input", "1000000\n");
    put("sys/class/hwmon/hwmon1/energy9_input", "12000000\n");
    call(IFP_ON_POLL, 1);
    put("sys/class/hwmon/hwmon1/energy9_input", "3\n"); /* the driver was loaded anew */
    const ifp_profile *profile = finish(2);
    assert_int_equal(profile->energy_slices.count, 1);
    assert_near(profile->energy_slices.rows->package_j, 7, 1e-6);
    assert_true(isnan(profile->energy_slices.rows->memory_j));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(settings_are_read_and_serial_numbers_are_not, next_tree),
        cmocka_unit_test_teardown(what_is_missing_is_unknown, next_tree),
        cmocka_unit_test(channels_are_told_from_labels),
        cmocka_unit_test_teardown(a_small_process_is_asked_and_its_fullest_moment_kept, next_tree),
        cmocka_unit_test_teardown(a_large_process_is_bounded_by_its_machine, next_tree),
        cmocka_unit_test_teardown(clocks_are_read_where_threads_are_busy, next_tree),
        cmocka_unit_test_teardown(each_package_counts_once_and_may_wrap, next_tree),
        cmocka_unit_test_teardown(only_old_readings_of_the_energy_stay_joined, next_tree),
        cmocka_unit_test_teardown(hwmon_serves_where_powercap_is_refused, next_tree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
