/*
 * The memory that a probe shares with the recorder. Only the probe writes it. Times are ticks.
 *
 *     shared_head                  written by thread 0
 *     shared_lane, for each member written by that member alone
 *     for each phase               a latency histogram, then each member's table of shared_cell,
 *                                  which its event counts and its shared_operator_sums follow;
 *                                  then each layer's shared_routing, written by one at a time
 *     shared_region, in a row      each written by the thread that claimed it
 *     shared_operator, in a row    written by thread 0
 *
 * The file is sparse, so a phase costs memory only from its start until the recorder has saved it.
 * A counter that is stored with shared_publish() covers what was written before it.
 */
#ifndef PROBES_SPANS_LAYOUT_H
#define PROBES_SPANS_LAYOUT_H

#include "counters/events.h"
#include "reads.h"

#include <inferprof/memory.h>
#include <inferprof/probe.h>
#include <inferprof/profile.h>
#include <stdalign.h>

#define SHARED_MAGIC 0x3131534e41505349U /* change it with any of these structures */
#define SHARED_PAGE_BYTES 4096

#define SHARED_MAX_THREADS 1024
#define SHARED_MAX_LAYERS 1024
#define SHARED_MAX_EXPERTS 4096
#define SHARED_MAX_KERNELS 64
#define SHARED_MAX_PHASES 2048
#define SHARED_MAX_TIMELINE 65536 /* spans of one member */
#define SHARED_MAX_REGIONS 262144
#define SHARED_MAX_OPERATORS 8192 /* each counts once for each layer */
#define SHARED_KERNEL_NAME_BYTES 64
#define SHARED_OPERATOR_NAME_BYTES 32
#define SHARED_NOTE_BYTES 512
#define SHARED_PHASE_NAME_BYTES 200
#define SHARED_SETTINGS_BYTES 262144
#define SHARED_MODEL_TEXTS(row)                                                                    \
    {                                                                                              \
        &(row).name, &(row).source, &(row).architecture, &(row).type, &(row).work_unknown          \
    }
#define SHARED_CPU_LIST_BYTES 8192

/* Every phase is sure of a few slots for its first passes, and they share the spare ones. Further
 * passes take turns in the recent slots, which follow those. */
#define SHARED_PASSES_PER_PHASE 2
#define SHARED_SPARE_PASSES 8192
#define SHARED_FIRST_SLOTS (SHARED_MAX_PHASES * SHARED_PASSES_PER_PHASE + SHARED_SPARE_PASSES)
#define SHARED_RECENT_SLOTS 2048
#define SHARED_PASS_SLOTS (SHARED_FIRST_SLOTS + SHARED_RECENT_SLOTS)

/* Each member leaves its work time for each step in a ring. After every batch, the members share
 * out the batch's blocks, all at the same time, and find each step's longest work. */
#define SHARED_BLOCK_STEPS 8
#define SHARED_BATCH_STEPS 256
#define SHARED_RING_STEPS 512

/* A latency bin is at most 1/128 of its lower edge wide. */
#define SHARED_OCTAVE_BITS 7
#define SHARED_LATENCY_BINS ((64 - SHARED_OCTAVE_BITS + 1) << SHARED_OCTAVE_BITS)

#define SHARED_NONE UINT32_MAX

typedef struct {
    uint64_t magic;
    uint32_t threads, layers, kernels;
    uint32_t phase_capacity, timeline_capacity;
    uint32_t events, region_capacity;
    uint32_t sleepers; /* the last members, who sit out partial steps */
    uint32_t watches_graphs;
    uint32_t experts;
    int64_t replica; /* or -1 */
} shared_shape;

typedef struct {
    char label[SHARED_PHASE_NAME_BYTES]; /* empty outside a benchmark */
    uint64_t prompt_tokens, generated_tokens;
} shared_section;

typedef struct {
    uint64_t start, end; /* while it is open, `end` is that of its last pass */
    uint64_t first_step, end_step;
    uint64_t ended;
    /* A phase that gathers the later ones of its name never ends: it pauses between them. */
    uint64_t paused, gaps;
    uint64_t mixes_waits; /* its spans' work may include waiting */
    uint64_t tokens, passes;
    uint64_t sequences, decoded_tokens, described_passes; /* of the passes that tell those */
    uint64_t first_slot, kept_passes; /* its first passes, in shared_head.passes */
    uint64_t first_bin, end_bin;      /* the part of its histogram that is in use */
    char name[SHARED_PHASE_NAME_BYTES];
    shared_section section;
} shared_phase;

