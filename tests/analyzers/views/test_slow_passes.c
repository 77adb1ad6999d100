/* Slow passes and their causes, in runs whose every pass and loss is made up. */
#include "made_run.h"

static ifp_analysis *analysis;
static const ifp_table *slow;
static double now_s;

static int end_test(void **state)
{
    ifp_analysis_free(analysis);
    analysis = NULL;
    return clean_up(state);
}

static ifp_phase_row *last_phase(void)
{
    return (ifp_phase_row *)&profile->phases.rows[profile->phases.count - 1];
}

static void add_phase(const char *name)
{
    ifp_phase_row row = {(int64_t)profile->phases.count, 0, name, now_s, .replica = IFP_UNKNOWN,
                         .role = ifp_role_named(name)};
    SAMPLE_ADD(profile, phases, row);
}

static void begin_decode(void)
{
    begin("solver");
    add_threads(2, "0-3", 0);
    now_s = 0;
    add_phase("decode");
}

static void add_passes_of(size_t count, double time_s, int64_t tokens)
{
    ifp_phase_row *phase = last_phase();
    for (size_t i = 0; i < count; i++) {
        ifp_pass_row row = {phase->id, phase->passes++, tokens, now_s, time_s, NAN, NAN};
        SAMPLE_ADD(profile, passes, row);
        phase->tokens += tokens;
        phase->time_s += time_s;
        now_s += time_s;
    }
}

static void add_passes(size_t count, double time_s)
{
    add_passes_of(count, time_s, 1);
}

/* In the `length_s` before now. */
static ifp_disturbance_row *lose(ifp_cause cause, double lost_s, double length_s)
{
    ifp_disturbance_row row = {.id = (int64_t)profile->disturbances.count,
                               .cause = cause,
                               .start_s = now_s - length_s,
                               .end_s = now_s,
                               .lost_s = lost_s,
                               .rival_load = NAN};
    SAMPLE_ADD(profile, disturbances, row);
    return (ifp_disturbance_row *)&profile->disturbances.rows[row.id];
}

/* So many passes are slow, and the slowest has this cause. */
static void expect_slow(size_t count, const char *cause)
{
    ifp_analysis_free(analysis);
    analysis = analyze(profile);
    slow = table_of(analysis, "slow_passes");
    assert_int_equal(slow->row_count, count);
    if (count > 0)
        assert_text(slow, 0, "cause", cause);
}

static void each_cause_is_told_with_its_evidence(void **state)
{
    (void)state;
    begin_decode();
    for (int64_t cause = IFP_CAUSE_UNKNOWN; cause < IFP_CAUSE_COUNT; cause++) {
        double excess_s = 0.09 - 0.01 * (double)cause;
        add_passes(30, 0.01);
        add_passes(1, 0.01 + excess_s);
        ifp_disturbance_row *row = lose(cause, excess_s, cause == IFP_CAUSE_PREEMPTED ? 0.08 : 0.2);
        row->major_faults = 12;
        row->rival_load = 1;
        row->rival_pid = 77;
        row->rival_name = "make";
    }
    add_passes(30, 0.01);
    expect_slow(5, "unknown");
    assert_number(slow, 0, "number", 30);
    assert_number(slow, 0, "time_s", 0.1);
    assert_number(slow, 0, "excess_s", 0.09);
    assert_text(slow, 1, "cause", "preempted");
    assert_contains(text_at(slow, 1, "detail"), "waited 80.0 ms for a CPU, beside make (PID 77)");
    assert_text(slow, 2, "cause", "throttled");
    assert_contains(text_at(slow, 2, "detail"), "70.0 ms out of 200 ms");
    assert_text(slow, 3, "cause", "page-faults");
    assert_contains(text_at(slow, 3, "detail"), "12 page faults waited for a disk");
    assert_text(slow, 4, "cause", "hypervisor");
    assert_number(table_of(analysis, "slow_causes"), 0, "excess_pct", 100 * 9 / 35.0);
    const ifp_table *marks = chart_of(analysis, "chart_passes")->marks;
    assert_int_equal(marks->row_count, 5);
    assert_number(marks, 2, "number", 92);
    assert_number(marks, 2, "time_s", 0.08);
    assert_text(marks, 2, "cause", "throttled");
}

