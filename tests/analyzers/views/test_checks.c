/* Checks, frequency and energy, on constructed profiles. */
#include "made_run.h"

#include <inferprof/profile_window.h>

#define GB INT64_C(1000000000)
#define LAST(table, type) ((type *)&profile->table.rows[profile->table.count - 1])

static ifp_analysis *analysis;

static int release(void **state)
{
    ifp_analysis_free(analysis);
    analysis = NULL;
    return clean_up(state);
}

static const ifp_table *table_now(const char *key)
{
    ifp_analysis_free(analysis);
    analysis = analyze(profile);
    return table_of(analysis, key);
}

/** The check has this status, and `part` in its cell `key`. */
static void expect_said(const char *id, const char *status, const char *key, const char *part)
{
    const ifp_table *table = table_now("checks");
    size_t row = row_with(table, "id", id);
    assert_text(table, row, "status", status);
    assert_contains(text_at(table, row, key), part);
    for (row = 0; row < table->row_count; row++)
        if (strcmp(text_at(table, row, "status"), "warn") == 0)
            assert_kind(table, row, "fix", IFP_CELL_TEXT);
}

static ifp_system_row *add_system(const char *huge_pages)
{
    ifp_system_row row = {
        (int64_t)profile->nodes.count - 1, huge_pages, 0, NAN, .available_bytes = GB,
        .energy_readable = IFP_UNKNOWN};
    SAMPLE_ADD(profile, systems, row);
    return LAST(systems, ifp_system_row);
}

static ifp_huge_pages_row *add_memory(int64_t anonymous_bytes, int64_t file_bytes)
{
    ifp_huge_pages_row row = {0, anonymous_bytes, file_bytes};
    SAMPLE_ADD(profile, huge_pages, row);
    return LAST(huge_pages, ifp_huge_pages_row);
}

static ifp_cpu_clock_row *add_clock(int64_t cpu, const char *driver, const char *governor)
{
    ifp_cpu_clock_row row = {
        (int64_t)profile->nodes.count - 1, cpu, driver, governor, NULL, 4e9, 3, 3e9, 2e9};
    SAMPLE_ADD(profile, cpu_clocks, row);
    return LAST(cpu_clocks, ifp_cpu_clock_row);
}

static void an_old_profile_knows_no_settings(void **state)
{
    (void)state;
    begin("solver");
    const char *const ids[] = {"huge-pages", "numa-balancing",  "governor",
                               "swap",       "memory-channels", "memory-speed"};
    for (size_t i = 0; i < IFP_COUNT(ids); i++)
        expect_said(ids[i], "unknown", "message", "does not hold");
    assert_int_equal(table_of(analysis, "energy")->row_count, 0);
    assert_contains(table_of(analysis, "frequency")->note, "does not hold");
}

static void the_fix_for_small_pages_suits_the_memory(void **state)
{
    (void)state;
    begin_program("llama-server", "llama-server -m a.gguf");
    ifp_system_row *system = add_system("always");
    expect_said("huge-pages", "unknown", "message", "half a second");
    ifp_huge_pages_row *memory = add_memory(GB, 9 * GB);
    memory->least_huge_bytes = memory->most_huge_bytes = GB;
    expect_said("huge-pages", "warn", "value", "10%");
    expect_said("huge-pages", "warn", "fix", "Try --no-mmap.");

    *memory = (ifp_huge_pages_row){0, 9 * GB, GB};
    expect_said("huge-pages", "warn", "fix", "fragmented");
    system->huge_pages = "madvise";
    expect_said("huge-pages", "warn", "fix", "glibc.malloc.hugetlb=1");
    system->huge_pages = "never";
    expect_said("huge-pages", "warn", "fix", "write madvise");
    memory->most_huge_bytes = 8 * GB;
    expect_said("huge-pages", "unknown", "value", "0% to 80%");
    memory->least_huge_bytes = 7 * GB;
    expect_said("huge-pages", "pass", "value", "70% to 80%");
    *memory = (ifp_huge_pages_row){0, GB / 100, GB / 100};
    expect_said("huge-pages", "pass", "message", "too small");
}

