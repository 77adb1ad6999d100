#include "load.h"

#include "disturbances.h"

#include <inferprof/clock.h>
#include <inferprof/limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MAX_STAT_BYTES (16 << 20)
#define CHECK_INTERVAL_NS 250000000
#define PUT_CPU_SHARE 0.001
#define LEAST_LISTING_INTERVAL_NS 2000000000 /* while a neighbour is known */
#define LISTING_CPU_SHARE 0.0005
#define LISTING_SAVINGS_NS 30000000000 /* over which that share may be saved up for bursts */
#define LEAST_LOAD 0.15                /* in CPUs: of our waiting, and of others' running */

typedef struct {
    const char *root;
    uint64_t start_ns, recorder_start_ns, helper_ns;
    ifp_cpu_ticks *first, *latest; /* [IFP_MAX_CPUS] each */
    ifp_throttling groups[8];      /* at the start */
    size_t group_count;
    ifp_throttling gain; /* since then, of the group that was throttled most */
    uint64_t next_put_ns, next_listing_ns, latest_listing_ns;
    uint64_t checked_ns, checked_wait_ns; /* the latest look at our threads' waits */
    ifp_neighbours neighbours;
    ifp_disturbances disturbances;
} ifp_load;

/* The columns of a CPU's line. Guests' time, which follows, is also in the first two. */
enum {
    USER,
    NICE,
    SYSTEM,
    IDLE,
    IO_WAIT,
    INTERRUPTS,
    SOFT_INTERRUPTS,
    STEAL,
    COLUMN_COUNT
};

static void parse_cpu_line(const char *line, ifp_cpu_ticks *ticks)
{
    char *end;
    unsigned long cpu = strtoul(line, &end, 10);
    uint64_t columns[COLUMN_COUNT];
    uint64_t all = 0;
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        end += strspn(end, " ");
        if (*end < '0' || *end > '9')
            return;
        columns[i] = strtoull(end, &end, 10);
        if (__builtin_add_overflow(all, columns[i], &all))
            return;
    }
    if (cpu < IFP_MAX_CPUS)
        ticks[cpu] = (ifp_cpu_ticks){all - columns[IDLE] - columns[IO_WAIT] - columns[STEAL],
                                     columns[STEAL], all};
}

void ifp_parse_cpu_ticks(const char *text, ifp_cpu_ticks *ticks)
{
    for (const char *line = text; (line = strstr(line, "\ncpu"));) {
        line += strlen("\ncpu");
        if (*line >= '0' && *line <= '9')
            parse_cpu_line(line, ticks);
    }
}

void ifp_read_cpu_ticks(const char *root, ifp_cpu_ticks *ticks)
{
    char path[PATH_MAX];
    ifp_text content = {0};
    snprintf(path, sizeof path, "%s/proc/stat", root);
    if (ifp_file_read(path, MAX_STAT_BYTES, &content, NULL) == IFP_OK)
        ifp_parse_cpu_ticks(ifp_text_string(&content), ticks);
    ifp_text_release(&content);
}

