/* How a library tells its caller about a long job, since libraries never print. */
#ifndef INFERPROF_PROGRESS_H
#define INFERPROF_PROGRESS_H

#include <stdint.h>

typedef struct {
    /* `task` is a phrase such as "downloading config.json". `total_bytes` is 0 while unknown. A
     * task that succeeds ends with one call in which the two counts are equal. */
    void (*update)(void *context, const char *task, uint64_t done_bytes, uint64_t total_bytes);
    void *context;
} ifp_progress;

/** `progress` may be NULL. */
static inline void ifp_progress_update(const ifp_progress *progress, const char *task,
                                       uint64_t done_bytes, uint64_t total_bytes)
{
    if (progress && progress->update)
        progress->update(progress->context, task, done_bytes, total_bytes);
}

#endif
