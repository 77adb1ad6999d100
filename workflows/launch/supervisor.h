/* A process that runs one program, and leaves nothing of it running, even if we are killed. */
#ifndef WORKFLOWS_LAUNCH_SUPERVISOR_H
#define WORKFLOWS_LAUNCH_SUPERVISOR_H

#include <inferprof/status.h>
#include <stdbool.h>
#include <stddef.h>

/** Set the first fields, and leave the rest zero. The program reads from /dev/null. */
typedef struct {
    const char *const *argv;
    int (*task)(void *context); /* if set, runs in its place, forked, and gives the exit status */
    /* Gets what it prints, as stream 0, and its errors, as 1. False once it wants no more. */
    bool (*take)(void *context, int stream, const char *bytes, size_t length);
    void *context;
    const char *folder; /* NULL for ours */
    /* NAME=value sets, and NAME unsets; NULL after the last. With these the program also gets a
     * session of its own, where it has no terminal to ask questions on. */
    const char *const *variables;

    int pid;      /* it and the program each lead a process group */
    int pipes[3]; /* the two streams, and one for the program's end */
} ifp_supervisor;

/** After success, end with ifp_supervisor_stop(). */
ifp_status ifp_supervisor_start(ifp_supervisor *supervisor, ifp_error *err);

/** Waits for output, which it hands on, or for a signal. True once the program has ended. */
bool ifp_supervisor_follow(const ifp_supervisor *supervisor, double most_s);

/** For a caller that polls by itself: readable once the program has ended. */
int ifp_supervisor_ended_fd(const ifp_supervisor *supervisor);

/**
 * Sends SIGTERM to the program's group. What outlives the program is then not killed at once, but
 * by ifp_supervisor_stop().
 */
void ifp_supervisor_ask_to_end(const ifp_supervisor *supervisor);

/** Waits without handing on output. True once the program and all its descendants have ended. */
bool ifp_supervisor_await_all(const ifp_supervisor *supervisor, double most_s);

/** Kills all that is left, hands on the rest of the output, and gives the program's wait status. */
int ifp_supervisor_stop(const ifp_supervisor *supervisor);

#endif
