/* Where a source's members found their weights. */
#include "source.h"

#include <inferprof/checked.h>
#include <inferprof/cpuset.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <string.h>

#define POLICY_MODE_MASK 0xff      /* flags come above it */
#define POLICY_BALANCING (1 << 13) /* MPOL_F_NUMA_BALANCING, which old headers lack */

static const char *policy_name(int32_t policy)
{
    /* Old headers lack the last two. */
    static const char *const names[] = {[MPOL_DEFAULT] = "local",
                                        [MPOL_PREFERRED] = "preferred",
                                        [MPOL_BIND] = "bind",
                                        [MPOL_INTERLEAVE] = "interleave",
                                        [MPOL_LOCAL] = "local",
                                        "preferred",
                                        "interleave"};
    size_t mode = (size_t)policy & POLICY_MODE_MASK;
    return policy >= 0 && mode < IFP_COUNT(names) ? names[mode] : NULL;
}

static int64_t is_exempt(int32_t policy)
{
    if (policy < 0)
        return IFP_UNKNOWN;
    return (policy & POLICY_MODE_MASK) != MPOL_DEFAULT && !(policy & POLICY_BALANCING);
}

static void save_policy(const probe_source *source, const source_flush *flush,
                        const shared_reads *reads)
{
    ifp_cpuset nodes = {0};
    memcpy(nodes.words, reads->policy_nodes, sizeof reads->policy_nodes);
    ifp_text list = {0};
    ifp_cpuset_format(&nodes, &list);
    ifp_memory_policy_row row = {
        source->process, policy_name(reads->policy), list.length > 0 ? list.data : NULL,
        (int64_t)ifp_min_size(reads->storage_bytes, INT64_MAX), is_exempt(reads->policy)};
    ifp_profile_writer_put(flush->writer, IFP_ROW_MEMORY_POLICY, &row);
    ifp_text_release(&list);
}

static void save_refusal(const probe_source *source, const source_flush *flush, int cause)
{
    char rule[256];
    snprintf(rule, sizeof rule,
             "The NUMA nodes of the weights that threads read are unknown: get_mempolicy was "
             "refused (%s). In Docker, add --cap-add SYS_NICE.",
             strerror(cause));
    ifp_profile_writer_put(
        flush->writer, IFP_ROW_OMISSION,
        &(ifp_omission_row){source->process, "weight_reads", 0, IFP_UNKNOWN, rule});
}

static void save_paths(const probe_source *source, const source_flush *flush, size_t member)
{
    const shared_reads *reads = &shared_lane_of(&source->layout, member)->reads;
    size_t count = ifp_min_size(shared_read(&reads->path_count), SHARED_MAX_PATHS);
    for (size_t i = 0; i < count; i++) {
        shared_path path = *(const volatile shared_path *)&reads->paths[i];
        ifp_weight_read_row row = {source->threads[member],
                                   source->phases[0].id,
                                   path.cpu_node,
                                   path.memory_node,
                                   path.is_mapped != 0,
                                   (int64_t)ifp_min_size(path.samples, INT64_MAX),
                                   (int64_t)ifp_min_size(path.bytes, INT64_MAX)};
        ifp_profile_writer_put(flush->writer, IFP_ROW_WEIGHT_READ, &row);
    }
}

void ifp_source_save_reads(probe_source *source, const source_flush *flush)
{
    const shared_reads *lead = &shared_lane_of(&source->layout, 0)->reads;
    uint64_t refusal = shared_read(&lead->refusal), samples = 0;
    for (size_t member = 0; member < source->layout.shape.threads; member++)
        samples += shared_read(&shared_lane_of(&source->layout, member)->reads.samples);
    if (refusal && flush->final)
        save_refusal(source, flush, (int)refusal);
    if (source->phase_count == 0 || (samples == source->read_samples && !flush->final))
        return;
    source->read_samples = samples;
    if (shared_read(&lead->samples) > 0)
        save_policy(source, flush, lead);
    for (size_t member = 0; member < source->layout.shape.threads; member++)
        if (source->threads[member] != IFP_UNKNOWN)
            save_paths(source, flush, member);
}
