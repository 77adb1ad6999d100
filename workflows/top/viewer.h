/* Shows frame after frame of a profile, until somebody has had enough. */
#ifndef WORKFLOWS_TOP_VIEWER_H
#define WORKFLOWS_TOP_VIEWER_H

#include <inferprof/top.h>
#include <signal.h>

typedef struct {
    const char *path;
    int ended_fd;          /* of our own recording: readable once that has ended. Else -1 */
    const char *quit_help; /* what the key q does */
    const volatile sig_atomic_t *stop_count; /* it returns once a signal has made this 1 or more */
} ifp_viewed;

/** A profile of our own that cannot be read is no failure: the view says so, and goes on. */
ifp_status ifp_view_live(const ifp_top_options *options, ifp_viewed viewed, ifp_error *err);

#endif
