/* Address spaces, callers, and the limits of the tables. */
#include "rig.h"
#include "samples/state.h"

static void each_process_has_its_own_mappings(void **state)
{
    (void)state;
    rig test = rig_open(KNOWN_LIBRARY);
    ifp_samples_fork(test.samples, PID, PID + 1);
    ifp_samples_map(test.samples, PID, &(ifp_mapping){at("sse"), 16, 0, 0, "//anon"});
    rig_add(&test, PID, at("stray"));
    rig_add(&test, PID, at("sse"));
    rig_add(&test, PID, at("avx"));
    ifp_samples_forget(test.samples, PID);
    assert_false(ifp_samples_covers(test.samples, PID, at("avx")));
    assert_true(ifp_samples_covers(test.samples, PID + 1, at("avx")));
    rig_add(&test, PID + 1, at("sse"));
    rig_add(&test, PID, at("sse"));
    rig_read(&test, false);
    assert_string_equal(rig_find(&test, 0).function->name, "stray");
    assert_string_equal(rig_find(&test, 1).module->path, "[anonymous]");
    assert_string_equal(rig_find(&test, 2).function->name, "avx");
    assert_string_equal(rig_find(&test, 3).function->name, "sse");
    assert_string_equal(rig_find(&test, 4).module->path, "[unknown]");
    rig_close(&test);
}

static void time_without_a_sample_is_no_sample(void **state)
{
    (void)state;
    rig test = rig_open(KNOWN_LIBRARY);
    rig_add_chain(&test, 0, false, "");
    rig_read(&test, false);
    found row = rig_find(&test, 0);
    assert_string_equal(row.module->path, "[unsampled]");
    assert_int_equal(row.sample->samples, 0);
    assert_near(row.sample->time_s, 0.001, 1e-12);
    rig_close(&test);
}

static void callers_end_where_they_cannot_be_believed(void **state)
{
    (void)state;
    static const struct {
        bool in_kernel;
        const char *stack, *callers;
    } cases[] = {
        {false, "leaf middle top", "middle top "},
        {false, "leaf middle garbage top", "middle "},
        {false, "leaf not_a_return top", ""},
        {false, "leaf middle frameless top", "middle frameless "},
        {false, "leaf_entry top", ""},
        {false, "avx middle top", ""},
        {true, "leaf middle", "leaf middle "},
        {true, "avx middle", "avx "},
        {true, "", ""},
    };
    rig test = rig_open(KNOWN_LIBRARY);
    for (int64_t i = 0; i < (int64_t)IFP_COUNT(cases); i++) {
        rig_add_chain(&test, i, cases[i].in_kernel, cases[i].stack);
        rig_read(&test, false);
        found row = rig_find(&test, i);
        assert_string_equal(row.callers, cases[i].callers);
        /* Its folder may be under the home folder, which a profile shortens. */
        assert_string_equal(basename(row.module->path),
                            cases[i].in_kernel ? "[kernel]" : basename(KNOWN_LIBRARY));
        assert_string_equal(row.function->category, cases[i].in_kernel ? "system" : "binary");
    }
    rig_add_chain(&test, 0, false, cases[0].stack);
    rig_read(&test, false);
    assert_int_equal(rig_find(&test, 0).sample->samples, 2);
    assert_near(rig_find(&test, 0).sample->time_s, 0.002, 1e-12);
    rig_close(&test);
}

static void totals_stay_exact_past_the_limits(void **state)
{
    (void)state;
    enum {
        THREADS = 40000,
        ROUNDS = 5,
        DEPTH = 20
    };
    const uint64_t starts[ROUNDS] = {at("leaf"), at("top"), at("avx"), at("sse"), at("barrier")};
    const uint64_t returns[] = {at("middle"), at("top")};
    rig test = rig_open(KNOWN_LIBRARY);
    test.threads = THREADS;
    for (size_t round = 0; round < ROUNDS; round++) {
        for (int64_t thread = 0; thread < THREADS; thread++) {
            uint64_t stack[DEPTH] = {starts[round]};
            for (size_t i = 1; i < DEPTH; i++)
                stack[i] = returns[thread >> (i - 1) & 1];
            ifp_samples_add(test.samples,
                            &(ifp_sample){PID, thread, SAMPLE_NS, false, stack, DEPTH});
        }
    }
    rig_read(&test, true);
    const ifp_profile *profile = test.profile;
    int64_t all = 0, waiting = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const ifp_sample_row *row = &profile->samples.rows[i];
        all += row->samples;
        waiting += row->samples * profile->sites.rows[row->site].waiting;
    }
    assert_int_equal(all, THREADS * ROUNDS);
    assert_int_equal(waiting, THREADS);
    assert_int_equal(profile->frames.count, MAX_FRAMES);
    assert_int_equal(profile->omissions.count, 2);
    assert_string_equal(profile->omissions.rows[0].subject, "frames");
    assert_int_equal(profile->omissions.rows[1].dropped, THREADS * ROUNDS - MAX_ROWS);
    rig_close(&test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_process_has_its_own_mappings),
        cmocka_unit_test(time_without_a_sample_is_no_sample),
        cmocka_unit_test(callers_end_where_they_cannot_be_believed),
        cmocka_unit_test(totals_stay_exact_past_the_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
