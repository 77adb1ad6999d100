#include "barrier.h"

#include <inferprof/clock.h>
#include <limits.h>
#include <linux/futex.h>
#include <math.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Between two looks at the clock: a microsecond or so, far below the gap. */
#define SPINS_PER_LOOK 16
#define GAP_S 20e-6
#define RECENT_ROUNDS 16

/* The state has these fields, each named by its lowest bit. */
#define AWAITED ((uint64_t)1)       /* present members that have not arrived */
#define PRESENT ((uint64_t)1 << 16) /* members */
#define DONE ((uint64_t)1 << 32)    /* shares, counted so that IFP_ALL_SHARES completes any round */
#define ODD ((uint64_t)1 << 63)     /* the round */

static bool is_done(uint64_t state)
{
    return state % ODD / DONE >= IFP_ALL_SHARES;
}

static bool has_ended(uint64_t state)
{
    return is_done(state) && state % PRESENT == 0;
}

static uint64_t opening(unsigned present, unsigned shares)
{
    return present * (PRESENT + AWAITED) + (IFP_ALL_SHARES - shares) * DONE;
}

void ifp_barrier_init(ifp_barrier *barrier, unsigned members, double spin_s)
{
    *barrier = (ifp_barrier){
        .state = opening(members, members),
        .gap_ticks = (uint64_t)(GAP_S * ifp_ticks_per_second()),
    };
    ifp_barrier_set_spin(barrier, spin_s);
}

void ifp_barrier_set_spin(ifp_barrier *barrier, double spin_s)
{
    barrier->spin_ticks = isinf(spin_s) ? UINT64_MAX : (uint64_t)(spin_s * ifp_ticks_per_second());
}

unsigned ifp_barrier_present(const ifp_barrier *barrier)
{
    return (unsigned)(atomic_load(&barrier->state) % DONE / PRESENT);
}

bool ifp_barrier_arrive(ifp_barrier *barrier, unsigned shares)
{
    uint64_t change = shares * DONE - AWAITED;
    return has_ended(atomic_fetch_add(&barrier->state, change) + change);
}

bool ifp_barrier_leave(ifp_barrier *barrier)
{
    return has_ended(atomic_fetch_sub(&barrier->state, PRESENT + AWAITED) - PRESENT - AWAITED);
}