typedef struct {
    uint64_t start, end;
    uint64_t first_step, end_step;
    uint64_t tokens;
    uint32_t sequences, decoded_tokens; /* no sequences if they are unknown */
    uint64_t phase, number;
    uint64_t is_whole; /* covers the rest */
} shared_pass;

typedef struct {
    shared_shape shape;
    uint64_t phase_count;
    uint64_t settings_bytes, dropped_settings;
    uint64_t region_count, dropped_regions; /* these two by any thread */
    uint64_t operator_count, dropped_operators;
    uint64_t level; /* an ifp_probe_level, if the probe watches graphs */
    char level_note[SHARED_NOTE_BYTES];
    char event_names[EVENTS_MAX][EVENT_NAME_BYTES];
    char kernel_names[SHARED_MAX_KERNELS][SHARED_KERNEL_NAME_BYTES];
    ifp_kernel_kind kernel_kinds[SHARED_MAX_KERNELS];
    ifp_probe_gpu gpu;   /* without a bus id if there is none */
    ifp_model_row model; /* its pointers mean nothing: these are its texts, empty if unknown */
    char model_texts[5][4096];
    shared_phase phases[SHARED_MAX_PHASES];
    shared_pass passes[SHARED_PASS_SLOTS];
    char settings[SHARED_SETTINGS_BYTES]; /* scope, key, value, ...; a NUL ends each */
} shared_head;

/** One member's totals for a phase, kernel and layer: one cache line. */
typedef struct {
    uint64_t calls, work, wait, spin, longest, bytes, ops;
    uint32_t last_arrivals; /* in a probe that watches graphs, the step's reducer adds to it */
    uint32_t parallel;      /* some step was not serial */
} shared_cell;

/** What some nodes of one layer of a graph have in common. */
typedef struct {
    char name[SHARED_OPERATOR_NAME_BYTES];
    char tensor_type[SHARED_OPERATOR_NAME_BYTES], weight[SHARED_OPERATOR_NAME_BYTES];
    int32_t layer;
    uint16_t kernel, arithmetic;
} shared_operator;

/** One member's totals for a phase and operator. */
typedef struct {
    uint64_t calls, time, wait, bytes, ops;
} shared_operator_sums;

/** One layer's totals for a phase. */
typedef struct {
    uint64_t passes; /* covers the rest */
    uint64_t experts, tokens, reads;
    uint64_t choices[]; /* [shape.experts] */
} shared_routing;

/** One thread's totals for a kernel that the program marked itself, in one phase and layer. */
typedef struct {
    alignas(IFP_CACHE_LINE) uint64_t calls; /* covers the rest */
    uint64_t work, bytes, ops;
    uint32_t phase;
    int32_t tid, layer;
    char name[SHARED_KERNEL_NAME_BYTES];
} shared_region;

/** Where a step's spans go. */
typedef struct {
    uint32_t phase;         /* or SHARED_NONE */
    uint32_t pass_slot;     /* or SHARED_NONE */
    uint32_t timeline_pass; /* the pass's number; SHARED_NONE keeps it off the timeline */
} shared_route;

typedef struct {
    uint64_t work : 48;
    uint64_t wait_bin : 16; /* as for a latency; only in a probe that watches graphs */
    uint32_t phase;         /* SHARED_NONE for a step that was dropped */
    uint32_t cell : 31;
    uint32_t partial : 1; /* the sleepers' rings have nothing for this step */
} shared_step;

typedef struct {
    uint64_t work, wait;
} shared_pass_sums;

typedef struct {
    ifp_span span;
    uint32_t phase, pass;
} shared_span;

typedef struct {
    /* All that a span needs of the lane's state is in this first cache line. */
    uint64_t steps;       /* reported or sat out so far */
    uint64_t reduce_step; /* the next one whose longest work this member has to find */
    uint64_t last_end;
    uint64_t timeline_count;
    uint64_t dropped_steps;
    shared_cell *cells; /* of route.phase; an address in the probe's process */
    shared_route route;
    uint32_t timeline_cut; /* the timeline filled up inside its last pass */

    alignas(IFP_CACHE_LINE) shared_step ring[SHARED_RING_STEPS];
    shared_pass_sums pass_sums[SHARED_PASS_SLOTS];
    uint64_t recent_steps[SHARED_RECENT_SLOTS]; /* at which each of those sums began */
    uint64_t touched_phases;
    uint64_t skipped_steps;
    uint64_t tid;                               /* 0 until the member joins */
    char requested_cpus[SHARED_CPU_LIST_BYTES]; /* empty if none */
    alignas(IFP_CACHE_LINE) shared_reads reads;
    alignas(IFP_CACHE_LINE) shared_span timeline[];
} shared_lane;

