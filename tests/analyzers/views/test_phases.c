/* Efficiency, kernels and tokens, on phases small enough to work out by hand. */
#include "checks.h"

static ifp_profile team_of_two(double wall_s)
{
    static const ifp_thread_row threads[] = {{0, .end_s = 100}, {1, .end_s = 100}};
    static const ifp_worker_row workers[] = {{0, 0, NULL, IFP_UNKNOWN}, {1, 1, NULL, IFP_UNKNOWN}};
    ifp_profile profile = bare_profile(wall_s);
    SET_ROWS(profile.threads, threads);
    SET_ROWS(profile.workers, workers);
    return profile;
}

/* Two steps of 3 s. In each, one thread works for 3 s and the other for 1 s; they take turns. */
static void a_rotating_straggler_shows(void **state)
{
    (void)state;
    const ifp_phase_row phases[] = {{0, 0, "decode", 0, 6, 2, 2, NULL, IFP_UNKNOWN}};
    const ifp_kernel_row kernels[] = {
        {0, 0, "k", 0, .calls = 2, .work_s = 4, .wait_s = 2, .longest_s = 3},
        {0, 1, "k", 0, .calls = 2, .work_s = 4, .wait_s = 2, .longest_s = 3}};
    ifp_profile profile = team_of_two(6);
    SET_ROWS(profile.phases, phases);
    SET_ROWS(profile.kernels, kernels);
    ifp_analysis *analysis = analyze(&profile);
    const ifp_table *table = table_of(analysis, "efficiency");
    assert_number(table, 0, "whole_phase_balance_pct", 100);
    assert_number(table, 0, "load_balance_pct", 200.0 / 3);
    assert_number(table, 0, "communication_pct", 100);
    assert_number(table, 0, "parallel_efficiency_pct", 200.0 / 3);
    assert_number(table_of(analysis, "kernels"), 0, "balance_pct", 200.0 / 3);
    ifp_analysis_free(analysis);
}

/* 4 tokens in 12.5 s, of which the kernels cover 10: 2 s serial, and two layers of 3 s and 5 s. */
static ifp_profile worked_example(void)
{
    static const ifp_phase_row phases[] = {{0, 0, "prefill", 1, 0.5, 20, 1, NULL, IFP_UNKNOWN},
                                           {1, 0, "decode", 1.5, 12.5, 4, 4, NULL, IFP_UNKNOWN}};
    static const ifp_kernel_row kernels[] = {
        {1, 0, "pick", IFP_UNKNOWN, 1, 4, .work_s = 2, .wait_s = 0, .longest_s = 2},
        {1, 0, "multiply", 1, 0, 4, 4, 1, .longest_s = 4, .bytes = 5e9, .ops = 20e9},
        {1, 0, "multiply", 0, 0, 4, 2, 1, .longest_s = 0, .bytes = 3e9, .ops = 12e9},
        {1, 1, "multiply", 0, 0, 4, 2, 1, .longest_s = 2, .bytes = 3e9, .ops = 12e9},
        {1, 1, "pick", IFP_UNKNOWN, 1, 4, .work_s = 0, .wait_s = 2},
        {1, 1, "multiply", 1, 0, 4, 2, 3, .longest_s = 0, .bytes = 5e9, .ops = 20e9},
    };
    ifp_profile profile = team_of_two(14);
    SET_ROWS(profile.phases, phases);
    SET_ROWS(profile.kernels, kernels);
    return profile;
}

