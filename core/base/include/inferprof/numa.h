/* Whether the place of memory can matter on this machine. */
#ifndef INFERPROF_NUMA_H
#define INFERPROF_NUMA_H

#include <stdbool.h>

/** Reads one small file. False if the kernel does not say. */
bool ifp_has_several_numa_nodes(void);

#endif
