#include "rows.h"

#include "sampling.h"
#include "slices.h"

#include <inferprof/ceilings.h>
#include <inferprof/clock.h>
#include <inferprof/limits.h>
#include <inferprof/topology.h>
#include <math.h>
#include <string.h>
#include <sys/utsname.h>

static const char *or_unknown(const char *text)
{
    return text && *text ? text : NULL;
}

static int64_t widest_vector_bits(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return 512;
    return __builtin_cpu_supports("avx2") ? 256 : 128;
#else
    return IFP_UNKNOWN;
#endif
}

ifp_node_row ifp_describe_node(ifp_arena *memory)
{
    ifp_node_row row = {.cpu_quota = ifp_limits_read("").cpu_quota,
                        .memory_bytes = IFP_UNKNOWN,
                        .vector_bits = widest_vector_bits()};
    struct utsname names;
    if (uname(&names) == 0) {
        row.host = ifp_arena_strdup(memory, names.nodename);
        row.system =
            ifp_arena_printf(memory, "%s %s %s", names.sysname, names.release, names.machine);
    }
    ifp_cpuset mask;
    ifp_text allowed = {0};
    if (ifp_cpuset_of_thread(0, &mask, NULL) == IFP_OK)
        ifp_cpuset_format(&mask, &allowed);
    row.allowed_cpus = or_unknown(ifp_arena_keep(memory, &allowed));
    ifp_topology *machine = NULL;
    if (ifp_topology_load(&machine, NULL) == IFP_OK) {
        row.cpu_model = machine->cpu_model ? ifp_arena_strdup(memory, machine->cpu_model) : NULL;
        row.topology_xml = machine->xml ? ifp_arena_strdup(memory, machine->xml) : NULL;
        row.memory_bytes = machine->memory_bytes ? (int64_t)machine->memory_bytes : IFP_UNKNOWN;
    }
    ifp_topology_free(machine);
    return row;
}

/* A process that runs already may have pinned its first thread, so that mask is not its limit. */
static void take_limits(ifp_node_row *row, const char *root, int pid, ifp_arena *memory)
{
    ifp_cpuset cpus = {0}, ours = {0};
    if (!ifp_cgroup_cpus_read(root, pid, &cpus)) {
        ifp_cpuset_of_thread(pid, &cpus, NULL);
        ifp_cpuset_of_thread(0, &ours, NULL);
        ifp_cpuset_add_all(&cpus, &ours);
    }
    ifp_text allowed = {0};
    ifp_cpuset_format(&cpus, &allowed);
    row->allowed_cpus = or_unknown(ifp_arena_keep(memory, &allowed));
    row->cpu_quota = ifp_cpu_quota_read(root, pid);
}

void ifp_put_node(const ifp_recording *recording)
{
    ifp_profile_writer *writer = recording->writer;
    ifp_node_row row;
    ifp_profile known = {.nodes = {&row, 1}};
    row = ifp_describe_node(&known.memory);
    int pid = recording->options->pid;
    if (pid)
        take_limits(&row, recording->root, pid, &known.memory);
    ifp_profile_writer_put(writer, IFP_ROW_NODE, &row);
    if (recording->options->rank) {
        ifp_ceilings_recall_widest(&known);
    } else if (!ifp_ceilings_recall(&known) && pid && !isnan(row.cpu_quota)) {
        row.cpu_quota = NAN; /* the host's serve, since the analysis applies the quota to them */
        ifp_ceilings_recall(&known);
    }
    for (size_t i = 0; i < known.ceilings.count; i++)
        ifp_profile_writer_put(writer, IFP_ROW_CEILING, &known.ceilings.rows[i]);
    ifp_arena_release(&known.memory);
}

static double since_origin(const ifp_tasks *tasks, uint64_t ns)
{
    return ifp_seconds(ifp_gain(tasks->origin_ns, ns));
}

/* A process that was too short to be read belongs to its parent's rank. */
static int rank_of(const ifp_tasks *tasks, ifp_process *process)
{
    const ifp_process *parent = ifp_tasks_process(tasks, process->parent_pid);
    if (process->rank < 0 && parent)
        process->rank = parent->rank;
    return tasks->own_rank ? tasks->own_rank->number : process->rank;
}

static void put_process(const ifp_tasks *tasks, ifp_process *process, const ifp_run_row *run,
                        ifp_profile_writer *writer)
{
    ifp_process_row row = {.id = process->id,
                           .pid = process->pid,
                           .parent_pid = process->parent_pid,
                           .name = or_unknown(process->name),
                           .command = or_unknown(process->command.data),
                           .start_s = since_origin(tasks, process->start_ns),
                           .end_s = since_origin(tasks, process->end_ns),
                           .rank = rank_of(tasks, process)};
    ifp_profile_writer_put_process(writer, row, run->command);
    for (size_t at = 0; at < process->environment.length;) {
        char *value = process->environment.data + at;
        at += strlen(value) + 1;
        const char *key = strsep(&value, "=");
        ifp_profile_writer_put(
            writer, IFP_ROW_SETTING,
            &(ifp_setting_row){
                .process = process->id, .scope = "environment", .key = key, .value = value});
    }
    ifp_text_release(&process->environment);
    if (process->live_threads == 0 && (process->totals.is_zombie || process->totals.is_closed))
        ifp_text_release(&process->command);
}