static uint64_t recorder_ns(void)
{
    return ifp_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

/* Once the helper has gone, its last known time stands. */
static uint64_t helper_ns(ifp_load *load)
{
    int pid = load->neighbours.helper_pid;
    int64_t used_ns = pid > 0 ? ifp_process_read_cpu_ns(pid) : -1;
    if (used_ns >= 0)
        load->helper_ns = (uint64_t)used_ns;
    return load->helper_ns;
}

/* What is unreadable stays unknown. */
static void start_load(void *state, ifp_recording *recording)
{
    ifp_load *load = state;
    load->first = calloc((size_t)2 * IFP_MAX_CPUS, sizeof *load->first);
    if (!load->first)
        return;
    load->latest = load->first + IFP_MAX_CPUS;
    load->root = recording->root;
    load->neighbours.helper_pid = recording->options->helper_pid;
    load->start_ns = load->checked_ns = recording->now_ns;
    load->next_put_ns = load->start_ns + CHECK_INTERVAL_NS;
    load->recorder_start_ns = recorder_ns() + helper_ns(load);
    load->group_count = ifp_throttling_read(load->root, recording->options->pid, load->groups,
                                            IFP_COUNT(load->groups));
    load->gain = (ifp_throttling){NAN, NAN, NAN};
    ifp_read_cpu_ticks(load->root, load->first);
    ifp_disturbances_start(&load->disturbances, recording);
}

/* Some sandboxes list CPUs whose counts never move. */
static bool was_counted(const ifp_load *load, size_t cpu)
{
    return load->first[cpu].all > 0 && load->latest[cpu].all > load->first[cpu].all;
}

static uint64_t busy_ns(const ifp_load *load, size_t cpu)
{
    return ifp_stat_ticks_to_ns(ifp_gain(load->first[cpu].busy, load->latest[cpu].busy));
}

typedef struct {
    uint64_t cpu_ns, wait_ns;
    ifp_cpuset cpus;
} own_use;

static own_use sum_own_use(const ifp_tasks *tasks)
{
    own_use own = {0};
    for (size_t i = 0; i < tasks->thread_count; i++) {
        const ifp_thread *thread = tasks->threads[i];
        own.cpu_ns += thread->cpu_ns;
        own.wait_ns += thread->runqueue_ns > 0 ? (uint64_t)thread->runqueue_ns : 0;
        ifp_cpuset_add(&own.cpus, (size_t)thread->cpu); /* all that a retired thread keeps */
        for (size_t j = 0; j < thread->cpu_count; j++)
            ifp_cpuset_add(&own.cpus, (size_t)thread->cpus[j].cpu);
    }
    return own;
}

static bool others_ran(ifp_load *load, const own_use *own, uint64_t interval_ns)
{
    ifp_read_cpu_ticks(load->root, load->latest);
    uint64_t all_ns = 0;
    for (int cpu = -1; (cpu = ifp_cpuset_next(&own->cpus, cpu)) >= 0;)
        all_ns += was_counted(load, (size_t)cpu) ? busy_ns(load, (size_t)cpu) : 0;
    return (double)ifp_gain(own->cpu_ns, all_ns) >= LEAST_LOAD * (double)interval_ns;
}

static void judge_neighbours(ifp_load *load, const own_use *own, uint64_t now_ns)
{
    ifp_stretch when = {load->neighbours.listed_ns, now_ns};
    ifp_neighbour heaviest;
    if (ifp_neighbours_judge(&load->neighbours, load->root, &own->cpus, now_ns, &heaviest))
        ifp_disturbances_blame(&load->disturbances, &heaviest, when);
}

/* Reads no file unless our threads are waiting for CPUs. */
static void seek_neighbours(ifp_load *load, const ifp_recording *recording)
{
    uint64_t now_ns = recording->reading_ns;
    uint64_t interval_ns = ifp_gain(load->checked_ns, now_ns);
    bool has_suspects = load->neighbours.suspect_count > 0;
    if (!load->first || interval_ns < CHECK_INTERVAL_NS ||
        (!has_suspects && now_ns < load->next_listing_ns))
        return;
    uint64_t before_ns = recorder_ns();
    own_use own = sum_own_use(recording->tasks);
    bool waited =
        (double)ifp_gain(load->checked_wait_ns, own.wait_ns) >= LEAST_LOAD * (double)interval_ns;
    if (has_suspects)
        judge_neighbours(load, &own, now_ns);
    bool is_due = load->neighbours.suspect_count == 0 ||
                  now_ns >= load->latest_listing_ns + LEAST_LISTING_INTERVAL_NS;
    if (!waited) {
        load->neighbours.suspect_count = 0;
    } else if (is_due && now_ns >= load->next_listing_ns && others_ran(load, &own, interval_ns)) {
        ifp_neighbours_list(&load->neighbours, load->root, recording->tasks, now_ns);
        load->latest_listing_ns = now_ns;
    }
    load->checked_ns = now_ns;
    load->checked_wait_ns = own.wait_ns;
    /* The more this cost, the longer until the next time. */
    uint64_t affordable_ns = (uint64_t)((double)(recorder_ns() - before_ns) / LISTING_CPU_SHARE);
    load->next_listing_ns =
        ifp_later(load->next_listing_ns, ifp_gain(LISTING_SAVINGS_NS, now_ns)) + affordable_ns;
}

static void poll_load(void *state, ifp_recording *recording)
{
    ifp_load *load = state;
    ifp_disturbances_look(&load->disturbances, recording);
    seek_neighbours(load, recording);
}

/* No poll follows the last reading. */
static void finish_load(void *state, ifp_recording *recording)
{
    if (recording->run.complete)
        ifp_disturbances_look(&((ifp_load *)state)->disturbances, recording);
}

static int64_t count_or_unknown(double count)
{
    return count >= 0 && count < 0x1p62 ? (int64_t)count : IFP_UNKNOWN;
}

/* Once the process has gone, the last known gain stands. */
static void read_throttling(ifp_load *load, int pid)
{
    ifp_throttling now[IFP_COUNT(load->groups)];
    if (load->group_count == 0 ||
        ifp_throttling_read(load->root, pid, now, IFP_COUNT(now)) != load->group_count)
        return;
    double most = -1;
    for (size_t i = 0; i < load->group_count; i++) {
        const ifp_throttling *first = &load->groups[i];
        double throttled = now[i].throttled_periods - first->throttled_periods;
        if (!(throttled > most))
            continue;
        most = throttled;
        load->gain = (ifp_throttling){now[i].periods - first->periods, throttled,
                                      now[i].throttled_s - first->throttled_s};
    }
}

static void put_cpus(ifp_load *load, ifp_profile_writer *writer)
{
    ifp_read_cpu_ticks(load->root, load->latest);
    for (size_t cpu = 0; cpu < IFP_MAX_CPUS; cpu++) {
        if (!was_counted(load, cpu))
            continue;
        uint64_t steal = ifp_gain(load->first[cpu].steal, load->latest[cpu].steal);
        ifp_cpu_load_row row = {.cpu = (int64_t)cpu,
                                .busy_s = ifp_seconds(busy_ns(load, cpu)),
                                .steal_s = ifp_seconds(ifp_stat_ticks_to_ns(steal))};
        ifp_profile_writer_put(writer, IFP_ROW_CPU_LOAD, &row);
    }
}

static void put_load(void *state, ifp_recording *recording)
{
    ifp_load *load = state;
    uint64_t now_ns = recording->now_ns;
    bool final = recording->run.complete;
    if (final && load->neighbours.suspect_count > 0) {
        own_use own = sum_own_use(recording->tasks);
        judge_neighbours(load, &own, now_ns);
    }
    ifp_disturbances_put(&load->disturbances, recording);
    if (!load->first || (!final && now_ns < load->next_put_ns))
        return;
    uint64_t before_ns = recorder_ns();
    read_throttling(load, recording->options->pid);
    ifp_node_load_row row = {
        .time_s = ifp_seconds(ifp_gain(load->start_ns, now_ns)),
        .recorder_s = ifp_seconds(recorder_ns() + helper_ns(load) - load->recorder_start_ns),
        .periods = count_or_unknown(load->gain.periods),
        .throttled_periods = count_or_unknown(load->gain.throttled_periods),
        .throttled_s = load->gain.throttled_s};
    ifp_profile_writer_put(recording->writer, IFP_ROW_NODE_LOAD, &row);
    put_cpus(load, recording->writer);
    ifp_neighbours_put(&load->neighbours, recording->writer);
    load->next_put_ns = now_ns + (uint64_t)((double)(recorder_ns() - before_ns) / PUT_CPU_SHARE);
}

static void close_load(void *state)
{
    ifp_load *load = state;
    free(load->first);
    ifp_neighbours_release(&load->neighbours);
    ifp_disturbances_release(&load->disturbances);
}

const ifp_recorder_probe ifp_load_probe = {
    .state_bytes = sizeof(ifp_load),
    .on[IFP_ON_START] = start_load,
    .on[IFP_ON_POLL] = poll_load,
    .on[IFP_BEFORE_SAVE] = finish_load,
    .on[IFP_ON_SAVE] = put_load,
    .close = close_load,
};
