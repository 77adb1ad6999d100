/* Whether a placement took effect, from looks at a trial's threads in /proc. */
#ifndef TUNE_WATCH_H
#define TUNE_WATCH_H

#include <inferprof/plan.h>

/** What the threads that worked since the last look had in common. */
typedef struct {
    unsigned working;
    unsigned pinned; /* those with a mask of one CPU */
    ifp_cpuset cpus; /* their masks, and the CPUs that they last ran on */
} ifp_look;

/** Start from {.placement = ...}, and end with ifp_watch_release(). */
typedef struct {
    const ifp_placement *placement;
    bool is_server; /* so the threads that carry its answers, and work a little, do not count */
    struct ifp_watched_thread *threads;
    size_t thread_count, thread_capacity;
    unsigned looks;                             /* in which something worked */
    unsigned too_many, outside, crowded, loose; /* looks that showed this */
    unsigned most_working;
    unsigned created_threads; /* all that were seen, but for each process's first */
} ifp_watch;

/** Looks at the descendants of `supervisor` that are in our session, and notes what it saw. */
void ifp_watch_look(ifp_watch *watch, int supervisor);
void ifp_watch_note(ifp_watch *watch, const ifp_look *look);

typedef struct {
    int placed;             /* 1, 0, or -1 if too little work was seen */
    bool wrong_count;       /* of threads */
    bool has_other_threads; /* a pinned team of several was not all that it created */
    char text[128];
} ifp_placement_check;

ifp_placement_check ifp_watch_judge(const ifp_watch *watch);
void ifp_watch_release(ifp_watch *watch);

#endif
