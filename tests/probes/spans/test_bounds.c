/* Totals stay exact past every bound, and the profile says what the bounds left out. */
#include "probe_state.h"
#include "rig.h"

#include <inferprof/profile_window.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void start(test_rig *rig, unsigned members)
{
    rig_open(rig);
    rig_open_probe(rig, members);
    rig_join_all(rig);
}

static void assert_omission(const ifp_profile *profile, const char *subject, size_t kept,
                            size_t dropped)
{
    const ifp_omission_row *row = rig_omission(profile, subject);
    require(row, "nothing says that %s were left out", subject);
    assert_int_equal(row->kept, kept);
    assert_int_equal(row->dropped, dropped);
}

static void millions_of_spans_make_a_small_file(void **state)
{
    (void)state;
    enum {
        PHASES = 3,
        PASSES = 50000
    };
    test_rig rig;
    start(&rig, 2);
    for (int phase = 0; phase < PHASES; phase++)
        rig_phase(&rig, "decode", PASSES);
    ifp_profile *profile = rig_finish(&rig);

    size_t spans[PHASES] = {0};
    for (size_t i = 0; i < profile->spans.count; i++)
        spans[profile->spans.rows[i].phase]++;
    assert_int_equal(profile->latencies.count, PHASES);
    for (int phase = 0; phase < PHASES; phase++) {
        rig_assert_totals(profile, phase, 2, PASSES);
        assert_int_equal(profile->latencies.rows[phase].passes, PASSES);
        assert_true(spans[phase] > 2 * RIG_STEPS && spans[phase] % (2 * RIG_STEPS) == 0);
    }
    /* One recent slot awaits the pass that never came. */
    assert_int_equal(profile->passes.count, 4098 + 2050 + 1026 + SHARED_RECENT_SLOTS - 1);
    const ifp_pass_row *latest = &profile->passes.rows[profile->passes.count - 1];
    assert_true(latest->phase == PHASES - 1 && latest->number == PASSES - 1);
    assert_near(latest->work_s / profile->passes.rows[0].work_s, 1, 0.01);
    assert_near((latest->work_s + latest->wait_s) / latest->time_s, 1, 1e-6);
    assert_omission(profile, "passes", profile->passes.count,
                    PHASES * PASSES - profile->passes.count);
    assert_omission(profile, "spans", profile->spans.count, 2 * rig.steps - profile->spans.count);
    struct stat info;
    assert_true(stat(rig.path, &info) == 0 && info.st_size < 3000000);
    ifp_profile_free(profile);
}

static void a_long_phase_keeps_its_latest_and_slowest_passes(void **state)
{
    (void)state;
    enum {
        PASSES = 40000,
        SLOW = 12345,
        LATEST = 2048
    };
    test_rig rig;
    start(&rig, 1);
    rig_phase(&rig, "decode", 0);
    for (int pass = 0; pass < PASSES; pass++) {
        rig_steps(&rig, pass == SLOW ? 3 * RIG_STEPS : RIG_STEPS);
        ifp_probe_pass_end(rig.probe, 1, rig_now(&rig));
        if (pass % 1000 == 0)
            rig_flush(&rig);
    }
    ifp_profile *profile = rig_finish(&rig);
    size_t count = profile->passes.count, slow = 0;
    assert_in_range(count, 4098 + LATEST, 4098 + 5500);
    assert_int_equal(profile->passes.rows[count - LATEST].number, PASSES - LATEST);
    for (size_t i = 1; i < count; i++) {
        slow += profile->passes.rows[i].number == SLOW;
        assert_in_range(profile->passes.rows[i].number - profile->passes.rows[i - 1].number, 1, 64);
    }
    assert_int_equal(slow, 1);
    assert_omission(profile, "passes", count, PASSES - count);
    ifp_profile_free(profile);
}

