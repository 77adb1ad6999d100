#include "collector.h"

#include "discover.h"
#include "polling.h"
#include "rows.h"
#include "switches.h"

#include <inferprof/clock.h>
#include <math.h>
#include <time.h>
#include <unistd.h>

#define SHORTEST_INTERVAL_NS 1e7
#define LONGEST_INTERVAL_NS 1e9
#define POLL_CPU_SHARE 0.0006
#define LISTING_CPU_SHARE 0.0003
#define YOUNG_OVERSPEND 5

/* Polls start often, for short programs, and thin out as the run grows older. */
typedef struct {
    double share_of_age;
    double settled_interval_ns;
} poll_pace;

static const poll_pace pace_beside_perf = {0.25, 250e6};
static const poll_pace pace_alone = {0.04, 100e6};

static uint64_t own_cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
}

/*
 * When to repeat work that took `cost_ns`, so that it stays within its share of a CPU. A young run
 * may overspend, and waits at most a quarter of its age, or a short program would go unwatched.
 */
static uint64_t next_turn(const ifp_collector *collector, uint64_t cost_ns, double cpu_share)
{
    const poll_pace *pace = collector->rings ? &pace_beside_perf : &pace_alone;
    uint64_t now_ns = ifp_now_ns();
    double age_ns = (double)(now_ns - collector->tasks.origin_ns);
    double affordable_ns = (double)cost_ns / cpu_share;
    double settled_ns = fmin(fmax(pace->settled_interval_ns, affordable_ns), LONGEST_INTERVAL_NS);
    double young_ns =
        fmax(age_ns * pace->share_of_age, fmin(affordable_ns / YOUNG_OVERSPEND, age_ns / 4));
    return now_ns + (uint64_t)fmax(SHORTEST_INTERVAL_NS, fmin(young_ns, settled_ns));
}

ifp_status ifp_collector_open(ifp_collector *collector, const ifp_record_options *options,
                              ifp_error *err)
{
    collector->options = options;
    return ifp_tasks_init(&collector->tasks, err);
}

ifp_status ifp_collector_attach(ifp_collector *collector, ifp_error *err)
{
    return ifp_fail(err, IFP_ERR_UNSUPPORTED, "cannot attach to process %d",
                    collector->options->pid);
}

bool ifp_collector_is_done(const ifp_collector *collector)
{
    return collector->tasks.processes[0]->live_threads == 0;
}

void ifp_collector_put(ifp_collector *collector, bool final, ifp_profile_writer *writer)
{
    (void) final;
    ifp_put_tasks(&collector->tasks, writer);
}

ifp_status ifp_collector_start(ifp_collector *collector, int pid, ifp_error *err)
{
    ifp_tasks *tasks = &collector->tasks;
    if (ifp_rings_open(pid, &collector->rings, &collector->refusal) != IFP_OK)
        ifp_discover_processes(tasks); /* notes those that are there already, and so not ours */

    tasks->origin_ns = collector->latest_poll_ns = ifp_now_ns();
    ifp_thread *first = ifp_tasks_add(tasks, pid, pid, tasks->origin_ns);
    if (!first)
        return ifp_fail_memory(err);
    first->process->parent_pid = getpid();
    first->before = ifp_task_read_totals(&first->files, true);
    collector->next_poll_ns = collector->next_listing_ns = next_turn(collector, 0, POLL_CPU_SHARE);
    return IFP_OK;
}

void ifp_collector_release(ifp_collector *collector)
{
    ifp_rings_close(collector->rings);
    ifp_tasks_release(&collector->tasks);
}

int ifp_collector_fd(const ifp_collector *collector)
{
    return collector->rings ? ifp_rings_fd(collector->rings) : -1;
}

void ifp_collector_update(ifp_collector *collector, bool everything)
{
    ifp_tasks *tasks = &collector->tasks;
    uint64_t now_ns = ifp_now_ns();
    if (collector->rings)
        ifp_rings_drain(collector->rings, now_ns, ifp_switches_apply, tasks);
    if (!everything && now_ns < collector->next_poll_ns)
        return;

    if (!collector->rings && (everything || now_ns >= collector->next_listing_ns)) {
        uint64_t before_ns = own_cpu_ns();
        ifp_discover_processes(tasks);
        collector->next_listing_ns =
            next_turn(collector, own_cpu_ns() - before_ns, LISTING_CPU_SHARE) -
            (uint64_t)SHORTEST_INTERVAL_NS;
    }
    uint64_t before_ns = own_cpu_ns();
    if (collector->rings) {
        ifp_switches_settle(tasks, now_ns);
        ifp_poll_beside_perf(tasks, ifp_rings_lost(collector->rings) > 0);
    } else {
        ifp_poll_alone(tasks);
    }
    collector->next_poll_ns = next_turn(collector, own_cpu_ns() - before_ns, POLL_CPU_SHARE);
    collector->longest_interval_ns =
        ifp_later(collector->longest_interval_ns, now_ns - collector->latest_poll_ns);
    collector->latest_poll_ns = now_ns;
}

void ifp_collector_describe(const ifp_collector *collector, ifp_run_row *run, ifp_text *note)
{
    double interval_ms = ceil(ifp_seconds(collector->longest_interval_ns) * 1e3);
    ifp_text_clear(note);
    if (collector->rings) {
        run->collector = "perf_event";
        run->lost_events = ifp_rings_lost(collector->rings);
        ifp_text_printf(note,
                        "Time on each CPU, migrations and preemptions come from the kernel's "
                        "context-switch records. Affinity masks, and the wait for a CPU after a "
                        "wake-up, were read at most %.0f ms apart; a thread that ended in between "
                        "lacks the last of them.",
                        interval_ms);
        if (run->lost_events > 0)
            ifp_text_puts(note, " Records were lost: totals were made up from /proc where the "
                                "thread still lived, but short threads, time on each CPU and "
                                "migrations may be missing, and the longest stay too long.");
    } else {
        run->collector = "proc";
        run->lost_events = IFP_UNKNOWN;
        ifp_text_printf(note,
                        "Threads were read from /proc, at most %.0f ms apart. A thread's end, its "
                        "time on each CPU and its longest stay are only that precise, its totals "
                        "stop at the last reading, and short threads and processes can be "
                        "missed. Exact figures need perf. %s",
                        interval_ms, collector->refusal.message);
    }
    run->collector_note = note->data;
}