static void efficiency_splits_as_pop_and_talp_do(void **state)
{
    (void)state;
    ifp_profile profile = worked_example();
    ifp_analysis *analysis = analyze(&profile);
    const ifp_table *table = table_of(analysis, "efficiency");
    assert_kind(table, 0, "parallel_efficiency_pct", IFP_CELL_UNKNOWN);
    assert_number(table, 1, "parallel_efficiency_pct", 60);
    assert_number(table, 1, "load_balance_pct", 75);
    assert_number(table, 1, "communication_pct", 80);
    assert_number(table, 1, "whole_phase_balance_pct", 75);
    table = table_of(analysis, "talp");
    assert_number(table, 1, "serialisation_pct", 90);
    assert_number(table, 1, "region_balance_pct", 800.0 / 9);
    assert_number(table, 1, "scheduling_pct", 75);

    assert_string_equal(analysis->verdicts[0], "The decode phase ran at 0.32 tokens/s; the first "
                                               "token took 500 ms, for a 20-token prompt.");
    assert_string_equal(analysis->verdicts[1],
                        "A decode token takes 3.12 s: 64% in multiply and 16% in pick.");
    assert_string_equal(analysis->verdicts[2], "Threads wait 40% of decode: 10% for a slower "
                                               "thread, 10% in serial steps, 20% as barrier cost.");
    ifp_analysis_free(analysis);
}

static void kernels_add_up_by_phase_and_layer(void **state)
{
    (void)state;
    ifp_profile profile = worked_example();
    ifp_analysis *analysis = analyze(&profile);
    const ifp_table *kernels = table_of(analysis, "kernels");
    assert_int_equal(kernels->row_count, 2);
    assert_text(kernels, 0, "phase", "decode");
    assert_text(kernels, 0, "name", "multiply");
    assert_number(kernels, 0, "calls", 8);
    assert_number(kernels, 0, "time_s", 8);
    assert_number(kernels, 0, "share_pct", 64);
    assert_number(kernels, 0, "wait_s", 3);
    assert_number(kernels, 0, "balance_pct", 500.0 / 6);
    assert_number(kernels, 0, "bytes", 16e9);
    assert_number(kernels, 0, "gb_per_s", 2);
    assert_number(kernels, 0, "gop_per_s", 8);
    assert_true(kernels->columns[ifp_table_column(kernels, "gb_per_s")].flags &
                IFP_COLUMN_MODELLED);
    assert_kind(kernels, 1, "balance_pct", IFP_CELL_EMPTY);
    assert_number(table_of(analysis, "phases"), 1, "coverage_pct", 80);
    assert_number(table_of(analysis, "phases"), 0, "tokens_per_s", 40);
    assert_number(table_of(analysis, "first_token"), 0, "first_token_after_launch_s", 1.5);

    const ifp_table *tree = table_of(analysis, "layers");
    const char *const parts[] = {"decode", "multiply", "layer 0", "layer 1", "pick"};
    const double times_s[] = {10, 8, 3, 5, 2};
    assert_int_equal(tree->row_count, IFP_COUNT(parts));
    for (size_t i = 0; i < IFP_COUNT(parts); i++) {
        assert_text(tree, i, "part", parts[i]);
        assert_number(tree, i, "time_s", times_s[i]);
    }

    const ifp_chart *layers = chart_of(analysis, "chart_layers");
    assert_null(layers->y[1]);
    assert_number(layers->table, 1, layers->y[0], 1.25);
    assert_number(chart_of(analysis, "chart_kernels")->table, 0, "pass_wait_s", 0.75);
    ifp_analysis_free(analysis);
}

static void lack_of_a_cpu_is_not_blamed_on_barriers(void **state)
{
    (void)state;
    ifp_thread_row threads[] = {{0, .end_s = 14, .cpu_s = 7, .runqueue_s = 7},
                                {1, .end_s = 14, .cpu_s = 7, .runqueue_s = 5.6}};
    ifp_profile profile = worked_example();
    SET_ROWS(profile.threads, threads);
    ifp_analysis *analysis = analyze(&profile);
    assert_contains(analysis->verdicts[2], "had no CPU for 45% of their lifetimes");
    ifp_analysis_free(analysis);

    threads[0].runqueue_s = threads[1].runqueue_s = 0.7;
    analysis = analyze(&profile);
    assert_contains(analysis->verdicts[2], "20% as barrier cost or for lack of a CPU.");
    ifp_analysis_free(analysis);
}