static void each_bucket_has_the_steps_of_its_own_time(void **state)
{
    (void)state;
    test_rig rig;
    start(&rig, 2);
    ifp_profile_writer_keep_history(rig.writer);
    rig_phase(&rig, "decode", 0);
    for (int second = 1; second <= 3; second++) {
        for (int pass = 0; pass < 100 * second; pass++) {
            rig_steps(&rig, RIG_STEPS);
            ifp_probe_pass_end(rig.probe, 1, rig_now(&rig));
        }
        rig_flush(&rig);
        ifp_profile_writer_end_bucket(rig.writer, second, false);
    }
    ifp_profile *profile = rig_finish(&rig);
    profile->run = (ifp_run_row){.kind = IFP_RUN_PROGRAM, .wall_s = 3, .complete = 1};
    ((ifp_phase_row *)profile->phases.rows)->time_s = 3; /* the rig's clock is far too fast */
    assert_ok(ifp_profile_cut(profile, 1, 2, &test_error));
    assert_int_equal(profile->phases.rows->passes, 200);
    ifp_kernel_row total = rig_total(profile, 0, "matmul");
    assert_int_equal(total.calls, 200 * RIG_LAYERS * 2);
    assert_int_equal(total.bytes, total.calls * RIG_BYTES);
    assert_near(total.longest_s / total.work_s,
                1.0 * RIG_SLOW_TICKS / (RIG_SLOW_TICKS + RIG_FAST_TICKS), 0.01);
    ifp_profile_free(profile);
}

static bool is_resident(void *address)
{
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    unsigned char resident;
    assert_int_equal(mincore((char *)address - (uintptr_t)address % page_bytes, 1, &resident), 0);
    return resident & 1;
}

static void phases_past_the_limit_are_gathered(void **state)
{
    (void)state;
    enum {
        PASSES = 7,
        EXTRA = 5,
        SEPARATE = SHARED_MAX_PHASES - PROBE_GATHERING_PHASES
    };
    test_rig rig;
    start(&rig, 2);
    usleep(110000); /* a phase is released only once its latencies are saved */
    for (int phase = 0; phase < SHARED_MAX_PHASES + EXTRA; phase++) {
        rig_phase(&rig, "row", PASSES);
        if (phase % 40 == 0)
            rig_flush(&rig);
    }
    assert_false(is_resident(shared_table_of(&rig.probe->layout, 100, 0)));
    assert_true(is_resident(shared_table_of(&rig.probe->layout, SEPARATE, 0)));

    ifp_profile *profile = rig_finish(&rig);
    size_t second_passes = 0;
    for (size_t i = 0; i < profile->passes.count; i++)
        second_passes += profile->passes.rows[i].number == 1;
    assert_int_equal(second_passes, SEPARATE + 1);
    size_t first_spans = 0;
    for (size_t i = 0; i < profile->spans.count; i++)
        first_spans += profile->spans.rows[i].pass == 0;
    assert_int_equal(first_spans, (SEPARATE + 1) * RIG_STEPS * 2);
    for (int phase = 0; phase < SEPARATE; phase += 89)
        rig_assert_totals(profile, phase, 2, PASSES);
    assert_int_equal(profile->phases.count, SEPARATE + 1);
    rig_assert_totals(profile, SEPARATE, 2, (PROBE_GATHERING_PHASES + EXTRA) * PASSES);
    assert_null(rig_omission(profile, "phases"));
    assert_null(rig_omission(profile, "kernels"));
    ifp_profile_free(profile);
}