static void a_copy_is_interleaved_only_over_the_nodes_that_read_it(void **state)
{
    (void)state;
    begin_program("llama-server", "llama-server -m a.gguf");
    set_machine("pack:4 numa:1 core:1 pu:1");
    add_system("always");
    add_memory(GB, 9 * GB);
    add_threads(1, "0-3", 0);
    add_cpu_time(0, 0, 0.1, 0.1, 0);
    add_cpu_time(0, 1, 9.9, 9.9, 0);
    expect_said("huge-pages", "warn", "fix", "Try --no-mmap.");
    add_threads(1, "0-3", 0);
    add_cpu_time(1, 3, 10, 10, 0);
    expect_said("huge-pages", "warn", "fix", "Try --no-mmap, under numactl --interleave=1,3.");

    ifp_weight_read_row local = {0, 0, 1, 1, 1, 1000, GB}, remote = {1, 0, 3, 1, 1, 1000, GB};
    SAMPLE_ADD(profile, weight_reads, local);
    SAMPLE_ADD(profile, weight_reads, remote);
    expect_said("huge-pages", "warn", "fix", "--interleave=1,3.");
    LAST(weight_reads, ifp_weight_read_row)->memory_numa_node = 3;
    expect_said("huge-pages", "warn", "fix", "Try --no-mmap. But its reads are local now");
}

static void balancing_is_judged_by_its_faults_on_several_nodes(void **state)
{
    (void)state;
    begin("solver");
    ifp_system_row *system = add_system("always");
    system->numa_balancing = 1;
    system->hint_faults_per_s = 50000;
    set_machine("pack:1 numa:1 core:4 pu:1");
    expect_said("numa-balancing", "pass", "value", "one node");
    assert_int_equal(analysis->notice_count, 0);
    set_machine("pack:2 numa:1 core:2 pu:1");
    expect_said("numa-balancing", "warn", "fix", "--localalloc");
    assert_contains(analysis->notices[0], "numa-balancing (on)");
    system->hint_faults_per_s = 10;
    expect_said("numa-balancing", "pass", "message", "10 page faults");
    system->numa_balancing = 0;
    expect_said("numa-balancing", "pass", "value", "off");
}

static void balance(const char *command)
{
    begin(command);
    set_machine("pack:2 numa:1 core:2 pu:1");
    ifp_system_row *system = add_system("always");
    system->numa_balancing = 1;
    system->hint_faults_per_s = 50000;
}

static void a_memory_policy_exempts_from_balancing(void **state)
{
    (void)state;
    balance("numactl --cpunodebind=0 solver -i 3");
    expect_said("numa-balancing", "warn", "fix", "--localalloc");
    balance("numactl --balancing --membind=0-1 solver");
    expect_said("numa-balancing", "warn", "fix", "--localalloc");
    balance("numactl -N 0 -m 0 solver");
    expect_said("numa-balancing", "pass", "message", "policy of its own");
    balance("numactl --interleave=all solver");
    expect_said("numa-balancing", "pass", "message", "policy of its own");
    assert_int_equal(analysis->notice_count, 0);

    /* What a probe saw counts for more than the line. */
    ifp_memory_policy_row policy = {0, "local", .exempt = 0};
    SAMPLE_ADD(profile, memory_policies, policy);
    expect_said("numa-balancing", "warn", "fix", "--localalloc");
    balance("solver");
    policy.exempt = 1;
    SAMPLE_ADD(profile, memory_policies, policy);
    expect_said("numa-balancing", "pass", "message", "policy of its own");
}

static void powersave_depends_on_the_driver(void **state)
{
    (void)state;
    begin("solver");
    add_system("always");
    expect_said("governor", "unknown", "message", "virtual machines");
    add_clock(0, "acpi-cpufreq", "schedutil");
    ifp_cpu_clock_row *cpu = add_clock(1, "intel_pstate", "powersave");
    expect_said("governor", "pass", "value", "schedutil");
    cpu->preference = "power";
    expect_said("governor", "warn", "value", "powersave, power");
    cpu->preference = NULL;
    cpu->driver = "acpi-cpufreq";
    expect_said("governor", "warn", "message", "1 of 2 CPUs");
    const ifp_table *table = table_of(analysis, "frequency");
    assert_number(table, 1, "cpu", 1);
    assert_number(table, 1, "mean_ghz", 3);
    assert_number(table, 1, "least_ghz", 2);
}

