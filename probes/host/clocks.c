#include "clocks.h"

#include "system_files.h"
#include "threads/recording.h"

#include <inferprof/clock.h>
#include <math.h>
#include <stdlib.h>

#define FOLDER_FORMAT "%s/sys/devices/system/cpu/cpu%d/cpufreq"
#define LEAST_INTERVAL_NS 250000000
#define PUT_INTERVAL_NS 10000000000
/* Older kernels sleep for 10 ms over a reading, so a round is cut short, and the next waits. */
#define ROUND_BUDGET_NS 2000000
#define PAUSE_PER_COST 1000
#define LONGEST_PAUSE_NS 20000000000 /* as the cost may be that of a stall of ours */
#define LEAST_BUSY_SHARE 0.5

typedef struct {
    ifp_cpu_clock_row row;
    uint64_t read_ns;
    bool was_seen, has_policy, changed;
} cpu_account;

typedef struct {
    cpu_account *cpus; /* by number */
    size_t cpu_capacity;
    size_t next_thread;
    uint64_t next_round_ns, next_put_ns;
    ifp_arena texts;
} clocks;

static double read_hz(const char *folder, const char *name)
{
    int64_t khz = ifp_read_amount(folder, name);
    return khz > 0 ? 1e3 * (double)khz : NAN;
}

bool ifp_read_clock_policy(const char *root, int cpu, ifp_arena *memory, ifp_cpu_clock_row *out)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, FOLDER_FORMAT, root, cpu);
    const char *governor = ifp_read_word(memory, folder, "scaling_governor");
    if (!governor)
        return false;
    *out = (ifp_cpu_clock_row){
        .cpu = cpu,
        .driver = ifp_read_word(memory, folder, "scaling_driver"),
        .governor = governor,
        .preference = ifp_read_word(memory, folder, "energy_performance_preference"),
        .top_hz = read_hz(folder, "cpuinfo_max_freq"),
        .readings = IFP_UNKNOWN,
        .mean_hz = NAN,
        .least_hz = NAN,
    };
    return true;
}

/* The first file is the hardware's own account. The second may be only what Linux asked for. */
static void read_frequency(const char *root, cpu_account *cpu)
{
    ifp_cpu_clock_row *row = &cpu->row;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, FOLDER_FORMAT, root, (int)row->cpu);
    double hz = read_hz(folder, "cpuinfo_avg_freq");
    if (isnan(hz))
        hz = read_hz(folder, "scaling_cur_freq");
    if (isnan(hz))
        return;
    row->readings = row->readings > 0 ? row->readings + 1 : 1;
    row->mean_hz =
        row->readings > 1 ? row->mean_hz + (hz - row->mean_hz) / (double)row->readings : hz;
    row->least_hz = fmin(row->least_hz, hz);
    cpu->changed = true;
}

/* Perf's records tell the state; the other collectors know only how much it ran of late. */
static bool is_busy(const ifp_tasks *tasks, const ifp_thread *thread)
{
    if (thread->ended)
        return false;
    return tasks->is_traced ? thread->state != IFP_THREAD_ASLEEP
                            : thread->detail && thread->detail->busy_share >= LEAST_BUSY_SHARE;
}

static void visit(clocks *all, const ifp_recording *recording, const ifp_thread *thread)
{
    if (thread->cpu < 0 || !ifp_array_reserve(&all->cpus, &all->cpu_capacity,
                                              (size_t)thread->cpu + 1, sizeof *all->cpus))
        return;
    cpu_account *cpu = &all->cpus[thread->cpu];
    if (!cpu->was_seen)
        cpu->changed = cpu->has_policy =
            ifp_read_clock_policy(recording->root, thread->cpu, &all->texts, &cpu->row);
    cpu->was_seen = true;
    if (cpu->has_policy && cpu->read_ns != recording->now_ns && is_busy(recording->tasks, thread)) {
        cpu->read_ns = recording->now_ns;
        read_frequency(recording->root, cpu);
    }
}

/* Goes on where the last round ran out of time. */
static void poll_clocks(void *state, ifp_recording *recording)
{
    clocks *all = state;
    const ifp_tasks *tasks = recording->tasks;
    if (recording->now_ns < all->next_round_ns)
        return;
    uint64_t start_ns = ifp_now_ns(), cost_ns = 0;
    for (size_t i = 0; i < tasks->active_count && cost_ns < ROUND_BUDGET_NS; i++) {
        visit(all, recording, tasks->active[all->next_thread++ % tasks->active_count]);
        cost_ns = ifp_now_ns() - start_ns;
    }
    all->next_round_ns =
        recording->now_ns +
        ifp_earlier(ifp_later(LEAST_INTERVAL_NS, cost_ns * PAUSE_PER_COST), LONGEST_PAUSE_NS);
}

/* A run too short for any round still gets the policy of its first thread's CPU. */
static void put_clocks(void *state, ifp_recording *recording)
{
    clocks *all = state;
    if (recording->now_ns < all->next_put_ns && !recording->run.complete)
        return;
    if (!all->cpus && recording->run.complete && recording->tasks->thread_count > 0)
        visit(all, recording, recording->tasks->threads[0]);
    if (all->cpus)
        all->next_put_ns = recording->now_ns + PUT_INTERVAL_NS;
    for (size_t i = 0; all->cpus && i < all->cpu_capacity; i++) {
        if (all->cpus[i].changed)
            ifp_profile_writer_put(recording->writer, IFP_ROW_CPU_CLOCK, &all->cpus[i].row);
        all->cpus[i].changed = false;
    }
}

static void close_clocks(void *state)
{
    clocks *all = state;
    free(all->cpus);
    ifp_arena_release(&all->texts);
}

const ifp_recorder_probe ifp_clocks_probe = {
    .state_bytes = sizeof(clocks),
    .on[IFP_ON_POLL] = poll_clocks,
    .on[IFP_ON_SAVE] = put_clocks,
    .close = close_clocks,
};