static const char *longest_mask(const ifp_thread *thread)
{
    const ifp_mask_time *longest = NULL;
    for (size_t i = 0; i < thread->mask_count; i++)
        if (!longest || thread->masks[i].ns > longest->ns)
            longest = &thread->masks[i];
    return longest ? longest->list : NULL;
}

static void put_thread(const ifp_tasks *tasks, ifp_thread *thread, ifp_profile_writer *writer)
{
    /* The kernel's totals and our instants come from different clocks, read a moment apart. The
     * parts of a thread's life must not come to more than the whole. */
    double life_s = ifp_seconds(thread->seen_ns - thread->start_ns);
    double cpu_s = fmin(ifp_seconds(thread->cpu_ns), life_s);
    double runqueue_s = fmin(ifp_seconds((uint64_t)thread->runqueue_ns), life_s - cpu_s);
    uint64_t stay_ns =
        ifp_later(thread->longest_stay_ns, ifp_gain(thread->arrival_ns, thread->seen_ns));
    bool measured = thread->cpu >= 0;
    ifp_thread_row row = {
        .id = thread->id,
        .process = thread->process->id,
        .tid = thread->tid,
        .name = or_unknown(thread->name),
        .start_s = since_origin(tasks, thread->start_ns),
        .end_s = since_origin(tasks, thread->seen_ns),
        .cpu_s = measured ? cpu_s : NAN,
        .runqueue_s = measured && thread->runqueue_ns >= 0 ? runqueue_s : NAN,
        .max_same_cpu_s = measured ? ifp_seconds(stay_ns) : NAN,
        .migrations = measured ? thread->migrations : IFP_UNKNOWN,
        .preemptions = measured ? thread->preemptions : IFP_UNKNOWN,
        .allowed_cpus = longest_mask(thread),
    };
    ifp_profile_writer_put(writer, IFP_ROW_THREAD, &row);
    for (size_t i = 0; i < thread->cpu_count; i++) {
        ifp_cpu_time *time = &thread->cpus[i];
        if (time->changed)
            ifp_profile_writer_put(writer, IFP_ROW_THREAD_CPU,
                                   &(ifp_thread_cpu_row){.thread = thread->id,
                                                         .cpu = time->cpu,
                                                         .time_s = ifp_seconds(time->ns)});
        time->changed = false;
    }
}

static void put_omission(const ifp_tasks *tasks, ifp_profile_writer *writer)
{
    ifp_omission_row row = {
        .subject = "threads",
        .kept = IFP_MAX_THREADS,
        .dropped = tasks->dropped_threads ? tasks->dropped_threads : IFP_UNKNOWN,
        .rule = "The threads that started first are kept.",
    };
    ifp_profile_writer_put(writer, IFP_ROW_OMISSION, &row);
}

static void forget_if_ended(ifp_tasks *tasks, const ifp_process *process)
{
    if (tasks->samples && process->live_threads == 0 &&
        ifp_tasks_process(tasks, process->pid) == process)
        ifp_samples_forget(tasks->samples, process->pid);
}

void ifp_put_tasks(ifp_tasks *tasks, const ifp_run_row *run, ifp_profile_writer *writer)
{
    for (size_t i = 0; i < tasks->active_count; i++) {
        ifp_thread *thread = tasks->active[i];
        if (thread->ended || run->complete) {
            ifp_slices_advance(tasks, thread, thread->seen_ns);
            ifp_sampling_settle(tasks, thread);
        }
    }
    ifp_put_slices(tasks, writer);
    tasks->saves++;
    size_t kept = 0;
    for (size_t i = 0; i < tasks->active_count; i++) {
        ifp_thread *thread = tasks->active[i];
        if (thread->process->latest_save != tasks->saves) {
            put_process(tasks, thread->process, run, writer);
            forget_if_ended(tasks, thread->process);
        }
        thread->process->latest_save = tasks->saves;
        put_thread(tasks, thread, writer);
        if (thread->is_final)
            ifp_thread_retire(thread);
        else
            tasks->active[kept++] = thread;
    }
    tasks->active_count = kept;
    if (tasks->thread_count == IFP_MAX_THREADS)
        put_omission(tasks, writer);
    if (tasks->samples)
        ifp_samples_flush(tasks->samples, run->complete, writer);
}
