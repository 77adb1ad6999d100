/*
 * Steps among members that come and go. The team has plain threads here, because ThreadSanitizer
 * runs this too, and does not know OpenMP's. A member's yields stand in for losing its CPU.
 */
#include "rig.h"
#include "team_state.h"

#include <inferprof/clock.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MEMBERS = 6, /* so that each has shares which are not its neighbours' */
    FEW_MEMBERS = 2,
    CELLS = 29,
    LAYERS = 4,
    PASSES = 150,
    STEPS_OF_PASS = LAYERS + 2, /* with the roll call and the serial step */
    /* The kernels, as the probe knows them. */
    MIX = 0,
    ROLL_CALL = 1,
    SERIAL = 2,
};

/* The lead frees it as soon as a pass is over. */
typedef struct {
    uint64_t cells[2][CELLS];
    bool calls_roll;
    unsigned answers[MEMBERS];
} pass_data;

typedef struct {
    uint64_t steps, end, bytes, last_arrivals, idle_spans;
    bool broken;
} tally;

static ifp_team team;
static test_rig rig;
static tally tallies[MEMBERS];
static atomic_uint late_steps, begun_jobs, finished_jobs;
static _Thread_local void (*on_yield)(void);
static _Thread_local unsigned seed;
static bool delays;
static const int *nodes; /* of the members, for the next team */
static const int two_nodes[MEMBERS] = {4, 1, 4, 1, 1, 1}, three_nodes[MEMBERS] = {0, 1, 2, 2, 1, 0};

int real_yield(void) __asm__("__real_sched_yield");
int wrapped_yield(void) __asm__("__wrap_sched_yield");

int wrapped_yield(void)
{
    if (on_yield)
        on_yield();
    return real_yield();
}

static void delay_once_in(unsigned calls)
{
    if (delays && (unsigned)rand_r(&seed) % calls == 0)
        usleep((unsigned)rand_r(&seed) % 300);
}

static void lose_the_cpu(void)
{
    delay_once_in(4);
}

static uint64_t sum_of(const uint64_t *cells)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < CELLS; i++)
        sum += cells[i];
    return sum;
}

/* An item that is lost, done twice or done early changes every cell of the later layers. */
static void mix(pass_data *data, size_t layer, size_t cell, uint64_t sum)
{
    data->cells[(layer + 1) % 2][cell] += sum * (2 * cell + 1) + 1;
}

static void run_pass(ifp_worker *worker, void *context)
{
    pass_data *data = context;
    begun_jobs++;
    for (size_t layer = 0; layer < LAYERS; layer++) {
        delay_once_in(50);
        uint64_t sum = worker->late ? 0 : sum_of(data->cells[layer % 2]);
        late_steps += worker->late;
        for (size_t cell; ifp_worker_take(worker, CELLS, &cell);) {
            delay_once_in(200);
            mix(data, layer, cell, sum);
            worker->bytes++;
        }
        ifp_worker_end_step(worker, (ifp_step)MIX, (int)layer);
    }
    if (data->calls_roll) {
        ifp_worker_need_all(worker);
        data->answers[worker->member]++;
    }
    for (size_t none; ifp_worker_take(worker, 0, &none);)
        abort();
    ifp_worker_end_step(worker, (ifp_step)ROLL_CALL, IFP_NO_LAYER);
    finished_jobs++;
}

static void check_pass(uint64_t first_value, bool calls_roll, unsigned members)
{
    pass_data expected = {.cells = {{first_value}}, .calls_roll = calls_roll};
    pass_data *data = malloc(sizeof *data);
    require(data, "%s", "out of memory");
    *data = expected;
    ifp_team_dispatch(&team, (ifp_step)SERIAL, run_pass, data);
    for (size_t layer = 0; layer < LAYERS; layer++)
        for (size_t cell = 0; cell < CELLS; cell++)
            mix(&expected, layer, cell, sum_of(expected.cells[layer % 2]));
    assert_memory_equal(data->cells, expected.cells, sizeof data->cells);
    for (unsigned member = 0; member < MEMBERS; member++)
        assert_int_equal(data->answers[member], calls_roll && member < members);
    free(data);
}

