#include "contention.h"

#include <inferprof/clock.h>
#include <math.h>

#define WINDOW_S 10e-3
#define LEAST_LOST_SHARE 0.2 /* of the time in a window that the thread was ready to run */
#define MEMORY_WINDOWS 10
/* Linux's default slice is 1.4 ms on two CPUs, and longer on more. */
#define TURN_S 1e-3
/* A yield costs the thread the rest of its slice. In longer steps, stalls cost the team less. */
#define LONG_STEP_S 2e-3
#define NEW_WEIGHT 0.25

void ifp_contention_start(ifp_contention *self, ifp_tally tally)
{
    *self = (ifp_contention){.window_ticks = (uint64_t)(WINDOW_S * ifp_ticks_per_second()),
                             .turn_ticks = (uint64_t)(TURN_S * ifp_ticks_per_second()),
                             .window_start = tally,
                             .cpu_ns = ifp_clock_ns(CLOCK_THREAD_CPUTIME_ID)};
}

static void end_window(ifp_contention *self, ifp_tally end)
{
    ifp_tally start = self->window_start;
    uint64_t cpu_ns = ifp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    double wall_s = (double)(end.now - start.now) / ifp_ticks_per_second();
    double ready_s = wall_s - (double)(end.slept - start.slept) / ifp_ticks_per_second();
    double lost_s = ready_s - ifp_seconds(cpu_ns - self->cpu_ns);
    if (lost_s > fmax(LEAST_LOST_SHARE * ready_s, TURN_S))
        self->windows_left = MEMORY_WINDOWS;
    else if (self->windows_left > 0)
        self->windows_left--;

    /* The limit keeps one step of seconds, such as loading, from being remembered for long. */
    double step_s = fmin(wall_s / fmax((double)(end.steps - start.steps), 1), 4 * LONG_STEP_S);
    self->step_s += NEW_WEIGHT * (step_s - self->step_s);
    self->window_start = end;
    self->cpu_ns = cpu_ns;
}

bool ifp_contention_update(ifp_contention *self, ifp_tally tally)
{
    if (tally.now > self->window_start.now + self->window_ticks)
        end_window(self, tally);
    return self->windows_left > 0 && self->step_s < LONG_STEP_S;
}
