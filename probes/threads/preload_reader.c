#include "preload_reader.h"

#include "maps.h"
#include "polling.h"
#include "preload/preload_ring.h"
#include "preload/variables.h"
#include "sampling.h"
#include "slices.h"

#include <errno.h>
#include <inferprof/checked.h>
#include <inferprof/clock.h>
#include <inferprof/random.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

typedef struct {
    uint64_t place, ticket;
    size_t cell;
} ready_cell;

struct ifp_preload_reader {
    preload_ring *ring;
    ifp_preload_variables library;
    char address[80];
    bool have_come;
    ready_cell ready[PRELOAD_RING_CELLS];
};

/*
 * Newer kernels raise a CPU timer's signal on the way back to user code. Older ones raise it in the
 * tick itself, where it would cut short a poll() or sleep that the thread is just entering.
 */
static bool ticks_interrupt_calls(void)
{
#if defined(__x86_64__)
    const char *first_safe = "5.9";
#else
    const char *first_safe = "5.16";
#endif
    struct utsname names;
    return uname(&names) != 0 || strverscmp(names.release, first_safe) < 0;
}

static ifp_status open_ring(ifp_preload_reader *reader, uint64_t period_ns, ifp_error *err)
{
    struct stat pid_namespace;
    if (stat(PRELOAD_PID_NAMESPACE, &pid_namespace) != 0)
        return ifp_fail_errno(err, IFP_ERR_SYSTEM, "%s", PRELOAD_PID_NAMESPACE);
    int segment = shmget(IPC_PRIVATE, sizeof *reader->ring, IPC_CREAT | 0600);
    if (segment < 0)
        return ifp_fail_errno(err, IFP_ERR_SYSTEM, "cannot make System V shared memory");
    preload_ring *ring = shmat(segment, NULL, 0);
    int cause = errno;
    shmctl(segment, IPC_RMID, NULL); /* Linux still lets others attach, while we do */
    if ((intptr_t)ring == -1)
        return ifp_fail(err, IFP_ERR_SYSTEM, "cannot attach shared memory: %s", strerror(cause));
    reader->ring = ring;
    ring->token = ifp_mix64(ifp_now_ns() ^ (uintptr_t)reader);
    ring->pid_namespace = pid_namespace.st_ino;
    ring->period_ns = period_ns;
    ring->counts_user_time = ticks_interrupt_calls();
    snprintf(reader->address, sizeof reader->address, PRELOAD_VARIABLE "=%d:%" PRIu64, segment,
             ring->token);
    return IFP_OK;
}

ifp_status ifp_preload_reader_open(const char *library_path, const char *program,
                                   uint64_t period_ns, ifp_preload_reader **out,
                                   ifp_sampler_variables *variables, ifp_error *err)
{
    ifp_obstacle obstacle = ifp_obstacle_in_program(program, ifp_own_loader());
    if (obstacle != IFP_OBSTACLE_NONE)
        return ifp_fail(err, IFP_ERR_UNSUPPORTED,
                        "the program is %s, and so cannot load the sampling library",
                        ifp_obstacle_text(obstacle));
    ifp_preload_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return ifp_fail_memory(err);
    ifp_status status =
        ifp_preload_variables_make(library_path, getenv("LD_PRELOAD"), &reader->library, err);
    if (status == IFP_OK)
        status = open_ring(reader, period_ns, err);
    if (status != IFP_OK) {
        ifp_preload_reader_close(reader);
        return status;
    }
    *variables = (ifp_sampler_variables){.preload = reader->library.preload.data,
                                         .sanitizer = reader->library.sanitizer.data,
                                         .ring = reader->address};
    *out = reader;
    return IFP_OK;
}

void ifp_preload_reader_close(ifp_preload_reader *reader)
{
    if (!reader)
        return;
    if (reader->ring)
        shmdt(reader->ring);
    ifp_preload_variables_release(&reader->library);
    free(reader);
}

bool ifp_preload_reader_has_read(const ifp_preload_reader *reader)
{
    return reader->have_come;
}

int64_t ifp_preload_reader_lost(const ifp_preload_reader *reader)
{
    return (int64_t)(__atomic_load_n(&reader->ring->dropped, __ATOMIC_RELAXED) & INT64_MAX);
}

void ifp_preload_reader_describe(const ifp_preload_reader *reader, ifp_text *note)
{
    for (size_t i = IFP_OBSTACLE_NONE + 1; i < IFP_OBSTACLE_COUNT; i++) {
        uint64_t count = __atomic_load_n(&reader->ring->left_out[i], __ATOMIC_RELAXED);
        if (count > 0)
            ifp_text_printf(note, " %" PRIu64 " %s %s, and so not sampled.", count,
                            count == 1 ? "program was" : "programs were", ifp_obstacle_text(i));
    }
    if (reader->have_come && ticks_interrupt_calls())
        ifp_text_puts(note, " On this kernel a timer could interrupt system calls, so only user "
                            "code was sampled, and time in the kernel counts as the code near it.");
}

