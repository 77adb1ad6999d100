/* An invented job: batched-bench under MPI, with one rank and one replica on each node. */
#ifndef BENCHMARKS_CLUSTER_CLUSTER_H
#define BENCHMARKS_CLUSTER_CLUSTER_H

#include <inferprof/profile_writer.h>

typedef struct {
    int64_t nodes, threads, layers, tokens;
} job_shape;

typedef struct {
    job_shape job;
    int64_t number, pid;
    ifp_profile_writer *writer;
    unsigned short random[3];
    double slowness;           /* 1 on all nodes but one */
    int64_t spinner, wanderer; /* team members; IFP_UNKNOWN on all nodes but one */
    double now_s;              /* the end of the phases so far */
    char section[32];
    double loaded_s;
    int64_t phase_count;         /* so far */
    int64_t span_count, dropped; /* of the timeline */
    double *work_s, *spin_s;     /* [threads], so far */
} rank_state;

/** A factor within `share` of 1. */
double jitter(rank_state *rank, double share);

/** What the probes record. Fills the state's times. */
void put_phases(rank_state *rank);
/** What the collector and the sampler record, in agreement with the phases. */
void put_threads(rank_state *rank);

#endif
