/* Sets a probe up: its memory, its team and its settings. */
#include "channel.h"
#include "probe_state.h"

#include <errno.h>
#include <inferprof/checked.h>
#include <inferprof/numa.h>
#include <inferprof/text.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TEAM_TIMELINE_SPANS 350000 /* about 20 MB of the profile */
#define MAX_SPARE_SPANS 16384
#define LEAST_SEPARATE_PHASES 16
#define MOST_SEPARATE_PHASES 128
#define SEPARATE_THREAD_LAYERS 32768 /* about 20 MB likewise */
#define ADDRESS_BUDGET_BYTES ((size_t)16 << 30)

static ifp_status check_options(const ifp_probe_options *options, ifp_error *err)
{
    if (options->threads == 0)
        return ifp_fail(err, IFP_ERR_USAGE, "the probe's options need a thread");
    if (options->partial_threads > options->threads)
        return ifp_fail(err, IFP_ERR_USAGE,
                        "a partial step cannot have more threads than the team");
    if (options->threads > SHARED_MAX_THREADS || options->layers > SHARED_MAX_LAYERS ||
        options->kernel_count > SHARED_MAX_KERNELS)
        return ifp_fail(err, IFP_ERR_LIMIT,
                        "the probes hold up to %d threads, %d layers and %d kernels, not %u, %u "
                        "and %u",
                        SHARED_MAX_THREADS, SHARED_MAX_LAYERS, SHARED_MAX_KERNELS, options->threads,
                        options->layers, options->kernel_count);
    for (unsigned i = 0; i < options->kernel_count; i++) {
        const char *name = options->kernel_names[i];
        if (strlen(name) >= SHARED_KERNEL_NAME_BYTES)
            return ifp_fail(err, IFP_ERR_LIMIT, "the kernel name %s is longer than %d bytes", name,
                            SHARED_KERNEL_NAME_BYTES - 1);
        for (unsigned earlier = 0; earlier < i; earlier++)
            if (strcmp(options->kernel_names[earlier], name) == 0)
                return ifp_fail(err, IFP_ERR_USAGE, "two kernels have the name %s", name);
    }
    return IFP_OK;
}

static size_t process_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : SIZE_MAX;
}

static ifp_status plan_memory(const ifp_probe_options *options, const event_plan *plan,
                              uint32_t region_capacity, shared_layout *layout, ifp_error *err)
{
    size_t process_threads = options->threads * ifp_max_size(options->process_replicas, 1);
    shared_shape shape = {
        .magic = SHARED_MAGIC,
        .threads = options->threads,
        .layers = options->layers,
        .kernels = options->kernel_count,
        .phase_capacity = SHARED_MAX_PHASES,
        .timeline_capacity = ifp_min_size(SHARED_MAX_TIMELINE,
                                          ifp_max_size(TEAM_TIMELINE_SPANS / process_threads, 1)),
        .events = plan ? (uint32_t)plan->count : 0,
        .region_capacity = region_capacity,
        .sleepers = options->partial_threads > 0 ? options->threads - options->partial_threads : 0,
        .watches_graphs = options->watches_graphs,
        .experts = options->experts <= SHARED_MAX_EXPERTS ? options->experts : 0,
        .replica = options->job_replicas > 1 ? (int64_t)options->replica : -1,
    };
    /* Unused phases cost no memory, but they do count against these limits. */
    size_t file_limit = process_limit(RLIMIT_FSIZE);
    size_t budget = ifp_min_size(ADDRESS_BUDGET_BYTES, process_limit(RLIMIT_AS) / 16);
    while (ifp_shared_layout(&shape, layout) && layout->bytes > ifp_min_size(budget, file_limit) &&
           shape.phase_capacity > PROBE_READY_PHASES)
        shape.phase_capacity /= 2;
    if (layout->bytes > file_limit)
        return ifp_fail(err, IFP_ERR_SYSTEM,
                        "the probes need %s of shared memory, above the limit on a file's size; "
                        "raise it with ulimit -f",
                        ifp_format_bytes((double)layout->bytes).text);
    return IFP_OK;
}

/* A server begins phases for as long as it runs, and each has rows for every thread and layer. */
static size_t count_separate_phases(const shared_shape *shape)
{
    size_t most =
        shape->phase_capacity - ifp_min_size(PROBE_GATHERING_PHASES, shape->phase_capacity / 2);
    if (!shape->watches_graphs)
        return most;
    size_t fitting = SEPARATE_THREAD_LAYERS / ((size_t)shape->threads * (shape->layers + 1));
    size_t wanted =
        ifp_min_size(ifp_max_size(fitting, LEAST_SEPARATE_PHASES), MOST_SEPARATE_PHASES);
    return ifp_min_size(wanted, most);
}

