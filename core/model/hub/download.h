/* Resumable, checked downloads. A file has its final name only once it is whole. */
#ifndef MODEL_DOWNLOAD_H
#define MODEL_DOWNLOAD_H

#include <inferprof/progress.h>
#include <inferprof/status.h>

/** Fetches a resource of the hub to `path`. The caller holds the lock on its folder. */
ifp_status ifp_download(const char *resource, const char *path, const ifp_progress *progress,
                        ifp_error *err);

#endif
