/* Spans of known size go through probe, receiver, writer and reader. */
#include "rig.h"

#include <inferprof/clock.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    MEMBERS = 3,
    PHASES = 12,
    PASSES = 17
};

typedef struct {
    test_rig rig;
    pthread_barrier_t barrier;
    sem_t early_reported, leader_moved_on;
    atomic_uint next_member, finished;
} test_team;

static void lead(test_team *team, uint64_t step)
{
    test_rig *rig = &team->rig;
    sem_wait(&team->early_reported);
    rig_report(rig, 0, step);
    rig->steps++;
    if (rig->steps % RIG_STEPS == 0)
        ifp_probe_pass_end(rig->probe, 2, rig_now(rig));
    if (rig->steps % (PASSES * RIG_STEPS) == 0) {
        ifp_probe_phase_begin(rig->probe, "empty", rig_now(rig));
        ifp_probe_phase_begin(rig->probe, "full", rig_now(rig));
    }
    sem_post(&team->leader_moved_on);
}

/* Member 1 reports each step before member 0, and member 2 after it has begun the next pass. */
static void *run_member(void *argument)
{
    test_team *team = argument;
    unsigned member = atomic_fetch_add(&team->next_member, 1);
    ifp_probe_join(team->rig.probe, member, NULL);
    if (member == 0)
        ifp_probe_phase_begin(team->rig.probe, "full", rig_now(&team->rig));
    for (uint64_t step = 0; step < PHASES * PASSES * RIG_STEPS; step++) {
        pthread_barrier_wait(&team->barrier);
        if (member == 0) {
            lead(team, step);
        } else if (member == 1) {
            rig_report(&team->rig, member, step);
            sem_post(&team->early_reported);
        } else {
            sem_wait(&team->leader_moved_on);
            rig_report(&team->rig, member, step);
        }
    }
    team->finished++;
    return NULL;
}

static void early_and_late_reporters_land_in_the_right_pass(void **state)
{
    (void)state;
    test_team team = {0};
    rig_open(&team.rig);
    rig_open_probe(&team.rig, MEMBERS);
    pthread_barrier_init(&team.barrier, NULL, MEMBERS);
    sem_init(&team.early_reported, 0, 0);
    sem_init(&team.leader_moved_on, 0, 0);
    usleep(110000); /* so that the flushes below write latencies too, and release phases */
    pthread_t threads[MEMBERS];
    for (size_t i = 0; i < MEMBERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_member, &team), 0);
    while (team.finished < MEMBERS) {
        rig_flush(&team.rig);
        usleep(1000);
    }
    for (size_t i = 0; i < MEMBERS; i++)
        pthread_join(threads[i], NULL);

    ifp_profile *profile = rig_finish(&team.rig);
    assert_int_equal(profile->workers.count, MEMBERS);
    assert_int_equal(profile->phases.count, 2 * PHASES + 1);
    for (int64_t phase = 0; phase < 2 * PHASES; phase += 2) {
        rig_assert_totals(profile, phase, MEMBERS, PASSES);
        assert_int_equal(profile->phases.rows[phase].tokens, 2 * PASSES);
        assert_int_equal(rig_total(profile, phase + 1, NULL).calls, 0);
    }
    assert_int_equal(profile->passes.count, PHASES * PASSES);
    double work = RIG_STEPS * RIG_SLOW_TICKS + (RIG_STEPS - 1) * (MEMBERS - 1) * RIG_FAST_TICKS;
    for (size_t i = 0; i < profile->passes.count; i++) {
        const ifp_pass_row *pass = &profile->passes.rows[i];
        assert_near(pass->work_s / pass->time_s, work / MEMBERS / RIG_PASS_TICKS, 1e-9);
        assert_near((pass->work_s + pass->wait_s) / pass->time_s, 1, 1e-9);
    }
    assert_int_equal(profile->latencies.count, PHASES);
    for (size_t i = 0; i < profile->latencies.count; i++)
        assert_int_equal(profile->latencies.rows[i].passes, PASSES);
    assert_int_equal(profile->spans.count, PHASES * PASSES * RIG_STEPS * MEMBERS);
    for (size_t i = 0; i < profile->spans.count; i++) {
        const ifp_span_row *span = &profile->spans.rows[i];
        assert_int_equal(span->pass, i / RIG_STEPS % PASSES);
        assert_int_equal(span->layer, rig_span(&team.rig, 0, i).layer);
    }
    assert_int_equal(profile->omissions.count, 0);
    ifp_profile_free(profile);
}

/* The lengths put the end of the run before, in and after the team's first reductions. */
static void longest_work_is_exact_for_any_team_and_length(void **state)
{
    (void)state;
    static const unsigned cases[][2] = {{1, 1}, {1, 45}, {2, 19}, {2, 20}, {5, 40}, {7, 256}};
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        test_rig rig;
        rig_open(&rig);
        rig_open_probe(&rig, cases[i][0]);
        rig_join_all(&rig);
        rig_phase(&rig, "decode", cases[i][1]);
        ifp_profile *profile = rig_finish(&rig);
        rig_assert_totals(profile, 0, cases[i][0], cases[i][1]);
        assert_int_equal(profile->kernels.count, cases[i][0] * (2 * RIG_LAYERS + 1));
        assert_string_equal(profile->workers.rows[0].requested_cpus, "0-1");
        ifp_profile_free(profile);
    }
}

