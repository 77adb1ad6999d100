/* Processes by their numbers: listing those of /proc or /proc/PID/task, and waiting for a child. */
#ifndef INFERPROF_PIDS_H
#define INFERPROF_PIDS_H

#include <dirent.h>

#define IFP_PID_LIMIT 4194304 /* Linux's own */

/** The folder's next entry that is a number, below IFP_PID_LIMIT; 0 at the end. */
int ifp_next_pid(DIR *folder);

/** Calls `visit` for each of those. A folder that cannot be opened has none. */
void ifp_visit_pids(const char *path, void (*visit)(void *context, int pid), void *context);

/** Waits for this child to end, whatever signals come. Its wait status; 0 if there is no such
 * child. */
int ifp_reap(int pid);

#endif
