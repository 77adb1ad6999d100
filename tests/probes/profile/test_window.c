/* Totals by time bucket, and the windows and the history that are made of them. */
#include "long_run.h"
#include "sample.h"

#include <inferprof/analyze.h>
#include <inferprof/profile_merge.h>
#include <inferprof/profile_window.h>
#include <math.h>

#define HOUR_S 3600

static const char *hour_path(void)
{
    static const char *path;
    if (!path)
        path = make_long_run("hour.ifp", HOUR_S);
    return path;
}

static ifp_profile *load_window(const char *path, double from_s, double to_s)
{
    ifp_profile *profile = load_profile(path);
    assert_ok(ifp_profile_cut(profile, from_s, to_s, &test_error));
    return profile;
}

static bool omits(const ifp_profile *profile, const char *subject)
{
    for (size_t i = 0; i < profile->omissions.count; i++)
        if (strcmp(profile->omissions.rows[i].subject, subject) == 0)
            return true;
    return false;
}

/* Of a window after the change. Frees it. */
static void check_late_window(ifp_profile *window)
{
    double from_s = window->run.from_s, time_s = window->run.wall_s;
    assert_true(ifp_run_is_window(&window->run) && isnan(window->run.cpu_s));
    assert_int_equal(window->threads.count, 1);
    const ifp_thread_row *thread = window->threads.rows;
    assert_true(thread->id == 0 && thread->tid == 1);
    assert_true(thread->start_s == from_s && thread->end_s == from_s + time_s);
    assert_near(thread->cpu_s, time_s, 1e-6);
    assert_int_equal(window->thread_cpus.count, 1);
    assert_int_equal(window->thread_cpus.rows->cpu, 1);
    assert_near(window->thread_cpus.rows->time_s, time_s, 1e-6);
    assert_near(window->phases.rows->tokens, 20 * time_s, 0);
    assert_near(window->phases.rows->time_s, time_s, 1e-6);
    assert_int_equal(window->latencies.count, 1);
    assert_near(window->latencies.rows->passes, 20 * time_s, 0);
    assert_int_equal(window->kernels.count, 1);
    assert_true(window->kernels.rows->thread == 0 && window->kernels.rows->layer == IFP_UNKNOWN);
    assert_near(window->kernels.rows->calls, 20 * time_s, 0);
    assert_near(window->requests.count, time_s, 0);
    assert_near(window->requests.rows->output_tokens, from_s + 1, 0);
    assert_near(window->requests.rows->e2e_s, 2, 0);
    assert_int_equal(window->events.count, 0);
    assert_true(omits(window, IFP_CUT_LAYERS));
    ifp_profile_free(window);
}

static void buckets_stay_few_and_the_latest_narrow(void **state)
{
    (void)state;
    ifp_profile *profile = load_profile(hour_path());
    const ifp_bucket *buckets = profile->history.buckets.rows;
    size_t count = profile->history.buckets.count;
    assert_int_equal(count, 200);
    assert_true(buckets[0].start_s == 0 && buckets[count - 1].end_s == HOUR_S);
    assert_near(buckets[count - 10].start_s, HOUR_S - 10, 0);
    for (size_t i = 0; i < count; i++)
        assert_true(buckets[i].end_s - buckets[i].start_s <= HOUR_S / 50.0);
    assert_int_equal(profile->history.gains[IFP_ROW_KERNEL].count, count);
    ifp_profile_free(profile);
}

static void a_window_has_its_own_totals(void **state)
{
    (void)state;
    ifp_profile *window = load_window(hour_path(), 1000.2, 2000.2);
    assert_near(window->run.from_s, 1000, HOUR_S / 100.0);
    assert_near(window->run.wall_s, 1000, HOUR_S / 50.0);
    assert_near(window->run.whole_s, HOUR_S, 0);
    assert_non_null(strstr(window->run.window_note, "1000.200 s and 2000.200 s"));
    assert_true(omits(window, "events"));
    assert_near(window->threads.rows->max_same_cpu_s, window->run.wall_s, 0);
    check_late_window(window);
    check_late_window(load_window(hour_path(), HOUR_S - 0.4, HOUR_S - 0.3));
}

static void a_held_border_stays(void **state)
{
    (void)state;
    ifp_profile *window = load_window(hour_path(), 0, LONG_RUN_CHANGE_S);
    assert_null(window->run.window_note);
    assert_int_equal(window->threads.count, 2);
    assert_near(window->threads.rows[1].cpu_s, LONG_RUN_CHANGE_S / 2.0, 1e-9);
    assert_int_equal(window->phases.rows->tokens, 10 * LONG_RUN_CHANGE_S);
    ifp_profile_free(window);
    window = load_window(hour_path(), LONG_RUN_CHANGE_S, INFINITY);
    assert_near(window->run.from_s, LONG_RUN_CHANGE_S, 0);
    check_late_window(window);
}

