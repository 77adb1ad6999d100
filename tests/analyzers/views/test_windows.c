/* The reports and live frames of windows, in runs whose every row is made up. */
#include "made_run.h"

#include <inferprof/profile_merge.h>
#include <inferprof/profile_window.h>

static ifp_profile *window;
static ifp_analysis *analysis;

static void forget_window(void)
{
    ifp_analysis_free(analysis);
    ifp_profile_free(window);
    analysis = NULL;
    window = NULL;
}

static int end_test(void **state)
{
    forget_window();
    return clean_up(state);
}

static void begin_run(double wall_s)
{
    begin("solver");
    profile->run.wall_s = ((ifp_process_row *)profile->processes.rows)->end_s = wall_s;
    profile->run.kind = IFP_RUN_PROGRAM;
    profile->run.cpu_s = profile->run.whole_s = profile->run.from_s = NAN;
    add_threads_like(1, (ifp_thread_row){.end_s = wall_s});
    for (int at_s = 0; at_s < wall_s; at_s++) {
        ifp_bucket bucket = {at_s, at_s + 1};
        SAMPLE_ADD(profile, history.buckets, bucket);
    }
}

static ifp_phase_row *add_phase(const char *name, double start_s, double time_s, int64_t tokens)
{
    ifp_phase_row row = {(int64_t)profile->phases.count,
                         0,
                         name,
                         start_s,
                         time_s,
                         tokens,
                         tokens,
                         .replica = IFP_UNKNOWN,
                         .role = ifp_role_named(name),
                         .gaps_s = NAN,
                         .sequences = IFP_UNKNOWN,
                         .decoded_tokens = IFP_UNKNOWN};
    SAMPLE_ADD(profile, phases, row);
    return (ifp_phase_row *)&profile->phases.rows[row.id];
}

static void add_gain(ifp_row_kind kind, const void *row, size_t bytes)
{
    sample_append(profile, &profile->history.gains[kind].rows, &profile->history.gains[kind].count,
                  row, bytes);
}

/* In the bucket that begins then. */
static void gain(int at_s, int64_t phase, double time_s, int64_t tokens)
{
    IFP_GAIN(ifp_phase_row)
    row = {at_s, {.id = phase, .time_s = time_s, .tokens = tokens, .passes = tokens}};
    add_gain(IFP_ROW_PHASE, &row, sizeof row);
}

static const char *save(const ifp_profile *saved)
{
    static const char *path;
    if (!path)
        path = test_path("made.ifp");
    assert_ok(ifp_profile_save(saved, path, IFP_OUTPUT_REPLACE, &test_error));
    forget_window();
    return path;
}

/* By way of a saved window, which has to tell all by itself. */
static void report(double from_s, double to_s)
{
    assert_ok(ifp_profile_load(save(profile), &window, &test_error));
    assert_ok(ifp_profile_cut(window, from_s, to_s, &test_error));
    assert_ok(ifp_profile_load(save(window), &window, &test_error));
    analysis = analyze(window);
}

static void show_frame(double seconds)
{
    assert_ok(ifp_profile_load_latest(save(profile), seconds, &window, &test_error));
    assert_ok(ifp_analyze_live(window, &analysis, &test_error));
}

/* NAN if there is none. */
static double figure(const char *title)
{
    for (size_t i = 0; i < analysis->figure_count; i++)
        if (strcmp(analysis->figures[i].column.title, title) == 0)
            return ifp_cell_number(&analysis->figures[i].value);
    return NAN;
}

