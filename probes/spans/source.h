/*
 * One probe's memory as the recorder reads it. The other process may write anything there at any
 * time, so every index is read once and bounded, and text is copied before use.
 */
#ifndef PROBES_SPANS_SOURCE_H
#define PROBES_SPANS_SOURCE_H

#include "layout.h"
#include "receiver.h"

#include <inferprof/clock.h>

typedef enum {
    OMITTED_PROBES,
    OMITTED_SETTINGS,
    OMITTED_WORKERS,
    OMITTED_PHASES,
    OMITTED_KERNELS,
    OMITTED_PASSES,
    OMITTED_SPANS,
    OMITTED_REGIONS,
    OMITTED_OPERATORS,
    OMITTED_KIND_COUNT,
} omission_kind;

typedef struct {
    uint64_t kept, dropped;
} omission_tally;

/** What one call of ifp_receiver_flush() gives to all sources. */
typedef struct {
    ifp_profile_writer *writer;
    const ifp_receiver_names *names;
    bool final;
    ifp_clock_pair anchor;
    double tick_s;
    double latency_tick_s; /* never changes, as bins' edges are keys; 0 while it is not known */
    int64_t next_phase_id;
    size_t kernel_rows_left;
} source_flush;

/** How much of a phase is in the profile. */
typedef struct {
    int64_t id;
    bool has_row;
    shared_phase saved;                 /* as of the last flush */
    uint64_t unfinished;                /* ticks of a pass that was under way then */
    uint64_t passes_before, end_before; /* as of the flush before that */
    uint64_t saved_passes;              /* of its first ones */
    uint64_t first_later,
        next_later;        /* the numbers of the later ones that this flush and the next begin at */
    uint64_t later_passes; /* that are in the profile */
    bool keeps_little;     /* of those */
    uint64_t binned_passes;
    /* Kernel rows are saved in sweeps over the team, and a sweep may take several flushes. */
    size_t sweep_member;
    uint64_t sweep_step; /* how far the team had come when the last sweep began */
    bool sweep_exact;    /* nothing could change any more by then */
    bool released;       /* all is saved but the timeline */
    /* How much is in the buckets. */
    shared_cell *counted_cells; /* [threads][kernels] */
    shared_operator_sums *counted_operators;
    size_t operator_capacity;
    uint64_t counted_step;
    bool is_counted; /* all of it */
} source_phase;

typedef struct {
    uint64_t saved_calls;
    uint64_t calls, work, bytes, ops; /* that are in the buckets */
} region_totals;

/* The last steps, whose longest work the team had not yet looked for when it stopped. */
typedef struct {
    struct {
        shared_step step;
        size_t member; /* whose work was the longest */
        size_t last;   /* who came last, where the spans do not say; else SIZE_MAX */
    } entries[SHARED_RING_STEPS];
    size_t count;
} step_tail;

typedef struct {
    shared_layout layout;
    int pid;
    int64_t process;
    char kernel_names[SHARED_MAX_KERNELS][SHARED_KERNEL_NAME_BYTES];
    ifp_kernel_kind saved_kinds[SHARED_MAX_KERNELS];
    int64_t *threads; /* [threads] row ids, or IFP_UNKNOWN */
    size_t named_threads;
    source_phase *phases;
    size_t phase_count, phase_capacity;
    size_t next_swept;
    bool drops_timeline, is_retired;
    size_t settings_bytes, settings_count;
    shared_cell *table;     /* [cell_count] scratch */
    region_totals *regions; /* [region_capacity] */
    size_t next_region;
    uint64_t read_samples; /* as last saved */
    /* The team's progress at the start of this flush. */
    uint64_t reported_steps; /* by every member */
    uint64_t reduced_steps;
    uint64_t begun_steps; /* reported by any member */
    uint64_t last_end;
    omission_tally omitted[OMITTED_KIND_COUNT];
} probe_source;

/** NULL if `memory` is not a probe's, or memory is short. The caller keeps it mapped. */
probe_source *ifp_source_open(void *memory, size_t bytes, int pid);
void ifp_source_close(probe_source *source);

/** Puts what has changed, and brings `omitted` up to date. */
void ifp_source_flush(probe_source *source, source_flush *flush);

/** Once its process has ended: saves all but the timeline, and gives the memory back. */
void ifp_source_retire(probe_source *source, source_flush flush);

/** How far its probe sees, and why no further. */
ifp_probe_level ifp_source_level(const probe_source *source, char note[SHARED_NOTE_BYTES]);

/** When the first phase that has no id began; UINT64_MAX if there is none. */
uint64_t ifp_source_next_start(const probe_source *source);
/** Gives that phase its id, as a flush would. False if there is none, or memory is short. */
bool ifp_source_number_phase(probe_source *source, source_flush *flush);

/* The parts of a flush. */
void ifp_source_save_phases(probe_source *source, source_flush *flush);
void ifp_source_save_passes(probe_source *source, const source_flush *flush);
void ifp_source_save_gains(probe_source *source, const source_flush *flush);
void ifp_source_save_kernels(probe_source *source, source_flush *flush);
void ifp_source_save_operators(probe_source *source, source_flush *flush, size_t index);
void ifp_source_save_routing(const probe_source *source, source_flush *flush, size_t index);
void ifp_source_save_reads(probe_source *source, const source_flush *flush);
void ifp_source_save_regions(probe_source *source, source_flush *flush);
void ifp_source_save_timeline(probe_source *source, const source_flush *flush);

/* What those share. */
void ifp_source_read_progress(probe_source *source);
void ifp_source_reduce_tail(const probe_source *source, step_tail *tail);
/** Into source->table, with the member's part of the tail. */
void ifp_source_copy_table(probe_source *source, size_t index, size_t member,
                           const step_tail *tail);
/** `at` is the cell's place in a table. Until it `is_reduced`, its longest work lags behind. */
ifp_kernel_row ifp_source_kernel_row(const probe_source *source, const source_flush *flush,
                                     const source_phase *phase, int64_t thread, size_t at,
                                     const shared_cell *cell, bool is_reduced);
size_t ifp_source_operator_count(const probe_source *source);
shared_operator_sums ifp_source_sum_operator(const probe_source *source, size_t phase,
                                             size_t number);
/** `what` is a private copy, which gives the row its texts. False if it makes no sense. */
bool ifp_source_operator_row(const probe_source *source, const source_flush *flush,
                             const source_phase *phase, shared_operator *what,
                             const shared_operator_sums *team, ifp_operator_row *out);
void ifp_source_forget_gains(source_phase *phase);

/** Seconds from the start of the run, within the range that a profile allows. */
double ifp_source_instant(const source_flush *flush, uint64_t ticks);

#endif
