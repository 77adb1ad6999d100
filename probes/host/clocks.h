/* Each CPU's frequency while our threads keep it busy, and the policy that sets it (cpufreq). */
#ifndef PROBES_HOST_CLOCKS_H
#define PROBES_HOST_CLOCKS_H

#include <inferprof/profile.h>

/** A row without readings, whose texts are in `memory`. False if Linux sets no frequency. */
bool ifp_read_clock_policy(const char *root, int cpu, ifp_arena *memory, ifp_cpu_clock_row *out);

#endif
