#include "describe.h"
#include "kinds.h"

#include <hwloc.h>
#include <stdio.h>
#include <string.h>

/* The attributes that describe a kind of machine. All others go, since they may identify one. */
static const char *const kept_attributes[] = {
    "Architecture", "Backend",        "CoreType",       "CPUArchitecture",  "CPUFamilyNumber",
    "CPUModel",     "CPUImplementer", "CPUModelNumber", "CPUPart",          "CPURevision",
    "CPUStepping",  "CPUVariant",     "CPUVendor",      "FrequencyBaseMHz", "FrequencyMaxMHz",
    "Inclusive",    "LinuxCapacity",  "OSName",         "OSRelease",        "hwlocVersion",
};

static bool is_kept(const char *line)
{
    static const char opening[] = "<info name=\"";
    line += strspn(line, " ");
    if (strncmp(line, opening, strlen(opening)) != 0)
        return true;
    const char *name = line + strlen(opening);
    size_t length = strcspn(name, "\"");
    for (size_t i = 0; i < IFP_COUNT(kept_attributes); i++)
        if (strlen(kept_attributes[i]) == length && memcmp(name, kept_attributes[i], length) == 0)
            return true;
    return false;
}

/* hwloc 2 has no call that removes an attribute, but it writes each on a line of its own. */
static ifp_status export_xml(hwloc_topology_t machine, ifp_description *description)
{
    char *xml;
    int bytes;
    if (hwloc_topology_export_xmlbuffer(machine, &xml, &bytes, 0) != 0)
        return IFP_ERR_FORMAT;
    bool fits = (size_t)bytes < sizeof description->xml;
    char *end = description->xml;
    for (const char *line = xml; fits && *line;) {
        size_t length = strcspn(line, "\n");
        length += line[length] == '\n';
        if (is_kept(line))
            end = mempcpy(end, line, length);
        line += length;
    }
    hwloc_free_xmlbuffer(machine, xml);
    return fits ? IFP_OK : IFP_ERR_LIMIT;
}

static hwloc_obj_t last_level_cache(hwloc_obj_t cpu)
{
    hwloc_obj_t cache = NULL;
    for (hwloc_obj_t above = cpu->parent; above; above = above->parent)
        if (hwloc_obj_type_is_dcache(above->type))
            cache = above;
    return cache;
}

static uint64_t core_share(hwloc_topology_t machine, hwloc_obj_type_t level, hwloc_obj_t cpu)
{
    hwloc_obj_t cache = hwloc_get_ancestor_obj_by_type(machine, level, cpu);
    if (!cache)
        return 0;
    return cache->attr->cache.size / (cache->arity > 0 ? cache->arity : 1);
}

/* The nearest node. Where several are as near, as with HBM, hwloc lists ordinary memory first. */
static int numa_node_of(hwloc_obj_t cpu)
{
    hwloc_obj_t holder = cpu;
    while (holder && !holder->memory_first_child)
        holder = holder->parent;
    while (holder && holder->type != HWLOC_OBJ_NUMANODE)
        holder = holder->memory_first_child;
    return holder ? (int)holder->os_index : -1;
}

/* Numbers objects as they are met. hwloc's own indexes restart at each level of cache. */
typedef struct {
    hwloc_obj_t latest;
    size_t count;
} numbering;

static int number_of(numbering *numbers, hwloc_obj_t object)
{
    if (!object)
        return -1;
    numbers->count += object != numbers->latest;
    numbers->latest = object;
    return (int)numbers->count - 1;
}

static ifp_status list_cpus(hwloc_topology_t machine, ifp_description *description)
{
    numbering cores = {0};
    numbering caches = {0};
    numbering sockets = {0};
    size_t count = 0;
    for (hwloc_obj_t cpu = hwloc_get_obj_by_type(machine, HWLOC_OBJ_PU, 0); cpu;
         cpu = cpu->next_cousin) {
        if (count == IFP_MAX_CPUS || cpu->os_index >= IFP_MAX_CPUS)
            return IFP_ERR_LIMIT;
        hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_CORE, cpu);
        hwloc_obj_t socket = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_PACKAGE, cpu);
        hwloc_obj_t cache = last_level_cache(cpu);
        description->cpus[count++] = (ifp_cpu){
            .number = (int)cpu->os_index,
            .core = number_of(&cores, core),
            .cache = number_of(&caches, cache),
            .cache_level = cache ? (int)cache->attr->cache.depth : 0,
            .cache_bytes = cache ? cache->attr->cache.size : 0,
            .l1_bytes = core_share(machine, HWLOC_OBJ_L1CACHE, cpu),
            .l2_bytes = core_share(machine, HWLOC_OBJ_L2CACHE, cpu),
            .numa_node = numa_node_of(cpu),
            .socket = number_of(&sockets, socket),
        };
    }
    description->counts = (ifp_topology){
        .cpu_count = count,
        .core_count = cores.count,
        .cache_count = caches.count,
        .socket_count = sockets.count,
        .memory_bytes = hwloc_get_root_obj(machine)->total_memory,
    };
    return IFP_OK;
}

