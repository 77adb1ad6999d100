#include "switches.h"

#include "sampling.h"
#include "slices.h"

#include <string.h>

typedef struct {
    uint32_t pid, tid;
    uint64_t start, length, file_offset;
    uint32_t major, minor;
    uint64_t inode, inode_generation;
    uint32_t protection, flags;
    char path[];
} mapping_body;

typedef struct {
    ifp_record_stamp stamp;
    uint64_t count;
    uint64_t words[]; /* the chain; then, where the kernel is hidden, an ABI and a register */
} sample_body;

typedef struct {
    uint32_t pid, tid;
    char name[IFP_NAME_BYTES];
} name_body;

static void enter(ifp_tasks *tasks, ifp_thread *thread, ifp_thread_state state, uint64_t ns)
{
    uint64_t passed_ns = ifp_gain(thread->state_ns, ns);
    if (thread->state == IFP_THREAD_RUNNING)
        ifp_thread_add_time(tasks, thread, passed_ns);
    /* A wait that ended before the last poll is already in the kernel's figure. */
    if (thread->state == IFP_THREAD_WAITING && ns > thread->runqueue_read_ns)
        thread->runqueue_ns += (int64_t)passed_ns;
    ifp_thread_losses *losses = &thread->detail->losses;
    if (thread->state == IFP_THREAD_WAITING && passed_ns >= IFP_NOTABLE_WAIT_NS &&
        ++losses->wait_count <= IFP_COUNT(losses->waits))
        losses->waits[losses->wait_count - 1] = (ifp_stretch){thread->state_ns, ns};
    bool ends_turn = thread->state == IFP_THREAD_RUNNING && state != IFP_THREAD_RUNNING;
    thread->state = state;
    thread->state_ns = ns;
    thread->may_be_running = false;
    ifp_thread_see(thread, ns);
    ifp_slices_advance(tasks, thread, ns);
    thread->detail->turns += ends_turn;
    thread->detail->timeline.open.turns += ends_turn;
}

static void arrive(ifp_thread *thread, int cpu, uint64_t ns)
{
    if (thread->cpu >= 0 && thread->cpu != cpu) {
        thread->migrations++;
        thread->longest_stay_ns = ifp_later(thread->longest_stay_ns, ns - thread->arrival_ns);
        thread->arrival_ns = ns;
    }
    thread->cpu = cpu;
}

/*
 * A thread that calls exec outlives the others, and then takes the first thread's number. It goes
 * on in a new row, with the kernel's figures of the old one, whose end no record tells. What a poll
 * found under that number after `ns` was of the heir.
 */
static void take_over(ifp_tasks *tasks, ifp_thread *heir, uint64_t ns)
{
    for (size_t i = 0; i < tasks->active_count; i++) {
        ifp_thread *old = tasks->active[i];
        if (old->process != heir->process || old == heir)
            continue;
        if (!old->ended) {
            enter(tasks, old, IFP_THREAD_ASLEEP, ifp_later(old->state_ns, heir->start_ns));
            ifp_thread_end(old);
            old->is_final = true;
            heir->before = (ifp_task_totals){old->before.cpu_ns + (int64_t)old->cpu_ns,
                                             old->before.runqueue_ns + old->runqueue_ns,
                                             old->before.migrations + old->migrations,
                                             old->before.preemptions + old->preemptions};
        }
        old->gone_ns = ifp_earlier(old->gone_ns, ifp_later(old->state_ns, ns));
        old->seen_ns = ifp_earlier(old->seen_ns, old->gone_ns);
        old->detail->kernel_read_ns = 0;
    }
}

/* The thread that wrote the record. It is new to us if its start was among lost records. */
static ifp_thread *author_of(ifp_tasks *tasks, const ifp_event *event)
{
    ifp_thread *thread = ifp_tasks_thread(tasks, event->tid);
    if (thread && !thread->ended && thread->process->pid == event->pid)
        return thread;
    ifp_thread *added = ifp_tasks_add(tasks, event->pid, event->tid, event->ns);
    if (added && thread && event->tid == event->pid && added->process == thread->process)
        take_over(tasks, added, event->ns);
    return added;
}

/* Every record but an arrival shows that its author is running, whatever we believed. */
static void confirm_running(ifp_tasks *tasks, ifp_thread *thread, const ifp_event *event)
{
    if (thread->state == IFP_THREAD_RUNNING && thread->cpu == event->cpu)
        return;
    if (thread->may_be_running) { /* and has been since the run began */
        thread->cpu = event->cpu;
    } else {
        thread->state_ns = event->ns;
        ifp_slices_advance(tasks, thread, event->ns);
    }
    thread->state = IFP_THREAD_RUNNING;
    arrive(thread, event->cpu, event->ns);
}

static void apply_switch(ifp_tasks *tasks, ifp_thread *thread, const ifp_event *event)
{
    if (event->header.misc & PERF_RECORD_MISC_SWITCH_OUT) {
        bool preempted = event->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        confirm_running(tasks, thread, event);
        thread->preemptions += preempted;
        enter(tasks, thread, preempted ? IFP_THREAD_WAITING : IFP_THREAD_ASLEEP, event->ns);
        return;
    }
    if (thread->state == IFP_THREAD_RUNNING) /* its leaving was lost */
        thread->state = IFP_THREAD_ASLEEP;
    enter(tasks, thread, IFP_THREAD_RUNNING, event->ns);
    arrive(thread, event->cpu, event->ns);
}

