/* The search on simulated machines, the check of a placement, and the reading of scores. */
#include "launch/score.h"
#include "support.h"
#include "tune/tuning.h"

#include <inferprof/random.h>
#include <math.h>
#include <string.h>

/* A trial takes 100 / speed seconds. A speed of 0 hangs, and one below 0 fails. */
typedef struct {
    int64_t count;
    double speeds[TUNE_MAX_CANDIDATES];
    double prefill[TUNE_MAX_CANDIDATES]; /* 0 if the program has none */
    double noise;                        /* the standard deviation of a run's logarithm */
    double drift;                        /* of the logarithm, in a second */
    double stalls;                       /* the share of runs that take twice as long */
    int64_t misplaced;                   /* a candidate, or 0 */
    bool is_server;
} machine;

static ifp_search search;
static int trials[TUNE_MAX_CANDIDATES];

static ifp_trial_result run(const machine *box, const ifp_trial_order *order, double now_s,
                            uint64_t *seed)
{
    double luck = 0;
    for (int i = 0; i < 3; i++)
        luck += ifp_random_signed(seed);
    double factor = exp(box->noise * luck + box->drift * now_s);
    factor /= ifp_random_signed(seed) < 2 * box->stalls - 1 ? 2 : 1;
    double speed = box->speeds[order->candidate] * factor;
    double prefill = box->prefill[order->candidate] * factor;
    if (speed < 0)
        return (ifp_trial_result){.outcome = TUNE_FAILED, .wall_s = 0.01};
    if (speed * order->limit_s < 100)
        return (ifp_trial_result){.outcome = order->limit_is_budget ? TUNE_STOPPED : TUNE_CUT_OFF,
                                  .wall_s = order->limit_s};
    return (ifp_trial_result){TUNE_FINISHED,
                              100 / speed,
                              {speed, prefill > 0 ? prefill : NAN},
                              box->misplaced && order->candidate == box->misplaced};
}

static ifp_tuning_verdict tune(const machine *box, double budget_s, uint64_t seed)
{
    seed = ifp_mix64(seed);
    ifp_search_start(&search, (int)box->count, budget_s);
    search.awaits_baseline = box->is_server;
    memset(trials, 0, sizeof trials);
    double now_s = 0;
    for (ifp_trial_order order; ifp_search_next(&search, now_s, &order);) {
        ifp_trial_result result = run(box, &order, now_s, &seed);
        ifp_search_report(&search, &order, &result);
        trials[order.candidate]++;
        now_s += result.wall_s;
    }
    require(now_s <= budget_s + 1e-9, "%g s of %g", now_s, budget_s);
    return ifp_search_verdict(&search, 0, false);
}

static void the_best_is_found_and_losers_are_dropped(void **state)
{
    (void)state;
    const machine box = {9, {100, 40, 100, 104, 120, 110, 55, 90, 108}, .noise = 0.05};
    int found = 0, covered = 0;
    for (uint64_t seed = 0; seed < 200; seed++) {
        ifp_tuning_verdict verdict = tune(&box, 120, seed);
        found += verdict.kind == TUNE_BETTER && verdict.best == 4;
        covered += verdict.speedup.low < 1.2 && verdict.speedup.high > 1.2;
        assert_int_equal(trials[1], 1);
        assert_in_range(trials[6], 1, 2);
        assert_in_range(verdict.pairs, 25, TUNE_MAX_PAIRS);
    }
    assert_in_range(found, 195, 200);
    assert_in_range(covered, 192, 200);
}

static void equal_launches_are_seldom_called_different(void **state)
{
    (void)state;
    const machine boxes[] = {
        {2, {100, 100}, .noise = 0.1},
        {2, {100, 100}, .noise = 0.01, .drift = 0.01},
        {2, {100, 100}, .noise = 0.01, .drift = -0.01},
        {8, {100, 100, 100, 100, 100, 100, 100, 100}, .noise = 0.1, .stalls = 0.1},
    };
    for (size_t i = 0; i < IFP_COUNT(boxes); i++) {
        int different = 0, likely = 0;
        for (uint64_t seed = 0; seed < 200; seed++) {
            ifp_tuning_verdict verdict = tune(&boxes[i], seed % 4 ? 120 : 24, seed);
            different += verdict.kind == TUNE_BETTER;
            likely += verdict.best != TUNE_BASELINE;
        }
        assert_in_range(different, 0, 4);
        assert_in_range(likely, 0, 6);
    }
}

