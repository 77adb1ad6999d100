/* When a member that would spin for ever goes to sleep instead. */
#include "barrier.h"
#include "support.h"

#include <inferprof/clock.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>

/* Of the waiter's CPU time: far more than it spins before it looks for a neighbour. */
#define SPUN_LONG_NS 20000000

static ifp_barrier barrier;
static ifp_roster roster;
static unsigned round_number;

static void meet(unsigned member)
{
    ifp_waiter waiter = {.member = member, .now = ifp_ticks()};
    if (ifp_barrier_arrive(&barrier, 0, 1))
        ifp_barrier_open(&barrier, &roster);
    ifp_barrier_await(&barrier, &waiter, round_number);
}

static bool has_sleepers(void)
{
    return barrier.generation & IFP_SLEEPERS;
}

static void *wait_as(void *member)
{
    meet(*(const unsigned *)member);
    return NULL;
}

/* Runs one round, in which `member` waits until it has either slept or spun for long. */
static bool sleeps(unsigned member)
{
    pthread_t waiter;
    clockid_t clock;
    struct timespec used = {0};
    assert_int_equal(pthread_create(&waiter, NULL, wait_as, &member), 0);
    assert_int_equal(pthread_getcpuclockid(waiter, &clock), 0);
    while (!has_sleepers() && used.tv_sec == 0 && used.tv_nsec < SPUN_LONG_NS) {
        usleep(1000);
        assert_int_equal(clock_gettime(clock, &used), 0);
    }
    bool slept = has_sleepers();
    meet(1 - member);
    assert_int_equal(pthread_join(waiter, NULL), 0);
    round_number++;
    return slept;
}

static void only_members_that_take_turns_on_a_cpu_sleep(void **state)
{
    (void)state;
    cpu_set_t one = {0};
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    ifp_roster_make(&roster, 2, 2, NULL);
    ifp_barrier_init(&barrier, &roster, INFINITY);
    assert_false(sleeps(1));
    assert_false(sleeps(1));
    assert_true(sleeps(0));
    assert_true(sleeps(1));

    /* After many rounds without a long wait, the other's is forgotten. */
    round_number += 100;
    barrier.generation = IFP_ROUND * round_number;
    assert_false(sleeps(0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_members_that_take_turns_on_a_cpu_sleep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
