/* get_mempolicy() rather than move_pages(): containers and services allow it more often. */
#include "preload/system_call.h"
#include "probe_state.h"

#include <inferprof/checked.h>
#include <inferprof/random.h>
#include <linux/mempolicy.h>
#include <sys/resource.h>

/* Each query takes a lock that the process's threads share, so the least is for each of them. */
#define LEAST_STRETCH_BYTES ((size_t)16 << 10)
#define MOST_STRETCH_BYTES ((size_t)64 << 20)
#define STRETCHES_SO_FAR 512 /* a stretch is this part of the stream before it */
#define SAMPLES_PER_SURVEY 16
#define BLOCK_BYTES 512

static shared_reads *reads_of(const ifp_probe *probe, unsigned member)
{
    return &((shared_lane *)(probe->lanes + (size_t)member * probe->lane_bytes))->reads;
}

shared_reads *ifp_probe_reads(const ifp_probe *probe, unsigned member)
{
    return probe && probe->observer.read && member < probe->threads ? reads_of(probe, member)
                                                                    : NULL;
}

/* What has decided the pages' places, other than the threads that first touched them. */
static void survey_process(shared_reads *reads)
{
    if (system_call_6(SYS_get_mempolicy, (long)&reads->policy, (long)reads->policy_nodes,
                      SHARED_MAX_NUMA_NODES + 1, 0, 0, 0) < 0)
        reads->policy = -1;
    struct rusage usage = {0};
    system_call(SYS_getrusage, RUSAGE_SELF, (long)&usage, 0, 0);
    reads->storage_bytes = (uint64_t)usage.ru_inblock * BLOCK_BYTES;
}

static void add_to_path(shared_reads *reads, shared_path sample)
{
    size_t count = reads->path_count;
    for (shared_path *path = reads->paths; path < reads->paths + count; path++) {
        if (path->cpu_node == sample.cpu_node && path->memory_node == sample.memory_node &&
            path->is_mapped == sample.is_mapped) {
            path->samples += sample.samples;
            path->bytes += sample.bytes;
            return;
        }
    }
    if (count < SHARED_MAX_PATHS) {
        reads->paths[count] = sample;
        shared_publish(&reads->path_count, count + 1);
    }
}

/* The query brings in a page that is absent, as the thread's own read does. */
static void take_sample(shared_reads *reads, unsigned member, const char *address, bool is_mapped)
{
    int memory_node = 0;
    unsigned cpu_node = 0;
    long result = system_call_6(SYS_get_mempolicy, (long)&memory_node, 0, 0, (long)address,
                                MPOL_F_NODE | MPOL_F_ADDR, 0);
    if (result == 0)
        result = system_call(SYS_getcpu, 0, (long)&cpu_node, 0, 0);
    if (result == -EPERM || result == -EACCES || result == -ENOSYS)
        shared_publish(&reads->refusal, (uint64_t)-result);
    if (result < 0)
        return;
    if (member == 0 && reads->samples % SAMPLES_PER_SURVEY == 0)
        survey_process(reads);
    add_to_path(reads, (shared_path){(uint16_t)cpu_node, (uint16_t)memory_node, is_mapped, 1,
                                     reads->stretch_bytes});
    shared_publish(&reads->samples, reads->samples + 1);
}

static void begin_stretch(shared_reads *reads, unsigned member, unsigned threads)
{
    uint64_t start = reads->stretch_end;
    reads->stretch_bytes = ifp_min_size(
        ifp_max_size(start / STRETCHES_SO_FAR, threads * LEAST_STRETCH_BYTES), MOST_STRETCH_BYTES);
    reads->stretch_end = start + reads->stretch_bytes;
    reads->sample_at =
        start + ifp_mix64(ifp_random_next(&reads->random) + member) % reads->stretch_bytes;
    if (reads->refusal)
        reads->sample_at = UINT64_MAX;
}

void ifp_probe_sample_read(const ifp_probe *probe, unsigned member, weight_read read)
{
    shared_reads *reads = reads_of(probe, member);
    for (; reads->sample_at < reads->bytes; begin_stretch(reads, member, probe->threads)) {
        if (!read.start || reads->stretch_bytes == 0)
            continue;
        double part = 1 - (double)(reads->bytes - reads->sample_at) / (double)read.bytes;
        take_sample(reads, member, read.start + (size_t)(part * (double)read.length),
                    read.is_mapped);
    }
}

void ifp_probe_read(void *context, unsigned member, const void *start, size_t bytes)
{
    const ifp_probe *probe = context;
    if (member < probe->threads && shared_count_read(reads_of(probe, member), bytes))
        ifp_probe_sample_read(probe, member, (weight_read){start, bytes, bytes, false});
}
