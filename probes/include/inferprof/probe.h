/*
 * Kernel probes, inside the measured process. They add up a team's spans in memory that the
 * recorder shares, so what was measured survives a crash of this process.
 *
 * Call everything but ifp_probe_join() from the team's thread 0. No call fails: what does not fit
 * is counted, and reported in the profile. Every function accepts a NULL probe and does nothing.
 */
#ifndef INFERPROF_PROBE_H
#define INFERPROF_PROBE_H

#include <inferprof/kernel_kind.h>
#include <inferprof/observer.h>
#include <inferprof/status.h>
#include <stddef.h>

typedef struct ifp_probe ifp_probe;

typedef struct {
    unsigned number; /* as the process counts its GPUs */
    char bus_id[32], name[96];
    double bytes_per_s;
} ifp_probe_gpu;

typedef struct {
    unsigned threads;
    unsigned layers;
    const char *const *kernel_names; /* indexed by ifp_span.kernel; copied */
    const ifp_kernel_kind
        *kernel_kinds; /* likewise; without them, the names are all that is known */
    unsigned kernel_count;
    /* PAPI events to count in each kernel, with commas between; NULL for none. The observer then
     * makes a system call for each of them in every span. */
    const char *events;
    unsigned partial_threads; /* that take part in partial steps; 0 if there are none */
    /* A process may have several probes, one for each replica of the engine. */
    unsigned replica, job_replicas;    /* its number, and how many the job has; 0 for only one */
    unsigned process_replicas;         /* that share this process's room for a timeline; 0 for 1 */
    const ifp_probe_gpu *gpu;          /* that this replica runs on; may be NULL */
    const struct ifp_model_row *model; /* that this process runs; copied; may be NULL */
    /* It times another program's graphs from outside. Spans then need not tell `spin` and
     * `arrived_last`: the first is unknown, and the member that waited least came last. */
    bool watches_graphs;
    unsigned experts; /* the most that a layer has; with over 4096, routing is not recorded */
} ifp_probe_options;

/**
 * Connects to the recorder that watches this process. Without one the probe works the same, at
 * the same cost, and nobody reads it. Close it after the team has emitted its last span; a phase
 * that is still open then ends at its last event. The limits are 1024 threads, 1024 layers and 64
 * kernels, whose names must differ.
 */
ifp_status ifp_probe_open(const ifp_probe_options *options, ifp_probe **out, ifp_error *err);
void ifp_probe_close(ifp_probe *probe);

/**
 * Has the recorder read every thread's totals now, and waits for that: a second at most. The system
 * forgets them when a thread ends, so call it last, while the team's threads still live.
 */
void ifp_probe_await_reading(const ifp_probe *probe);

/** The engine's hook. It takes no lock, allocates nothing and, without events, makes no system
 * call. */
const ifp_observer *ifp_probe_observer(ifp_probe *probe);

/**
 * Each team member calls this once, itself, before its first span and best before the timed work:
 * it takes the page faults of the member's memory. `requested_cpus` may be NULL. If another thread
 * takes the member's place and joins, the profile names the first of them that the collector saw.
 */
void ifp_probe_join(ifp_probe *probe, unsigned member, const char *requested_cpus);

/** Saves a line of the run's configuration; `scope` is such as "engine". Skips NULL values. */
void ifp_probe_setting(ifp_probe *probe, const char *scope, const char *key, const char *value);

/*
 * Phases follow one another, and hold passes. Each call takes its instant in ifp_ticks(). All spans
 * of a step belong to the phase and pass that were open when thread 0 reported its own, though
 * another thread may report later. Phases and passes are recorded whether or not the observer is in
 * use; a step is reported by all who take part or by none: `threads`, or in a partial step the
 * first `partial_threads`. Beginning a phase ends the one before.
 */
void ifp_probe_phase_begin(ifp_probe *probe, const char *name, uint64_t ticks);
void ifp_probe_phase_end(ifp_probe *probe, uint64_t ticks);
/**
 * Labels the phases that begin from now on, as a benchmark does for each row of its table. The
 * counts are those of each sequence in that row.
 */
void ifp_probe_section(ifp_probe *probe, const char *label, size_t prompt_tokens,
                       size_t generated_tokens);
/** Ends a pass, which began at the end of the one before or with the phase. */
void ifp_probe_pass_end(ifp_probe *probe, uint64_t tokens, uint64_t ticks);

#endif