static ifp_status list_numa_nodes(hwloc_topology_t machine, ifp_description *description)
{
    ifp_topology *counts = &description->counts;
    for (hwloc_obj_t found = hwloc_get_obj_by_type(machine, HWLOC_OBJ_NUMANODE, 0); found;
         found = found->next_cousin) {
        if (counts->numa_node_count == IFP_COUNT(description->numa_nodes))
            return IFP_ERR_LIMIT;
        ifp_numa_node *node = &description->numa_nodes[counts->numa_node_count++];
        node->number = found->os_index;
        node->lacks_memory = found->attr->numanode.local_memory == 0 && counts->memory_bytes > 0;
        for (size_t i = 0; i < counts->cpu_count; i++)
            if (hwloc_bitmap_isset(found->cpuset, (unsigned)description->cpus[i].number))
                ifp_cpuset_add(&node->cpu_nodes, (size_t)description->cpus[i].numa_node);
    }
    return IFP_OK;
}

static ifp_status list_devices(hwloc_topology_t machine, ifp_description *description)
{
    for (hwloc_obj_t found = hwloc_get_next_pcidev(machine, NULL); found;
         found = found->next_cousin) {
        if (description->counts.device_count == IFP_TOPOLOGY_MAX_DEVICES)
            return IFP_ERR_LIMIT;
        const struct hwloc_pcidev_attr_s *address = &found->attr->pcidev;
        hwloc_const_cpuset_t near = hwloc_get_non_io_ancestor_obj(machine, found)->cpuset;
        hwloc_obj_t first = hwloc_get_obj_inside_cpuset_by_type(machine, near, HWLOC_OBJ_PU, 0);
        description->devices[description->counts.device_count++] = (ifp_pci_device){
            .domain = address->domain,
            .bus = address->bus,
            .slot = address->dev,
            .function = address->func,
            .first_cpu = first ? first->logical_index : 0,
            .cpu_count =
                (size_t)hwloc_get_nbobjs_inside_cpuset_by_type(machine, near, HWLOC_OBJ_PU),
        };
    }
    return IFP_OK;
}

static ifp_cpuset allowed_of(hwloc_topology_t machine, hwloc_obj_type_t type,
                             hwloc_const_bitmap_t allowed)
{
    ifp_cpuset set = {0};
    for (hwloc_obj_t object = hwloc_get_obj_by_type(machine, type, 0); object;
         object = object->next_cousin)
        if (object->os_index < IFP_MAX_CPUS && hwloc_bitmap_isset(allowed, object->os_index))
            ifp_cpuset_add(&set, object->os_index);
    return set;
}

static const char *cpu_model(hwloc_topology_t machine)
{
    const char *model = NULL;
    hwloc_obj_t object = hwloc_get_obj_by_type(machine, HWLOC_OBJ_PU, 0);
    for (; object && !model; object = object->parent)
        model = hwloc_obj_get_info_by_name(object, "CPUModel");
    return model ? model + strspn(model, " ") : "";
}

static int choose_source(hwloc_topology_t machine, ifp_topology_source source, const char *text)
{
    if (source == IFP_SOURCE_XML)
        return hwloc_topology_set_xmlbuffer(machine, text, (int)strlen(text) + 1);
    if (source == IFP_SOURCE_SYNTHETIC)
        return hwloc_topology_set_synthetic(machine, text);
    /* The x86 component would move this thread to every CPU in turn, among others' work. Linux
     * has what we need. The call fails, harmlessly, where there is no such component. */
    hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    return 0;
}

static int ask_for_devices(hwloc_topology_t machine, ifp_topology_source source)
{
    /* Linux lists PCI devices by itself. These would start drivers or call on X servers. */
    static const char *const unwanted[] = {"cuda",   "gl",  "levelzero", "nvml",
                                           "opencl", "pci", "rsmi"};
    for (size_t i = 0; source == IFP_SOURCE_MACHINE && i < IFP_COUNT(unwanted); i++)
        hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                      unwanted[i]);
    return hwloc_topology_set_type_filter(machine, HWLOC_OBJ_PCI_DEVICE,
                                          HWLOC_TYPE_FILTER_KEEP_ALL);
}

ifp_status ifp_describe(const ifp_topology_query *query, ifp_description *description)
{
    hwloc_topology_t machine;
    if (hwloc_topology_init(&machine) != 0)
        return IFP_ERR_FORMAT;
    ifp_status status = IFP_ERR_FORMAT;
    if (hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) == 0 &&
        (!query->with_devices || ask_for_devices(machine, query->source) == 0) &&
        choose_source(machine, query->source, query->text) == 0 &&
        hwloc_topology_load(machine) == 0)
        status = list_cpus(machine, description);
    if (status == IFP_OK)
        status = list_numa_nodes(machine, description);
    if (status == IFP_OK) {
        ifp_topology *counts = &description->counts;
        counts->allowed_cpus =
            allowed_of(machine, HWLOC_OBJ_PU, hwloc_topology_get_allowed_cpuset(machine));
        counts->allowed_numa_nodes =
            allowed_of(machine, HWLOC_OBJ_NUMANODE, hwloc_topology_get_allowed_nodeset(machine));
        if (hwloc_topology_is_thissystem(machine))
            ifp_kinds_add_core_types(machine);
        ifp_kinds_mark_slow(machine, description->cpus, counts->cpu_count);
        snprintf(description->cpu_model, sizeof description->cpu_model, "%s", cpu_model(machine));
        status = query->with_devices ? list_devices(machine, description)
                                     : export_xml(machine, description);
    }
    hwloc_topology_destroy(machine);
    return status;
}