static void the_worst_node_speaks_for_a_job(void **state)
{
    (void)state;
    begin("solver");
    add_clock(0, "acpi-cpufreq", "performance");
    add_node("second", "0-3", NAN);
    expect_said("governor", "unknown", "message", "On second:");
    add_clock(0, "acpi-cpufreq", "powersave");
    add_node("third", "0-3", NAN);
    add_clock(0, "acpi-cpufreq", "userspace");
    expect_said("governor", "warn", "message", "On second:");
    expect_said("governor", "warn", "message", "2 of 3 nodes");
}

static void swap_matters_if_the_program_is_in_it(void **state)
{
    (void)state;
    begin("solver");
    ifp_system_row *system = add_system("always");
    expect_said("swap", "pass", "value", "none");
    system->swap_bytes = 8 * GB;
    system->swap_used_bytes = 4 * GB;
    expect_said("swap", "warn", "message", "Memory is short");
    ifp_huge_pages_row *memory = add_memory(GB, 0);
    expect_said("swap", "pass", "value", "4 GB of 8 GB");
    memory->swap_bytes = GB / 2;
    expect_said("swap", "warn", "value", "500 MB");
}

static void modules_are_judged_by_channel_and_speed(void **state)
{
    (void)state;
    begin("solver");
    add_system("always");
    expect_said("memory-channels", "unknown", "fix", "dmidecode");
    ifp_memory_slot_row slots[] = {{0, 0, 0, GB, "DDR5", 5600, 4400},
                                   {0, 1, 0, GB, "DDR5", 5600, 4400},
                                   {0, 2, 2, 0, NULL, IFP_UNKNOWN, IFP_UNKNOWN},
                                   {0, 3, 2, 0, NULL, IFP_UNKNOWN, IFP_UNKNOWN}};
    SET_ROWS(profile->memory_slots, slots);
    expect_said("memory-channels", "warn", "value", "1 of 2");
    expect_said("memory-speed", "warn", "value", "4400 MT/s");
    slots[1].channel = 2;
    slots[1].rated_mt_per_s = 4800;
    expect_said("memory-channels", "pass", "value", "2 of 2");
    expect_said("memory-speed", "pass", "message", "4800 MT/s");
    slots[1].mt_per_s = 2400;
    expect_said("memory-speed", "unknown", "message", "MHz");
    slots[3].channel = IFP_UNKNOWN;
    expect_said("memory-channels", "unknown", "value", "2 of 4 slots");
    profile->memory_slots.count = 1;
    expect_said("memory-channels", "unknown", "message", "virtual machines");
}

static void a_doubtful_run_says_why(void **state)
{
    (void)state;
    begin("solver");
    add_threads(1, "0", 0.1);
    add_code("/bin/solver", "solve", "binary", 4);
    add_cpu_time(0, 0, 9.9, 9.9, 0.1);
    const char *const ids[] = {"run-length", "complete", "lost-events",
                               "named-code", "cpu-wait", "steal"};
    for (size_t i = 0; i < IFP_COUNT(ids); i++)
        expect_said(ids[i], "pass", "value", "");

    add_code("/lib/libgomp.so", NULL, "openmp", 2)->waiting = 1;
    expect_said("named-code", "pass", "value", "100%");
    add_code("/lib/libblas.so", NULL, "math", 4);
    expect_said("named-code", "warn", "value", "60%");
    expect_said("named-code", "warn", "fix", "libblas.so");
    LAST(cpu_loads, ifp_cpu_load_row)->steal_s = 1.1;
    expect_said("steal", "warn", "value", "10%");
    add_threads(1, "0", 5);
    expect_said("cpu-wait", "warn", "value", "26%");
    profile->run = (ifp_run_row){.wall_s = 9, .lost_events = 7};
    expect_said("run-length", "warn", "fix", "See the finding short-run.");
    expect_said("complete", "warn", "value", "no");
    expect_said("lost-events", "warn", "value", "7");
    expect_said("lost-events", "warn", "fix", "--rate");
}

