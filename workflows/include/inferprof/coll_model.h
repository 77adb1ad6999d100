/* The few figures of a model that an estimate of tensor parallelism needs. */
#ifndef INFERPROF_COLL_MODEL_H
#define INFERPROF_COLL_MODEL_H

#include <inferprof/profile.h>
#include <inferprof/progress.h>

/**
 * `spec` is what -m takes, or a shape's name such as llama-3.1-70b. No weights are read. The name
 * in *out lies in `memory`. `progress`, for a download, may be NULL.
 */
ifp_status ifp_coll_describe_model(const char *spec, const ifp_progress *progress,
                                   ifp_arena *memory, ifp_coll_model_row *out, ifp_error *err);

#endif
