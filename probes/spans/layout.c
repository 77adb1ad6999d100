#include "layout.h"

#include <inferprof/checked.h>
#include <math.h>

#define OCTAVE_BINS (1U << SHARED_OCTAVE_BITS)

static size_t whole_pages(size_t bytes)
{
    return ifp_round_up(bytes, SHARED_PAGE_BYTES);
}

bool ifp_shared_layout(const shared_shape *shape, shared_layout *layout)
{
    if (shape->magic != SHARED_MAGIC || shape->threads == 0 ||
        shape->threads > SHARED_MAX_THREADS || shape->layers > SHARED_MAX_LAYERS ||
        shape->kernels > SHARED_MAX_KERNELS || shape->phase_capacity > SHARED_MAX_PHASES ||
        shape->timeline_capacity > SHARED_MAX_TIMELINE || shape->events > EVENTS_MAX ||
        shape->region_capacity > SHARED_MAX_REGIONS || shape->sleepers >= shape->threads ||
        shape->experts > SHARED_MAX_EXPERTS)
        return false;
    shared_layout made = {
        .shape = *shape,
        .cell_count = (size_t)(shape->layers + 1) * shape->kernels,
        .lanes_offset = whole_pages(sizeof(shared_head)),
        .lane_bytes =
            whole_pages(sizeof(shared_lane) + shape->timeline_capacity * sizeof(shared_span)),
        .histogram_bytes = whole_pages(SHARED_LATENCY_BINS * sizeof(uint64_t)),
        .operator_capacity = shape->watches_graphs ? SHARED_MAX_OPERATORS : 0,
    };
    made.operator_sums_offset = made.cell_count * sizeof(shared_cell) +
                                (size_t)shape->kernels * shape->events * sizeof(event_reading);
    made.table_bytes = whole_pages(made.operator_sums_offset +
                                   made.operator_capacity * sizeof(shared_operator_sums));
    made.phases_offset = made.lanes_offset + shape->threads * made.lane_bytes;
    if (shape->experts > 0)
        made.routing_bytes = sizeof(shared_routing) + shape->experts * sizeof(uint64_t);
    made.phase_bytes = made.histogram_bytes + shape->threads * made.table_bytes +
                       whole_pages(shape->layers * made.routing_bytes);
    made.regions_offset = made.phases_offset + shape->phase_capacity * made.phase_bytes;
    made.operators_offset =
        made.regions_offset + whole_pages(shape->region_capacity * sizeof(shared_region));
    made.bytes =
        made.operators_offset + whole_pages(made.operator_capacity * sizeof(shared_operator));
    *layout = made;
    return true;
}

/* As in a floating-point number: the bin is the exponent, then the top bits of the value. */
unsigned ifp_shared_latency_bin(uint64_t ticks)
{
    if (ticks < OCTAVE_BINS)
        return (unsigned)ticks;
    unsigned shift = 63 - SHARED_OCTAVE_BITS - (unsigned)__builtin_clzll(ticks);
    return shift * OCTAVE_BINS + (unsigned)(ticks >> shift);
}

double ifp_shared_latency_edge(unsigned bin)
{
    if (bin < OCTAVE_BINS)
        return bin;
    return ldexp(OCTAVE_BINS + bin % OCTAVE_BINS, (int)(bin / OCTAVE_BINS) - 1);
}