static void drift_steps_and_larger_batches_are_not_slow(void **state)
{
    (void)state;
    begin_decode();
    for (int i = 0; i < 400; i++)
        add_passes(1, 0.002 + 0.00002 * i);
    add_passes(100, 0.03);
    add_passes_of(2, 0.09, 8);
    add_passes(100, 0.01);
    add_phase("prefill");
    for (int i = 0; i < 16; i++)
        add_passes_of(1, 0.02 + 0.005 * i, 512);
    expect_slow(0, NULL);
    assert_contains(table_of(analysis, "slow_causes")->note, "None of 616 passes was slow");
}

static void a_run_may_be_disturbed_nearly_throughout(void **state)
{
    (void)state;
    begin_decode();
    add_passes(6, 0.01);
    for (int i = 0; i < 30; i++) {
        add_passes(10, 0.02);
        lose(IFP_CAUSE_PREEMPTED, 0.1, 0.2);
    }
    expect_slow(300, "preempted");
    assert_text(slow, 299, "cause", "preempted");
    assert_number(slow, 299, "excess_s", 0.01);
}

static void a_quota_may_stop_the_run_in_every_reading(void **state)
{
    (void)state;
    begin_decode();
    for (int i = 0; i < 20; i++) {
        add_passes(4, 0.01);
        add_passes(1, 0.06);
        lose(IFP_CAUSE_THROTTLED, 0.05, 0.1);
    }
    expect_slow(20, "throttled");
    assert_text(slow, 19, "cause", "throttled");
}

static void a_loss_that_every_pass_has_explains_none(void **state)
{
    (void)state;
    begin_decode();
    for (int i = 0; i < 20; i++) {
        add_passes(i == 10 ? 8 : 10, 0.02);
        add_passes(i == 10, 0.08);
        lose(IFP_CAUSE_PREEMPTED, i == 10 ? 0.09 : 0.1, i == 10 ? 0.24 : 0.2);
    }
    expect_slow(1, "unknown");
}

static void a_loss_explains_only_as_much_as_it_is(void **state)
{
    (void)state;
    begin_decode();
    add_passes(40, 0.01);
    add_passes(1, 0.05);
    add_passes(1, 0.02);
    ifp_disturbance_row *loss = lose(IFP_CAUSE_PREEMPTED, 0.04, 0.25);
    add_passes(40, 0.01);
    expect_slow(2, "preempted");
    assert_text(slow, 1, "cause", "unknown");
    loss->lost_s = 0.015;
    expect_slow(2, "unknown");
    assert_text(slow, 1, "cause", "unknown");
}

static void the_waits_after_major_faults_are_theirs_unless_a_neighbour_was_seen(void **state)
{
    (void)state;
    begin_decode();
    add_passes(40, 0.01);
    add_passes(1, 0.21);
    lose(IFP_CAUSE_PAGE_FAULTS, 0.07, 0.25);
    ifp_disturbance_row *waits = lose(IFP_CAUSE_PREEMPTED, 0.13, 0.25), *faults = waits - 1;
    add_passes(40, 0.01);
    expect_slow(1, "preempted");
    faults->major_faults = 90;
    expect_slow(1, "page-faults");
    waits->rival_load = 1;
    expect_slow(1, "preempted");
    waits->rival_load = NAN;
    faults->lost_s = 0.02;
    expect_slow(1, "preempted");
}

static void the_faults_of_loading_are_not_those_of_the_first_token(void **state)
{
    (void)state;
    begin("solver");
    now_s = 0;
    add_phase("load");
    now_s = last_phase()->time_s = 0.2;
    add_phase("decode");
    add_passes(1, 0.05);
    lose(IFP_CAUSE_PAGE_FAULTS, 0.15, 0.25)->thread = IFP_UNKNOWN;
    add_passes(40, 0.01);
    expect_slow(1, "unknown");
}

static void only_the_threads_of_its_own_replica_hold_a_pass_up(void **state)
{
    (void)state;
    begin_decode();
    for (int64_t replica = 0; replica < 2; replica++) {
        ifp_worker_row worker = {replica, 0, NULL, replica};
        SAMPLE_ADD(profile, workers, worker);
        now_s = 0;
        if (replica > 0)
            add_phase("decode");
        last_phase()->replica = replica;
        add_passes(40, 0.01);
        add_passes(1, 0.05 + 0.01 * (double)replica);
    }
    lose(IFP_CAUSE_PREEMPTED, 0.05, 0.05)->thread = 1;
    expect_slow(2, "preempted");
    assert_number(slow, 0, "replica", 1);
    assert_text(slow, 1, "cause", "unknown");
}

