/* Whether the place of memory can matter on this machine. */
#ifndef INFERPROF_NUMA_H
#define INFERPROF_NUMA_H

#include <stdbool.h>
#include <stddef.h>

/** A page lies on one node as a whole, and ifp_pages_alloc() asks for pages of this size. */
#define IFP_HUGE_PAGE_BYTES ((size_t)2 << 20)

/** Reads one small file. False if the kernel does not say. */
bool ifp_has_several_numa_nodes(void);

#endif
