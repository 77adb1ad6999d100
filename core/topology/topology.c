#include "describe.h"

#include <errno.h>
#include <inferprof/gpu_places.h>
#include <inferprof/memory.h>
#include <inferprof/process.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* hwloc takes well under a second for the largest real machines. */
#define READER_CPU_SECONDS 5

typedef struct {
    const ifp_topology_query *query;
    ifp_status status;
    ifp_description description;
} answer;

typedef struct {
    ifp_topology topology;
    ifp_arena memory;
} owned_topology;

/* A child takes some 10 ms to load hwloc's plug-ins, and a live view asks at every frame. */
static struct {
    pthread_mutex_t lock;
    char *xml;
    answer *reply;
} last_read = {.lock = PTHREAD_MUTEX_INITIALIZER};

static const char *const failures[] = {
    [IFP_SOURCE_MACHINE] = "hwloc cannot read this machine's topology",
    [IFP_SOURCE_XML] = "the topology is damaged, or is not XML that this version of hwloc reads",
    [IFP_SOURCE_SYNTHETIC] =
        "not a synthetic topology such as \"pack:2 core:8 pu:2\", or too large",
};

static void describe_in_child(void *context)
{
    answer *reply = context;
    setrlimit(RLIMIT_CPU, &(struct rlimit){READER_CPU_SECONDS, READER_CPU_SECONDS});
    reply->status = ifp_describe(reply->query, &reply->description);
}

static bool is_index(int index, size_t count)
{
    return index == -1 || (size_t)index < count;
}

/* What topology.h promises, which damaged text may have broken without a crash. */
static bool is_sound(const ifp_description *description)
{
    const ifp_topology *counts = &description->counts;
    size_t total = counts->cpu_count;
    bool sound = total > 0 && total <= IFP_MAX_CPUS && counts->core_count <= total &&
                 counts->cache_count <= total && counts->socket_count <= total &&
                 counts->numa_node_count <= IFP_COUNT(description->numa_nodes) &&
                 counts->device_count <= IFP_TOPOLOGY_MAX_DEVICES;
    for (size_t i = 0; sound && i < counts->device_count; i++) {
        const ifp_pci_device *device = &description->devices[i];
        sound = device->first_cpu < total && device->cpu_count <= total - device->first_cpu;
    }
    ifp_cpuset numbers = {0};
    for (size_t i = 0; sound && i < total; i++) {
        const ifp_cpu *cpu = &description->cpus[i];
        ifp_cpuset_add(&numbers, (size_t)cpu->number);
        sound = is_index(cpu->core, counts->core_count) &&
                is_index(cpu->cache, counts->cache_count) &&
                is_index(cpu->socket, counts->socket_count) && cpu->numa_node >= -1;
    }
    return sound && ifp_cpuset_count(&numbers) == total;
}

static ifp_status copy_out(const ifp_description *description, ifp_topology **out, ifp_error *err)
{
    owned_topology *owned = calloc(1, sizeof *owned);
    if (!owned)
        return ifp_fail_memory(err);
    ifp_topology *topology = &owned->topology;
    *topology = description->counts;
    ifp_cpu *cpus = ifp_arena_alloc(&owned->memory, topology->cpu_count, sizeof *cpus);
    ifp_numa_node *nodes =
        ifp_arena_alloc(&owned->memory, topology->numa_node_count, sizeof *nodes);
    ifp_pci_device *devices =
        ifp_arena_alloc(&owned->memory, topology->device_count, sizeof *devices);
    const char *model =
        ifp_arena_strndup(&owned->memory, description->cpu_model, sizeof description->cpu_model);
    topology->xml = ifp_arena_strndup(&owned->memory, description->xml,
                                      strnlen(description->xml, sizeof description->xml));
    if (!cpus || !nodes || !devices || !model || !topology->xml) {
        ifp_topology_free(topology);
        return ifp_fail_memory(err);
    }
    topology->cpus = memcpy(cpus, description->cpus, topology->cpu_count * sizeof *cpus);
    topology->numa_nodes =
        memcpy(nodes, description->numa_nodes, topology->numa_node_count * sizeof *nodes);
    topology->devices =
        memcpy(devices, description->devices, topology->device_count * sizeof *devices);
    topology->cpu_model = *model ? model : NULL;
    *out = topology;
    return IFP_OK;
}