static void fill_memory(const ifp_probe_options *options, const shared_layout *layout)
{
    shared_head *head = shared_head_of(layout);
    probe_touch(head->phases, PROBE_READY_PHASES * sizeof *head->phases);
    probe_touch(head->passes, sizeof head->passes);
    for (size_t phase = 0; phase < PROBE_READY_PHASES; phase++) {
        probe_touch(shared_histogram_of(layout, phase), layout->histogram_bytes);
        probe_touch(shared_routing_of(layout, phase, 0),
                    layout->shape.layers * layout->routing_bytes);
    }
    head->shape = layout->shape;
    for (unsigned i = 0; i < options->kernel_count; i++)
        memcpy(head->kernel_names[i], options->kernel_names[i], strlen(options->kernel_names[i]));
    if (options->kernel_kinds)
        memcpy(head->kernel_kinds, options->kernel_kinds,
               options->kernel_count * sizeof *head->kernel_kinds);
    if (options->gpu)
        head->gpu = *options->gpu;
    if (options->model)
        head->model = *options->model;
    const char **texts[] = SHARED_MODEL_TEXTS(head->model);
    for (size_t i = 0; i < IFP_COUNT(texts); i++)
        if (*texts[i])
            snprintf(head->model_texts[i], sizeof head->model_texts[i], "%s", *texts[i]);
    for (size_t member = 0; member < options->threads; member++) {
        shared_lane *lane = shared_lane_of(layout, member);
        lane->reduce_step =
            member < shared_steady_members(layout) ? member * SHARED_BLOCK_STEPS : UINT64_MAX;
        lane->route.phase = SHARED_NONE;
    }
}

static ifp_status share_memory(const ifp_probe_options *options, shared_layout *layout,
                               ifp_error *err)
{
    int fd;
    void *base;
    IFP_TRY(ifp_channel_make_memory(layout->bytes, &fd, &base, err));
    layout->base = base;
    fill_memory(options, layout);
    ifp_channel_offer(fd);
    close(fd);
    return IFP_OK;
}

ifp_status ifp_probe_open_with_regions(const ifp_probe_options *options, uint32_t region_capacity,
                                       ifp_probe **out, ifp_error *err)
{
    IFP_TRY(check_options(options, err));
    event_plan *plan = NULL;
    IFP_TRY(ifp_probe_plan_events(options->events, &plan, err));
    shared_layout layout = {0};
    ifp_probe *probe = aligned_alloc(alignof(ifp_probe), sizeof *probe);
    ifp_status status =
        probe ? plan_memory(options, plan, region_capacity, &layout, err) : ifp_fail_memory(err);
    if (status == IFP_OK)
        status = share_memory(options, &layout, err);
    if (status != IFP_OK) {
        free(plan);
        free(probe);
        return status;
    }
    *probe = (ifp_probe){
        .observer = {.span = ifp_probe_span,
                     .context = probe,
                     .routed = ifp_probe_routed,
                     .read = ifp_has_several_numa_nodes() ? ifp_probe_read : NULL},
        .lanes = layout.base + layout.lanes_offset,
        .lane_bytes = layout.lane_bytes,
        .threads = options->threads,
        .layers = options->layers,
        .kernels = options->kernel_count,
        .watches_graphs = options->watches_graphs,
        .routes = {{SHARED_NONE, SHARED_NONE, SHARED_NONE}},
        .layout = layout,
        .progress.spare_spans = ifp_min_size(MAX_SPARE_SPANS, layout.shape.timeline_capacity / 2),
        .progress.separate_phases = count_separate_phases(&layout.shape),
        .plan = plan,
    };
    ifp_probe_start_counting(probe);
    *out = probe;
    return IFP_OK;
}

ifp_status ifp_probe_open(const ifp_probe_options *options, ifp_probe **out, ifp_error *err)
{
    return ifp_probe_open_with_regions(options, 0, out, err);
}

void ifp_probe_close(ifp_probe *probe)
{
    if (!probe)
        return;
    ifp_probe_stop_counting(probe);
    munmap(probe->layout.base, probe->layout.bytes);
    free(probe);
}

void ifp_probe_await_reading(const ifp_probe *probe)
{
    if (probe)
        ifp_channel_ask();
}

const ifp_observer *ifp_probe_observer(ifp_probe *probe)
{
    return probe ? &probe->observer : NULL;
}

static void count_dropped_setting(const ifp_probe *probe)
{
    __atomic_fetch_add(&shared_head_of(&probe->layout)->dropped_settings, 1, __ATOMIC_RELAXED);
}

void ifp_probe_join(ifp_probe *probe, unsigned member, const char *requested_cpus)
{
    if (!probe || member >= probe->threads)
        return;
    const shared_layout *layout = &probe->layout;
    shared_lane *lane = shared_lane_of(layout, member);
    uint64_t tid = (uint64_t)syscall(SYS_gettid);
    if (lane->tid != 0) {
        shared_publish(&lane->tid, tid);
        return;
    }
    if (lane->steps == 0) {
        probe_touch(lane->ring, layout->lane_bytes - offsetof(shared_lane, ring));
        for (size_t phase = 0; phase < PROBE_READY_PHASES; phase++)
            probe_touch(shared_table_of(layout, phase, member), layout->table_bytes);
    }
    size_t length = requested_cpus ? strlen(requested_cpus) : 0;
    if (length >= sizeof lane->requested_cpus)
        count_dropped_setting(probe);
    else if (length > 0)
        memcpy(lane->requested_cpus, requested_cpus, length + 1);
    ifp_probe_open_counters(probe, member);
    shared_publish(&lane->tid, tid);
}

void ifp_probe_setting(ifp_probe *probe, const char *scope, const char *key, const char *value)
{
    if (!probe || !value)
        return;
    shared_head *head = shared_head_of(&probe->layout);
    const char *parts[] = {scope, key, value};
    size_t used = head->settings_bytes;
    for (size_t i = 0; i < IFP_COUNT(parts); i++) {
        size_t bytes = strlen(parts[i]) + 1;
        if (bytes > sizeof head->settings - used) {
            count_dropped_setting(probe);
            return;
        }
        memcpy(head->settings + used, parts[i], bytes);
        used += bytes;
    }
    shared_publish(&head->settings_bytes, used);
}
