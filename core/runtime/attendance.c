/*
 * Members pass from step to step here, and their spans are reported. A member reports its span as
 * it enters the next step. If it misses that one, whoever ends it reports on its behalf.
 */
#include "team_state.h"

#include <inferprof/clock.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Far longer than it takes to wake a thread, or for the scheduler to give it its turn. */
#define PATIENCE_S 0.05
#define NAP_NS 20000

static uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static void begin_span(ifp_seat *seat, uint64_t step, uint64_t start)
{
    seat->step = step;
    seat->span = (ifp_span){.start = start, .arrival = start};
    seat->names_step = false;
    ifp_share_reset(&seat->shares[(step + 1) % 2]);
}

/* Completes a member's span of the last step that ended, and begins that of the open one. */
static void report(ifp_team *team, unsigned member, uint64_t end)
{
    const ifp_step_news *news = &team->barrier.news;
    const ifp_observer *observer = team->order.observer;
    ifp_seat *seat = &team->seats[member];
    ifp_span *span = &seat->span;
    span->end = later(end, span->arrival);
    uint64_t spin = atomic_load_explicit(&seat->waiter.spun, memory_order_relaxed) - seat->spin;
    span->spin = spin < span->end - span->arrival ? spin : span->end - span->arrival;
    seat->spin += span->spin;
    if (observer) {
        span->kernel = news->kernel;
        span->layer = news->layer;
        span->serial = team->order.first_step == news->open_step;
        span->partial = team->order.members < team->threads;
        span->skipped = news->observed - 1 - seat->observed;
        seat->observed = news->observed;
        observer->span(observer->context, member, span);
    }
    begin_span(seat, news->open_step, span->end);
}

/* Members that the order recalls have slept through the serial step that it ends. */
static void adopt_order(ifp_team *team, uint64_t step)
{
    unsigned before = team->order.members;
    team->order = team->next;
    team->order.first_step = step + 1;
    atomic_store_explicit(&team->catching_up, 0, memory_order_relaxed);
    for (unsigned member = before; member < team->order.members; member++) {
        ifp_seat *seat = &team->seats[member];
        begin_span(seat, step, team->seats[0].span.start);
        seat->spin = atomic_load_explicit(&seat->waiter.spun, memory_order_relaxed);
    }
    if (team->order.members != before)
        atomic_store(&team->awake, team->order.members);
    if (team->order.members > before)
        syscall(SYS_futex, &team->awake, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static const ifp_span *find_named_span(const ifp_team *team, const ifp_seat *own)
{
    const ifp_seat *seat = own;
    for (size_t member = 0; !seat->names_step || seat->step != team->barrier.news.open_step;)
        seat = &team->seats[member++];
    return &seat->span;
}

static void open_next_step(ifp_team *team, ifp_seat *own)
{
    ifp_step_news *news = &team->barrier.news;
    uint64_t step = news->open_step;
    bool short_handed = atomic_load_explicit(&news->short_handed, memory_order_relaxed) == step;
    for (unsigned member = 0; short_handed && member < team->order.members; member++)
        if (team->seats[member].step != step)
            report(team, member, news->end);

    const ifp_span *named = find_named_span(team, own);
    bool resized = named->serial && team->next.members != team->order.members;
    if (named->serial)
        adopt_order(team, step);
    /* Until they notice a new size, members that it leaves out count as present. */
    if (resized || ifp_barrier_present(&team->barrier) < team->order.members) {
        news->end = ifp_ticks();
        atomic_store_explicit(&news->short_handed, step + 1, memory_order_relaxed);
    }
    own->span.arrived_last = true;
    news->open_step = step + 1;
    news->observed += team->order.observer != NULL;
    news->layer = named->layer;
    news->kernel = named->kernel;
    ifp_barrier_open(&team->barrier, team->order.roster);
}

/* Records the member's work in the open step so far. */
static ifp_seat *stop_work(const ifp_worker *worker, bool worked)
{
    ifp_seat *seat = &worker->team->seats[worker->member];
    seat->waiter.now = ifp_ticks();
    if (worked)
        seat->span.arrival = later(seat->waiter.now - seat->napped, seat->span.start);
    seat->napped = 0;
    seat->span.bytes = worker->bytes;
    seat->span.ops = worker->ops;
    return seat;
}

static void start_work(ifp_worker *worker, ifp_seat *seat)
{
    ifp_team *team = worker->team;
    if (seat->step == team->barrier.news.open_step)
        return;
    worker->bytes = worker->ops = 0;
    if (worker->member < team->order.members)
        report(team, worker->member, seat->waiter.now);
}

void ifp_attendance_arrive(ifp_worker *worker, unsigned shares, bool worked)
{
    ifp_team *team = worker->team;
    ifp_seat *seat = stop_work(worker, worked);
    ifp_waiter *waiter = &seat->waiter;
    uint64_t step = team->barrier.news.open_step;
    waiter->yields =
        team->order.members > 1 &&
        ifp_contention_update(&seat->contention, (ifp_tally){waiter->now, waiter->slept, step});
    seat->names_step = shares > 0;
    if (ifp_barrier_arrive(&team->barrier, waiter->group, shares))
        open_next_step(team, seat);
    ifp_barrier_await(&team->barrier, waiter, (unsigned)step);
    start_work(worker, seat);
}

static void leave(ifp_team *team, ifp_seat *seat)
{
    ifp_step_news *news = &team->barrier.news;
    atomic_store_explicit(&news->short_handed, news->open_step, memory_order_relaxed);
    if (ifp_barrier_leave(&team->barrier, seat->waiter.group))
        open_next_step(team, seat);
}

void ifp_attendance_yield(ifp_worker *worker)
{
    ifp_seat *seat = stop_work(worker, true);
    leave(worker->team, seat);
    sched_yield();
    seat->waiter.resumed = ifp_ticks();
    ifp_barrier_enter(&worker->team->barrier, &seat->waiter);
    start_work(worker, seat);
}

bool ifp_attendance_is_node_lost(ifp_worker *worker)
{
    ifp_barrier *barrier = &worker->team->barrier;
    ifp_seat *seat = &worker->team->seats[worker->member];
    uint64_t patience = (uint64_t)(PATIENCE_S * ifp_ticks_per_second());
    for (uint64_t start = ifp_ticks(), now = start; ifp_barrier_is_deserted(barrier);) {
        if (now - start > patience || (seat->lost_at && now < seat->lost_at + patience)) {
            seat->lost_at = now;
            return true;
        }
        uint64_t before = now;
        nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
        now = later(ifp_ticks(), before);
        seat->napped += now - before;
        seat->waiter.slept += now - before;
    }
    seat->lost_at = 0;
    return false;
}

void ifp_attendance_sit_out(ifp_worker *worker)
{
    ifp_team *team = worker->team;
    ifp_seat *seat = &team->seats[worker->member];
    while (worker->member >= team->order.members) {
        leave(team, seat);
        uint64_t before = ifp_ticks();
        for (unsigned awake; (awake = atomic_load(&team->awake)) <= worker->member;)
            syscall(SYS_futex, &team->awake, FUTEX_WAIT_PRIVATE, awake, NULL, NULL, 0);
        seat->waiter.slept += later(ifp_ticks(), before) - before;
        ifp_barrier_enter(&team->barrier, &seat->waiter);
        start_work(worker, seat);
    }
}
