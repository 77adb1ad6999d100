/*
 * A member's way through a job. One that has missed steps runs the job's code without their items
 * until it reaches the open step. That step waits for it, so the job is still there to be read.
 */
#include "team_state.h"

#include <inferprof/clock.h>

/* A member looks at this many others' shares, unless some member is absent. Always looking at all
 * would flood a large machine. */
#define NEIGHBOURS 3

/* The open step may be the serial one after the job, in which the lead can free what the job reads.
 * The lead first says that the job is over, and waits for those who are still catching up. */
static bool begin_catching_up(ifp_worker *worker)
{
    atomic_uint *count = &worker->team->catching_up;
    worker->late = !(atomic_fetch_add(count, 1) & IFP_JOB_OVER);
    if (!worker->late)
        atomic_fetch_sub(count, 1);
    return worker->late;
}

static void begin_step(ifp_worker *worker, uint64_t step)
{
    worker->step = step;
    worker->exhausted = 0;
    worker->needs_all = false;
}

void ifp_worker_run_job(ifp_worker *worker)
{
    const ifp_order *order = &worker->team->order;
    if (!order->job)
        return;
    worker->members = order->members;
    worker->observer = order->observer;
    const ifp_roster *roster = worker->roster = order->roster;
    unsigned group = roster->group_of[worker->member];
    worker->share = roster->shares[worker->member];
    worker->group_start = roster->starts[group];
    worker->group_size = ifp_group_size(roster, group);
    begin_step(worker, order->first_step);
    if (worker->step == worker->team->barrier.news.open_step || begin_catching_up(worker))
        order->job(worker, order->context);
}

/* For a member that has entered a step, which may be later than the one that its code is in. */
static void check_lateness(ifp_worker *worker)
{
    ifp_team *team = worker->team;
    if (worker->step == team->barrier.news.open_step)
        return;
    if (worker->step < team->order.first_step || !begin_catching_up(worker))
        longjmp(team->seats[worker->member].next_order, 1);
}

static bool is_short_handed(const ifp_worker *worker)
{
    return atomic_load_explicit(&worker->team->barrier.news.short_handed, memory_order_relaxed) ==
           worker->step;
}

static bool should_yield(const ifp_worker *worker)
{
    const ifp_seat *seat = &worker->team->seats[worker->member];
    return seat->waiter.yields && ifp_ticks() - seat->waiter.resumed > seat->contention.turn_ticks;
}

/* Its own share comes first, then the rest of its group's, and then the other groups'. */
static unsigned next_share(const ifp_worker *worker)
{
    unsigned start = worker->group_start;
    if (worker->exhausted < worker->group_size)
        return start + (worker->share - start + worker->exhausted) % worker->group_size;
    return (start + worker->exhausted) % worker->members;
}

bool ifp_worker_take(ifp_worker *worker, size_t count, size_t *item)
{
    if (!worker->late && should_yield(worker)) {
        ifp_attendance_yield(worker);
        check_lateness(worker);
    }
    if (worker->late)
        return false;
    for (; worker->exhausted < worker->members; worker->exhausted++) {
        bool short_handed = worker->exhausted > 0 && is_short_handed(worker);
        if (worker->exhausted > NEIGHBOURS && !short_handed)
            break;
        if (worker->exhausted >= worker->group_size &&
            !(short_handed && !worker->needs_all && ifp_attendance_is_node_lost(worker)))
            break;
        /* Kernels prefetch forwards, so that is the way through a share whose owner may be away. */
        unsigned share = next_share(worker);
        unsigned owner = worker->exhausted == 0 ? worker->member : worker->roster->owners[share];
        if (ifp_share_take(&worker->team->seats[owner].shares[worker->step % 2],
                           ifp_share_start(count, share, worker->members),
                           ifp_share_start(count, share + 1, worker->members),
                           worker->exhausted == 0 || short_handed, item))
            return true;
    }
    return false;
}

static unsigned count_shares_seen(const ifp_worker *worker)
{
    if (worker->needs_all || worker->exhausted < worker->group_size)
        return 1;
    return worker->exhausted == worker->members ? IFP_ALL_SHARES : IFP_GROUP_SHARES;
}

void ifp_worker_end_step(ifp_worker *worker, ifp_step step, int layer)
{
    ifp_team *team = worker->team;
    if (worker->late) {
        begin_step(worker, worker->step + 1);
        worker->late = worker->step != team->barrier.news.open_step;
        if (!worker->late)
            atomic_fetch_sub(&team->catching_up, 1);
        return;
    }
    ifp_span *span = &team->seats[worker->member].span;
    span->kernel = (uint16_t)step;
    span->layer = layer;
    ifp_attendance_arrive(worker, count_shares_seen(worker), true);
    begin_step(worker, worker->step + 1);
    check_lateness(worker);
}