static void no_better_needs_an_interval_that_rules_out_a_gain(void **state)
{
    (void)state;
    static const struct {
        double ratios[6];
        ifp_verdict_kind kind;
        int best;
    } cases[] = {
        {{1.05, 1.2, 1.7, 2.3, 2.8}, TUNE_UNPROVEN, 1},
        {{1.02, 1.05, 1.1, 1.3, 9}, TUNE_UNPROVEN, 1},
        {{0.98, 1.5, 1.6, 1.9, 2.4}, TUNE_UNPROVEN, 1},
        {{0.6, 1.9, 0.8, 1.5, 1.2}, TUNE_UNPROVEN, TUNE_BASELINE},
        {{0.7, 1.3, 1}, TUNE_UNPROVEN, TUNE_BASELINE},
        {{0.99, 1.02, 1, 1.01, 0.98}, TUNE_NO_BETTER, TUNE_BASELINE},
        {{0.5, 0.6, 0.4, 0.55, 0.45}, TUNE_NO_BETTER, TUNE_BASELINE},
        {{1.6, 1.7, 1.65, 1.75, 1.7}, TUNE_BETTER, 1},
    };
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        tune(&(machine){2, {100, 100}, .noise = 0.01}, 120, 1);
        ifp_duel *duel = &search.duels[0];
        for (duel->pairs = 0; cases[i].ratios[duel->pairs] > 0; duel->pairs++)
            duel->ratios[0][duel->pairs] = cases[i].ratios[duel->pairs];
        ifp_tuning_verdict verdict = ifp_search_verdict(&search, 0, false);
        require(verdict.kind == cases[i].kind && verdict.best == cases[i].best,
                "case %zu: verdict %d, best %d", i, (int)verdict.kind, verdict.best);
    }
}

static void a_short_noisy_tuning_does_not_deny_a_large_gain(void **state)
{
    (void)state;
    const machine faster = {2, {50, 85}, .noise = 0.25}, slower = {2, {85, 65}, .noise = 0.25};
    int denied = 0, found = 0, misled = 0;
    for (uint64_t seed = 0; seed < 200; seed++) {
        ifp_tuning_verdict verdict = tune(&faster, 25, seed);
        denied += verdict.kind == TUNE_NO_BETTER;
        found += verdict.best == 1;
        misled += tune(&slower, 25, seed).best == 1;
    }
    print_message("denied %d, found %d, misled %d of 200\n", denied, found, misled);
    assert_int_equal(denied, 0);
    assert_in_range(found, 170, 200);
    assert_in_range(misled, 0, 2);
}

static void each_phase_has_its_own_winner(void **state)
{
    (void)state;
    const machine box = {4, {100, 130, 80, 90}, {100, 60, 150, 90}, .noise = 0.03};
    assert_int_equal(tune(&box, 120, 1).best, 1);
    ifp_tuning_verdict prefill = ifp_search_verdict(&search, 1, false);
    assert_true(prefill.kind == TUNE_BETTER && prefill.best == 2);
    assert_near(prefill.speedup.ratio, 1.5, 0.06);
}

static void a_baseline_that_is_cut_off_gives_a_lower_bound(void **state)
{
    (void)state;
    const machine box = {3, {10, 10, 100}, .noise = 0.05};
    ifp_tuning_verdict verdict = tune(&box, 120, 1);
    assert_true(verdict.kind == TUNE_BETTER && verdict.best == 2);
    assert_int_equal(verdict.cut_pairs, verdict.pairs);
    assert_true(verdict.speedup.low > 3 && verdict.speedup.ratio < 10);
    assert_true(isnan(verdict.speedup.high));
}

static void a_servers_baseline_is_measured_to_its_end(void **state)
{
    (void)state;
    const machine box = {3, {10, 10, 100}, .noise = 0.05, .is_server = true};
    ifp_tuning_verdict verdict = tune(&box, 120, 1);
    assert_true(verdict.kind == TUNE_BETTER && verdict.cut_pairs == 0);
    assert_true(verdict.speedup.low < 10 && verdict.speedup.high > 10);
}

static void faulty_launches_are_never_chosen(void **state)
{
    (void)state;
    machine box = {5, {100, 0, -1, 300, 150}, .noise = 0.02, .misplaced = 3};
    assert_int_equal(tune(&box, 60, 1).best, 4);
    assert_true(trials[1] == 1 && trials[2] == 1 && trials[3] == 1);
    box.speeds[TUNE_BASELINE] = -1;
    ifp_tuning_verdict verdict = tune(&box, 60, 1);
    assert_true(verdict.kind == TUNE_BASELINE_FAILED && verdict.best == 4);
    assert_true(isnan(verdict.speedup.ratio));
}

