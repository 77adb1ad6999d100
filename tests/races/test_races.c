/* Threads share plain data with nothing but our own barrier and rings to order them. */
#include "barrier.h"
#include "preload_ring.h"
#include "rig.h"

#include <inferprof/clock.h>
#include <inferprof/region.h>
#include <pthread.h>
#include <sched.h>

enum {
    MEMBERS = 3,
    ROUNDS = 2000,
    PHASES = 4,
    PASSES = 60, /* enough for each ring to come round several times */
    MESSAGES = 3 * PRELOAD_RING_CELLS / MEMBERS,
};

static ifp_barrier barrier;
static ifp_roster roster;
static test_rig rig;
static atomic_uint mistakes;

static void run_team(void *(*work)(void *))
{
    static unsigned members[MEMBERS] = {0, 1, 2};
    pthread_t threads[MEMBERS];
    for (size_t i = 0; i < MEMBERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, &members[i]), 0);
    for (size_t i = 0; i < MEMBERS; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    assert_int_equal(mistakes, 0);
}

/* Each member has a share in each round, so none goes on without the others. */
static void meet(unsigned member, unsigned round)
{
    ifp_waiter waiter = {.member = member, .group = roster.group_of[member], .now = ifp_ticks()};
    if (ifp_barrier_arrive(&barrier, waiter.group, 1))
        ifp_barrier_open(&barrier, &roster);
    ifp_barrier_await(&barrier, &waiter, round);
}

static void *exchange_values(void *argument)
{
    static unsigned values[2][MEMBERS];
    unsigned member = *(const unsigned *)argument;
    for (unsigned round = 0; round < ROUNDS; round++) {
        values[round % 2][member] = round;
        meet(member, round);
        for (size_t other = 0; other < MEMBERS; other++)
            mistakes += values[round % 2][other] != round;
    }
    return NULL;
}

static void the_barrier_orders_spinners_and_sleepers(void **state)
{
    (void)state;
    static const double spins_s[] = {0, 30e-6};
    for (size_t i = 0; i < 2 * IFP_COUNT(spins_s); i++) {
        ifp_roster_make(&roster, MEMBERS, MEMBERS, i % 2 ? (int[]){0, 1, 0} : NULL);
        ifp_barrier_init(&barrier, &roster, spins_s[i / 2]);
        run_team(exchange_values);
    }
}

static void *report_steps(void *argument)
{
    unsigned member = *(const unsigned *)argument;
    ifp_probe_join(rig.probe, member, NULL);
    if (member == 0)
        ifp_probe_phase_begin(rig.probe, "phase", rig_now(&rig));
    for (unsigned step = 0; step < PHASES * PASSES * RIG_STEPS; step++) {
        meet(member, step);
        rig_report(&rig, member, step);
        if (member != 0)
            continue;
        if (++rig.steps % RIG_STEPS == 0)
            ifp_probe_pass_end(rig.probe, 1, rig_now(&rig));
        if (rig.steps % (PASSES * RIG_STEPS) == 0)
            ifp_probe_phase_begin(rig.probe, "phase", rig_now(&rig));
    }
    return NULL;
}

static void members_read_each_others_rings(void **state)
{
    (void)state;
    rig_open(&rig);
    rig_open_probe(&rig, MEMBERS);
    ifp_roster_make(&roster, MEMBERS, MEMBERS, NULL);
    ifp_barrier_init(&barrier, &roster, 30e-6);
    run_team(report_steps);
    ifp_profile *profile = rig_finish(&rig);
    for (int64_t phase = 0; phase < PHASES; phase++)
        rig_assert_totals(profile, phase, MEMBERS, PASSES);
    ifp_profile_free(profile);
}

static void *mark_regions(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        ifp_region_begin(IFP_REGION_KERNEL, "kernel", round % 500);
        ifp_region_end("kernel", NULL);
    }
    return unused;
}

static void marked_regions_share_one_index(void **state)
{
    (void)state;
    rig_open(&rig);
    run_team(mark_regions);
    ifp_profile *profile = rig_finish(&rig);
    assert_int_equal(rig_total(profile, 0, "kernel").calls, MEMBERS * ROUNDS);
    ifp_profile_free(profile);
}

static preload_ring ring;

static void write_messages(void)
{
    for (int sent = 0; sent < MESSAGES;) {
        preload_message *message = preload_ring_take(&ring);
        if (!message) {
            sched_yield();
            continue;
        }
        message->ns = ~message->ticket;
        preload_ring_send(&ring, message);
        sent++;
    }
}

static void *pass_messages(void *argument)
{
    if (*(const unsigned *)argument != 0) {
        write_messages();
        return NULL;
    }
    for (int received = 0; received < (MEMBERS - 1) * MESSAGES;) {
        for (size_t cell = 0; (cell = preload_ring_find(&ring, cell)) < PRELOAD_RING_CELLS;
             cell++) {
            preload_message message = preload_ring_receive(&ring, cell);
            mistakes += message.ns != ~message.ticket;
            received++;
        }
    }
    return NULL;
}

static void the_preload_ring_passes_whole_messages(void **state)
{
    (void)state;
    run_team(pass_messages);
    assert_int_equal(preload_ring_find(&ring, 0), PRELOAD_RING_CELLS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_barrier_orders_spinners_and_sleepers),
        cmocka_unit_test(members_read_each_others_rings),
        cmocka_unit_test(marked_regions_share_one_index),
        cmocka_unit_test(the_preload_ring_passes_whole_messages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