void ifp_barrier_open(ifp_barrier *barrier, unsigned shares)
{
    uint64_t parity = ~atomic_load_explicit(&barrier->state, memory_order_relaxed) & ODD;
    atomic_store_explicit(&barrier->state, parity | opening(ifp_barrier_present(barrier), shares),
                          memory_order_release);
    /* If the caller has left, the new round may already have ended too. */
    if (atomic_fetch_add(&barrier->generation, IFP_ROUND) & IFP_SLEEPERS) {
        atomic_fetch_and(&barrier->generation, ~IFP_SLEEPERS);
        syscall(SYS_futex, &barrier->generation, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
    }
}

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static bool is_past(unsigned generation, unsigned round)
{
    return generation - (round + 1) * IFP_ROUND < UINT_MAX / 2;
}

static bool is_over(const ifp_barrier *barrier, unsigned round)
{
    return is_past(atomic_load_explicit(&barrier->generation, memory_order_acquire), round);
}

static bool spin_briefly(ifp_barrier *barrier, unsigned round)
{
    for (int spin = 0; spin < SPINS_PER_LOOK; spin++) {
        if (is_over(barrier, round))
            return true;
        relax();
    }
    return false;
}

/* Returns the time since the last look, or 0 if the waiter was off its CPU. Counters on two CPUs
 * can differ a little, and a thread can move between readings. */
static uint64_t look_at_clock(const ifp_barrier *barrier, ifp_waiter *waiter)
{
    uint64_t before = waiter->now;
    waiter->now = ifp_ticks();
    uint64_t spun = waiter->now - before <= barrier->gap_ticks ? waiter->now - before : 0;
    uint64_t total = atomic_load_explicit(&waiter->spun, memory_order_relaxed) + spun;
    atomic_store_explicit(&waiter->spun, total, memory_order_relaxed);
    return spun;
}

/* Two members that the scheduler has put on one CPU wait long in turn, each keeping the other from
 * running. Sleeping ends that, and the wake-up lets the scheduler choose a CPU afresh. */
static bool shares_its_cpu(ifp_barrier *barrier, unsigned member, unsigned round)
{
    int cpu = sched_getcpu();
    unsigned mine = (round + 2 * RECENT_ROUNDS) * IFP_MAX_THREADS + member; /* 0 is long ago */
    atomic_uint *slot = &barrier->long_waits[(size_t)cpu % IFP_COUNT(barrier->long_waits)];
    unsigned before = atomic_exchange_explicit(slot, mine, memory_order_relaxed);
    return cpu >= 0 && before % IFP_MAX_THREADS != member &&
           mine + IFP_MAX_THREADS - before < RECENT_ROUNDS * IFP_MAX_THREADS;
}

static void sleep_through(ifp_barrier *barrier, ifp_waiter *waiter, unsigned round)
{
    for (unsigned seen; !is_past(seen = atomic_load(&barrier->generation), round);) {
        unsigned marked = seen | IFP_SLEEPERS;
        if (atomic_compare_exchange_strong(&barrier->generation, &seen, marked))
            syscall(SYS_futex, &barrier->generation, FUTEX_WAIT_PRIVATE, marked, NULL, NULL, 0);
    }
    uint64_t before = waiter->now;
    waiter->now = ifp_ticks();
    waiter->slept += waiter->now > before ? waiter->now - before : 0;
}

/* False if the round has ended, so that the member counts as present in the next. */
static bool leave_after_arriving(ifp_barrier *barrier, unsigned round)
{
    for (uint64_t state = atomic_load(&barrier->state);
         state / ODD == round % 2 && !has_ended(state);) {
        if (atomic_compare_exchange_weak(&barrier->state, &state, state - PRESENT))
            return true;
    }
    return false;
}

/* A member leaves before it gives up its CPU. Returns whether it is still present. */
static bool wait_through(ifp_barrier *barrier, ifp_waiter *waiter, unsigned round, bool present)
{
    uint64_t limit = atomic_load_explicit(&barrier->spin_ticks, memory_order_relaxed);
    uint64_t next_pause = barrier->gap_ticks;
    for (uint64_t spun = 0;;) {
        bool released = limit > 0 ? spin_briefly(barrier, round) : is_over(barrier, round);
        spun += look_at_clock(barrier, waiter);
        if (released)
            return present;
        if (spun >= limit)
            break;
        if (spun < next_pause)
            continue;
        if (waiter->yields) {
            present = present && !leave_after_arriving(barrier, round);
            if (present)
                continue;
            sched_yield();
            waiter->resumed = ifp_ticks();
            next_pause = spun + barrier->gap_ticks;
        } else if (shares_its_cpu(barrier, waiter->member, round)) {
            break;
        } else {
            next_pause = UINT64_MAX;
        }
    }
    present = present && !leave_after_arriving(barrier, round);
    sleep_through(barrier, waiter, round);
    waiter->resumed = waiter->now;
    return present;
}

void ifp_barrier_await(ifp_barrier *barrier, ifp_waiter *waiter, unsigned round)
{
    if (!wait_through(barrier, waiter, round, true))
        ifp_barrier_enter(barrier, waiter);
}

void ifp_barrier_enter(ifp_barrier *barrier, ifp_waiter *waiter)
{
    for (;;) {
        unsigned round = atomic_load(&barrier->generation) / IFP_ROUND;
        for (uint64_t state = atomic_load(&barrier->state); !is_done(state);) {
            if (atomic_compare_exchange_weak(&barrier->state, &state, state + PRESENT + AWAITED)) {
                look_at_clock(barrier, waiter);
                return;
            }
        }
        wait_through(barrier, waiter, round, false);
    }
}
