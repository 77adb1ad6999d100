/* The search of several lists of values, on simulated programs whose best point is known. */
#include "support.h"
#include "tune/grid.h"

#include <inferprof/random.h>
#include <math.h>

/* A speed of 0 fails. A trial takes 100 / speed seconds. */
typedef double speed_at(const uint8_t *at);

typedef struct {
    int axes, lengths[TUNE_MAX_AXES];
    speed_at *decode, *prefill;
    double noise, budget_s;
} program;

static ifp_search search;
static ifp_grid grid;

static ifp_trial_result run(const program *subject, const ifp_trial_order *order, uint64_t *seed)
{
    const uint8_t *at = grid.points[order->candidate].at;
    double luck = exp(subject->noise * ifp_random_signed(seed));
    double speed = subject->decode(at) * luck;
    if (speed == 0)
        return (ifp_trial_result){.outcome = TUNE_FAILED, .wall_s = 0.01};
    if (speed * order->limit_s < 100)
        return (ifp_trial_result){.outcome = order->limit_is_budget ? TUNE_STOPPED : TUNE_CUT_OFF,
                                  .wall_s = order->limit_s};
    return (ifp_trial_result){.outcome = TUNE_FINISHED,
                              .wall_s = 100 / speed,
                              .merits = {speed, subject->prefill ? subject->prefill(at) : NAN}};
}

static ifp_tuning_verdict tune(const program *subject, uint64_t seed)
{
    seed = ifp_mix64(seed);
    grid = (ifp_grid){.axes = subject->axes};
    for (int axis = 0; axis < grid.axes; axis++)
        grid.lengths[axis] = subject->lengths[axis];
    ifp_search_start(&search, 1, subject->budget_s);
    ifp_grid_add_first_line(&grid, &search);
    double now_s = 0;
    for (ifp_trial_order order;;) {
        if (ifp_grid_grow(&grid, &search, now_s))
            continue;
        if (!ifp_search_next(&search, now_s, &order))
            break;
        ifp_trial_result result = run(subject, &order, &seed);
        ifp_search_report(&search, &order, &result);
        now_s += result.wall_s;
    }
    require(now_s <= subject->budget_s + 1e-9, "%g s of %g", now_s, subject->budget_s);
    return ifp_search_verdict(&search, 0, false);
}

/* Axis n is best at n + 1, and the fifth makes no difference. */
static double hill(const uint8_t *at)
{
    double speed = 200;
    for (int axis = 0; axis < 4; axis++)
        speed *= pow(0.88, fabs(at[axis] - (axis + 1.0)));
    return speed;
}

static void a_large_product_is_searched_in_few_trials(void **state)
{
    (void)state;
    const program subject = {6, {6, 6, 6, 6, 6, 1}, hill, .noise = 0.03, .budget_s = 120};
    int found = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        ifp_tuning_verdict verdict = tune(&subject, seed);
        found += verdict.kind == TUNE_BETTER && hill(grid.points[verdict.best].at) == 200;
        assert_in_range(search.count, 26, 60); /* of 7,776 */
        assert_in_range(verdict.pairs, 10, TUNE_MAX_PAIRS);
    }
    assert_in_range(found, 98, 100);
}

/* The first axis gains only once the second has moved. */
static double staircase(const uint8_t *at)
{
    return at[1] != 3 ? 100 - at[0] : at[0] == 4 ? 200 : 130;
}

static void an_axis_is_tried_again_once_another_has_moved(void **state)
{
    (void)state;
    ifp_tuning_verdict verdict = tune(&(program){3, {5, 5, 1}, staircase, .budget_s = 120}, 1);
    assert_near(verdict.speedup.ratio, 2, 1e-9);
    assert_in_range(search.count, 13, 17);
}

static double only_together(const uint8_t *at)
{
    return at[0] == 1 && at[1] == 2 ? 150 : at[0] || at[1] ? 80 : 100;
}

static double only_one_works(const uint8_t *at)
{
    return at[0] == 4 && at[1] == 3 ? 100 : 0;
}

static void all_is_tried_if_it_is_little_or_nothing_works(void **state)
{
    (void)state;
    ifp_tuning_verdict verdict = tune(&(program){3, {3, 3, 1}, only_together, .budget_s = 120}, 1);
    assert_near(verdict.speedup.ratio, 1.5, 1e-9);
    assert_int_equal(search.count, 9);
    verdict = tune(&(program){3, {6, 6, 1}, only_one_works, .budget_s = 120}, 1);
    assert_int_equal(verdict.kind, TUNE_BASELINE_FAILED);
    assert_near(only_one_works(grid.points[verdict.best].at), 100, 0);
}

static double last_is_best(const uint8_t *at)
{
    return 100 + 10 * at[0] + 10 * at[1];
}

static double first_and_last_are_best(const uint8_t *at)
{
    return 100 - 10 * at[0] + 10 * at[1];
}

static void each_phase_leads_its_own_way(void **state)
{
    (void)state;
    const program subject = {2, {5, 5}, first_and_last_are_best, last_is_best, .budget_s = 120};
    assert_near(tune(&subject, 1).speedup.ratio, 1.4, 1e-9);
    assert_near(ifp_search_verdict(&search, 1, false).speedup.ratio, 1.8, 1e-9);
}

static double flat(const uint8_t *at)
{
    (void)at;
    return 100;
}

static void values_that_change_nothing_are_seldom_proven_better(void **state)
{
    (void)state;
    int better = 0;
    for (uint64_t seed = 0; seed < 200; seed++)
        better +=
            tune(&(program){4, {5, 5, 5, 3}, flat, .noise = 0.15, .budget_s = 120}, seed).kind ==
            TUNE_BETTER;
    assert_in_range(better, 0, 4);
}

static void the_candidates_are_bounded(void **state)
{
    (void)state;
    tune(&(program){9, {64, 64, 64, 64, 64, 64, 64, 64, 65}, flat, .budget_s = 1e4}, 1);
    assert_int_equal(search.count, TUNE_MAX_CANDIDATES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_product_is_searched_in_few_trials),
        cmocka_unit_test(an_axis_is_tried_again_once_another_has_moved),
        cmocka_unit_test(all_is_tried_if_it_is_little_or_nothing_works),
        cmocka_unit_test(each_phase_leads_its_own_way),
        cmocka_unit_test(values_that_change_nothing_are_seldom_proven_better),
        cmocka_unit_test(the_candidates_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