static void a_saved_window_can_be_cut_again_but_not_merged(void **state)
{
    (void)state;
    const char *path = test_path("window.ifp");
    ifp_profile *window = load_window(hour_path(), 1000, 2000);
    assert_ok(ifp_profile_save(window, path, IFP_OUTPUT_REPLACE, &test_error));
    ifp_profile_free(window);
    check_late_window(load_profile(path));
    window = load_window(path, 0, 1500);
    assert_near(window->run.from_s, 1000, HOUR_S / 100.0);
    assert_near(window->run.whole_s, HOUR_S, 0);
    check_late_window(window);
    const char *paths[] = {path, hour_path()};
    assert_fails(ifp_profile_merge(&(ifp_merge_options){.paths = paths, .path_count = 2}, &window,
                                   &test_error),
                 IFP_ERR_USAGE, "is a window");
}

static void the_latest_seconds_load_alone(void **state)
{
    (void)state;
    ifp_profile *window;
    assert_ok(ifp_profile_load_latest(hour_path(), 5, &window, &test_error));
    assert_true(window->run.from_s == HOUR_S - 5 && window->run.wall_s == 5);
    assert_int_equal(window->slices.count, 5);
    assert_int_equal(window->slices.rows->cpu, 1);
    check_late_window(window);
}

static void the_edges_are_checked(void **state)
{
    (void)state;
    ifp_profile *profile = load_window(hour_path(), 0, 2 * HOUR_S);
    assert_false(ifp_run_is_window(&profile->run));
    assert_int_equal(profile->events.count, 1);
    assert_fails(ifp_profile_cut(profile, 5, 5, &test_error), IFP_ERR_USAGE, "end after it begins");
    assert_fails(ifp_profile_cut(profile, HOUR_S, INFINITY, &test_error), IFP_ERR_USAGE,
                 "covers 0.000 s to 3600.000 s");
    ifp_profile_free(profile);
    const char *path = make_long_run("gap.ifp", 5);
    run_sql(path, "DELETE FROM buckets WHERE start_s = 2");
    assert_fails(ifp_profile_load(path, &profile, &test_error), IFP_ERR_FORMAT, "buckets");
}

/* As in a job's profile, or an old one. */
static void without_buckets_only_what_has_a_time_is_known(void **state)
{
    (void)state;
    const char *path = make_long_run("old.ifp", 20);
    run_sql(
        path,
        "DROP TABLE buckets;"
        "INSERT INTO slices (thread, start_s, end_s, cpu_s) VALUES (1, 0, 7, 3.5), (1, 7, 20, 13)");
    ifp_profile *window = load_window(path, 5, 10);
    assert_true(window->run.from_s == 5 && window->run.wall_s == 5);
    assert_true(isnan(window->threads.rows[0].cpu_s));
    assert_near(window->threads.rows[1].cpu_s, 1 + 3, 1e-9);
    assert_int_equal(window->phases.rows->tokens, IFP_UNKNOWN);
    assert_int_equal(window->requests.count, 5);
    assert_true(window->kernels.count == 0 && omits(window, "kernels"));
    ifp_profile_free(window);
}

static double number_in(const ifp_table *table, size_t row, const char *key)
{
    return ifp_cell_number(ifp_table_cell(table, row, key));
}

static void the_history_has_each_stretch(void **state)
{
    (void)state;
    const char *paths[] = {make_long_run("short.ifp", 20), hour_path()};
    for (size_t i = 0; i < IFP_COUNT(paths); i++) {
        ifp_profile *profile = load_profile(paths[i]);
        ifp_analysis *analysis;
        assert_ok(ifp_analyze(profile, &analysis, &test_error));
        const ifp_table *table = ifp_analysis_table(analysis, "history");
        assert_in_range(table->row_count, 20, 150);
        double reached_s = 0;
        for (size_t row = 0; row < table->row_count; row++) {
            assert_near(number_in(table, row, "start_s"), reached_s, 0);
            double end_s = number_in(table, row, "end_s");
            double early =
                fmax(0, fmin(end_s, LONG_RUN_CHANGE_S) - reached_s) / (end_s - reached_s);
            assert_near(number_in(table, row, "decode_tokens_per_s"), 20 - 10 * early, 1e-9);
            assert_near(number_in(table, row, "decode_pass_s"), 1 / (20 - 10 * early), 1e-9);
            assert_near(number_in(table, row, "active_threads"), 1 - early / 4, 1e-9);
            reached_s = end_s;
        }
        assert_near(reached_s, profile->run.wall_s, 0);
        ifp_analysis_free(analysis);
        ifp_profile_free(profile);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buckets_stay_few_and_the_latest_narrow),
        cmocka_unit_test(a_window_has_its_own_totals),
        cmocka_unit_test(a_held_border_stays),
        cmocka_unit_test(a_saved_window_can_be_cut_again_but_not_merged),
        cmocka_unit_test(the_latest_seconds_load_alone),
        cmocka_unit_test(the_edges_are_checked),
        cmocka_unit_test(without_buckets_only_what_has_a_time_is_known),
        cmocka_unit_test(the_history_has_each_stretch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