/* Passes of 512 tokens take 4 s, and the third has run for 3 s. */
static void a_pass_under_way_lowers_no_speed(void **state)
{
    (void)state;
    begin_run(11);
    profile->run.complete = 0;
    ifp_phase_row *prefill = add_phase("prefill", 0, 11, 1024);
    prefill->passes = 2;
    prefill->unfinished_s = 3;
    for (int at_s = 0; at_s < 11; at_s++)
        gain(at_s, 0, 1, at_s < 8 ? 128 : 0);
    show_frame(5);
    assert_near(figure("Prefill"), 128, 1e-9);
    static const double edges_s[][2] = {{0, 11}, {6, 11}, {6, 9}, {2, 7}};
    for (size_t i = 0; i < IFP_COUNT(edges_s); i++) {
        report(edges_s[i][0], edges_s[i][1]);
        assert_near(figure("Prefill"), 128, 1e-9);
    }
}

/* Tokens take 5 s. The frame has the last second of one, and 4 s of the next. */
static void a_slow_token_under_way_raises_no_speed(void **state)
{
    (void)state;
    begin_run(14);
    profile->run.complete = 0;
    add_phase("decode", 0, 14, 2)->unfinished_s = 4;
    for (int at_s = 0; at_s < 14; at_s++)
        gain(at_s, 0, 1, at_s % 5 == 4);
    show_frame(5);
    assert_near(figure("Decode"), 0.2, 1e-9);
    show_frame(14);
    assert_near(figure("Decode"), 0.2, 1e-9);
}

static void a_job_runs_until_its_last_pass_has_ended(void **state)
{
    (void)state;
    begin_run(8);
    add_process("solver", "solver");
    ifp_phase_row *behind = add_phase("prefill", 0, 7.9, 512);
    behind->replica = 0;
    behind->unfinished_s = 3.9;
    ifp_phase_row *ahead = add_phase("prefill", 0, 8, 1024);
    ahead->process = ahead->replica = 1;
    analysis = analyze(profile);
    assert_near(figure("Prefill"), 1536 / 8.0, 1e-9);
}

static void a_cut_pass_counts_in_part(void **state)
{
    (void)state;
    begin_run(12);
    add_phase("prefill", 0, 12, 1536)->passes = 3;
    ifp_kernel_row kernel = {0, 0, "down", .calls = 12, .work_s = 12};
    SAMPLE_ADD(profile, kernels, kernel);
    for (int at_s = 0; at_s < 12; at_s++) {
        IFP_GAIN(ifp_phase_row)
        phase = {at_s, {.time_s = 1, .tokens = 128, .passes = at_s % 4 == 3}};
        IFP_GAIN(ifp_kernel_row) work = {at_s, {0, 0, "down", .calls = 1, .work_s = 1}};
        add_gain(IFP_ROW_PHASE, &phase, sizeof phase);
        add_gain(IFP_ROW_KERNEL, &work, sizeof work);
        ifp_pass_row pass = {.number = at_s / 4, .tokens = 512, .start_s = at_s, .time_s = 4};
        if (at_s % 4 == 0)
            SAMPLE_ADD(profile, passes, pass);
    }
    static const double edges_s[][2] = {{0, 12}, {3, 9}, {1, 7}, {3, 5}};
    for (size_t i = 0; i < IFP_COUNT(edges_s); i++) {
        report(edges_s[i][0], edges_s[i][1]);
        assert_contains(analysis->verdicts[2], "A prefill pass takes 4.00 s");
    }
}

