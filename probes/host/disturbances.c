#include "disturbances.h"

#include <inferprof/checked.h>
#include <inferprof/clock.h>
#include <inferprof/file.h>
#include <inferprof/limits.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define LOOK_CPU_SHARE 0.002
#define LOOK_SAVINGS_NS 30000000000 /* over which that share may be saved up for bad times */
#define MOST_PER_LOOK 32
#define LEAST_SHARE 0.04 /* of the time between two looks, for a loss whose moment is unknown */
#define JOB_ROWS 1000000 /* which its ranks share */
#define LEAST_ROWS 256
#define THROTTLING_INTERVAL_NS 1000000000 /* under a quota, even if no thread waits */
#define STEAL_INTERVAL_NS 10000000000     /* on a machine that has never had any */
/* A neighbour is sought once threads have waited, and known a reading later. */
#define SEEKING_NS UINT64_C(300000000)
/* The most that we take a fault to cost. A major one also reads the pages around it. */
#define MAJOR_FAULT_NS 50000000
#define MINOR_FAULT_NS 20000

typedef struct ifp_loss {
    ifp_disturbance_row row;
    uint64_t start_ns, end_ns, lost_ns;
    char rival_name[IFP_NAME_BYTES];
} loss;

typedef struct {
    ifp_disturbances *all;
    const char *root;
    ifp_tasks *tasks;
    uint64_t since_ns, now_ns;
    uint64_t recorder_ns; /* our own CPU time in between */
    size_t first;         /* of its losses among the unsaved ones */
} look;

static loss *add_loss(const look *at, const ifp_process *process, const ifp_thread *thread,
                      ifp_cause cause, ifp_stretch when, uint64_t lost_ns)
{
    ifp_disturbances *all = at->all;
    if (lost_ns < IFP_NOTABLE_WAIT_NS ||
        (double)lost_ns < LEAST_SHARE * (double)ifp_gain(when.start_ns, when.end_ns) ||
        !ifp_array_reserve(&all->unsaved, &all->capacity, all->count + 1, sizeof *all->unsaved))
        return NULL;
    loss *added = &all->unsaved[all->count++];
    *added = (loss){.row = {.process = process->id,
                            .thread = thread ? thread->id : IFP_UNKNOWN,
                            .cause = cause,
                            .major_faults = IFP_UNKNOWN,
                            .minor_faults = IFP_UNKNOWN,
                            .rival_load = NAN,
                            .rival_pid = IFP_UNKNOWN},
                    .start_ns = when.start_ns,
                    .end_ns = when.end_ns,
                    .lost_ns = lost_ns};
    return added;
}

static void set_rival(loss *lost, int pid, const char *name, double load)
{
    lost->row.rival_load = load;
    lost->row.rival_pid = pid;
    snprintf(lost->rival_name, sizeof lost->rival_name, "%s", name);
}

static uint64_t waited_ns(const ifp_thread *thread)
{
    return thread->runqueue_ns > 0
               ? ifp_gain(thread->detail->losses.runqueue_ns, (uint64_t)thread->runqueue_ns)
               : 0;
}

static uint64_t ran_ns(const ifp_thread *thread)
{
    return ifp_gain(thread->detail->losses.cpu_ns, thread->cpu_ns);
}

/* Its part of the time since the look before. */
static ifp_stretch stretch_of(const look *at, const ifp_thread *thread)
{
    return (ifp_stretch){ifp_later(at->since_ns, thread->start_ns),
                         thread->ended ? thread->seen_ns : at->now_ns};
}

/* Asleep, or in a wait that the kernel will count when it ends. */
static uint64_t absent_ns(const look *at, const ifp_thread *thread)
{
    ifp_stretch own = stretch_of(at, thread);
    return ifp_gain(own.start_ns + ran_ns(thread) + waited_ns(thread), own.end_ns);
}

/* A wait that held our own reading, and was about as long as our work, was for us. */
static bool was_for_us(const look *at, ifp_stretch wait)
{
    return wait.start_ns <= at->since_ns && at->since_ns < wait.end_ns &&
           wait.end_ns - wait.start_ns <= at->recorder_ns + at->recorder_ns / 2;
}