static void a_baseline_that_breaks_in_the_proof_is_blamed(void **state)
{
    (void)state;
    for (int good_runs = 1; good_runs <= 4; good_runs++) {
        machine box = {2, {100, 90}, .noise = 0.001};
        uint64_t seed = 1;
        int left = good_runs; /* the first is the search's */
        ifp_search_start(&search, 2, 120);
        for (ifp_trial_order order; ifp_search_next(&search, 0, &order);) {
            if (order.candidate == TUNE_BASELINE && left-- == 0)
                box.speeds[TUNE_BASELINE] = -1;
            ifp_trial_result result = run(&box, &order, 0, &seed);
            ifp_search_report(&search, &order, &result);
        }
        ifp_tuning_verdict verdict = ifp_search_verdict(&search, 0, false);
        assert_int_equal(verdict.kind, good_runs < 4 ? TUNE_BASELINE_FAILED : TUNE_NO_BETTER);
        assert_int_equal(verdict.best, good_runs < 4 ? 1 : TUNE_BASELINE);
    }
}

static void one_line_serves_both_phases_if_their_placements_nest(void **state)
{
    (void)state;
    static const ifp_tune_options options = {.model = "my model"};
    static ifp_tuning tuning = {.options = &options};
    static const unsigned cpus[] = {4, 2, 6};
    ifp_tune_candidate *items = tuning.candidates.items;
    items[0].placement = (ifp_placement){.threads = 3, .cpus = cpus};
    items[1].placement = (ifp_placement){.threads = 2, .cpus = cpus};
    items[2].placement = (ifp_placement){.threads = 2, .cpus = cpus + 1};
    items[3].placement = (ifp_placement){.threads = 2, .cpus = cpus, .wait = IFP_WAIT_PASSIVE};
    items[4].placement = (ifp_placement){.threads = 2};
    const char *line = ifp_tuning_engine_line(&tuning, 1, 0);
    assert_contains(line, "{4},{2},{6}");
    assert_contains(line, "taskset -c 2,4,6 inferprof run -m 'my model' -t 2 -tb 3 ");
    assert_contains(ifp_tuning_engine_line(&tuning, 0, 1), "2,4,6 inferprof run");
    assert_contains(ifp_tuning_engine_line(&tuning, 0, 1), " -t 3 -tb 2 ");
    for (int i = 2; i <= 4; i++)
        assert_null(ifp_tuning_engine_line(&tuning, i, 0));
    ifp_arena_release(&tuning.memory);
}

static void little_time_or_an_interruption_proves_nothing(void **state)
{
    (void)state;
    machine box = {3, {100, 105, 90}, .noise = 0.001};
    ifp_tuning_verdict verdict = tune(&box, 6, 1);
    assert_true(verdict.kind == TUNE_UNPROVEN && verdict.best == TUNE_BASELINE);
    assert_int_equal(tune(&box, 0.5, 1).challenger, TUNE_NOBODY);
    assert_int_equal(tune(&box, 120, 1).kind, TUNE_BETTER);
    verdict = ifp_search_verdict(&search, 0, true);
    assert_true(verdict.kind == TUNE_UNPROVEN && verdict.best == 1 && isnan(verdict.speedup.low));
}

static void a_large_plan_leaves_time_for_the_proof(void **state)
{
    (void)state;
    machine box = {TUNE_MAX_CANDIDATES, .noise = 0.03};
    for (int i = 0; i < box.count; i++)
        box.speeds[i] = i == 9 ? 75 : 50;
    ifp_tuning_verdict verdict = tune(&box, 120, 1);
    assert_true(verdict.kind == TUNE_BETTER && verdict.best == 9);
    assert_int_equal(search.entrants[box.count - 1].state, TUNE_UNTRIED);
}

