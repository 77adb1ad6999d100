ifp_add_layer(topology
    SOURCES cgroup.c cpuset.c describe.c kinds.c limits.c topology.c
    USES ifp_base
    PRIVATE_USES PkgConfig::HWLOC)
