/* A barrier that spins for a while, then sleeps, and knows how long it was off the CPU. */
#ifndef RUNTIME_BARRIER_H
#define RUNTIME_BARRIER_H

#include <inferprof/memory.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    alignas(IFP_CACHE_LINE) atomic_uint arrived;
    alignas(IFP_CACHE_LINE) atomic_uint generation;
    atomic_uint sleepers;
    unsigned threads;
    _Atomic uint64_t spin_ticks; /* before sleeping */
    uint64_t gap_ticks;          /* a spinner that loses this much time was off its CPU */
    /* For each CPU, modulo the size: who last waited long there, and in which round. */
    alignas(IFP_CACHE_LINE) atomic_uint long_waits[1024];
} ifp_barrier;

typedef struct {
    bool last;
    uint64_t off_cpu_ticks; /* asleep or preempted */
} ifp_barrier_outcome;

/** `spin_s` may be INFINITY. */
void ifp_barrier_init(ifp_barrier *barrier, unsigned threads, double spin_s);

void ifp_barrier_set_spin(ifp_barrier *barrier, double spin_s);

/** Arrives for threads that sit out this round. The caller's own wait must follow. */
void ifp_barrier_excuse(ifp_barrier *barrier, unsigned absent);

/** `round` counts the earlier rounds of this barrier. */
ifp_barrier_outcome ifp_barrier_wait(ifp_barrier *barrier, unsigned member, unsigned round);

#endif
