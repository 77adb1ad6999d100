/* The collectives that benchmarks measure, and how nccl-tests defines their bandwidths. */
#ifndef INFERPROF_COLLECTIVES_H
#define INFERPROF_COLLECTIVES_H

#include <inferprof/profile.h>

typedef enum {
    IFP_COLL_ALL_REDUCE,
    IFP_COLL_BROADCAST,
    IFP_COLL_REDUCE,
    IFP_COLL_ALL_GATHER,
    IFP_COLL_REDUCE_SCATTER,
    IFP_COLL_ALLTOALL,
    IFP_COLL_SENDRECV,
    IFP_COLL_SCATTER,
    IFP_COLL_GATHER,
    IFP_COLL_ALLTOALLV,
    IFP_COLL_HYPERCUBE,
    IFP_COLL_KIND_COUNT,
} ifp_coll_kind;

/** Bus bandwidth over algorithm bandwidth, for n ranks. */
typedef enum {
    IFP_BUS_ONE,
    IFP_BUS_OTHERS,       /* (n - 1) / n */
    IFP_BUS_TWICE_OTHERS, /* 2 (n - 1) / n */
} ifp_bus_rule;

typedef struct {
    ifp_coll_kind kind;
    const char *name;  /* nccl-tests' program, less "_perf" */
    const char *alias; /* may be NULL */
    ifp_bus_rule bus;
    bool reduces;
    bool has_root;
    bool divides; /* a row's count is one rank's part of its size */
} ifp_collective;

/** The catalogue's entry; `kind` is below IFP_COLL_KIND_COUNT. */
const ifp_collective *ifp_collective_of(ifp_coll_kind kind);

/**
 * By any tool's spelling: all_reduce, AllReduce, all-reduce, all_reduce_perf, osu_allreduce, bcast.
 * NULL for another name, or for NULL.
 */
const ifp_collective *ifp_collective_find(const char *name);

/** NAN if `collective` is NULL, or if the factor depends on `ranks` and that is unknown. */
double ifp_bus_factor(const ifp_collective *collective, int64_t ranks);

/**
 * What a run's sizes must be multiplied by to be nccl-tests' sizes: OSU and ucc_perftest print one
 * rank's part for collectives that divide their data. NAN if that needs the unknown ranks.
 */
double ifp_coll_size_parts(const ifp_coll_run_row *run);

/** Those of a call that was not made. */
ifp_coll_figures ifp_coll_unknown_figures(void);
/** A run and a row of which nothing is known, to start from. */
ifp_coll_run_row ifp_coll_unknown_run(void);
ifp_coll_row ifp_coll_unknown_row(void);

#endif
