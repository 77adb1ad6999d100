/*
 * A team's private state, shared by team.c, orders.c, worker.c and attendance.c.
 *
 * A member is *in* the open step from when it enters it until it arrives or leaves, and the step
 * cannot end meanwhile. Only then may it use the plain fields below, unless it is the one that ends
 * the step, and so has the team to itself.
 */
#ifndef RUNTIME_TEAM_STATE_H
#define RUNTIME_TEAM_STATE_H

#include "barrier.h"
#include "contention.h"
#include "shares.h"
#include "worker.h"

#include <setjmp.h>

/* What the lead decides as it ends a serial step. It holds until the next one has ended. */
typedef struct {
    const ifp_observer *observer;
    ifp_job *job; /* NULL: none */
    void *context;
    unsigned members;
    const ifp_roster *roster; /* for that many */
    bool dismiss;
    uint64_t first_step; /* the one after that serial step */
} ifp_order;

/* What the team keeps for one member. */
typedef struct {
    ifp_share shares[2]; /* for even and odd steps, so one is reset while the other is in use */
    uint64_t step;       /* the last that it entered, or that was begun on its behalf */
    ifp_span span;       /* of that step, as far as it is known */
    bool names_step;     /* the span has the step's kernel and layer */
    uint64_t observed;   /* steps reported or sat out */
    uint64_t spin;       /* reported so far */
    /* The rest is for the member alone. */
    ifp_waiter waiter;
    ifp_contention contention;
    uint64_t napped;    /* in the open step, while it waited for another node's members */
    uint64_t lost_at;   /* when it last took their work; 0 if they have come since */
    jmp_buf next_order; /* where it goes from a job that has ended without it */
} ifp_seat;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each writer has its own lines */
struct ifp_team {
    ifp_barrier barrier;
    alignas(IFP_CACHE_LINE) ifp_order order;
    ifp_seat *seats; /* [threads] */
    unsigned threads;
    atomic_uint awake; /* order.members, for the others to sleep on */
    /* How many members are catching up in the job's code, plus IFP_JOB_OVER. */
    alignas(IFP_CACHE_LINE) atomic_uint catching_up;
    /* The rest is the lead's. */
    alignas(IFP_CACHE_LINE) ifp_order next;
    ifp_worker lead;
    const ifp_roster *wanted;
    double spin_s;
    /* These never change. They are for passes of one token, and of more. */
    alignas(IFP_CACHE_LINE) ifp_roster single;
    ifp_roster batch;
};

#define IFP_JOB_OVER (1U << 31)

/* orders.c */
/** False if memory is short. The caller frees team->seats. */
bool ifp_team_init(ifp_team *team, unsigned single, unsigned batch, double spin_s);
/** Before any member takes its seat: groups them by `nodes`, as ifp_roster_make() does. */
void ifp_team_group(ifp_team *team, const int *nodes);
/** Each thread calls this first. Member 0 then leads and dismisses, and the others serve. */
ifp_worker ifp_team_take_seat(ifp_team *team, unsigned member, uint64_t start_ticks);
void ifp_team_dismiss(ifp_team *team);
void ifp_team_serve(ifp_worker *worker);

/* worker.c */
/** For a member that has entered a step: runs the order's job from there, unless it is over. */
void ifp_worker_run_job(ifp_worker *worker);

/* attendance.c. Each returns with the member in the open step. */
/** Arrives with `shares` as for the barrier. A member with any has named the step in its span. */
void ifp_attendance_arrive(ifp_worker *worker, unsigned shares, bool worked);
/** Leaves the step unfinished, offers the CPU to other threads, and comes back. */
void ifp_attendance_yield(ifp_worker *worker);
/** Waits a while for a node that has no member in the step. True if none comes. */
bool ifp_attendance_is_node_lost(ifp_worker *worker);
/** Sleeps for as long as the team is too small to include the member. */
void ifp_attendance_sit_out(ifp_worker *worker);

#endif