static void add_waits(const look *at, const ifp_thread *thread, bool one_by_one)
{
    const ifp_thread_losses *own = &thread->detail->losses;
    uint64_t rest_ns = waited_ns(thread);
    for (size_t i = 0;
         one_by_one && own->wait_count <= IFP_COUNT(own->waits) && i < own->wait_count; i++) {
        ifp_stretch wait = own->waits[i];
        uint64_t ns = wait.end_ns - wait.start_ns;
        loss *added = add_loss(at, thread->process, thread, IFP_CAUSE_PREEMPTED, wait, ns);
        if (added && was_for_us(at, wait))
            set_rival(added, getpid(), "inferprof",
                      (double)at->recorder_ns / (double)(at->now_ns - at->since_ns));
        rest_ns = ifp_gain(ns, rest_ns);
    }
    ifp_stretch when = stretch_of(at, thread);
    when.start_ns -= ifp_earlier(rest_ns, own->absent_ns);
    add_loss(at, thread->process, thread, IFP_CAUSE_PREEMPTED, when, rest_ns);
}

static int longest_first(const void *left, const void *right)
{
    const loss *a = left, *b = right;
    return (a->lost_ns < b->lost_ns) - (a->lost_ns > b->lost_ns);
}

static void sort_losses(const look *at)
{
    if (at->all->count > at->first)
        qsort(at->all->unsaved + at->first, at->all->count - at->first, sizeof(loss),
              longest_first);
}

/* What the process's groups have gained since they were last read, summed over the CPUs. */
static uint64_t read_throttling(ifp_disturbances *all, const char *root, int pid, uint64_t now_ns)
{
    ifp_throttling groups[8];
    size_t count = ifp_throttling_read(root, pid, groups, IFP_COUNT(groups));
    double total_s = count > 0 ? 0 : NAN;
    for (size_t i = 0; i < count; i++)
        total_s += groups[i].throttled_s;
    all->throttling_ns = now_ns;
    if (isnan(total_s))
        return 0;
    double gain_s = total_s - (isnan(all->throttled_s) ? 0 : all->throttled_s);
    all->throttled_s = total_s;
    return gain_s > 0 ? (uint64_t)(fmin(gain_s, IFP_PROFILE_MAX_SECONDS) * 1e9) : 0;
}

/*
 * To a thread, a quota is a wait like any other, so the group's throttled time goes to the longest
 * waits. Threads that share a CPU were all stopped by its throttling.
 */
static void tell_throttling(const look *at, const ifp_process *process, double threads_per_cpu)
{
    ifp_disturbances *all = at->all;
    bool is_due =
        !isnan(all->throttled_s) && at->now_ns >= all->throttling_ns + THROTTLING_INTERVAL_NS;
    uint64_t gain_ns = all->count > at->first || is_due
                           ? read_throttling(all, at->root, process->pid, at->now_ns)
                           : 0;
    uint64_t left_ns = gain_ns + all->unexplained_ns;
    sort_losses(at);
    for (size_t i = at->first; i < all->count; i++) {
        loss *wait = &all->unsaved[i];
        uint64_t ns = (uint64_t)((double)wait->lost_ns / threads_per_cpu);
        if (left_ns > ns / 2) {
            wait->row.cause = IFP_CAUSE_THROTTLED;
            set_rival(wait, IFP_UNKNOWN, "", NAN);
            left_ns = ifp_gain(ns, left_ns);
        }
    }
    all->unexplained_ns = ifp_earlier(left_ns, gain_ns);
}

/* The cgroup of a thread that has ended may be unreadable. */
static bool is_better_witness(const ifp_thread *thread, const ifp_thread *other)
{
    return thread->ended == other->ended ? thread->cpu_ns > other->cpu_ns : other->ended;
}

static void look_at_waits(const look *at)
{
    const ifp_tasks *tasks = at->tasks;
    const ifp_thread *busiest = NULL;
    size_t waits = 0, waiters = 0;
    ifp_cpuset cpus = {0};
    for (size_t i = 0; i < tasks->active_count; i++) {
        const ifp_thread *thread = tasks->active[i];
        waits += thread->detail->losses.wait_count;
        if (!busiest || is_better_witness(thread, busiest))
            busiest = thread;
        if ((double)waited_ns(thread) >= LEAST_SHARE * (double)(at->now_ns - at->since_ns)) {
            waiters++;
            ifp_cpuset_add(&cpus, (size_t)thread->cpu);
        }
    }
    for (size_t i = 0; i < tasks->active_count; i++)
        add_waits(at, tasks->active[i], waits <= MOST_PER_LOOK);
    if (busiest)
        tell_throttling(at, busiest->process,
                        fmax(1, (double)waiters / fmax(1, (double)ifp_cpuset_count(&cpus))));
}