static void ticks_become_seconds_of_the_run(void **state)
{
    (void)state;
    test_rig rig;
    rig_open(&rig);
    rig_open_probe(&rig, 1);
    usleep(20000);
    ifp_clock_pair start = ifp_clock_pair_now();
    ifp_probe_phase_begin(rig.probe, "load", start.ticks);
    usleep(30000);
    ifp_clock_pair end = ifp_clock_pair_now();
    ifp_probe_phase_end(rig.probe, end.ticks);
    ifp_profile *profile = rig_finish(&rig);
    assert_near(profile->phases.rows[0].start_s, ifp_seconds(start.ns - rig.names.origin_ns), 2e-4);
    assert_near(profile->phases.rows[0].time_s, ifp_seconds(end.ns - start.ns), 2e-4);
    ifp_profile_free(profile);
}

static void without_spans_work_and_wait_are_unknown(void **state)
{
    (void)state;
    test_rig rig;
    rig_open(&rig);
    rig_open_probe(&rig, 2);
    rig_join_all(&rig);
    ifp_probe_setting(rig.probe, "engine", "probes", "on");
    rig_flush(&rig);
    ifp_probe_setting(rig.probe, "model", "name", "");
    ifp_probe_setting(rig.probe, "engine", "probes", "off");
    uint64_t now = rig_now(&rig);
    ifp_probe_phase_begin(rig.probe, "decode", now);
    for (uint64_t ticks = 1000; ticks < 1000000000000; ticks *= 3)
        ifp_probe_pass_end(rig.probe, 1, now += ticks);

    ifp_profile *profile = rig_finish(&rig);
    assert_int_equal(profile->kernels.count + profile->spans.count + profile->omissions.count, 0);
    assert_int_equal(profile->settings.count, 2);
    assert_string_equal(profile->settings.rows[0].value, "off");
    assert_true(profile->passes.count == 19 && profile->latencies.count == 19);
    for (size_t i = 0; i < profile->passes.count; i++) {
        const ifp_pass_row *pass = &profile->passes.rows[i];
        const ifp_latency_row *bin = &profile->latencies.rows[i];
        assert_true(isnan(pass->work_s) && isnan(pass->wait_s));
        assert_true(bin->low_s <= pass->time_s && pass->time_s < bin->high_s);
        assert_true(bin->high_s <= 1.008 * bin->low_s && bin->passes == 1);
    }
    ifp_profile_free(profile);
}

static void a_live_profile_has_totals_but_no_lagging_value(void **state)
{
    (void)state;
    test_rig rig;
    rig_open(&rig);
    rig_open_probe(&rig, 2);
    rig_join_all(&rig);
    usleep(20000);
    rig_phase(&rig, "prefill", 2);
    rig_phase(&rig, "decode", 30);
    rig.threads_unseen = true;
    rig_flush(&rig);
    rig.threads_unseen = false;
    rig_flush(&rig);
    ifp_profile *profile = rig_load(&rig);
    rig_assert_totals(profile, 0, 2, 2);
    assert_int_equal(profile->passes.count, 32);
    assert_int_equal(rig_total(profile, 1, NULL).calls, 2 * 30 * RIG_STEPS);
    assert_true(isnan(rig_total(profile, 1, NULL).longest_s));
    ifp_profile_free(profile);

    profile = rig_finish(&rig);
    rig_assert_totals(profile, 1, 2, 30);
    ifp_profile_free(profile);
}

static void a_live_profile_tells_of_the_pass_under_way(void **state)
{
    (void)state;
    test_rig rig;
    rig_open(&rig);
    rig_open_probe(&rig, 2);
    rig_join_all(&rig);
    rig_phase(&rig, "prefill", 2);
    rig_steps(&rig, 5);
    rig_flush(&rig);
    ifp_profile *profile = rig_load(&rig);
    assert_near(profile->phases.rows->unfinished_s / profile->phases.rows->time_s,
                5.0 / (2 * RIG_STEPS + 5), 1e-9);
    ifp_profile_free(profile);

    profile = rig_finish(&rig);
    assert_true(isnan(profile->phases.rows->unfinished_s));
    ifp_profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(early_and_late_reporters_land_in_the_right_pass),
        cmocka_unit_test(longest_work_is_exact_for_any_team_and_length),
        cmocka_unit_test(ticks_become_seconds_of_the_run),
        cmocka_unit_test(without_spans_work_and_wait_are_unknown),
        cmocka_unit_test(a_live_profile_has_totals_but_no_lagging_value),
        cmocka_unit_test(a_live_profile_tells_of_the_pass_under_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
