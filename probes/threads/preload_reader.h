/* The recorder's side of the preloaded library: sets it up, and reads what it sends. */
#ifndef PROBES_THREADS_PRELOAD_READER_H
#define PROBES_THREADS_PRELOAD_READER_H

#include "tasks.h"

typedef struct ifp_preload_reader ifp_preload_reader;

/** For the program's environment. Each is "NAME=value". */
typedef struct {
    const char *preload, *sanitizer, *ring;
} ifp_sampler_variables;

/**
 * Fails if the program could not load the library. The strings of `variables` live until
 * ifp_preload_reader_close().
 */
ifp_status ifp_preload_reader_open(const char *library_path, const char *program,
                                   uint64_t period_ns, ifp_preload_reader **out,
                                   ifp_sampler_variables *variables, ifp_error *err);
void ifp_preload_reader_close(ifp_preload_reader *reader);

/** Applies all that were sent until now. A thread's end is left for a poll to confirm. */
void ifp_preload_reader_read(ifp_preload_reader *reader, ifp_tasks *tasks);

/** Whether any process has loaded the library. */
bool ifp_preload_reader_has_read(const ifp_preload_reader *reader);
int64_t ifp_preload_reader_lost(const ifp_preload_reader *reader);
/** Appends sentences on what the library left unsampled, and why. */
void ifp_preload_reader_describe(const ifp_preload_reader *reader, ifp_text *note);

#endif