/* The time off their CPUs of the threads that had major faults. */
static uint64_t faulting_ns(const look *at, const ifp_process *process)
{
    uint64_t sum_ns = 0;
    for (size_t i = 0; i < at->tasks->active_count; i++) {
        ifp_thread *thread = at->tasks->active[i];
        ifp_thread_losses *own = &thread->detail->losses;
        char text[4096];
        ifp_task_stat stat;
        if (thread->process != process || ran_ns(thread) == 0 ||
            !ifp_parse_stat(ifp_file_start(text, sizeof text, "%s/proc/%d/task/%d/stat", at->root,
                                           process->pid, thread->tid),
                            &stat))
            continue;
        sum_ns += stat.major_faults > own->major_faults ? absent_ns(at, thread) : 0;
        own->major_faults = stat.major_faults;
    }
    return sum_ns;
}

static void look_at_faults(const look *at, ifp_process *process)
{
    ifp_fault_totals now = process->faults, before = process->noted_faults;
    process->noted_faults = now;
    uint64_t major = ifp_gain(before.major, now.major), minor = ifp_gain(before.minor, now.minor);
    uint64_t lost_ns = ifp_gain(before.system_ns, now.system_ns);
    if (major > 0)
        lost_ns += faulting_ns(at, process);
    ifp_stretch when = {ifp_later(at->since_ns, process->start_ns), at->now_ns};
    lost_ns = ifp_earlier(ifp_earlier(lost_ns, ifp_gain(when.start_ns, when.end_ns)),
                          major * MAJOR_FAULT_NS + minor * MINOR_FAULT_NS);
    loss *added = add_loss(at, process, NULL, IFP_CAUSE_PAGE_FAULTS, when, lost_ns);
    if (added) {
        added->row.major_faults = (int64_t)major;
        added->row.minor_faults = (int64_t)minor;
    }
}

static void read_steal(ifp_disturbances *all, const char *root, uint64_t now_ns)
{
    ifp_cpu_ticks *latest = all->earlier_ticks;
    all->earlier_ticks = all->ticks;
    all->ticks = latest;
    ifp_read_cpu_ticks(root, latest);
    all->ticks_ns = now_ns;
    for (size_t cpu = 0; cpu < IFP_MAX_CPUS && !all->has_steal; cpu++)
        all->has_steal = latest[cpu].steal > 0;
}

/* A CPU's loss is that of a thread which had it most of the time. One tick may be rounding. */
static void look_at_steal(const look *at)
{
    ifp_disturbances *all = at->all;
    bool follows = all->ticks_ns == at->since_ns;
    if (all->has_steal || at->now_ns >= all->ticks_ns + STEAL_INTERVAL_NS)
        read_steal(all, at->root, at->now_ns);
    for (size_t i = 0; follows && all->has_steal && i < at->tasks->active_count; i++) {
        const ifp_thread *thread = at->tasks->active[i];
        if (thread->cpu < 0 || thread->cpu >= IFP_MAX_CPUS ||
            all->earlier_ticks[thread->cpu].all == 0)
            continue;
        uint64_t ns = ifp_stat_ticks_to_ns(
            ifp_gain(all->earlier_ticks[thread->cpu].steal + 1, all->ticks[thread->cpu].steal));
        uint64_t length_ns = at->now_ns - at->since_ns;
        if (ran_ns(thread) > 0 && 2 * ran_ns(thread) + ns >= length_ns)
            add_loss(at, thread->process, thread, IFP_CAUSE_HYPERVISOR,
                     (ifp_stretch){at->since_ns, at->now_ns}, ifp_earlier(ns, length_ns));
    }
}

static void note_totals(const look *at, ifp_thread *thread)
{
    ifp_thread_losses *own = &thread->detail->losses;
    own->absent_ns = absent_ns(at, thread) + (ran_ns(thread) == 0 ? own->absent_ns : 0);
    own->runqueue_ns += waited_ns(thread);
    own->cpu_ns = thread->cpu_ns;
    own->wait_count = 0;
}