/* A poll may have found the thread already, and may even have found it gone. */
static ifp_thread *sender_of(ifp_tasks *tasks, const preload_message *message)
{
    ifp_thread *thread = ifp_tasks_thread(tasks, message->tid);
    bool is_known = thread && thread->detail && thread->process->pid == message->pid;
    if (message->kind > MESSAGE_THREAD)
        return is_known ? thread : NULL;
    uint64_t start_ns = ifp_later(ifp_earlier(message->start.ns, message->ns), tasks->origin_ns);
    /* /proc rounds a start down to 10 ms. */
    if (is_known && message->kind == MESSAGE_THREAD && !thread->is_sampled)
        ifp_slices_move_start(tasks, thread, start_ns);
    /* Only an exec starts a thread that has reported before; otherwise its number is used again. */
    if (is_known && (!thread->is_sampled || message->kind == MESSAGE_EXEC))
        return thread;
    thread = ifp_tasks_add(tasks, message->pid, message->tid, start_ns);
    if (!thread) {
        tasks->dropped_threads++;
        return NULL;
    }
    thread->runqueue_ns = thread->migrations = thread->preemptions = IFP_UNKNOWN;
    if (thread->process->parent_pid == IFP_UNKNOWN)
        thread->process->parent_pid = message->start.parent_pid;
    tasks->by_pid[message->pid].listing =
        tasks->listings; /* or the next listing would add it again */
    return thread;
}

static void apply_to_process(ifp_tasks *tasks, preload_message *message)
{
    ifp_process *process = ifp_tasks_process(tasks, message->pid);
    ifp_mapping mapping;
    if (!process)
        return;
    if (message->kind == MESSAGE_MAPPING) {
        message->line[sizeof message->line - 1] = '\0';
        if (ifp_parse_mapping(message->line, &mapping))
            ifp_samples_map(tasks->samples, message->pid, &mapping);
        return;
    }
    process->maps_are_stale = message->kind == MESSAGE_UNLOAD;
    process->next_maps_ns = 0;
    if (message->kind == MESSAGE_MAPPINGS)
        ifp_samples_forget(tasks->samples, message->pid);
}

/* The program can write anything here, so nothing is taken on trust. */
static void apply(ifp_tasks *tasks, preload_message *message)
{
    if (message->kind >= MESSAGE_UNLOAD) {
        apply_to_process(tasks, message);
        return;
    }
    ifp_thread *thread = message->kind >= 0 ? sender_of(tasks, message) : NULL;
    if (!thread)
        return;
    ifp_task_totals totals = {message->cpu_ns, -1, -1, -1};
    if (message->kind == MESSAGE_END) {
        totals = (ifp_task_totals){message->cpu_ns, message->end.runqueue_ns,
                                   message->end.migrations, message->end.preemptions};
        thread->end_is_known = true;
        if (message->end.name[0])
            ifp_thread_rename(thread, message->end.name);
    }
    if (message->kind == MESSAGE_EXEC && message->ns >= thread->seen_ns)
        ifp_poll_check_heir(tasks, thread, message->cpu_ns, message->start.process_cpu_ns);
    int cpu = message->cpu >= 0 && message->cpu < IFP_MAX_CPUS ? message->cpu : thread->cpu;
    uint64_t cpu_ns = ifp_poll_take_report(tasks, thread, cpu, totals, message->ns);

    if (message->kind == MESSAGE_EXEC) {
        ifp_sampling_restart(tasks, thread->process);
        thread->process->launch_is_stale = true;
    } else if (message->kind == MESSAGE_FORK) {
        const ifp_process *parent = ifp_tasks_process(tasks, message->start.parent_pid);
        thread->process->maps_are_stale = parent && parent->maps_are_stale;
        ifp_samples_fork(tasks->samples, message->start.parent_pid, message->pid);
    } else if (message->kind == MESSAGE_SAMPLE) {
        ifp_sampling_add(
            tasks, thread,
            &(ifp_hit){.ns = message->ns,
                       .cpu_ns = cpu_ns,
                       .in_kernel = message->sample.follows_call,
                       .stack = message->sample.stack,
                       .depth = ifp_min_size(message->sample.depth, PRELOAD_STACK_DEPTH)});
    }
    thread->is_sampled |= message->kind != MESSAGE_END;
}

static int compare_places(const void *a, const void *b)
{
    const ready_cell *first = a;
    const ready_cell *second = b;
    if (first->place != second->place)
        return first->place > second->place ? 1 : -1;
    return (first->ticket > second->ticket) - (first->ticket < second->ticket);
}

/* A message from before the search began finds all that it depends on ready too. Later ones wait.
 */
void ifp_preload_reader_read(ifp_preload_reader *reader, ifp_tasks *tasks)
{
    preload_ring *ring = reader->ring;
    uint64_t until_ns = ifp_now_ns();
    size_t count = 0;
    for (size_t cell = 0; (cell = preload_ring_find(ring, cell)) < PRELOAD_RING_CELLS; cell++) {
        const preload_message *message = &ring->messages[cell];
        if (message->ns <= until_ns)
            reader->ready[count++] = (ready_cell){message->place, message->ticket, cell};
    }
    qsort(reader->ready, count, sizeof *reader->ready, compare_places);
    for (size_t i = 0; i < count; i++) {
        preload_message message = preload_ring_receive(ring, reader->ready[i].cell);
        message.ns = ifp_earlier(message.ns, until_ns);
        apply(tasks, &message);
    }
    reader->have_come |= count > 0;
}