static void another_request_is_a_like_only_with_evidence(void **state)
{
    (void)state;
    begin_decode();
    add_passes(20, 0.01);
    add_phase("decode");
    add_passes(5, 0.03);
    expect_slow(0, NULL);
    lose(IFP_CAUSE_PREEMPTED, 0.1, 0.15);
    expect_slow(5, "preempted");
}

static void a_deeper_request_in_a_gathered_phase_is_not_slow(void **state)
{
    (void)state;
    begin_decode();
    last_phase()->gaps_s = 1;
    for (int request = 0; request < 9; request++) {
        add_passes(10, request == 4 ? 0.03 : 0.01);
        now_s += 0.1;
    }
    expect_slow(0, NULL);
}

static void a_prompt_beside_decoding_is_its_own_cause(void **state)
{
    (void)state;
    begin_decode();
    add_passes_of(20, 0.01, 2);
    add_phase("mixed");
    add_passes_of(1, 0.5, 258);
    ((ifp_pass_row *)profile->passes.rows)[20].decoded_tokens = 2;
    lose(IFP_CAUSE_PREEMPTED, 0.3, 0.5);
    expect_slow(1, "prefill");
    assert_number(slow, 0, "excess_s", 0.49);
    assert_contains(text_at(slow, 0, "detail"), "256 prompt tokens beside the 2");
}

static void a_prompt_of_its_own_is_slow_only_if_answers_waited_for_it(void **state)
{
    (void)state;
    begin_decode();
    for (int request = 0; request < 2; request++) {
        add_phase("prefill");
        add_passes_of(1, 0.5, 256);
        add_phase("decode");
        add_passes(20, 0.01);
    }
    expect_slow(0, NULL);
    ifp_batch_row batch = {.start_s = 0.7,
                           .end_s = 1.21,
                           .batches = 1,
                           .time_s = 0.51,
                           .decoding = 1,
                           .prompts = 1,
                           .prompt_tokens = 256,
                           .stall_s = 0.51,
                           .stall_tokens = 256};
    SAMPLE_ADD(profile, batches, batch);
    expect_slow(1, "prefill");
    assert_number(slow, 0, "start_s", 0.7);
    assert_number(slow, 0, "excess_s", 0.5);
    assert_contains(text_at(slow, 0, "detail"), "waited for their next token");
}

static void an_older_profile_has_its_slices_and_faults(void **state)
{
    (void)state;
    begin_decode();
    add_threads(1, "0-3", 0.1);
    add_passes(100, 0.01);
    add_passes(1, 0.11);
    add_slice(1, 1.16, 0.06, 0.1);
    add_passes(89, 0.01);
    add_passes(1, 0.06);
    add_slice(2, 2.16, 0.11, 0);
    ifp_fault_row faults = {0, 2, 2.16, 40, 0};
    SAMPLE_ADD(profile, faults, faults);
    add_passes(100, 0.01);
    expect_slow(2, "preempted");
    assert_text(slow, 1, "cause", "page-faults");

    add_load(0, 100, 1, 0.1);
    expect_slow(2, "throttled");
    ((ifp_node_load_row *)profile->node_loads.rows)->throttled_s = 0.02;
    expect_slow(2, "unknown");
}

#define TEST(test) cmocka_unit_test_teardown(test, end_test)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_cause_is_told_with_its_evidence),
        TEST(drift_steps_and_larger_batches_are_not_slow),
        TEST(a_run_may_be_disturbed_nearly_throughout),
        TEST(a_quota_may_stop_the_run_in_every_reading),
        TEST(a_loss_that_every_pass_has_explains_none),
        TEST(a_loss_explains_only_as_much_as_it_is),
        TEST(the_waits_after_major_faults_are_theirs_unless_a_neighbour_was_seen),
        TEST(the_faults_of_loading_are_not_those_of_the_first_token),
        TEST(only_the_threads_of_its_own_replica_hold_a_pass_up),
        TEST(another_request_is_a_like_only_with_evidence),
        TEST(a_deeper_request_in_a_gathered_phase_is_not_slow),
        TEST(a_prompt_beside_decoding_is_its_own_cause),
        TEST(a_prompt_of_its_own_is_slow_only_if_answers_waited_for_it),
        TEST(an_older_profile_has_its_slices_and_faults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