/* Four slots take turns to end a request of 30 s and 300 tokens, so 40 tokens a second in all. */
static void requests_count_over_the_window(void **state)
{
    (void)state;
    begin_run(120);
    for (int64_t id = 0; id < 12; id++) {
        ifp_request_row row = {id, .start_s = 1 + 7.5 * (double)id, .ttft_s = 1, .e2e_s = 30,
                               .output_tokens = 300};
        SAMPLE_ADD(profile, requests, row);
    }
    report(50, 65);
    const ifp_table *serving = table_of(analysis, "serving");
    assert_number(serving, 0, "duration", 15);
    assert_number(serving, 0, "output_throughput", 40);
    assert_number(serving, 0, "request_throughput", 1 / 7.5);
    assert_kind(serving, 0, "max_concurrent_requests", IFP_CELL_UNKNOWN);
    assert_contains(analysis->verdicts[0], "2 requests ended within 15.0 s.");

    report(76, INFINITY); /* which holds the end of every request that was in flight */
    serving = table_of(analysis, "serving");
    assert_number(serving, 0, "duration", 37.5);
    assert_number(serving, 0, "output_throughput", 40);
    assert_number(serving, 0, "max_concurrent_requests", 4);

    ifp_serving_row load = {
        0, 1, 113.5, .goodput_ttft_s = NAN, .goodput_tpot_s = NAN, .goodput_e2e_s = NAN};
    SAMPLE_ADD(profile, serving, load);
    for (size_t i = 0; i < profile->requests.count; i++)
        ((ifp_request_row *)profile->requests.rows)[i].by_client = 1;
    report(50, 65);
    assert_number(table_of(analysis, "serving"), 0, "output_throughput", 40);
    assert_kind(table_of(analysis, "serving"), 0, "max_concurrent_requests", IFP_CELL_UNKNOWN);
    report(50, 115);
    assert_number(table_of(analysis, "serving"), 0, "max_concurrent_requests", 4);
}

/* A target's phase holds the draft's first one. From 4 s on, both have phases that gather. */
static void begin_drafted(void)
{
    begin_run(20);
    profile->run.probes = IFP_PROBES_GRAPHS;
    add_phase("prefill", 0, 4, 80);
    add_phase("decode", 1, 1, 100);
    add_phase("prefill", 4, 12, 320)->gaps_s = 4;
    add_phase("decode", 4, 4, 400)->gaps_s = 12;
    for (int at_s = 0; at_s < 20; at_s++) {
        gain(at_s, at_s < 4 ? 0 : 2, at_s < 4 ? 1 : 0.75, 20);
        if (at_s == 1)
            gain(at_s, 1, 1, 100);
        if (at_s >= 4)
            gain(at_s, 3, 0.25, 25);
    }
    ifp_speed_row printed = {0,         "decode", .tokens = 120, .time_s = 10, .tokens_per_s = 12,
                             .at_s = 18};
    SAMPLE_ADD(profile, speeds, printed);
}

static void a_draft_model_does_not_pass_for_the_program(void **state)
{
    (void)state;
    begin_drafted();
    static const double starts_s[] = {0, 1, 10};
    for (size_t i = 0; i < IFP_COUNT(starts_s); i++) {
        report(starts_s[i], INFINITY);
        assert_near(figure("Decode"), 12, 1e-9);
    }
    show_frame(5);
    assert_near(figure("Decode (printed)"), 12, 1e-9);
    assert_true(isnan(figure("Decode")) && isnan(figure("Generated")) && isnan(figure("Prefill")));

    ((ifp_phase_row *)profile->phases.rows)->time_s = 1; /* so that they merely take turns */
    show_frame(5);
    assert_near(figure("Decode"), 100, 1e-9);
}

static void the_history_has_no_rates_of_a_draft_model(void **state)
{
    (void)state;
    begin_drafted();
    report(0, INFINITY);
    const ifp_table *history = table_of(analysis, "history");
    assert_number(history, 10, "start_s", 10);
    assert_true(isnan(number_at(history, 10, "decode_tokens_per_s")));
    assert_true(isnan(number_at(history, 10, "prefill_tokens_per_s")));
    assert_true(isnan(number_at(history, 10, "decode_pass_s")));
}

/* Eight threads keep four CPUs busy. The window of 5 s holds readings of the load that cover 6 s.
 */
