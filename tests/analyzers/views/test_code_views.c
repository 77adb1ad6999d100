/* The flame graph and the map of CPUs, on runs whose answers are known. */
#include "made_run.h"

static ifp_analysis *analysis;

static int release(void **state)
{
    ifp_analysis_free(analysis);
    return clean_up(state);
}

static void add_frame(int64_t parent, int64_t function)
{
    ifp_frame_row frame = {(int64_t)profile->frames.count, parent, function};
    SAMPLE_ADD(profile, frames, frame);
}

static void add_sample(int64_t site, int64_t caller, double time_s)
{
    ifp_sample_row sample = {.thread = (int64_t)profile->threads.count - 1,
                             .site = site,
                             .caller = caller,
                             .samples = 100,
                             .time_s = time_s};
    SAMPLE_ADD(profile, samples, sample);
}

static const char *flame_as_text(void)
{
    static char text[512];
    analysis = analyze(profile);
    const ifp_table *flame = chart_of(analysis, "chart_flame")->table;
    size_t length = 0;
    for (size_t row = 0; row < flame->row_count && length < sizeof text; row++)
        length += (size_t)snprintf(text + length, sizeof text - length, "%u %s %g%s; ",
                                   flame->rows[row].depth, text_at(flame, row, "name"),
                                   number_at(flame, row, "time_s"),
                                   cell_at(flame, row, "spinning")->integer ? " spins" : "");
    return text;
}

static void stacks_merge_and_spinning_has_its_own_root(void **state)
{
    (void)state;
    begin("solver");
    add_threads(1, "0", 0);
    add_code("/bin/solver", "main", "binary", 1);
    add_code("/bin/solver", "solve<float>(int)", "binary", 0.5);
    add_code("/bin/solver", "barrier", "binary", 0)->waiting = 1;
    add_frame(IFP_UNKNOWN, 0);
    add_frame(0, 1);
    add_sample(1, 0, 2);
    add_sample(2, 1, 3);
    add_process("solver", "solver");
    add_threads(1, "1", 0);
    add_sample(1, 0, 4);
    assert_string_equal(flame_as_text(),
                        "0 Working 7.5; 1 solver 7.5; 2 main 7; 3 solve 6; 2 solve 0.5; "
                        "0 Spinning 3 spins; 1 solver 3 spins; 2 main 3 spins; 3 solve 3 spins; "
                        "4 barrier 3 spins; ");
    assert_null(chart_of(analysis, "chart_flame")->table->note);
}

static void a_box_too_narrow_to_see_counts_in_its_parent(void **state)
{
    (void)state;
    begin("solver");
    add_threads(1, "0", 0);
    add_code("/bin/solver", "wide", "binary", 8);
    add_code("/bin/solver", "narrow", "binary", 0.001);
    assert_string_equal(flame_as_text(), "0 Working 8.001; 1 solver 8.001; 2 wide 8; ");
    assert_contains(chart_of(analysis, "chart_flame")->table->note, "left out");
}

static void a_cpu_gets_its_share_of_a_thread_s_spin_and_waits(void **state)
{
    (void)state;
    begin("solver");
    set_machine("pack:1 core:4 pu:1");
    add_threads(1, "0-1", 2);
    add_code("/bin/solver", "solve", "binary", 6);
    add_code("/bin/solver", "barrier", "binary", 2)->waiting = 1;
    add_cpu_time(0, 0, 6, 6, 0);
    add_cpu_time(0, 1, 2, 2, 0);
    analysis = analyze(profile);
    const ifp_table *map = analysis->machine;
    static const struct {
        const char *label;
        double useful_pct, spin_pct, runqueue_pct;
    } parts[] = {
        {"CPU 0", 45, 15, 15}, {"CPU 1", 15, 5, 5}, {"CPU 2", 0, 0, 0}, {"Socket 0", 15, 5, 5}};
    for (size_t i = 0; i < IFP_COUNT(parts); i++) {
        size_t row = row_with(map, "label", parts[i].label);
        assert_number(map, row, "useful_pct", parts[i].useful_pct);
        assert_number(map, row, "spin_pct", parts[i].spin_pct);
        assert_number(map, row, "runqueue_pct", parts[i].runqueue_pct);
    }
}

static void without_samples_a_cpu_s_spin_is_unknown(void **state)
{
    (void)state;
    begin("solver");
    add_threads(1, "0", 0);
    add_cpu_time(0, 0, 10, 10, 0);
    analysis = analyze(profile);
    size_t row = row_with(analysis->machine, "label", "CPU 0");
    assert_number(analysis->machine, row, "busy_pct", 100);
    assert_kind(analysis->machine, row, "spin_pct", IFP_CELL_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(stacks_merge_and_spinning_has_its_own_root, release),
        cmocka_unit_test_teardown(a_box_too_narrow_to_see_counts_in_its_parent, release),
        cmocka_unit_test_teardown(a_cpu_gets_its_share_of_a_thread_s_spin_and_waits, release),
        cmocka_unit_test_teardown(without_samples_a_cpu_s_spin_is_unknown, release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