static void count_span(void *probe, unsigned member, const ifp_span *span)
{
    tally *own = &tallies[member];
    bool follows = own->steps > 0 && span->skipped == 0;
    own->steps += span->skipped;
    uint64_t place = own->steps++ % STEPS_OF_PASS;
    own->broken |= (follows && span->start != own->end) || span->start > span->arrival ||
                   span->arrival > span->end || span->spin > span->end - span->arrival ||
                   span->serial != (place == 0) ||
                   span->layer != (place == 0 || place > LAYERS ? IFP_NO_LAYER : (int)place - 1);
    own->end = span->end;
    own->bytes += span->bytes;
    own->last_arrivals += span->arrived_last;
    own->idle_spans += span->arrival == span->start && span->spin == 0;
    const ifp_observer *next = ifp_probe_observer(probe);
    if (next)
        next->span(next->context, member, span);
}

/* The member finds its CPU contended for ever, and yields after each `turn_s`. */
static ifp_worker take_seat(unsigned member, double turn_s)
{
    ifp_worker worker = ifp_team_take_seat(&team, member, 0);
    ifp_contention *contention = &team.seats[member].contention;
    contention->window_ticks = UINT64_MAX / 2;
    contention->windows_left = isfinite(turn_s);
    contention->turn_ticks = isfinite(turn_s) ? (uint64_t)(turn_s * ifp_ticks_per_second()) : 0;
    seed = member;
    ifp_probe_join(rig.probe, member, NULL);
    return worker;
}

static void run_team(unsigned single, unsigned batch, double spin_s, void (*lead)(void),
                     void *(*serve)(void *))
{
    static unsigned members[MEMBERS] = {0, 1, 2, 3, 4, 5};
    pthread_t threads[MEMBERS];
    memset(tallies, 0, sizeof tallies);
    late_steps = begun_jobs = finished_jobs = 0;
    assert_true(ifp_team_init(&team, single, batch, spin_s));
    ifp_team_group(&team, nodes);
    nodes = NULL;
    for (size_t i = 1; i < batch; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, serve, &members[i]), 0);
    ifp_observer observer = {.span = count_span, .context = rig.probe};
    ifp_team_observe(&team, &observer);
    lead();
    ifp_team_dismiss(&team);
    for (size_t i = 1; i < batch; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    free(team.seats);
    for (size_t i = 0; i < batch; i++) {
        assert_false(tallies[i].broken);
        assert_int_equal(tallies[i].steps, tallies[0].steps);
    }
}

static atomic_bool may_return;

static void stay_away(void)
{
    while (!may_return)
        usleep(100);
}

static void *serve_but_stay_away(void *member)
{
    ifp_worker worker = take_seat(*(const unsigned *)member, 0);
    on_yield = stay_away;
    ifp_team_serve(&worker);
    return NULL;
}

static void lead_alone(void)
{
    team.lead = take_seat(0, INFINITY);
    for (uint64_t pass = 0; pass < 10; pass++)
        check_pass(pass, false, MEMBERS);
    assert_int_equal(tallies[0].bytes, 10 * LAYERS * CELLS);
    for (size_t i = 1; i < MEMBERS; i++) {
        assert_int_equal(tallies[i].bytes, 0);
        assert_int_equal(tallies[i].steps, tallies[0].steps - 1); /* one comes as this step ends */
        assert_true(tallies[i].idle_spans >= 9 * (uint64_t)STEPS_OF_PASS);
    }
    may_return = true;
    check_pass(10, true, MEMBERS);
}

static void passes_go_on_without_members_and_they_come_back(void **state)
{
    (void)state;
    run_team(MEMBERS, MEMBERS, 1e-3, lead_alone, serve_but_stay_away);
}

