/* Option structs that start with their own `size`, so that later versions can add fields. */
#ifndef INFERPROF_SIZED_H
#define INFERPROF_SIZED_H

#include <inferprof/status.h>
#include <stddef.h>

/**
 * Copies a caller's struct into ours. Fields past the caller's size become zero, which must be
 * their default. A larger struct is taken if all that we do not know of it is zero. `type` names
 * it in the error.
 */
ifp_status ifp_sized_read(const void *given, const char *type, void *out, size_t out_bytes,
                          ifp_error *err);

#endif
