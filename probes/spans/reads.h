/*
 * Which NUMA nodes hold the weights that a thread reads. Its reads form one stream of bytes, which
 * is cut into stretches. At one random byte of each it asks the kernel where that page is, and
 * where it runs itself. Stretches grow with the stream, so a short run has samples enough and a
 * long one few.
 */
#ifndef PROBES_SPANS_READS_H
#define PROBES_SPANS_READS_H

#include <inferprof/probe.h>

#define SHARED_MAX_PATHS 256
#define SHARED_MAX_NUMA_NODES 1024 /* Linux's own limit */

/** What one member read from one node's memory while it ran on one node. */
typedef struct {
    uint16_t cpu_node, memory_node;
    uint32_t is_mapped;
    uint64_t samples, bytes;
} shared_path;

/** Written by that member alone. All zero is its start. */
typedef struct {
    uint64_t bytes, sample_at; /* places in its stream */
    uint64_t stretch_end, stretch_bytes;
    uint64_t random;
    uint64_t refusal;    /* the errno that has ended the sampling, or 0 */
    uint64_t samples;    /* covers the rest */
    uint64_t path_count; /* covers each new path */
    /* Only member 0 fills these three. */
    uint64_t storage_bytes;
    int32_t policy; /* MPOL_*, with its flags; -1 if unknown */
    uint64_t policy_nodes[SHARED_MAX_NUMA_NODES / 64];
    shared_path paths[SHARED_MAX_PATHS];
} shared_reads;

typedef struct {
    const char *start;
    size_t length;
    uint64_t bytes; /* that it counts for: fewer than `length` if it is one of several readings */
    bool is_mapped; /* from a file */
} weight_read;

/** NULL unless the probe samples reads, which it does where there are several NUMA nodes. */
shared_reads *ifp_probe_reads(const ifp_probe *probe, unsigned member);

/** Counts a read. If that gives true, pass it to ifp_probe_sample_read(). */
static inline bool shared_count_read(shared_reads *reads, uint64_t bytes)
{
    reads->bytes += bytes;
    return reads->bytes > reads->sample_at;
}

/** Makes system calls, and keeps errno. A NULL `start` passes over the samples that are due. */
void ifp_probe_sample_read(const ifp_probe *probe, unsigned member, weight_read read);

/** The observer's callback, which does both. */
void ifp_probe_read(void *context, unsigned member, const void *start, size_t bytes);

#endif
