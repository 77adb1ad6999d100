/* A second opinion on memory bandwidth, from likwid's program. */
#ifndef CEILINGS_LIKWID_BENCH_H
#define CEILINGS_LIKWID_BENCH_H

#include <inferprof/cpuset.h>

typedef struct {
    double bytes_per_s;
    ifp_cpuset cpus; /* on which its threads ran; not empty */
} likwid_bandwidth;

typedef struct {
    const char *read_isa; /* ours, to which its test is matched */
    size_t bytes;
    unsigned threads, passes;
    double patience_s;
} likwid_request;

ifp_status ifp_likwid_bench_parse(const char *output, likwid_bandwidth *out, ifp_error *err);

/** IFP_ERR_NO_PROGRAM if it is not installed. */
ifp_status ifp_likwid_bench_run(const likwid_request *request, likwid_bandwidth *out,
                                ifp_error *err);

#endif
