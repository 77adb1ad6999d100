/* Processes by their numbers: what /proc says of them, and waiting for a child. */
#ifndef INFERPROF_PIDS_H
#define INFERPROF_PIDS_H

#include <inferprof/status.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define IFP_PID_LIMIT 4194304 /* Linux's own */

/** Calls `visit` for each entry that is a number below that. A folder that cannot be opened has
 * none. */
void ifp_visit_pids(const char *path, void (*visit)(void *context, int pid), void *context);

#define IFP_NAME_BYTES 16 /* of a thread's name, with its NUL */

/** A thread's or a process's "stat" file. Times are in the ticks of sysconf(_SC_CLK_TCK). */
typedef struct {
    char name[IFP_NAME_BYTES];
    bool is_zombie, has_terminal;
    int parent_pid;
    int cpu;                          /* where it last ran */
    int64_t threads;                  /* in its process */
    uint64_t cpu_ticks, system_ticks; /* the first includes the second */
    uint64_t children_ticks; /* of the children that its process has waited for, and theirs */
    uint64_t start_ticks;    /* since boot */
    int64_t major_faults, minor_faults, resident_pages; /* -1 if unreadable */
} ifp_task_stat;

/** Each is false if there is no such text, as when the thread is gone. */
bool ifp_parse_stat(const char *text, ifp_task_stat *out);
bool ifp_task_read_stat_once(int pid, int tid, ifp_task_stat *out);

/** The folder of the running program, without a last slash. */
ifp_status ifp_program_folder(char folder[PATH_MAX], ifp_error *err);

/** Waits for this child to end, whatever signals come. Its wait status; 0 if there is no such
 * child. */
int ifp_reap(int pid);

#endif