/* Thread 1 leaves prefill's last barrier late, so that its decode is short by as much. */
static void phases_read_as_a_user_expects(void **state)
{
    (void)state;
    const ifp_phase_row phases[] = {{0, 0, "load", 0, 1, 0, 0, NULL, IFP_UNKNOWN},
                                    {1, 0, "prefill", 1, 2, 9, 1, NULL, IFP_UNKNOWN},
                                    {2, 0, "decode", 3, 4, 2, 2, NULL, IFP_UNKNOWN}};
    const ifp_kernel_row kernels[] = {{0, 0, "k", 0, .calls = 1, .work_s = 1},
                                      {1, 0, "k", 0, .calls = 1, .work_s = 2},
                                      {1, 1, "k", 0, .calls = 1, .work_s = 2, .wait_s = 0.5},
                                      {2, 0, "k", 0, .calls = 2, .work_s = 3, .wait_s = 1},
                                      {2, 1, "k", 0, .calls = 2, .work_s = 3.5}};
    ifp_profile profile = team_of_two(7);
    SET_ROWS(profile.phases, phases);
    SET_ROWS(profile.kernels, kernels);
    ifp_analysis *analysis = analyze(&profile);
    assert_kind(table_of(analysis, "phases"), 0, "tokens", IFP_CELL_EMPTY);
    for (size_t row = 0; row < 3; row++) {
        assert_number(table_of(analysis, "phases"), row, "coverage_pct", 100);
        assert_text(table_of(analysis, "kernels"), row, "phase", phases[2 - row].name);
    }
    ifp_analysis_free(analysis);
}

static void a_run_that_dies_in_prefill_has_no_first_token(void **state)
{
    (void)state;
    ifp_profile profile = worked_example();
    profile.run.exit_code = 137;
    profile.kernels.count = 0;
    for (profile.phases.count = 2; profile.phases.count > 0; profile.phases.count--) {
        ifp_analysis *analysis = analyze(&profile);
        bool decoded = profile.phases.count == 2;
        assert_kind(table_of(analysis, "first_token"), 0, "first_token_s",
                    decoded ? IFP_CELL_REAL : IFP_CELL_UNKNOWN);
        assert_int_equal(strstr(analysis->verdicts[0], "first token") != NULL, decoded);
        ifp_analysis_free(analysis);
    }
}

/* 200 passes of 1 to 200 ms, shuffled. */
static void percentiles_come_from_passes_or_the_histogram(void **state)
{
    (void)state;
    const ifp_phase_row phases[] = {{0, 0, "decode", 0, 20.1, 200, 200, NULL, IFP_UNKNOWN}};
    const ifp_latency_row bins[] = {
        {0, 0.5, 0.502, 2}, {0, 0.01, 0.0101, 100}, {0, 0.2, 0.202, 98}};
    ifp_pass_row passes[200];
    for (int64_t i = 0; i < 200; i++)
        passes[i] = (ifp_pass_row){.number = i, .time_s = (double)(i * 77 % 200 + 1) / 1000};
    ifp_profile profile = bare_profile(21);
    SET_ROWS(profile.phases, phases);
    SET_ROWS(profile.passes, passes);
    SET_ROWS(profile.latencies, bins);

    const char *const keys[] = {"min_s", "p50_s", "p90_s", "p99_s", "max_s", "mean_s"};
    const double expected[][6] = {{0.001, 0.1, 0.18, 0.198, 0.2, 0.1005},
                                  {0.01005, 0.01005, 0.201, 0.201, 0.501, 0.108525}};
    for (size_t dropped = 0; dropped < 2; dropped++) {
        profile.passes.count = 200 - dropped;
        ifp_analysis *analysis = analyze(&profile);
        const ifp_table *latency = table_of(analysis, "latency");
        for (size_t i = 0; i < IFP_COUNT(keys); i++)
            assert_number(latency, 0, keys[i], expected[dropped][i]);
        assert_text(latency, 0, "source", dropped ? "histogram" : "every pass");
        const ifp_chart *chart = chart_of(analysis, "chart_passes");
        assert_number(chart->table, 1, "time_s", 0.078);
        assert_int_equal(strstr(chart->help, "keeps 199 of the 200") != NULL, dropped);
        ifp_analysis_free(analysis);
    }
}

