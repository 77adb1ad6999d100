/* What else loads the machine during a run: other programs, the hypervisor and the CPU quota. */
#ifndef PROBES_HOST_LOAD_H
#define PROBES_HOST_LOAD_H

#include <inferprof/cpuset.h>
#include <stdint.h>

typedef struct {
    uint64_t busy, steal, all; /* `all` is 0 for a CPU that was not listed */
} ifp_cpu_ticks;

/** Sets the entries of `ticks`, [IFP_MAX_CPUS], for the CPUs that the text of /proc/stat lists. */
void ifp_parse_cpu_ticks(const char *text, ifp_cpu_ticks *ticks);
/** The same for that file under `root`. */
void ifp_read_cpu_ticks(const char *root, ifp_cpu_ticks *ticks);

#endif
