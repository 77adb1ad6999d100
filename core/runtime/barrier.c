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

/* A group's state has these fields, each named by its lowest bit. */
#define AWAITED ((uint64_t)1)       /* present members that have not arrived */
#define PRESENT ((uint64_t)1 << 16) /* members */
#define DONE ((uint64_t)1 << 32)    /* shares, such that IFP_GROUP_SHARES completes any round */
#define SEALED ((uint64_t)1 << 62)  /* the other groups have ended too */
#define ODD ((uint64_t)1 << 63)     /* the round */

static bool is_done(uint64_t state)
{
    return state % SEALED / DONE >= IFP_GROUP_SHARES;
}

static bool has_ended(uint64_t state)
{
    return is_done(state) && state % PRESENT == 0;
}

static unsigned count_present(uint64_t state)
{
    return (unsigned)(state % DONE / PRESENT);
}

static uint64_t opening(unsigned present, unsigned shares)
{
    return present * (PRESENT + AWAITED) + (IFP_GROUP_SHARES - shares) * DONE;
}

void ifp_barrier_init(ifp_barrier *barrier, const ifp_roster *roster, double spin_s)
{
    *barrier = (ifp_barrier){
        .open_groups = roster->groups,
        .group_count = roster->groups,
        .gap_ticks = (uint64_t)(GAP_S * ifp_ticks_per_second()),
    };
    for (unsigned group = 0; group < roster->groups; group++) {
        unsigned members = ifp_group_size(roster, group);
        barrier->groups[group].state = opening(members, members);
    }
    ifp_barrier_set_spin(barrier, spin_s);
}

void ifp_barrier_set_spin(ifp_barrier *barrier, double spin_s)
{
    barrier->spin_ticks = isinf(spin_s) ? UINT64_MAX : (uint64_t)(spin_s * ifp_ticks_per_second());
}

unsigned ifp_barrier_present(const ifp_barrier *barrier)
{
    unsigned present = 0;
    for (unsigned group = 0; group < barrier->group_count; group++)
        present += count_present(atomic_load(&barrier->groups[group].state));
    return present;
}

bool ifp_barrier_is_deserted(const ifp_barrier *barrier)
{
    for (unsigned group = 0; group < barrier->group_count; group++) {
        uint64_t state = atomic_load(&barrier->groups[group].state);
        if (count_present(state) == 0 && !is_done(state))
            return true;
    }
    return false;
}

/* True if the change ends the round. A member may still leave a group that has ended before the
 * others, so they are all sealed then, to be counted. */
static bool change_group(ifp_barrier *barrier, unsigned group, uint64_t change)
{
    uint64_t before = atomic_fetch_add(&barrier->groups[group].state, change);
    if (has_ended(before) || !has_ended(before + change))
        return false;
    if (barrier->group_count == 1)
        return true;
    if (atomic_fetch_sub(&barrier->open_groups, 1) > 1)
        return false;
    for (unsigned each = 0; each < barrier->group_count; each++)
        atomic_fetch_or(&barrier->groups[each].state, SEALED);
    return true;
}

/* The round waits for the caller meanwhile. One who came back early may find it still opening. */
static void complete_other_groups(ifp_barrier *barrier, unsigned own)
{
    for (unsigned group = 0; group < barrier->group_count; group++) {
        if (group == own)
            continue;
        while (atomic_load(&barrier->groups[group].state) & SEALED)
            sched_yield();
        change_group(barrier, group, IFP_GROUP_SHARES * DONE);
    }
}

bool ifp_barrier_arrive(ifp_barrier *barrier, unsigned group, unsigned shares)
{
    if (shares == IFP_ALL_SHARES)
        complete_other_groups(barrier, group);
    return change_group(barrier, group, shares * DONE - AWAITED);
}

bool ifp_barrier_leave(ifp_barrier *barrier, unsigned group)
{
    return change_group(barrier, group, -(PRESENT + AWAITED));
}

void ifp_barrier_open(ifp_barrier *barrier, const ifp_roster *roster)
{
    unsigned groups = barrier->group_count;
    if (groups > 1)
        atomic_store_explicit(&barrier->open_groups, groups, memory_order_relaxed);
    for (unsigned group = 0; group < groups; group++) {
        _Atomic uint64_t *state = &barrier->groups[group].state;
        uint64_t ended = atomic_load_explicit(state, memory_order_relaxed);
        atomic_store_explicit(
            state, (~ended & ODD) | opening(count_present(ended), ifp_group_size(roster, group)),
            memory_order_release);
    }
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
static bool leave_after_arriving(ifp_barrier *barrier, unsigned group, unsigned round)
{
    _Atomic uint64_t *own = &barrier->groups[group].state;
    for (uint64_t state = atomic_load(own);
         state / ODD == round % 2 &&
         !(barrier->group_count > 1 ? state & SEALED : has_ended(state));) {
        if (atomic_compare_exchange_weak(own, &state, state - PRESENT))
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
            present = present && !leave_after_arriving(barrier, waiter->group, round);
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
    present = present && !leave_after_arriving(barrier, waiter->group, round);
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
    _Atomic uint64_t *own = &barrier->groups[waiter->group].state;
    for (;;) {
        unsigned round = atomic_load(&barrier->generation) / IFP_ROUND;
        for (uint64_t state = atomic_load(own); !is_done(state);) {
            if (atomic_compare_exchange_weak(own, &state, state + PRESENT + AWAITED)) {
                look_at_clock(barrier, waiter);
                return;
            }
        }
        wait_through(barrier, waiter, round, false);
    }
}
