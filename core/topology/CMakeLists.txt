ifp_add_layer(topology
    SOURCES cgroup.c cores.c cpuset.c describe.c gpu_places.c kinds.c limits.c parts.c plan.c
        plan_replicas.c topology.c
    USES ifp_base
    PRIVATE_USES PkgConfig::HWLOC)
