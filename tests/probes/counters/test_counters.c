#include "formula.h"
#include "likwid_csv.h"
#include "support.h"

#include <inferprof/analyze.h>

static void reads_likwids_tables(void **state)
{
    (void)state;
    ifp_text text = {0};
    likwid_results results;
    assert_ok(
        ifp_file_read(TEST_SOURCE_DIR "/probes/counters/likwid.csv", 100000, &text, &test_error));
    assert_ok(ifp_likwid_parse(text.data, &results, &test_error));
    assert_int_equal(results.count, 8);
    assert_string_equal(results.rows[1].name, "INSTR_RETIRED_ANY");
    assert_string_equal(results.rows[1].counter, "FIXC0");
    assert_string_equal(results.rows[1].value, "2000000000");
    assert_int_equal(results.rows[1].cpu, 6);
    assert_string_equal(results.rows[6].group_name, "BRANCH");
    assert_string_equal(results.rows[6].name, "Rate, all branches [1/s]");
    assert_string_equal(results.rows[6].value, "1.250000e+09");
    assert_null(results.rows[6].counter);
    ifp_likwid_results_release(&results);

    *strstr(text.data, "000,,,\nTABLE,Group 1 Metric STAT") = '\0';
    assert_fails(ifp_likwid_parse(text.data, &results, &test_error), IFP_ERR_FORMAT, "cut short");
    assert_fails(ifp_likwid_parse("CPU name:\n", &results, &test_error), IFP_ERR_FORMAT,
                 "no table");
    assert_fails(ifp_likwid_parse("TABLE,Group 1 Raw,L2,1\nMetric,Core 0\n", &results, &test_error),
                 IFP_ERR_FORMAT, "heading");
    assert_ok(ifp_likwid_parse("TABLE,Group 1 Metric,L2,1\nMetric,Core 3\nCPI,2\n", &results,
                               &test_error));
    assert_int_equal(results.rows[0].cpu, 3);
    ifp_likwid_results_release(&results);
    ifp_text_release(&text);
}

static void takes_only_formulas_that_are_sums(void **state)
{
    (void)state;
    double weights[EVENT_MAX_TERMS];
    assert_true(ifp_formula_weights("DERIVED_POSTFIX", "N0|N1|4|*|+|8|N2|*|-|", 3, weights));
    assert_true(weights[0] == 1 && weights[1] == 4 && weights[2] == -8);
    assert_true(ifp_formula_weights("DERIVED_SUB", "", 2, weights));
    assert_true(weights[0] == 1 && weights[1] == -1);
    static const char *const others[] = {"N0|N1|/|", "N0|N1|*|", "N0|1|+|", "N2|",
                                         "N0|#|*|",  "+|",       ""};
    for (size_t i = 0; i < IFP_COUNT(others); i++)
        assert_false(ifp_formula_weights("DERIVED_POSTFIX", others[i], 2, weights));
    assert_false(ifp_formula_weights("DERIVED_PS", "", 2, weights));
}

static void scales_multiplexed_counts(void **state)
{
    (void)state;
    assert_int_equal(ifp_reading_count(&(event_reading){100, 4000, 1000, false, false, 0}), 400);
    assert_int_equal(ifp_reading_count(&(event_reading){100, 4000, 4000, false, false, 0}), 100);
    assert_int_equal(ifp_reading_count(&(event_reading){0, 4000, 0, false, false, 0}), IFP_UNKNOWN);

    /* A brief thread's times on several CPUs need not add up, and a software count stays whole. */
    event_recipe faults = {.term_count = 1, .terms[0].type = PERF_TYPE_SOFTWARE, .weights = {1}};
    event_reading reading = {0};
    ifp_reading_add_term(&faults, 0, &(term_reading){100, 3000, 2000}, &reading);
    assert_int_equal(ifp_reading_count(&reading), 100);
}

static void derives_ratios_and_marks_multiplexing(void **state)
{
    (void)state;
    const ifp_thread_row threads[] = {{.end_s = 1}, {.id = 1, .tid = 1, .end_s = 1}};
    const ifp_event_row events[] = {{0, "PAPI_TOT_INS", 900, 1, NULL, 1},
                                    {1, "PAPI_TOT_CYC", 300, 1, NULL, 1},
                                    {2, "PAPI_L3_TCM", 5, 0.5, NULL, 1},
                                    {3, "PAPI_L3_TCA", 20, 1, NULL, 1}};
    const ifp_thread_count_row counts[] = {
        {0, 0, 600, 1}, {0, 1, 300, 1}, {0, 2, 5, 0.5}, {0, 3, 20, 1}, {1, 0, 300, 1}};
    ifp_profile profile = {.nodes = {&(ifp_node_row){0}, 1},
                           .processes = {&(ifp_process_row){0}, 1},
                           .threads = {threads, IFP_COUNT(threads)},
                           .events = {events, IFP_COUNT(events)},
                           .thread_counts = {counts, IFP_COUNT(counts)}};
    ifp_analysis *analysis;
    assert_ok(ifp_analyze(&profile, &analysis, &test_error));
    const ifp_table *table = ifp_analysis_table(analysis, "thread_counters");
    assert_near(ifp_cell_number(ifp_table_cell(table, 0, "ipc")), 2, 0);
    assert_near(ifp_cell_number(ifp_table_cell(table, 0, "cache_miss_pct")), 25, 0);
    assert_int_equal(ifp_table_column(table, "l1_miss_pct"), -1);
    assert_true(ifp_table_cell(table, 0, "multiplexed")->integer);
    assert_false(ifp_table_cell(table, 1, "multiplexed")->integer);
    assert_int_equal(ifp_table_cell(table, 1, "PAPI_TOT_CYC")->kind, IFP_CELL_UNKNOWN);
    assert_int_equal(ifp_table_cell(table, 1, "ipc")->kind, IFP_CELL_UNKNOWN);
    ifp_analysis_free(analysis);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_likwids_tables),
        cmocka_unit_test(takes_only_formulas_that_are_sums),
        cmocka_unit_test(scales_multiplexed_counts),
        cmocka_unit_test(derives_ratios_and_marks_multiplexing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