void ifp_disturbances_start(ifp_disturbances *all, const ifp_recording *recording)
{
    const ifp_rank *rank = recording->options->rank;
    size_t share = rank && rank->count > 0 ? JOB_ROWS / (size_t)rank->count : SIZE_MAX;
    size_t limit = ifp_max_size(ifp_min_size(share, IFP_MAX_DISTURBANCES), LEAST_ROWS);
    if (!ifp_row_places_open(&all->places, limit) ||
        !(all->earlier_ticks = calloc(IFP_MAX_CPUS, sizeof *all->ticks)) ||
        !(all->ticks = calloc(IFP_MAX_CPUS, sizeof *all->ticks)))
        return;
    all->looked_ns = recording->now_ns;
    all->throttled_s = NAN;
    read_steal(all, recording->root, all->looked_ns);
    read_throttling(all, recording->root, recording->tasks->processes[0]->pid, all->looked_ns);
}

void ifp_disturbances_look(ifp_disturbances *all, const ifp_recording *recording)
{
    if (!all->ticks || recording->reading_ns <= all->looked_ns ||
        (recording->reading_ns < all->next_look_ns && !recording->run.complete))
        return;
    /* A quota stops us too, perhaps as we read, and then the totals hold that stop already. So they
     * count as of the reading's end. */
    uint64_t now_ns = recording->now_ns;
    ifp_tasks *tasks = recording->tasks;
    uint64_t before_ns = ifp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    look at = {
        all,       recording->root, tasks, all->looked_ns, now_ns, before_ns - all->recorder_ns,
        all->count};
    look_at_waits(&at);
    look_at_steal(&at);
    for (size_t i = 0; i < tasks->active_count; i++)
        look_at_faults(&at, tasks->active[i]->process);
    for (size_t i = 0; i < tasks->active_count; i++)
        note_totals(&at, tasks->active[i]);
    sort_losses(&at);
    all->count = ifp_min_size(all->count, at.first + MOST_PER_LOOK);
    all->looked_ns = now_ns;
    all->recorder_ns = before_ns;
    uint64_t cost_ns = ifp_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    all->next_look_ns = ifp_later(all->next_look_ns, ifp_gain(LOOK_SAVINGS_NS, now_ns)) +
                        (uint64_t)((double)cost_ns / LOOK_CPU_SHARE);
}

void ifp_disturbances_blame(ifp_disturbances *all, const ifp_neighbour *rival, ifp_stretch when)
{
    double used_ns = rival->load * (double)(when.end_ns - when.start_ns);
    for (size_t i = 0; i < all->count; i++) {
        loss *lost = &all->unsaved[i];
        if (lost->row.cause == IFP_CAUSE_PREEMPTED && isnan(lost->row.rival_load) &&
            lost->end_ns + SEEKING_NS > when.start_ns && 2 * used_ns >= (double)lost->lost_ns)
            set_rival(lost, rival->is_users_own ? rival->pid : IFP_UNKNOWN,
                      rival->is_users_own ? rival->name : "", rival->load);
    }
}

void ifp_disturbances_put(ifp_disturbances *all, const ifp_recording *recording)
{
    bool has_passes = recording->is_instrumented || recording->run.probes > IFP_PROBES_SAMPLES;
    uint64_t origin_ns = recording->tasks->origin_ns;
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++) {
        const loss *lost = &all->unsaved[i];
        if (!recording->run.complete && lost->end_ns + 3 * SEEKING_NS > recording->now_ns) {
            all->unsaved[kept++] = *lost;
        } else if (has_passes) {
            ifp_disturbance_row row = lost->row;
            row.start_s = ifp_seconds(ifp_gain(origin_ns, lost->start_ns));
            row.end_s = ifp_seconds(ifp_gain(origin_ns, lost->end_ns));
            row.lost_s = ifp_seconds(lost->lost_ns);
            row.rival_name = lost->rival_name[0] ? lost->rival_name : NULL;
            row.id = ifp_row_places_take(&all->places, row.lost_s);
            ifp_profile_writer_put(recording->writer, IFP_ROW_DISTURBANCE, &row);
        }
    }
    all->count = kept;
}

void ifp_disturbances_release(ifp_disturbances *all)
{
    free(all->unsaved);
    free(all->ticks);
    free(all->earlier_ticks);
    ifp_row_places_release(&all->places);
}