static void add_energy(double from_s, double to_s, double watts)
{
    for (int i = 0; i < (int)(2 * (to_s - from_s)); i++) {
        double start_s = from_s + i / 2.0;
        ifp_energy_slice_row row = {(int64_t)profile->processes.count - 1, start_s, start_s + 0.5,
                                    watts / 2, NAN};
        SAMPLE_ADD(profile, energy_slices, row);
    }
}

static void a_node_s_energy_counts_once(void **state)
{
    (void)state;
    begin("solver");
    add_system("always")->energy_readable = 0;
    assert_contains(table_now("energy")->note, "only root");
    static const ifp_phase_row phases[] = {{0, 0, "prefill", 1.75, 0.5, 64, 1, NULL, IFP_UNKNOWN},
                                           {1, 0, "decode", 2.25, 7.75, 31, 31, NULL, IFP_UNKNOWN}};
    SET_ROWS(profile->phases, phases);
    add_energy(0, 2, 50);
    add_energy(2, 10, 200);
    add_process("solver", "solver"); /* another rank on that node */
    add_energy(3, 10, 200);
    const ifp_table *table = table_now("energy");
    assert_kind(table, 0, "j_per_token", IFP_CELL_UNKNOWN);
    assert_text(table, 1, "phase", "decode");
    assert_number(table, 1, "power_w", 200);
    assert_number(table, 1, "j_per_token", 50);
    assert_kind(table, 1, "memory_j", IFP_CELL_EMPTY);
    assert_number(table, 2, "energy_j", 1700);
    assert_number(table, 2, "tokens", 31);

    add_node("second", "0-3", NAN);
    assert_kind(table_now("energy"), 1, "energy_j", IFP_CELL_UNKNOWN);
    add_process("solver", "solver");
    add_energy(0, 10, 100);
    assert_number(table_now("energy"), 1, "j_per_token", 75);
}

static void a_window_s_energy_is_no_average_of_the_time_around_it(void **state)
{
    (void)state;
    begin("solver");
    profile->run.kind = IFP_RUN_PROGRAM;
    ifp_energy_slice_row joined = {0, 0, 6, 6 * 200, NAN};
    SAMPLE_ADD(profile, energy_slices, joined);
    add_energy(6, 10, 700);
    assert_ok(ifp_profile_cut(profile, 5.5, 9.5, &test_error));
    assert_number(table_now("energy"), 0, "energy_j", 0.5 * 200 + 3.5 * 700);
    assert_ok(ifp_profile_cut(profile, 5.5, 6.5, &test_error));
    const ifp_table *table = table_now("energy");
    assert_text(table, 0, "phase", "whole window");
    assert_kind(table, 0, "energy_j", IFP_CELL_UNKNOWN);
    assert_kind(table, 0, "power_w", IFP_CELL_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(an_old_profile_knows_no_settings, release),
        cmocka_unit_test_teardown(the_fix_for_small_pages_suits_the_memory, release),
        cmocka_unit_test_teardown(a_copy_is_interleaved_only_over_the_nodes_that_read_it, release),
        cmocka_unit_test_teardown(balancing_is_judged_by_its_faults_on_several_nodes, release),
        cmocka_unit_test_teardown(a_memory_policy_exempts_from_balancing, release),
        cmocka_unit_test_teardown(powersave_depends_on_the_driver, release),
        cmocka_unit_test_teardown(the_worst_node_speaks_for_a_job, release),
        cmocka_unit_test_teardown(swap_matters_if_the_program_is_in_it, release),
        cmocka_unit_test_teardown(modules_are_judged_by_channel_and_speed, release),
        cmocka_unit_test_teardown(a_doubtful_run_says_why, release),
        cmocka_unit_test_teardown(a_node_s_energy_counts_once, release),
        cmocka_unit_test_teardown(a_window_s_energy_is_no_average_of_the_time_around_it, release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
