/* What is known of the program's processes and threads. Instants are on CLOCK_MONOTONIC. */
#ifndef PROBES_THREADS_TASKS_H
#define PROBES_THREADS_TASKS_H

#include "procfs.h"
#include "samples/samples.h"

#include <inferprof/cpuset.h>
#include <inferprof/pids.h>
#include <inferprof/profile_writer.h>
#include <inferprof/rank.h>

#define IFP_LONGEST_TICK_NS 10000000 /* of the kernel */
#define IFP_MAX_THREADS 200000       /* over a whole run; later ones are counted and left out */

typedef struct ifp_process ifp_process;

/** A process's CPU time, as the kernel has it and as we have counted it. See totals.h. */
typedef struct {
    uint64_t own_ns, children_ns;               /* the kernel's, at the latest reading */
    uint64_t own_before_ns, children_before_ns; /* the kernel's, from before the run */
    uint64_t own_counted_ns, children_counted_ns;
    uint64_t start_ticks;     /* tell it from a later process of its number; 0 until it is read */
    ifp_process *reaper;      /* whose total its own will join; NULL for an orphan */
    bool is_zombie;           /* so that `own_ns` is final */
    bool is_gone;             /* it has been reaped */
    bool is_closed;           /* gone, and counted as its reaper's */
    bool children_fell_short; /* at the reading before */
} ifp_process_totals;

typedef struct {
    uint64_t major, minor, system_ns;
} ifp_fault_totals;

struct ifp_process {
    int64_t id;
    int pid, parent_pid;
    char name[IFP_NAME_BYTES];
    uint64_t start_ns, end_ns;
    size_t live_threads;
    uint64_t next_maps_ns; /* its mappings are not read again before this */
    bool maps_are_stale;   /* it has closed a library since they were read */
    bool has_had_threads;  /* besides its first, since its latest exec */
    ifp_process_totals totals;
    uint32_t latest_save;
    bool has_paging_account;
    ifp_fault_totals faults, noted_faults; /* at the latest reading, and as for ifp_thread_losses */
    bool launch_is_stale;                  /* `command` and `environment` are to be read again */
    ifp_text command;                      /* a shell line without secrets; empty if unknown */
    ifp_text environment; /* the allowed "NAME=value"s not yet saved, each with its NUL */
    int rank, rank_count; /* in a job; -1 if unknown */
    ifp_text rank_cpus;   /* its mask when its rank was learnt */
};

typedef struct {
    int cpu;
    bool changed; /* since it was last saved */
    uint64_t ns;
    uint64_t unchecked_ns; /* since the thread's total was last compared with the kernel's */
} ifp_cpu_time;

typedef struct {
    char *list;
    uint64_t ns;
} ifp_mask_time;

typedef enum {
    IFP_THREAD_ASLEEP, /* or not known */
    IFP_THREAD_WAITING,
    IFP_THREAD_RUNNING,
} ifp_thread_state;

typedef struct {
    int64_t thread;
    uint64_t start_ns, end_ns;
    uint64_t cpu_ns, spin_ns, runqueue_ns;
    uint64_t lead_ns; /* of `cpu` over the others */
    size_t previous;  /* the thread's slice before, as for `latest_closed` */
    uint32_t turns;   /* on a CPU, since the thread's total was last compared with the kernel's */
    int cpu;
    bool is_kept;
} ifp_slice;

typedef struct {
    ifp_slice open;
    bool changed;                 /* since `open` was last saved */
    size_t latest_closed;         /* its place among the unsaved slices, plus 1; 0 for none */
    uint64_t until_ns;            /* the time before this has been sliced */
    uint64_t cpu_ns, runqueue_ns; /* how much of the thread's totals is in slices */
    uint64_t waiting_spin_ns;     /* not yet in a slice */
    bool is_saved;                /* some slice of it is in the profile */
} ifp_timeline;

typedef struct {
    bool in_kernel;
    size_t depth;
    uint64_t addresses[IFP_MAX_STACK_DEPTH];
} ifp_sampled_stack;

#define IFP_NOTABLE_WAIT_NS 1000000

typedef struct {
    uint64_t start_ns, end_ns;
} ifp_stretch;

/** A thread's totals at the latest look of host/disturbances.h, and what perf has seen since. */
typedef struct {
    uint64_t cpu_ns, runqueue_ns;
    uint64_t absent_ns; /* time just before that look which is in neither */
    int64_t major_faults;
    ifp_stretch waits[8]; /* the first notable ones for a CPU */
    size_t wait_count;    /* of all notable ones */
} ifp_thread_losses;

/** What a thread needs only until it has been saved for the last time. */
typedef struct {
    ifp_timeline timeline;
    uint64_t sampled_ns;     /* the CPU time that samples stand for */
    uint64_t early_ns;       /* how much less that is than a period each */
    uint64_t usual_claim_ns; /* of hidden kernel time, by a sample at a system call */
    ifp_sampled_stack latest, latest_call;
    uint64_t kernel_ns, kernel_read_ns; /* the kernel's total, yet to be compared; when, or 0 */
    uint64_t checked_ns;                /* when the two were last compared */
    uint64_t turns;                     /* on a CPU, since then */
    uint64_t turn_cost_ns;              /* what each of the turns before then was short by */
    uint64_t exit_paid_ns;              /* added to its total for its last moments */
    bool lacks_rounding;                /* it was paid from a total that /proc had rounded down */
    double busy_share;                  /* of the time between the last two polls */
    ifp_thread_losses losses;
} ifp_thread_detail;

