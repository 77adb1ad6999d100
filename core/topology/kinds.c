#include "kinds.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Binned cores of one design are within a few percent; little cores are a quarter or more behind.
 */
#define SLOW_BELOW 0.85

/* Fastest first. A hybrid chip has a performance monitoring unit for each type. */
static const struct {
    const char *name;
    const char *cpus_path;
} core_types[] = {
    {"IntelCore", "/sys/devices/cpu_core/cpus"},
    {"IntelAtom", "/sys/devices/cpu_atom/cpus"},
    {"IntelLowPower", "/sys/devices/cpu_lowpower/cpus"},
};

/* The first of these that tells two kinds apart decides. FrequencyMaxMHz is not among them: it
 * splits a uniform chip into many kinds by how well each core boosts. */
static const char *const measures[] = {"CoreType", "LinuxCapacity", "FrequencyBaseMHz"};

/* Higher is faster; 0 if the kind does not say. */
static double speed_of(hwloc_topology_t machine, int kind, const char *measure)
{
    unsigned count = 0;
    struct hwloc_info_s *infos = NULL;
    if (kind < 0 ||
        hwloc_cpukinds_get_info(machine, (unsigned)kind, NULL, NULL, &count, &infos, 0) != 0)
        return 0;
    const size_t types = IFP_COUNT(core_types);
    for (unsigned i = 0; i < count; i++) {
        if (strcmp(infos[i].name, measure) != 0)
            continue;
        for (size_t type = 0; type < types; type++)
            if (strcmp(infos[i].value, core_types[type].name) == 0)
                return (double)(types - type);
        return (double)strtol(infos[i].value, NULL, 10);
    }
    return 0;
}

static void add_core_type(hwloc_topology_t machine, size_t type)
{
    FILE *file = fopen(core_types[type].cpus_path, "re");
    if (!file)
        return;
    char list[4096];
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    struct hwloc_info_s info = {.name = (char *)"CoreType", .value = (char *)core_types[type].name};
    if (cpus && fscanf(file, "%4095s", list) == 1 && hwloc_bitmap_list_sscanf(cpus, list) == 0)
        hwloc_cpukinds_register(machine, cpus, -1, 1, &info, 0);
    hwloc_bitmap_free(cpus);
    fclose(file);
}

void ifp_kinds_add_core_types(hwloc_topology_t machine)
{
    for (int kind = 0; kind < hwloc_cpukinds_get_nr(machine, 0); kind++)
        if (speed_of(machine, kind, "CoreType") > 0)
            return;
    for (size_t type = 0; type < IFP_COUNT(core_types); type++)
        add_core_type(machine, type);
}

/* By CPU rather than by kind, since a kind's mask can hold CPUs that the topology does not. */
static double speed_of_cpu(hwloc_topology_t machine, const ifp_cpu *cpu, const char *measure)
{
    hwloc_obj_t unit = hwloc_get_pu_obj_by_os_index(machine, (unsigned)cpu->number);
    return unit ? speed_of(machine, hwloc_cpukinds_get_by_cpuset(machine, unit->cpuset, 0), measure)
                : 0;
}

static bool mark_by(hwloc_topology_t machine, const char *measure, ifp_cpu *cpus, size_t count)
{
    double fastest = 0;
    for (size_t i = 0; i < count; i++) {
        double speed = speed_of_cpu(machine, &cpus[i], measure);
        fastest = speed > fastest ? speed : fastest;
    }
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        double speed = speed_of_cpu(machine, &cpus[i], measure);
        cpus[i].slow = speed > 0 && speed < SLOW_BELOW * fastest;
        any |= cpus[i].slow;
    }
    return any;
}

void ifp_kinds_mark_slow(hwloc_topology_t machine, ifp_cpu *cpus, size_t count)
{
    if (hwloc_cpukinds_get_nr(machine, 0) < 2)
        return;
    for (size_t i = 0; i < IFP_COUNT(measures); i++)
        if (mark_by(machine, measures[i], cpus, count))
            return;
}
