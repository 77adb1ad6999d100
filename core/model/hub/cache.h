/* The folder where downloads and converted copies stay. Several processes may share it. */
#ifndef MODEL_CACHE_H
#define MODEL_CACHE_H

#include "path.h"

#include <inferprof/progress.h>

/** The path of `name` in one `area` of the cache. Nothing is created. */
ifp_status ifp_cache_path(const char *area, const char *name, ifp_path *path, ifp_error *err);

/** Makes the folder and waits to be its only writer. Closing *lock ends that. */
ifp_status ifp_cache_lock(const char *folder, const ifp_progress *progress, int *lock,
                          ifp_error *err);

#endif
