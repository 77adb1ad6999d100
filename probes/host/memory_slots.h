/* The firmware's list of memory modules, of which udev keeps a copy that anyone may read. */
#ifndef PROBES_HOST_MEMORY_SLOTS_H
#define PROBES_HOST_MEMORY_SLOTS_H

#include <inferprof/profile.h>

#define IFP_MAX_MEMORY_SLOTS 512

typedef struct {
    ifp_memory_slot_row *rows;
    size_t count;
} ifp_memory_slots;

/**
 * From the entry of the device dmi:id, which is cut up, and may be NULL. No label or serial number
 * is kept: the only text is a type such as "DDR5".
 */
ifp_memory_slots ifp_parse_memory_slots(char *database, ifp_arena *memory);

#endif