static void placements_are_judged_by_the_working_threads(void **state)
{
    (void)state;
    static const struct {
        unsigned looks, working, pinned;
        const char *cpus;
        int64_t placed;
        const char *text;
    } cases[] = {
        {9, 2, 2, "2,4", 1, "on the CPUs asked for"},
        {9, 2, 0, "2,4", 1, "not pinned to one each"},
        {9, 1, 1, "2", 0, "1 thread worked, not 2"},
        {9, 4, 0, "2,4", 0, "4 threads worked"},
        {9, 2, 0, "0-7", 0, "other CPUs"},
        {9, 2, 2, "2", 0, "the same CPU"},
        {2, 1, 1, "2", -1, "too little"},
        {9, 0, 0, "", -1, "too little"},
    };
    const ifp_placement placement = {.threads = 2, .cpus = (const unsigned[]){4, 2}};
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        ifp_watch watch = {.placement = &placement};
        ifp_look look = {.working = cases[i].working, .pinned = cases[i].pinned};
        assert_ok(ifp_cpuset_parse(cases[i].cpus, &look.cpus, &test_error));
        for (unsigned n = 0; n < cases[i].looks; n++)
            ifp_watch_note(&watch, &look);
        ifp_placement_check check = ifp_watch_judge(&watch);
        assert_int_equal(check.placed, cases[i].placed);
        assert_contains(check.text, cases[i].text);
    }
}

static void scores_are_read_from_the_output(void **state)
{
    (void)state;
    static const char table[] =
        "| test | t/s |\n| - | - |\n| pp8 | 90.0 |\n| tg4 | 4.0 |\n| tg8 | 9.0 |";
    static const struct {
        const char *metric, *output, *name;
        double value;
    } cases[] = {
        {NULL, table, "decode", 6},
        {NULL,
         "eval time = 1000 ms / 16 tokens (62.5 ms per token, 16 tokens per second)\n"
         "eval time = 11000 ms / 44 tokens (250 ms per token, 4 tokens per second)\n",
         "decode", 5},
        {"wall", table, "wall", 7},
        {NULL, "nothing", "wall", 7},
        {"p99 (\\S+)", "p99 3ms\np99 2.5e1ms\np99 none", "metric", 25},
        {"rate=\\S+", "run 3: rate=.5", "metric", 0.5},
        {"a(\\d)|b(\\d)", "b4", "metric", 4},
        {"(\\S+) tok/s", "\033[32m41.5\033[0m tok/s", "metric", 41.5},
        {"rate\\t(.*)", "rate\t8", "metric", 8},
        {"=(.*)", "=12,5 t/s", "metric", 12.5},
        {"=(.*)", "=0,125", "metric", 0.125},
        {"=(.*)", "=1234,567", "metric", 1234.567},
        {"=(.*)", "=1.234", "metric", 1.234},
        {"=(.*)", "=1,234.5", "metric", 1234.5},
        {"=(.*)", "=1.234,5", "metric", 1234.5},
        {"=(.*)", "=1,234,567", "metric", 1234567},
        {"=(.*)", "=12,3.5", "metric", 12},
        {"=(.*)", "=12, 5", "metric", 12},
    };
    ifp_score_reader *reader;
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        assert_ok(ifp_score_reader_open(cases[i].metric, &reader, &test_error));
        ifp_score_reader_feed(reader, 0, cases[i].output, strlen(cases[i].output));
        ifp_score score = ifp_score_reader_finish(reader, 7);
        assert_string_equal(score.name, cases[i].name);
        assert_near(score.value, cases[i].value, 1e-9);
        ifp_score_reader_close(reader);
    }
    assert_fails(ifp_score_reader_open("(", &reader, &test_error), IFP_ERR_USAGE, "--metric");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_best_is_found_and_losers_are_dropped),
        cmocka_unit_test(equal_launches_are_seldom_called_different),
        cmocka_unit_test(no_better_needs_an_interval_that_rules_out_a_gain),
        cmocka_unit_test(a_short_noisy_tuning_does_not_deny_a_large_gain),
        cmocka_unit_test(each_phase_has_its_own_winner),
        cmocka_unit_test(a_baseline_that_is_cut_off_gives_a_lower_bound),
        cmocka_unit_test(a_servers_baseline_is_measured_to_its_end),
        cmocka_unit_test(faulty_launches_are_never_chosen),
        cmocka_unit_test(a_baseline_that_breaks_in_the_proof_is_blamed),
        cmocka_unit_test(one_line_serves_both_phases_if_their_placements_nest),
        cmocka_unit_test(little_time_or_an_interruption_proves_nothing),
        cmocka_unit_test(a_large_plan_leaves_time_for_the_proof),
        cmocka_unit_test(placements_are_judged_by_the_working_threads),
        cmocka_unit_test(scores_are_read_from_the_output),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