static void our_own_load_is_not_that_of_others(void **state)
{
    (void)state;
    begin("llama-bench -t 8");
    profile->run.wall_s = 5;
    profile->run.whole_s = 10;
    add_threads_like(
        8, (ifp_thread_row){.end_s = 5, .cpu_s = 2.5, .runqueue_s = 2.5, .allowed_cpus = "0-3"});
    for (int64_t cpu = 0; cpu < 4; cpu++)
        add_cpu_time(cpu, cpu, 5, 6, 0);
    add_load(0, IFP_UNKNOWN, IFP_UNKNOWN, NAN);
    ((ifp_node_load_row *)profile->node_loads.rows)->time_s = 6;
    expect_command("oversubscribed", "llama-bench -t 4");
    size_t row = row_with(findings, "id", "oversubscribed");
    assert_null(strstr(text_at(findings, row, "message"), "other programs"));
}

static void the_sample_of_pages_is_in_every_window(void **state)
{
    (void)state;
    begin_run(20);
    ifp_page_row row = {0, "model file", 1, 512, 1 << 30, 8};
    SAMPLE_ADD(profile, pages, row);
    for (int from_s = 0; from_s < 20; from_s += 5) {
        report(from_s, from_s + 5);
        assert_number(table_of(analysis, "pages"), 0, "at_s", 8);
    }
    show_frame(5);
    assert_int_equal(window->pages.count, 1);
}

static void add_preemption(double start_s, double end_s, double lost_s)
{
    ifp_disturbance_row row = {(int64_t)profile->disturbances.count,
                               .cause = IFP_CAUSE_PREEMPTED,
                               .start_s = start_s,
                               .end_s = end_s,
                               .lost_s = lost_s,
                               .rival_load = NAN};
    SAMPLE_ADD(profile, disturbances, row);
}

/* Passes take 1/16 s, but for two of 1/2 s. One lost its time before 4 s and ends after that. The
 * other ends before 8 s, and the reading that showed its loss came later. */
static void a_slow_pass_at_an_edge_keeps_its_cause(void **state)
{
    (void)state;
    begin_run(10);
    ifp_phase_row *phase = add_phase("decode", 0, 10, 0);
    for (int tick = 0; tick < 160;) {
        int ticks = tick == 57 || tick == 120 ? 8 : 1;
        ifp_pass_row row = {0, phase->passes++, 1, tick / 16.0, ticks / 16.0, NAN, NAN};
        SAMPLE_ADD(profile, passes, row);
        tick += ticks;
    }
    phase->tokens = phase->passes;
    for (int at_s = 0; at_s < 10; at_s++)
        gain(at_s, 0, 1, at_s == 3 || at_s == 7 ? 9 : 16);
    add_preemption(1, 1.5, 0.001);
    add_preemption(57 / 16.0, 3.99, 0.42);
    add_preemption(7.5, 8.01, 0.44);
    add_preemption(9, 9.5, 0.001);
    report(4, 8);
    const ifp_table *slow = table_of(analysis, "slow_passes");
    assert_int_equal(slow->row_count, 2);
    assert_text(slow, 0, "cause", "preempted");
    assert_text(slow, 1, "cause", "preempted");
    assert_int_equal(window->disturbances.count, 2);
}

static bool is_shown(const char *key)
{
    for (size_t i = 0; i < analysis->section_count; i++)
        for (size_t j = 0; j < analysis->sections[i].table_count; j++)
            if (strcmp(analysis->sections[i].tables[j]->key, key) == 0)
                return true;
    return false;
}