static void the_timeline_shows_a_typical_whole_pass(void **state)
{
    (void)state;
    const ifp_phase_row phases[] = {{0, 0, "decode", 0, 40, 4, 4, NULL, IFP_UNKNOWN}};
    const ifp_span_row spans[] = {
        {0, 0, 0, "k", 0, 0, 9, .wait_s = 0},  {0, 0, 1, "k", 0, 9, 2, .wait_s = 0},
        {0, 0, 2, "k", 0, 11, 3, .wait_s = 1}, {0, 0, 3, "k", 0, 15, 5, .wait_s = 0},
        {0, 1, 0, "k", 0, 0, 8, .wait_s = 1},  {0, 1, 1, "k", 0, 9, 1, .wait_s = 1},
        {0, 1, 2, "k", 0, 11, 4, .wait_s = 0},
    };
    ifp_profile profile = team_of_two(40);
    SET_ROWS(profile.phases, phases);
    SET_ROWS(profile.spans, spans);
    ifp_analysis *analysis = analyze(&profile);
    const ifp_chart *chart = chart_of(analysis, "chart_timeline");
    assert_string_equal(chart->title, "Timeline of decode pass 2");
    assert_int_equal(chart->table->row_count, 3);
    assert_text(chart->table, 1, "thread", "T0");
    assert_text(chart->table, 1, "kernel", IFP_TIMELINE_WAITING);
    assert_number(chart->table, 1, "start_s", 3);
    assert_number(chart->table, 1, "end_s", 4);
    ifp_analysis_free(analysis);
}

/* NAN if the summary has no such figure. */
static double speed_figure(const ifp_analysis *analysis, const char *key)
{
    for (size_t i = 0; i < analysis->figure_count; i++)
        if (strcmp(analysis->figures[i].column.key, key) == 0)
            return ifp_cell_number(&analysis->figures[i].value);
    return NAN;
}

static void a_draft_models_speed_is_not_the_programs(void **state)
{
    (void)state;
    const ifp_phase_row phases[] = {{0, 0, "prefill", 0, 10, 28, 5, NULL, IFP_UNKNOWN},
                                    {1, 0, "prefill", 1, 0.25, 4, 1, NULL, IFP_UNKNOWN},
                                    {2, 0, "decode", 1.25, 0.25, 3, 3, NULL, IFP_UNKNOWN}};
    ifp_profile profile = team_of_two(11);
    profile.run.probes = IFP_PROBES_OPERATORS;
    SET_ROWS(profile.phases, phases);
    ifp_analysis *analysis = analyze(&profile);
    assert_string_equal(analysis->verdicts[0], "The prefill #0 phase ran at 2.80 tokens/s.");
    assert_true(isnan(speed_figure(analysis, "decode_tokens_per_s")));
    ifp_analysis_free(analysis);
}

static void a_servers_later_phases_are_no_one_stretch(void **state)
{
    (void)state;
    const ifp_phase_row phases[] = {
        {0, 0, "prefill", 0, 1, 20, 1, NULL, IFP_UNKNOWN},
        {1, 0, "decode", 1, 1, 4, 4, NULL, IFP_UNKNOWN},
        {2, 0, "prefill", 3, 10, 300, 10, NULL, IFP_UNKNOWN, .gaps_s = 50},
        {3, 0, "decode", 4, 20, 100, 100, NULL, IFP_UNKNOWN, .gaps_s = 40}};
    ifp_profile profile = team_of_two(70);
    SET_ROWS(profile.phases, phases);
    ifp_analysis *analysis = analyze(&profile);
    assert_string_equal(analysis->verdicts[0],
                        "The decode (all later ones) phase ran at 5.00 tokens/s; the first token "
                        "took 1.00 s, for a 20-token prompt.");
    assert_kind(table_of(analysis, "phases"), 1, "gaps_s", IFP_CELL_EMPTY);
    assert_number(table_of(analysis, "phases"), 3, "gaps_s", 40);
    assert_near(speed_figure(analysis, "prefill_tokens_per_s"), 30, 1e-9);
    ifp_analysis_free(analysis);

    ifp_error err;
    assert_int_equal(ifp_analyze_with(as_loaded(&profile), IFP_EXTRA_TRACE, &analysis, &err),
                     IFP_OK);
    size_t events = 0;
    for (size_t row = 0; row < analysis->trace->row_count; row++)
        events += strcmp(text_at(analysis->trace, row, "kind"), "phase") == 0;
    assert_int_equal(events, 2);
    ifp_analysis_free(analysis);
}

