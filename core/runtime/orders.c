/* Serial steps, in which only the lead works. Each ends with its order for the steps that follow.
 */
#include "team_state.h"

#include <inferprof/clock.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

bool ifp_team_init(ifp_team *team, unsigned single, unsigned batch, double spin_s)
{
    unsigned threads = batch > single ? batch : single;
    size_t bytes = threads * sizeof *team->seats;
    *team = (ifp_team){.order.members = threads,
                       .seats = aligned_alloc(alignof(ifp_seat), bytes),
                       .threads = threads,
                       .awake = threads,
                       .single.members = single,
                       .batch.members = batch,
                       .wanted = &team->single,
                       .spin_s = spin_s};
    if (!team->seats)
        return false;
    memset(team->seats, 0, bytes);
    ifp_team_group(team, NULL);
    return true;
}

static const ifp_roster *whole_roster(const ifp_team *team)
{
    return team->single.members == team->threads ? &team->single : &team->batch;
}

void ifp_team_group(ifp_team *team, const int *nodes)
{
    unsigned single = team->single.members, batch = team->batch.members;
    unsigned steady = single < batch ? single : batch;
    ifp_roster_make(&team->single, single, steady, nodes);
    ifp_roster_make(&team->batch, batch, steady, nodes);
    team->order.roster = whole_roster(team);
    ifp_barrier_init(&team->barrier, team->order.roster, team->spin_s);
}

ifp_worker ifp_team_take_seat(ifp_team *team, unsigned member, uint64_t start_ticks)
{
    ifp_seat *seat = &team->seats[member];
    seat->span.start = seat->span.arrival = start_ticks ? start_ticks : ifp_ticks();
    seat->waiter.member = member;
    seat->waiter.group = whole_roster(team)->group_of[member];
    ifp_contention_start(&seat->contention, (ifp_tally){.now = ifp_ticks()});
    return (ifp_worker){.team = team, .member = member};
}

void ifp_team_serve(ifp_worker *worker)
{
    ifp_team *team = worker->team;
    /* Until a member has started it does no work, and uses no CPU. */
    ifp_attendance_arrive(worker, 0, false);
    (void)setjmp(team->seats[worker->member].next_order);
    for (;;) {
        ifp_attendance_sit_out(worker);
        if (team->order.dismiss)
            return;
        ifp_worker_run_job(worker);
        ifp_attendance_arrive(worker, 0, true);
    }
}

/* team->next has the rest of the order. */
static uint64_t end_serial(ifp_team *team, ifp_step step, bool worked)
{
    ifp_span *span = &team->seats[0].span;
    span->kernel = (uint16_t)step;
    span->layer = IFP_NO_LAYER;
    span->serial = true;
    team->next.roster = team->next.dismiss ? whole_roster(team) : team->wanted;
    team->next.members = team->next.roster->members;
    ifp_attendance_arrive(&team->lead, IFP_ALL_SHARES, worked);
    return span->start;
}

void ifp_team_dispatch(ifp_team *team, ifp_step step, ifp_job *job, void *context)
{
    team->next.job = job;
    team->next.context = context;
    end_serial(team, step, true);
    team->next.job = NULL;
    ifp_worker_run_job(&team->lead);
    atomic_fetch_or(&team->catching_up, IFP_JOB_OVER);
    while (atomic_load(&team->catching_up) != IFP_JOB_OVER)
        sched_yield();
}

uint64_t ifp_team_end_serial(ifp_team *team, ifp_step step)
{
    return end_serial(team, step, true);
}

void ifp_team_dismiss(ifp_team *team)
{
    team->next.observer = NULL;
    team->next.dismiss = true;
    end_serial(team, IFP_STEP_IDLE, true);
}

void ifp_team_begin_idle(ifp_team *team)
{
    ifp_barrier_set_spin(&team->barrier, 0);
    end_serial(team, IFP_STEP_IDLE, true);
}

uint64_t ifp_team_end_idle(ifp_team *team)
{
    ifp_barrier_set_spin(&team->barrier, team->spin_s);
    return end_serial(team, IFP_STEP_IDLE, false);
}

void ifp_team_observe(ifp_team *team, const ifp_observer *observer)
{
    team->next.observer = observer;
}

bool ifp_team_is_observed(const ifp_team *team)
{
    return team->next.observer != NULL;
}

void ifp_team_report_past(ifp_team *team, ifp_span span)
{
    ifp_seat *seat = &team->seats[0];
    span.start = seat->span.start;
    span.arrival = span.end = span.end > span.start ? span.end : span.start;
    span.arrived_last = true;
    team->next.observer->span(team->next.observer->context, 0, &span);
    seat->span.start = seat->span.arrival = span.end;
}

unsigned ifp_team_members(const ifp_team *team)
{
    return team->threads;
}

const ifp_roster *ifp_team_roster(const ifp_team *team)
{
    return team->wanted;
}

unsigned ifp_team_size_to(ifp_team *team, size_t tokens)
{
    team->wanted =
        tokens > 1 && team->batch.members != team->single.members ? &team->batch : &team->single;
    return team->wanted->members;
}