static void a_gpu_has_no_means_of_other_times(void **state)
{
    (void)state;
    begin_run(100);
    ifp_gpu_row gpu = {.bus_id = "0000:01:00.0", .name = "GPU", .numa_node = IFP_UNKNOWN};
    SAMPLE_ADD(profile, gpus, gpu);
    for (int at_s = 0; at_s < 100; at_s += 20) {
        ifp_gpu_slice_row slice = {0, at_s, at_s + 20, .power_w = 100 + at_s};
        SAMPLE_ADD(profile, gpu_slices, slice);
    }
    report(21, 59);
    const ifp_table *usage = ifp_analysis_table(analysis, "gpus");
    assert_near(ifp_cell_number(ifp_table_cell(usage, 0, "power_w")), 130, 1e-9);
    report(30, 60);
    usage = ifp_analysis_table(analysis, "gpus");
    assert_near(ifp_cell_number(ifp_table_cell(usage, 0, "power_w")), 140, 1e-9);
    assert_near(ifp_cell_number(ifp_table_cell(usage, 0, "watched_s")), 20, 1e-9);
    report(25, 30);
    usage = ifp_analysis_table(analysis, "gpus");
    assert_true(isnan(ifp_cell_number(ifp_table_cell(usage, 0, "power_w"))));
    assert_contains(ifp_table_cell(usage, 0, "power_w")->text, "far beyond this window");
}

static void a_window_says_where_experts_and_counters_are_left_out(void **state)
{
    (void)state;
    begin_run(10);
    ifp_event_row event = {0, "cycles", 5, 1};
    SAMPLE_ADD(profile, events, event);
    for (int64_t phase = 0; phase < 2; phase++) {
        add_phase(phase ? "decode" : "prefill", 5 * (double)phase, 5, 50);
        ifp_routing_row routing = {phase, 0, 8, 50, 50, 100, 100, 8, 20, 7};
        ifp_kernel_row kernel = {phase, 0, "down", .calls = 50, .work_s = 5};
        ifp_kernel_count_row count = {phase, 0, "down", "cycles", 2, 1};
        SAMPLE_ADD(profile, routing, routing);
        SAMPLE_ADD(profile, kernels, kernel);
        SAMPLE_ADD(profile, kernel_counts, count);
    }
    report(0, 5);
    assert_int_equal(table_of(analysis, "experts")->row_count, 1);
    assert_int_equal(table_of(analysis, "kernel_counters")->row_count, 0);
    assert_true(is_shown("events") && !is_shown("kernel_counters"));
    assert_contains(table_of(analysis, "events")->note, "this window has none");
    report(0, 7);
    assert_int_equal(table_of(analysis, "experts")->row_count, 0);
    assert_true(is_shown("experts"));
    assert_contains(table_of(analysis, "experts")->note, "this window has none");
}

static bool finds_short_run(void)
{
    const ifp_table *found = table_of(analysis, "findings");
    for (size_t row = 0; row < found->row_count; row++)
        if (strcmp(text_at(found, row, "id"), "short-run") == 0)
            return true;
    return false;
}

static void a_frame_is_not_a_short_run(void **state)
{
    (void)state;
    begin_run(20);
    report(15, INFINITY);
    assert_true(finds_short_run());
    show_frame(5);
    assert_false(finds_short_run());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_pass_under_way_lowers_no_speed, end_test),
        cmocka_unit_test_teardown(a_slow_token_under_way_raises_no_speed, end_test),
        cmocka_unit_test_teardown(a_job_runs_until_its_last_pass_has_ended, end_test),
        cmocka_unit_test_teardown(a_cut_pass_counts_in_part, end_test),
        cmocka_unit_test_teardown(requests_count_over_the_window, end_test),
        cmocka_unit_test_teardown(a_draft_model_does_not_pass_for_the_program, end_test),
        cmocka_unit_test_teardown(the_history_has_no_rates_of_a_draft_model, end_test),
        cmocka_unit_test_teardown(our_own_load_is_not_that_of_others, end_test),
        cmocka_unit_test_teardown(the_sample_of_pages_is_in_every_window, end_test),
        cmocka_unit_test_teardown(a_slow_pass_at_an_edge_keeps_its_cause, end_test),
        cmocka_unit_test_teardown(a_gpu_has_no_means_of_other_times, end_test),
        cmocka_unit_test_teardown(a_window_says_where_experts_and_counters_are_left_out, end_test),
        cmocka_unit_test_teardown(a_frame_is_not_a_short_run, end_test),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
