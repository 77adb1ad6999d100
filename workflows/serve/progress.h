/* A load's progress: one line that is redrawn on a terminal, and a line now and then elsewhere. */
#ifndef WORKFLOWS_SERVE_PROGRESS_H
#define WORKFLOWS_SERVE_PROGRESS_H

#include "client.h"

typedef struct {
    FILE *log; /* may be NULL */
    bool redraws, is_drawn;
    double next_s;
} ifp_load_progress;

ifp_load_progress ifp_load_progress_begin(FILE *log);
/** `last_arrival_s` is when the last request is due. */
void ifp_load_progress_show(ifp_load_progress *progress, const ifp_client *client,
                            const ifp_load_result *result, double last_arrival_s);
void ifp_load_progress_end(const ifp_load_progress *progress);

#endif
