/*
 * A perf map: the lines "START SIZE NAME" in which a runtime names the code that it makes. The file
 * grows as the program runs, and a later line replaces those whose code it overlaps.
 */
#ifndef PROBES_SAMPLES_JIT_PERF_MAP_H
#define PROBES_SAMPLES_JIT_PERF_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PERF_MAP_LINE_BYTES 1024 /* the rest of a longer line is ignored */
#define PERF_MAP_MAX_BYTES 256000000

/** Set `fd`, which it borrows, and `room`, and leave the rest zero. Names stay in the file. */
typedef struct {
    int fd;
    size_t *room; /* for entries; maps may share it */
    void *entries;
    size_t count;
    uint64_t read_bytes;
    bool in_long_line;
    bool is_behind; /* lines are unread, which may replace any entry; so it names nothing */
    bool is_full;   /* and they always will be */
} ifp_perf_map;

/** Reads the lines that are new, or a few megabytes of them. */
void ifp_perf_map_update(ifp_perf_map *map);
void ifp_perf_map_release(ifp_perf_map *map);

typedef struct {
    uint64_t start, end;
    uint32_t offset;  /* of its line */
    int32_t function; /* the caller's, and -1 at first */
    bool keeps_frame; /* likewise the caller's */
} ifp_perf_entry;

/** NULL if there is none. Valid until the next update. */
ifp_perf_entry *ifp_perf_map_find(const ifp_perf_map *map, uint64_t address);

/** What a profile may keep of a line: no regular expression's text, and no URL. */
typedef struct {
    char name[PERF_MAP_LINE_BYTES];
    char file[PERF_MAP_LINE_BYTES]; /* "", or what may be an absolute path: keep it if it exists */
    int64_t line;                   /* -1 if it gives none */
    bool keeps_frame;               /* its runtime is known to leave the frame pointers whole */
} ifp_perf_symbol;

/** False if the line has no harmless name, or is gone from the file. */
bool ifp_perf_map_symbol(const ifp_perf_map *map, const ifp_perf_entry *entry,
                         ifp_perf_symbol *out);

#endif