typedef struct {
    int64_t id;
    ifp_process *process;
    int tid;
    char name[IFP_NAME_BYTES];
    bool ended;
    bool end_is_known; /* from a record or its own report, rather than by a poll's missing it */
    bool is_final;     /* it has ended, and no more CPU time will come to it */
    bool is_sampled;
    bool has_events;           /* it inherited them while we attached */
    bool may_be_running;       /* it predates the run, and no record has told its state */
    ifp_thread_detail *detail; /* NULL once it is retired */
    uint64_t start_ns;
    uint64_t seen_ns;          /* the last instant at which it is known to have lived */
    uint64_t gone_ns;          /* it cannot have lived past this, as when an exec ended it */
    uint64_t polled_ns;        /* 0 if never */
    uint64_t runqueue_read_ns; /* when the kernel last gave its own figure */
    bool was_missed;           /* a poll found it gone */
    ifp_thread_state state;
    uint64_t state_ns; /* since when; time before this has been counted */
    int cpu;           /* the latest, or -1 */
    uint64_t arrival_ns, longest_stay_ns;
    uint64_t cpu_ns;
    int64_t runqueue_ns, migrations, preemptions; /* each may be IFP_UNKNOWN */
    ifp_task_totals before; /* what the kernel's figures hold that is not this row's */
    bool changed_hands;     /* by an exec, and `before` has yet to allow for that in the counts */
    ifp_task_files files;
    ifp_cpu_time *cpus; /* ascending */
    size_t cpu_count, cpu_capacity;
    ifp_mask_time *masks;
    size_t mask_count, mask_capacity;
} ifp_thread;

/** What goes by a number now, or last did. Each is an id plus 1; 0 for none. */
typedef struct {
    uint32_t thread, process;
    uint32_t listing; /* the latest listing of /proc that held this number */
} ifp_pid_entry;

typedef struct {
    uint64_t origin_ns;
    ifp_thread **threads; /* by id */
    size_t thread_count, thread_capacity;
    ifp_process **processes; /* by id; the first is the program */
    size_t process_count, process_capacity;
    ifp_thread **active; /* those that live, or have ended since the last save */
    size_t active_count, active_capacity;
    ifp_pid_entry *by_pid;    /* [IFP_PID_LIMIT]; only the pages in use are touched */
    uint32_t listings, saves; /* how many there have been */
    int64_t dropped_threads;
    const ifp_rank *own_rank;      /* that every process belongs to, or NULL */
    struct ifp_redactor *redactor; /* of the processes' command lines */
    ifp_samples *samples;          /* NULL if none are wanted */
    uint64_t period_ns;
    bool samples_all;      /* every thread is sampled, as under perf */
    bool kernel_is_hidden; /* no sample is taken while a thread is in the kernel */
    ifp_slice *slices;     /* those closed since the last save */
    size_t slice_count, slice_capacity;
    int64_t slices_opened, dropped_slices;
    int64_t earlier_slices; /* those that were opened by the age `earlier_slices_ns` */
    uint64_t earlier_slices_ns;
    bool is_traced;      /* by perf's records */
    bool is_our_child;   /* the program is */
    uint64_t tick_ns;    /* the most by which the kernel's total for a running thread lags */
    uint64_t orphans_ns; /* the kernel's last totals of processes that are in no other's */
    bool out_of_memory;
    ifp_arena memory;
} ifp_tasks;

/** Start from {0}, and release whatever the outcome. */
ifp_status ifp_tasks_init(ifp_tasks *tasks, ifp_error *err);
void ifp_tasks_release(ifp_tasks *tasks);

/** The latest of that number, even if it has ended; or NULL. */
ifp_thread *ifp_tasks_thread(const ifp_tasks *tasks, int tid);
ifp_process *ifp_tasks_process(const ifp_tasks *tasks, int pid);

/** Adds a thread, and its process unless that is alive. NULL past a limit. */
ifp_thread *ifp_tasks_add(ifp_tasks *tasks, int pid, int tid, uint64_t start_ns);

void ifp_thread_rename(ifp_thread *thread, const char *name);
/** Notes that the thread lived at `ns`. */
void ifp_thread_see(ifp_thread *thread, uint64_t ns);
/** Ends it at the last instant that it was seen. */
void ifp_thread_end(ifp_thread *thread);
/** Frees what an ended thread needed only until it was saved. */
void ifp_thread_retire(ifp_thread *thread);

/** Starts the account of a thread that predates the run. */
void ifp_thread_skip_past(ifp_thread *thread);

/** Counts time on the thread's latest CPU. */
void ifp_thread_add_time(ifp_tasks *tasks, ifp_thread *thread, uint64_t ns);
void ifp_thread_add_mask(ifp_tasks *tasks, ifp_thread *thread, const char *list, uint64_t ns);

static inline uint64_t ifp_later(uint64_t a_ns, uint64_t b_ns)
{
    return a_ns > b_ns ? a_ns : b_ns;
}

static inline uint64_t ifp_earlier(uint64_t a_ns, uint64_t b_ns)
{
    return a_ns < b_ns ? a_ns : b_ns;
}

/** 0 if `to` is the smaller. */
static inline uint64_t ifp_gain(uint64_t from, uint64_t to)
{
    return to > from ? to - from : 0;
}

/** What `part` of `whole` gets of `ns`, and all of it if it is the whole; 0 of nothing. */
static inline uint64_t ifp_share(uint64_t ns, uint64_t part, uint64_t whole)
{
    return part == 0       ? 0
           : part >= whole ? ns
                           : (uint64_t)((double)ns * (double)part / (double)whole);
}

#endif
