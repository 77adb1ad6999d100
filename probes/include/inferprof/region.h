/*
 * Marks a program's own phases and kernels for `inferprof record` (docs/api.md). Call these from
 * any thread, but not from a signal handler. They need no set-up, never fail, and do nothing
 * without a recorder. A call that does not fit is counted, and reported in the profile.
 */
#ifndef INFERPROF_REGION_H
#define INFERPROF_REGION_H

#include <inferprof/error.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    /* Such as "load", "prefill" or "decode". A process is in one phase at a time. Beginning the
     * same one again within 0.1 s adds a pass to it, and the gap counts as part of that pass. */
    IFP_REGION_PHASE,
    /* Work of the calling thread. Kernels nest, and an outer one's time leaves out the inner. */
    IFP_REGION_KERNEL,
} ifp_region_kind;

#define IFP_REGION_NO_LAYER (-1)

typedef struct {
    uint64_t tokens;     /* of a phase's pass */
    uint64_t bytes, ops; /* that this thread read and computed in a kernel; a multiply-add is two */
} ifp_region_work;

/** The first 63 bytes of `name` are copied. A phase's `layer` is ignored. */
IFP_API void ifp_region_begin(ifp_region_kind kind, const char *name, int layer);

/** Ends this thread's innermost kernel of that name, or else the phase. `work` may be NULL. */
IFP_API void ifp_region_end(const char *name, const ifp_region_work *work);

#ifdef __cplusplus
}
#endif

#endif
