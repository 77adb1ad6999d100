/* The counts that inherited counters leave behind as each thread ends. */
#ifndef PROBES_COUNTERS_EXITS_H
#define PROBES_COUNTERS_EXITS_H

#include "events.h"

typedef struct {
    struct perf_event_mmap_page *control; /* NULL when closed; the records follow */
    size_t page_bytes, ring_bytes;
    uint64_t earlier_head; /* as of the last drain */
} exit_ring;

typedef struct {
    uint32_t pid, tid;
    term_reading reading;
} exit_record;

/** False to see the record again at the next drain. */
typedef bool exit_handler(void *context, const exit_record *record);

/** For a term that is inherited, and bound to a CPU. The ring may get less than `most_bytes`. */
void ifp_exits_open(int counter_fd, size_t most_bytes, exit_ring *out);
void ifp_exits_close(exit_ring *ring);

/** A record gets no further chance after its second drain, or a `final` one. */
void ifp_exits_drain(exit_ring *ring, bool final, exit_handler *handle, void *context);

#endif