static ifp_status read_into(answer *reply, const ifp_topology_query *query, ifp_topology **out,
                            ifp_error *err)
{
    reply->query = query;
    reply->status = IFP_ERR_FORMAT; /* if the child crashes */
    if (query->source == IFP_SOURCE_MACHINE)
        reply->status = ifp_describe(query, &reply->description);
    else if (!ifp_call_guarded(describe_in_child, reply, INFINITY))
        return ifp_fail_errno(err, IFP_ERR_SYSTEM, "cannot start a process to read the topology");
    if (reply->status == IFP_ERR_LIMIT)
        return ifp_fail(
            err, IFP_ERR_LIMIT,
            "the topology is past the limit of %d CPUs or NUMA nodes, %d PCI devices or %s of XML",
            IFP_MAX_CPUS, IFP_TOPOLOGY_MAX_DEVICES,
            ifp_format_bytes(IFP_TOPOLOGY_MAX_XML_BYTES).text);
    if (reply->status != IFP_OK || !is_sound(&reply->description))
        return ifp_fail(err, query->source == IFP_SOURCE_MACHINE ? IFP_ERR_SYSTEM : IFP_ERR_FORMAT,
                        "%s", failures[query->source]);
    return copy_out(&reply->description, out, err);
}

/* Takes `reply`. */
static void remember(const char *xml, answer *reply)
{
    pthread_mutex_lock(&last_read.lock);
    free(last_read.xml);
    if (last_read.reply)
        ifp_pages_free(last_read.reply, sizeof *reply);
    last_read.xml = strdup(xml);
    last_read.reply = reply;
    pthread_mutex_unlock(&last_read.lock);
}

static bool recall(const char *xml, ifp_topology **out)
{
    pthread_mutex_lock(&last_read.lock);
    bool is_known = last_read.xml && strcmp(last_read.xml, xml) == 0 &&
                    copy_out(&last_read.reply->description, out, NULL) == IFP_OK;
    pthread_mutex_unlock(&last_read.lock);
    return is_known;
}

static ifp_status load(const ifp_topology_query *query, ifp_topology **out, ifp_error *err)
{
    if (strnlen(query->text, IFP_TOPOLOGY_MAX_XML_BYTES) == IFP_TOPOLOGY_MAX_XML_BYTES)
        return ifp_fail(err, IFP_ERR_LIMIT, "the topology's text is past the limit of %s",
                        ifp_format_bytes(IFP_TOPOLOGY_MAX_XML_BYTES).text);
    bool is_plain_xml = query->source == IFP_SOURCE_XML && !query->with_devices;
    if (is_plain_xml && recall(query->text, out))
        return IFP_OK;
    answer *reply = ifp_shared_alloc(sizeof *reply);
    if (!reply)
        return ifp_fail_memory(err);
    ifp_status status = read_into(reply, query, out, err);
    if (status == IFP_OK && is_plain_xml)
        remember(query->text, reply);
    else
        ifp_pages_free(reply, sizeof *reply);
    return status;
}

ifp_status ifp_topology_load(ifp_topology **out, ifp_error *err)
{
    return load(&(ifp_topology_query){.source = IFP_SOURCE_MACHINE, .text = ""}, out, err);
}

ifp_status ifp_topology_from_xml(const char *xml, ifp_topology **out, ifp_error *err)
{
    return load(&(ifp_topology_query){.source = IFP_SOURCE_XML, .text = xml}, out, err);
}

ifp_status ifp_topology_from_synthetic(const char *description, ifp_topology **out, ifp_error *err)
{
    return load(&(ifp_topology_query){.source = IFP_SOURCE_SYNTHETIC, .text = description}, out,
                err);
}

ifp_status ifp_topology_with_devices(const char *xml, ifp_topology **out, ifp_error *err)
{
    ifp_topology_query query = {.source = xml ? IFP_SOURCE_XML : IFP_SOURCE_MACHINE,
                                .text = xml ? xml : "",
                                .with_devices = true};
    return load(&query, out, err);
}

void ifp_topology_free(ifp_topology *topology)
{
    owned_topology *owned = (owned_topology *)topology;
    if (owned)
        ifp_arena_release(&owned->memory);
    free(owned);
}

const ifp_cpu *ifp_topology_find(const ifp_topology *topology, int64_t number)
{
    for (size_t i = 0; i < topology->cpu_count; i++)
        if (topology->cpus[i].number == number)
            return &topology->cpus[i];
    return NULL;
}

size_t ifp_topology_count_cores(const ifp_topology *topology, const ifp_cpuset *cpus)
{
    size_t cores = ifp_cpuset_count(cpus);
    int latest = -1;
    for (size_t i = 0; i < topology->cpu_count; i++) {
        const ifp_cpu *cpu = &topology->cpus[i];
        if (cpu->core < 0 || !ifp_cpuset_has(cpus, (size_t)cpu->number))
            continue;
        cores -= cpu->core == latest;
        latest = cpu->core;
    }
    return cores;
}
