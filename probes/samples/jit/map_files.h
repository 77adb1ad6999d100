/* Finds each process's perf map, /tmp/perf-PID.map as that process sees it, and follows it. */
#ifndef PROBES_SAMPLES_JIT_MAP_FILES_H
#define PROBES_SAMPLES_JIT_MAP_FILES_H

#include "perf_map.h"

#define PERF_MAP_MAX_ENTRIES 200000 /* of all the processes together */

/** Start from {0}, and do not move it. */
typedef struct {
    struct map_file *files;
    size_t count, capacity;
    size_t room;
    const char *problem; /* the latest reason why a map that exists gave no names */
} ifp_map_files;

/** The process's map, as it was a millisecond ago at most; NULL if it has none. Valid until the
 * next call. */
const ifp_perf_map *ifp_map_files_get(ifp_map_files *all, int pid);
void ifp_map_files_forget(ifp_map_files *all, int pid);
void ifp_map_files_release(ifp_map_files *all);

#endif