_Static_assert(sizeof(shared_cell) == IFP_CACHE_LINE, "a span adds to one cache line");
_Static_assert(offsetof(shared_lane, ring) == IFP_CACHE_LINE, "a lane's state is one cache line");

/** A private description of the memory, so that neither side takes a bound from shared bytes. */
typedef struct {
    char *base;
    size_t bytes;
    shared_shape shape;
    size_t cell_count; /* of a table: [layers + 1][kernels] */
    size_t lanes_offset, lane_bytes;
    size_t phases_offset, phase_bytes;
    size_t histogram_bytes, table_bytes;
    size_t routing_bytes; /* of a layer; 0 without experts */
    size_t regions_offset;
    size_t operator_capacity, operators_offset;
    size_t operator_sums_offset; /* in a table */
} shared_layout;

/** Fills all but `base`. False if the shape is foreign or past a limit. */
bool ifp_shared_layout(const shared_shape *shape, shared_layout *layout);

unsigned ifp_shared_latency_bin(uint64_t ticks);
/** The lower edge of a bin in ticks, which is the upper edge of the bin before. */
double ifp_shared_latency_edge(unsigned bin);

static inline shared_head *shared_head_of(const shared_layout *layout)
{
    return (shared_head *)layout->base;
}

static inline shared_lane *shared_lane_of(const shared_layout *layout, size_t member)
{
    return (shared_lane *)(layout->base + layout->lanes_offset + member * layout->lane_bytes);
}

/** Also the start of the phase's area. */
static inline uint64_t *shared_histogram_of(const shared_layout *layout, size_t phase)
{
    return (uint64_t *)(layout->base + layout->phases_offset + phase * layout->phase_bytes);
}

static inline shared_cell *shared_table_of(const shared_layout *layout, size_t phase, size_t member)
{
    char *tables = (char *)shared_histogram_of(layout, phase) + layout->histogram_bytes;
    return (shared_cell *)(tables + member * layout->table_bytes);
}

/** [kernels][events]. An event that the member could not read stays all zero. */
static inline event_reading *shared_counts_of(const shared_layout *layout, size_t phase,
                                              size_t member)
{
    return (event_reading *)(shared_table_of(layout, phase, member) + layout->cell_count);
}

static inline shared_routing *shared_routing_of(const shared_layout *layout, size_t phase,
                                                size_t layer)
{
    char *first = (char *)shared_table_of(layout, phase, layout->shape.threads);
    return (shared_routing *)(first + layer * layout->routing_bytes);
}

static inline shared_region *shared_regions_of(const shared_layout *layout)
{
    return (shared_region *)(layout->base + layout->regions_offset);
}

static inline shared_operator *shared_operators_of(const shared_layout *layout)
{
    return (shared_operator *)(layout->base + layout->operators_offset);
}

static inline shared_operator_sums *shared_operator_sums_of(const shared_layout *layout,
                                                            size_t phase, size_t member)
{
    char *table = (char *)shared_table_of(layout, phase, member);
    return (shared_operator_sums *)(table + layout->operator_sums_offset);
}

/** The members that take part in every step. Only they reduce. */
static inline size_t shared_steady_members(const shared_layout *layout)
{
    return layout->shape.threads - layout->shape.sleepers;
}

/** The member whose turn it is to reduce a step. */
static inline size_t shared_reducer(const shared_layout *layout, uint64_t step)
{
    return step / SHARED_BLOCK_STEPS % shared_steady_members(layout);
}

/** Of a probe that watches graphs: the member that waited least in a step that all have reported.
 */
static inline size_t shared_last_member(const shared_layout *layout, uint64_t step)
{
    size_t last = 0;
    unsigned least = UINT16_MAX;
    for (size_t member = 0; member < layout->shape.threads; member++) {
        unsigned bin = shared_lane_of(layout, member)->ring[step % SHARED_RING_STEPS].wait_bin;
        last = bin < least ? member : last;
        least = bin < least ? bin : least;
    }
    return last;
}

/** Zero for a negative interval, which a move between CPUs whose counters differ can produce. */
static inline uint64_t shared_interval(uint64_t from, uint64_t to)
{
    return to > from ? to - from : 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the check cannot see the built-in's store */
static inline void shared_publish(uint64_t *counter, uint64_t value)
{
    __atomic_store_n(counter, value, __ATOMIC_RELEASE);
}

static inline uint64_t shared_read(const uint64_t *counter)
{
    return __atomic_load_n(counter, __ATOMIC_ACQUIRE);
}

#endif
