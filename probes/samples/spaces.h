/* The executable mappings of each living process. */
#ifndef PROBES_SAMPLES_SPACES_H
#define PROBES_SAMPLES_SPACES_H

#include "index.h"

typedef struct {
    uint64_t start, end, file_offset;
    int32_t module;
} code_region;

/** Start from {0}. Past a limit, or out of memory, mappings are left unknown. */
typedef struct {
    struct address_space *spaces; /* by pid */
    size_t count, capacity;
    size_t region_count; /* of them all */
} address_spaces;

void ifp_spaces_map(address_spaces *all, int pid, code_region added);
void ifp_spaces_fork(address_spaces *all, int parent_pid, int pid);
void ifp_spaces_forget(address_spaces *all, int pid);
/** NULL if no mapping holds the address. Valid until the next change. */
const code_region *ifp_spaces_find(const address_spaces *all, int pid, uint64_t address);
void ifp_spaces_release(address_spaces *all);

#endif