static void passes_go_on_without_whole_nodes(void **state)
{
    (void)state;
    may_return = false;
    nodes = three_nodes;
    run_team(MEMBERS, MEMBERS, 1e-3, lead_alone, serve_but_stay_away);
}

static atomic_uint entered, finished, gone;

static void wait_for_count(const atomic_uint *count, unsigned wanted)
{
    while (*count < wanted)
        usleep(100);
}

static void wait_for_all_to_go(void)
{
    on_yield = NULL;
    gone++;
    wait_for_count(&gone, MEMBERS - 1);
}

/* The lead finds the team whole, and so leaves the far shares. Then all who would take them go. */
static void leave_after_the_lead(ifp_worker *worker, void *context)
{
    unsigned *takings = context;
    entered++;
    if (worker->member == 0) {
        wait_for_count(&entered, MEMBERS);
        team.barrier.news.short_handed = 0; /* whoever slept as the step opened is here now */
    } else {
        wait_for_count(&finished, 1);
        team.seats[worker->member].waiter.yields = true;
        on_yield = wait_for_all_to_go;
    }
    for (size_t cell; ifp_worker_take(worker, CELLS, &cell);) {
        takings[cell]++;
        worker->bytes++;
    }
    finished++;
    ifp_worker_end_step(worker, (ifp_step)MIX, 0);
}

static void *serve_plainly(void *member)
{
    ifp_worker worker = take_seat(*(const unsigned *)member, INFINITY);
    ifp_team_serve(&worker);
    return NULL;
}

static void lead_and_be_left(void)
{
    unsigned takings[CELLS] = {0};
    team.lead = take_seat(0, INFINITY);
    ifp_team_dispatch(&team, (ifp_step)SERIAL, leave_after_the_lead, takings);
    for (size_t cell = 0; cell < CELLS; cell++)
        assert_int_equal(takings[cell], 1);
    assert_in_range(tallies[0].bytes, 1, CELLS - 1);
}

static void a_step_waits_for_shares_that_those_who_arrived_did_not_look_at(void **state)
{
    (void)state;
    run_team(MEMBERS, MEMBERS, 1e-3, lead_and_be_left, serve_plainly);
}

typedef struct {
    unsigned takers[CELLS];
    unsigned slow_member;
} taking;

/* One member starts only when all the others have finished. All find the team short. */
static void take_around_a_slow_member(ifp_worker *worker, void *context)
{
    taking *job = context;
    entered++;
    wait_for_count(&entered, MEMBERS);
    if (worker->member == job->slow_member)
        wait_for_count(&finished, MEMBERS - 1);
    team.barrier.news.short_handed = worker->step;
    for (size_t cell; ifp_worker_take(worker, CELLS, &cell);)
        job->takers[cell] = worker->member;
    finished++;
    ifp_worker_end_step(worker, (ifp_step)MIX, 0);
}

static void lead_two_nodes(void)
{
    taking job = {.slow_member = 3};
    team.lead = take_seat(0, INFINITY);
    ifp_team_dispatch(&team, (ifp_step)SERIAL, take_around_a_slow_member, &job);
    for (size_t cell = 0; cell < CELLS; cell++) {
        assert_int_equal(two_nodes[job.takers[cell]], cell < CELLS * 2 / MEMBERS ? 4 : 1);
        assert_int_not_equal(job.takers[cell], job.slow_member);
    }
}

static void a_node_has_one_stretch_of_the_items_and_steals_only_there(void **state)
{
    (void)state;
    entered = finished = 0;
    nodes = two_nodes;
    run_team(MEMBERS, MEMBERS, 1e-3, lead_two_nodes, serve_plainly);
}

/* One in three never yields, so the team is often whole when another leaves. */
static void *serve_with_delays(void *argument)
{
    unsigned member = *(const unsigned *)argument;
    ifp_worker worker = take_seat(member, member % 3 == 2 ? INFINITY : 5e-6 * member);
    on_yield = lose_the_cpu;
    ifp_team_serve(&worker);
    return NULL;
}

