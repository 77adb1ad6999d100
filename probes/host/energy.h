/* The energy of the processors and the memory, from powercap or else hwmon. */
#ifndef PROBES_HOST_ENERGY_H
#define PROBES_HOST_ENERGY_H

#include <stdint.h>

/** 1 if we may read the counter of every package, 0 if not, and IFP_UNKNOWN if there are none. */
int64_t ifp_energy_readable(const char *root);

#endif
