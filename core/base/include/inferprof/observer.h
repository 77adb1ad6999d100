/* The engine's one hook. The engine emits these events and knows nothing of who listens. */
#ifndef INFERPROF_OBSERVER_H
#define INFERPROF_OBSERVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/**
 * One thread's part in one step: work, then a wait at the barrier that ends the step. Every thread
 * of a team emits the same sequence of steps, and each span starts where the thread's last one
 * ended, so a thread's spans cover a phase without gaps. Times are ifp_ticks(). A thread that was
 * off its CPU for a whole step has a span for it too, which is all wait.
 *
 * A team may have a second, smaller size. Its last threads then sit out the partial steps asleep,
 * and emit nothing for them.
 */
typedef struct {
    uint64_t start;
    uint64_t arrival; /* at the barrier */
    uint64_t end;
    uint64_t spin;    /* the part of end - arrival that the thread spent on a CPU */
    uint64_t bytes;   /* of weights and KV cache, that this thread had to read */
    uint64_t ops;     /* a multiply-add counts as two */
    uint64_t skipped; /* partial steps that this thread has sat out since its last span */
    int32_t layer;    /* -1 outside the layers */
    uint16_t kernel;
    bool serial : 1;       /* only thread 0 has work in this step */
    bool arrived_last : 1; /* true for one thread of each step, unless that one is leaving */
    bool partial : 1;
} ifp_span;

/** What one layer's router chose in one pass. */
typedef struct {
    uint32_t layer, experts, tokens;
    const uint32_t *choices; /* [experts] how many of the tokens chose each */
} ifp_routed;

typedef struct {
    /* Called for team member `thread` once each step has ended, and before the next one ends. The
     * caller is that member, or another if it is absent. Must not block. */
    void (*span)(void *context, unsigned thread, const ifp_span *span);
    void *context;
    /* May be NULL. Called by any one member, in the midst of a step; must not block. */
    void (*routed)(void *context, const ifp_routed *routed);
    /* May be NULL. Called by member `thread` itself, for each piece of weights that it has read. */
    void (*read)(void *context, unsigned thread, const void *start, size_t bytes);
} ifp_observer;

#endif