static void a_backlog_of_kernel_rows_is_spread_over_flushes(void **state)
{
    (void)state;
    enum {
        MEMBERS = 7,
        PHASES = 30,
        TABLE_ROWS = 2 * RIG_LAYERS + 1
    };
    test_rig rig;
    start(&rig, MEMBERS);
    usleep(20000);
    for (int phase = 0; phase < PHASES; phase++)
        rig_phase(&rig, "row", 20);
    rig_flush(&rig);
    ifp_profile *profile = rig_load(&rig);
    assert_in_range(profile->kernels.count, 1024, 1024 + TABLE_ROWS);
    ifp_profile_free(profile);

    rig_flush(&rig);
    profile = rig_load(&rig);
    assert_int_equal(profile->kernels.count, PHASES * MEMBERS * TABLE_ROWS);
    ifp_profile_free(profile);
    profile = rig_finish(&rig);
    for (int phase = 0; phase < PHASES; phase++)
        rig_assert_totals(profile, phase, MEMBERS, 20);
    ifp_profile_free(profile);
}

static void a_pass_that_overflows_the_timeline_is_left_out_whole(void **state)
{
    (void)state;
    test_rig rig;
    start(&rig, 1);
    rig_phase(&rig, "short", 1);
    rig_phase(&rig, "long", 0);
    rig_steps(&rig, SHARED_MAX_TIMELINE);
    ifp_probe_pass_end(rig.probe, 1, rig_now(&rig));
    ifp_profile *profile = rig_finish(&rig);
    assert_int_equal(profile->spans.count, RIG_STEPS);
    assert_omission(profile, "spans", RIG_STEPS, SHARED_MAX_TIMELINE);
    ifp_profile_free(profile);
}

static void what_has_no_place_is_counted(void **state)
{
    (void)state;
    test_rig rig;
    start(&rig, 1);
    rig_steps(&rig, 3); /* outside any phase */
    char name[300] = "";
    for (size_t at = 0; at + 2 < sizeof name; at += 2)
        memcpy(name + at, "é", sizeof "é");
    rig_phase(&rig, name, 1);
    const ifp_observer *observer = ifp_probe_observer(rig.probe);
    observer->span(observer->context, 0, &(ifp_span){.kernel = 4});
    observer->span(observer->context, 0, &(ifp_span){.layer = RIG_LAYERS});
    observer->span(observer->context, 0, &(ifp_span){.layer = -2});
    observer->span(observer->context, 1, &(ifp_span){0});
    static char value[SHARED_SETTINGS_BYTES];
    memset(value, 'x', sizeof value - 1);
    ifp_probe_setting(rig.probe, "model", "long", value);
    ifp_probe_setting(rig.probe, "model", "short", "x");
    rig.threads_unseen = true;

    ifp_profile *profile = rig_finish(&rig);
    assert_int_equal(strlen(profile->phases.rows[0].name), 198);
    assert_omission(profile, "kernels", RIG_STEPS, 6);
    assert_omission(profile, "settings", 1, 1);
    assert_omission(profile, "workers", 0, 1);
    assert_string_equal(profile->settings.rows[0].key, "short");
    ifp_profile_free(profile);
}

static void bad_options_are_refused(void **state)
{
    (void)state;
    ifp_probe *probe = NULL;
    static const char *const names[] = {"same", "same"};
    ifp_probe_options options = {
        .threads = 1025, .layers = 1, .kernel_names = names, .kernel_count = 1};
    assert_fails(ifp_probe_open(&options, &probe, &test_error), IFP_ERR_LIMIT,
                 "up to 1024 threads");
    options.threads = 1;
    options.kernel_count = 2;
    assert_fails(ifp_probe_open(&options, &probe, &test_error), IFP_ERR_USAGE, "the name same");
    assert_null(ifp_probe_observer(probe));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(millions_of_spans_make_a_small_file),
        cmocka_unit_test(a_long_phase_keeps_its_latest_and_slowest_passes),
        cmocka_unit_test(each_bucket_has_the_steps_of_its_own_time),
        cmocka_unit_test(phases_past_the_limit_are_gathered),
        cmocka_unit_test(a_backlog_of_kernel_rows_is_spread_over_flushes),
        cmocka_unit_test(a_pass_that_overflows_the_timeline_is_left_out_whole),
        cmocka_unit_test(what_has_no_place_is_counted),
        cmocka_unit_test(bad_options_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