static void another_program_has_a_first_token_only_if_one_sequence_goes_on(void **state)
{
    (void)state;
    static const struct {
        int64_t tokens, passes; /* of the decode that follows, if any */
        bool has_first_token;
    } cases[] = {{4, 4, true}, {8, 4, false}, {0, 0, false}};
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        const ifp_phase_row phases[] = {
            {0, 0, "prefill", 0, 1, 20, 1, NULL, IFP_UNKNOWN},
            {1, 0, "decode", 1, 1, cases[i].tokens, cases[i].passes, NULL, IFP_UNKNOWN}};
        ifp_profile profile = team_of_two(3);
        profile.run.probes = IFP_PROBES_OPERATORS;
        SET_ROWS(profile.phases, phases);
        profile.phases.count -= cases[i].passes == 0;
        ifp_analysis *analysis = analyze(&profile);
        assert_int_equal(strstr(analysis->verdicts[0], "first token") != NULL,
                         cases[i].has_first_token);
        ifp_analysis_free(analysis);
    }
}

static void the_chart_breaks_where_passes_were_not_kept(void **state)
{
    (void)state;
    enum {
        EARLY = 3,
        KEPT = 4001,
        LATE_NUMBER = 9000
    };
    static ifp_pass_row passes[KEPT];
    for (int64_t i = 0; i < KEPT; i++)
        passes[i] = (ifp_pass_row){.number = i < EARLY ? i : LATE_NUMBER + i - EARLY,
                                   .time_s = i < EARLY ? 1 : 3};
    const ifp_phase_row phases[] = {{0, 0, "decode", 0, 30000, 13000, 13000, NULL, IFP_UNKNOWN}};
    ifp_profile profile = team_of_two(30000);
    SET_ROWS(profile.phases, phases);
    SET_ROWS(profile.passes, passes);
    ifp_analysis *analysis = analyze(&profile);
    const ifp_table *points = chart_of(analysis, "chart_passes")->table;
    assert_number(points, 0, "time_s", 1);
    assert_kind(points, 1, "time_s", IFP_CELL_EMPTY);
    assert_number(points, 2, "number", LATE_NUMBER);
    assert_number(points, 2, "time_s", 3);
    ifp_analysis_free(analysis);

    for (int64_t i = 0; i < KEPT; i++) /* an even sample is one line */
        passes[i].number = 3 * i;
    analysis = analyze(&profile);
    assert_number(chart_of(analysis, "chart_passes")->table, 1, "number", 3);
    ifp_analysis_free(analysis);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rotating_straggler_shows),
        cmocka_unit_test(efficiency_splits_as_pop_and_talp_do),
        cmocka_unit_test(kernels_add_up_by_phase_and_layer),
        cmocka_unit_test(lack_of_a_cpu_is_not_blamed_on_barriers),
        cmocka_unit_test(phases_read_as_a_user_expects),
        cmocka_unit_test(a_run_that_dies_in_prefill_has_no_first_token),
        cmocka_unit_test(percentiles_come_from_passes_or_the_histogram),
        cmocka_unit_test(a_servers_later_phases_are_no_one_stretch),
        cmocka_unit_test(another_program_has_a_first_token_only_if_one_sequence_goes_on),
        cmocka_unit_test(a_draft_models_speed_is_not_the_programs),
        cmocka_unit_test(the_chart_breaks_where_passes_were_not_kept),
        cmocka_unit_test(the_timeline_shows_a_typical_whole_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