static void apply_fork(ifp_tasks *tasks, const ifp_thread *parent, const ifp_event *event)
{
    const ifp_task_body *body = event->body;
    ifp_thread *thread = ifp_tasks_add(tasks, (int)body->pid, (int)body->tid, event->ns);
    if (!thread) {
        tasks->dropped_threads++;
        return;
    }
    thread->state = IFP_THREAD_WAITING;
    if (body->pid == body->tid) {
        thread->process->parent_pid = (int)body->parent_pid;
        if (tasks->samples)
            ifp_samples_fork(tasks->samples, (int)body->parent_pid, (int)body->pid);
    }
    if (parent)
        ifp_thread_rename(thread, parent->name);
}

static void apply_name(ifp_tasks *tasks, ifp_thread *author, const ifp_event *event)
{
    const name_body *body = event->body;
    ifp_thread *named = ifp_tasks_thread(tasks, (int)body->tid);
    if (event->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
        ifp_process *process = author->process;
        /* The first exec, from a thread still without a name, is of the command that we gave. */
        if (author->id != 0 || author->name[0])
            ifp_text_clear(&process->command);
        process->launch_is_stale = true;
        if (process->live_threads > 1) /* the first thread's end was among lost records */
            take_over(tasks, author, event->ns);
        ifp_sampling_restart(tasks, process);
    }
    if (named && !named->ended)
        ifp_thread_rename(named, body->name);
}

static void apply_mapping(ifp_tasks *tasks, const ifp_event *event)
{
    const mapping_body *body = event->body;
    ifp_samples_map(tasks->samples, (int)body->pid,
                    &(ifp_mapping){.start = body->start,
                                   .length = body->length,
                                   .file_offset = body->file_offset,
                                   .inode = body->inode,
                                   .path = strcmp(body->path, "//anon") == 0 ? "" : body->path});
}

static void apply_sample(ifp_tasks *tasks, ifp_thread *thread, const ifp_event *event)
{
    const sample_body *body = event->body;
    size_t markers = body->count > 0 && body->words[0] >= (uint64_t)PERF_CONTEXT_MAX;
    ifp_hit hit = {.ns = event->ns,
                   .cpu_ns = thread->cpu_ns,
                   .in_kernel = (event->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
                                PERF_RECORD_MISC_KERNEL,
                   .stack = body->words + markers,
                   .depth = body->count - markers};
    size_t words = (event->header.size - sizeof event->header - sizeof *body) / sizeof *body->words;
    if (hit.depth > 0 && words == body->count + 2)
        hit.in_kernel |= body->words[words - 1] == hit.stack[0];
    ifp_sampling_add(tasks, thread, &hit);
}

/* What the lost records would have ended is left uncounted, for the next poll to make up. */
static void apply_gap(ifp_tasks *tasks, int cpu)
{
    for (size_t i = 0; i < tasks->active_count; i++) {
        ifp_thread *thread = tasks->active[i];
        if (thread->cpu == cpu || thread->state == IFP_THREAD_WAITING)
            thread->state = IFP_THREAD_ASLEEP;
        thread->may_be_running = false;
    }
}

void ifp_switches_apply(void *context, const ifp_event *event)
{
    ifp_tasks *tasks = context;
    uint32_t type = event->header.type;
    if (event->ns < tasks->origin_ns)
        return;
    if (type == PERF_RECORD_LOST) {
        apply_gap(tasks, event->cpu);
        return;
    }
    if (type == PERF_RECORD_THROTTLE || type == PERF_RECORD_UNTHROTTLE)
        return; /* these can be written while their thread is not running */
    ifp_thread *author = author_of(tasks, event);
    if (type == PERF_RECORD_FORK)
        apply_fork(tasks, author, event);
    if (!author)
        return;
    if (type == PERF_RECORD_SWITCH) {
        apply_switch(tasks, author, event);
        return;
    }
    confirm_running(tasks, author, event);
    enter(tasks, author, IFP_THREAD_RUNNING, event->ns);
    if (type == PERF_RECORD_COMM)
        apply_name(tasks, author, event);
    if (type == PERF_RECORD_MMAP2)
        apply_mapping(tasks, event);
    if (type == PERF_RECORD_SAMPLE)
        apply_sample(tasks, author, event);
    if (type == PERF_RECORD_EXIT) {
        enter(tasks, author, IFP_THREAD_ASLEEP, event->ns);
        author->end_is_known = true;
        ifp_thread_end(author);
    }
}

void ifp_switches_settle(ifp_tasks *tasks, uint64_t ns)
{
    for (size_t i = 0; i < tasks->active_count; i++) {
        ifp_thread *thread = tasks->active[i];
        if (!thread->ended && thread->state == IFP_THREAD_RUNNING)
            enter(tasks, thread, IFP_THREAD_RUNNING, ns);
    }
}
