/* A model's shapes and types, kept for planning KV caches after the model has been closed. */
#ifndef RUNTIME_GPU_OUTLINE_H
#define RUNTIME_GPU_OUTLINE_H

#include <inferprof/memory.h>
#include <inferprof/model.h>

/** *out lives in `memory`, and has no names and no vocabulary. */
ifp_status ifp_outline_model(const ifp_model_info *info, ifp_arena *memory, ifp_model_info *out,
                             ifp_error *err);

#endif