static void lead_with_delays(void)
{
    team.lead = take_seat(0, 20e-6);
    on_yield = lose_the_cpu;
    ifp_probe_phase_begin(rig.probe, "phase", team.seats[0].span.start);
    for (uint64_t pass = 0; pass < PASSES; pass++) {
        check_pass(pass, pass % 7 == 0, ifp_team_size_to(&team, pass % 10 < 2 ? 1 : 2));
        ifp_probe_pass_end(rig.probe, 1, team.seats[0].span.start);
        delay_once_in(10);
    }
    ifp_probe_phase_end(rig.probe, team.seats[0].span.start);
    on_yield = NULL;
}

static void stress(unsigned single, double spin_s)
{
    static const char *const kernels[] = {"mix", "roll_call", "serial"};
    ifp_probe_options options = {.threads = MEMBERS,
                                 .partial_threads = single,
                                 .layers = LAYERS,
                                 .kernel_names = kernels,
                                 .kernel_count = IFP_COUNT(kernels)};
    rig_open(&rig);
    assert_ok(ifp_probe_open(&options, &rig.probe, &test_error));
    run_team(single, MEMBERS, spin_s, lead_with_delays, serve_with_delays);
    assert_true(late_steps > 0 && finished_jobs < begun_jobs);

    uint64_t last_arrivals = 0;
    for (size_t i = 0; i < MEMBERS; i++)
        last_arrivals += tallies[i].last_arrivals;
    if (single == MEMBERS)
        assert_int_equal(last_arrivals, tallies[0].steps);
    ifp_profile *profile = rig_finish(&rig);
    ifp_kernel_row total = rig_total(profile, 0, "mix");
    assert_int_equal(total.bytes, PASSES * LAYERS * CELLS);
    assert_int_equal(total.calls, PASSES / 10 * LAYERS * (8 * MEMBERS + 2 * single));
    ifp_profile_free(profile);
}

static void every_item_is_done_once_and_every_span_reported_whoever_is_late(void **state)
{
    (void)state;
    delays = true;
    stress(MEMBERS, 100e-6);
    stress(FEW_MEMBERS, 100e-6);
    stress(FEW_MEMBERS, 0);
    nodes = three_nodes;
    stress(MEMBERS, 100e-6);
    nodes = three_nodes;
    stress(FEW_MEMBERS, 0);
}

/* Lets a window pass. A thread that sleeps without saying so has lost that time. */
static bool yields_after(ifp_contention *contention, ifp_tally *sofar, bool slept, uint64_t steps)
{
    uint64_t ticks = 2 * contention->window_ticks;
    sofar->now += ticks;
    sofar->slept += slept ? ticks : 0;
    sofar->steps += steps;
    return ifp_contention_update(contention, *sofar);
}

static void a_member_yields_only_while_it_loses_time_in_short_steps(void **state)
{
    (void)state;
    ifp_contention contention;
    ifp_tally sofar = {0};
    ifp_contention_start(&contention, sofar);
    assert_false(yields_after(&contention, &sofar, true, 100));
    assert_true(yields_after(&contention, &sofar, false, 100));
    assert_true(yields_after(&contention, &sofar, true, 100));
    for (int window = 0; window < 20; window++)
        yields_after(&contention, &sofar, true, 100);
    assert_false(yields_after(&contention, &sofar, true, 100));
    for (int window = 0; window < 5; window++)
        yields_after(&contention, &sofar, false, 2);
    assert_false(yields_after(&contention, &sofar, false, 2));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(passes_go_on_without_members_and_they_come_back),
        cmocka_unit_test(a_step_waits_for_shares_that_those_who_arrived_did_not_look_at),
        cmocka_unit_test(passes_go_on_without_whole_nodes),
        cmocka_unit_test(a_node_has_one_stretch_of_the_items_and_steals_only_there),
        cmocka_unit_test(every_item_is_done_once_and_every_span_reported_whoever_is_late),
        cmocka_unit_test(a_member_yields_only_while_it_loses_time_in_short_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
