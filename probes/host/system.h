/* How Linux is set up: huge pages, NUMA balancing, swap, memory modules, and what can be read. */
#ifndef PROBES_HOST_SYSTEM_H
#define PROBES_HOST_SYSTEM_H

#include <inferprof/profile.h>

/** Fills the tables of a machine's survey from the files under `root`. */
void ifp_survey_system(const char *root, ifp_profile *profile);

#endif
