#include "barrier.h"

#include <inferprof/clock.h>
#include <inferprof/team.h>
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

void ifp_barrier_init(ifp_barrier *barrier, unsigned threads, double spin_s)
{
    *barrier = (ifp_barrier){
        .threads = threads,
        .gap_ticks = (uint64_t)(GAP_S * ifp_ticks_per_second()),
    };
    ifp_barrier_set_spin(barrier, spin_s);
}

void ifp_barrier_set_spin(ifp_barrier *barrier, double spin_s)
{
    barrier->spin_ticks = isinf(spin_s) ? UINT64_MAX : (uint64_t)(spin_s * ifp_ticks_per_second());
}

void ifp_barrier_excuse(ifp_barrier *barrier, unsigned absent)
{
    atomic_fetch_add(&barrier->arrived, absent);
}

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static bool spin_briefly(ifp_barrier *barrier, unsigned round)
{
    for (int spin = 0; spin < SPINS_PER_LOOK; spin++) {
        if (atomic_load_explicit(&barrier->generation, memory_order_acquire) != round)
            return true;
        relax();
    }
    return false;
}

static void sleep_through(ifp_barrier *barrier, unsigned round)
{
    atomic_fetch_add(&barrier->sleepers, 1);
    while (atomic_load(&barrier->generation) == round)
        syscall(SYS_futex, &barrier->generation, FUTEX_WAIT_PRIVATE, round, NULL, NULL, 0);
    atomic_fetch_sub(&barrier->sleepers, 1);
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

/* Returns the ticks spent off the CPU. */
static uint64_t await_release(ifp_barrier *barrier, unsigned member, unsigned round)
{
    uint64_t spun = 0;
    uint64_t off_cpu = 0;
    uint64_t before = ifp_ticks();
    uint64_t limit = atomic_load_explicit(&barrier->spin_ticks, memory_order_relaxed);
    for (bool looked = false; spun < limit;) {
        if (!looked && spun > barrier->gap_ticks) {
            looked = true;
            if (shares_its_cpu(barrier, member, round))
                break;
        }
        bool released = spin_briefly(barrier, round);
        uint64_t now = ifp_ticks();
        if (now - before > barrier->gap_ticks && now > before)
            off_cpu += now - before;
        else if (now > before)
            spun += now - before;
        if (released)
            return off_cpu;
        before = now;
    }
    sleep_through(barrier, round);
    return off_cpu + (ifp_ticks() - before);
}

ifp_barrier_outcome ifp_barrier_wait(ifp_barrier *barrier, unsigned member, unsigned round)
{
    /* The count is never reset; it and the product wrap alike. */
    if (atomic_fetch_add(&barrier->arrived, 1) + 1 != (round + 1) * barrier->threads)
        return (ifp_barrier_outcome){.off_cpu_ticks = await_release(barrier, member, round)};

    atomic_store(&barrier->generation, round + 1);
    if (atomic_load(&barrier->sleepers) == 0)
        return (ifp_barrier_outcome){.last = true};
    /* A thread that we wake may take our CPU. */
    uint64_t before = ifp_ticks();
    syscall(SYS_futex, &barrier->generation, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
    uint64_t waking = ifp_ticks() - before;
    return (ifp_barrier_outcome){.last = true,
                                 .off_cpu_ticks = waking > barrier->gap_ticks ? waking : 0};
}
