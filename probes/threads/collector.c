#include "collector.h"

#include "corrections.h"
#include "discover.h"
#include "polling.h"
#include "switches.h"
#include "totals.h"

#include <inferprof/clock.h>
#include <inferprof/file.h>
#include <math.h>
#include <time.h>
#include <unistd.h>

#define SHORTEST_INTERVAL_NS 1e7
#define LONGEST_INTERVAL_NS 1e9
#define POLL_CPU_SHARE 0.0006
#define LISTING_CPU_SHARE 0.0003
#define YOUNG_OVERSPEND 5
#define TICKLESS_LAG_NS 1100000000
#define MESSAGES_INTERVAL_NS 110000000 /* just above the usual interval of polls, which then do */

/* Polls start often, for short programs, and thin out as the run grows older. */
typedef struct {
    double share_of_age;
    double settled_interval_ns;
} poll_pace;

static const poll_pace pace_beside_perf = {0.25, 250e6};
static const poll_pace pace_alone = {0.04, 100e6};

static uint64_t own_cpu_ns(void)
{
    return ifp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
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

static void schedule(ifp_collector *collector)
{
    collector->next_poll_ns = ifp_earlier(collector->next_reading_ns, collector->deadline_ns);
    if (collector->preload)
        collector->next_poll_ns =
            ifp_earlier(collector->next_poll_ns, ifp_now_ns() + MESSAGES_INTERVAL_NS);
}

/* The program's environment is fixed before it exists, so perf is tried on ourselves. */
static ifp_status prepare_preload(ifp_collector *collector, ifp_error *why_not)
{
    const ifp_record_options *options = collector->options;
    if (options->pid)
        return ifp_fail(why_not, IFP_ERR_UNSUPPORTED,
                        "a running process can be sampled only with perf");
    if (ifp_event_check(NULL) == IFP_OK)
        return ifp_fail(why_not, IFP_ERR_SYSTEM, "perf was allowed, but could not be set up");
    if (!options->preload_path)
        return ifp_fail(why_not, IFP_ERR_NOT_FOUND, "%s was not found", IFP_PRELOAD_LIBRARY);
    return ifp_preload_reader_open(options->preload_path, options->argv[0],
                                   collector->tasks.period_ns, &collector->preload,
                                   &collector->variables, why_not);
}

ifp_status ifp_collector_open(ifp_collector *collector, const ifp_record_options *options,
                              ifp_error *err)
{
    ifp_tasks *tasks = &collector->tasks;
    collector->options = options;
    if (options->sample_hz < 0 || options->sample_hz > IFP_MAX_SAMPLE_HZ)
        return ifp_fail(err, IFP_ERR_USAGE, "the sampling rate must be from 0 to %d Hz",
                        IFP_MAX_SAMPLE_HZ);
    if (!(options->duration_s >= 0 && options->duration_s <= IFP_PROFILE_MAX_SECONDS))
        return ifp_fail(err, IFP_ERR_USAGE, "the duration must be from 0 to %.0f seconds",
                        IFP_PROFILE_MAX_SECONDS);
    IFP_TRY(ifp_tasks_init(tasks, err));
    if (options->sample_hz == 0)
        return IFP_OK;
    IFP_TRY(ifp_samples_open(&tasks->samples, err));
    tasks->period_ns = 1000000000 / (uint64_t)options->sample_hz;
    prepare_preload(collector, &collector->preload_failure);
    return IFP_OK;
}

/* On CPUs set apart with nohz_full, the kernel looks at a running thread only once a second. */
static uint64_t longest_tick_ns(void)
{
    char cpus[16];
    char first = *ifp_file_start(cpus, sizeof cpus, "/sys/devices/system/cpu/nohz_full");
    return first >= '0' && first <= '9' ? TICKLESS_LAG_NS : IFP_LONGEST_TICK_NS;
}

void ifp_collector_begin(ifp_collector *collector)
{
    ifp_tasks *tasks = &collector->tasks;
    const ifp_record_options *options = collector->options;
    if (collector->rings) {
        tasks->samples_all = ifp_rings_choice(collector->rings)->clock;
        tasks->kernel_is_hidden = ifp_rings_choice(collector->rings)->kernel_is_hidden;
    }
    tasks->is_traced = collector->rings;
    tasks->is_our_child = !options->pid;
    tasks->tick_ns = longest_tick_ns();
    tasks->own_rank = options->rank;
    tasks->origin_ns = collector->latest_poll_ns = ifp_now_ns();
    collector->deadline_ns = options->pid && options->duration_s > 0
                                 ? tasks->origin_ns + (uint64_t)(options->duration_s * 1e9)
                                 : UINT64_MAX;
    collector->next_reading_ns = collector->next_listing_ns =
        next_turn(collector, 0, POLL_CPU_SHARE);
    schedule(collector);
}

ifp_status ifp_collector_start(ifp_collector *collector, int pid, ifp_error *err)
{
    ifp_tasks *tasks = &collector->tasks;
    if (collector->preload)
        ifp_event_check(&collector->refusal);
    else
        ifp_rings_open(pid, collector->options->sample_hz, &collector->rings, &collector->refusal);
    if (!collector->rings)
        ifp_discover_processes(tasks); /* notes those that are there already, and so not ours */

    ifp_collector_begin(collector);
    ifp_thread *first = ifp_tasks_add(tasks, pid, pid, tasks->origin_ns);
    if (!first)
        return ifp_fail_memory(err);
    first->process->parent_pid = getpid();
    ifp_totals_skip_past(first->process);
    ifp_thread_skip_past(first);
    return IFP_OK;
}

bool ifp_collector_is_done(const ifp_collector *collector)
{
    return collector->tasks.processes[0]->live_threads == 0 ||
           ifp_now_ns() >= collector->deadline_ns;
}

void ifp_collector_release(ifp_collector *collector)
{
    ifp_rings_close(collector->rings);
    ifp_preload_reader_close(collector->preload);
    ifp_tasks_release(&collector->tasks);
}

int ifp_collector_fd(const ifp_collector *collector)
{
    return collector->rings ? ifp_rings_fd(collector->rings) : -1;
}

static void read_messages(ifp_collector *collector)
{
    if (collector->preload)
        ifp_preload_reader_read(collector->preload, &collector->tasks);
}

/* Returns the CPU time that the records took, which is no cost of polling. */
static uint64_t read_beside_perf(ifp_collector *collector)
{
    ifp_tasks *tasks = &collector->tasks;
    int64_t lost = ifp_rings_lost(collector->rings);
    ifp_poll_beside_perf(tasks, lost > 0);
    uint64_t before_ns = own_cpu_ns();
    uint64_t now_ns = ifp_now_ns();
    ifp_rings_drain(collector->rings, now_ns, ifp_switches_apply, tasks);
    uint64_t cost_ns = own_cpu_ns() - before_ns;
    ifp_switches_settle(tasks, now_ns);
    ifp_correct_polled_threads(tasks, lost > collector->lost_before, now_ns);
    collector->lost_before = lost;
    return cost_ns;
}

static void read_proc(ifp_collector *collector, uint64_t now_ns, bool everything)
{
    ifp_tasks *tasks = &collector->tasks;
    if (!collector->rings && (everything || now_ns >= collector->next_listing_ns)) {
        uint64_t before_ns = own_cpu_ns();
        ifp_discover_processes(tasks);
        collector->next_listing_ns =
            next_turn(collector, own_cpu_ns() - before_ns, LISTING_CPU_SHARE) -
            (uint64_t)SHORTEST_INTERVAL_NS;
    }
    uint64_t before_ns = own_cpu_ns();
    ifp_totals_read(tasks);
    if (collector->rings) {
        before_ns += read_beside_perf(collector);
    } else {
        ifp_discover_threads(tasks);
        read_messages(collector); /* which know better when those threads started */
        ifp_poll_alone(tasks);
        read_messages(collector); /* the last ones of threads found gone, before they are saved */
    }
    ifp_totals_settle(tasks, ifp_now_ns());
    collector->longest_interval_ns =
        ifp_later(collector->longest_interval_ns, now_ns - collector->latest_poll_ns);
    collector->latest_poll_ns = now_ns;
    collector->on_reading(collector->context);
    collector->next_reading_ns = next_turn(collector, own_cpu_ns() - before_ns, POLL_CPU_SHARE);
}

void ifp_collector_update(ifp_collector *collector, bool everything)
{
    ifp_tasks *tasks = &collector->tasks;
    uint64_t now_ns = ifp_now_ns();
    if (collector->rings)
        ifp_rings_drain(collector->rings, now_ns, ifp_switches_apply, tasks);
    read_messages(collector);
    if (everything || now_ns >= collector->next_reading_ns)
        read_proc(collector, now_ns, everything);
    schedule(collector);
}
