/* The back end's module, which is loaded once and stays. */
#ifndef RUNTIME_GPU_MODULE_H
#define RUNTIME_GPU_MODULE_H

#include <inferprof/gpu_info.h>

/** Fails unless the back end works and has this GPU. */
ifp_status ifp_backend_for(unsigned gpu_index, const ifp_backend **out, ifp_error *err);

/** Refuses, by name, what the model has and the back end lacks. */
ifp_status ifp_backend_accept(const ifp_backend *backend, const ifp_model_info *info,
                              ifp_error *err);

#endif
