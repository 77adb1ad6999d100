/* The small processes that run beside the program. */
#ifndef COLLECTOR_COMPANION_H
#define COLLECTOR_COMPANION_H

/**
 * As fork(). The child has all signals blocked, and takes `name` in place of our name and command
 * line, so that it does not share a `pkill inferprof`.
 */
int ifp_fork_companion(const char *name);

/** Closes every descriptor from `first` on. */
void ifp_close_from(int first);

#endif
