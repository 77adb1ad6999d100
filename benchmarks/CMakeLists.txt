add_executable(probe_cost probe_cost.c)
target_link_libraries(probe_cost PRIVATE ifp_probes ifp_runtime)

add_executable(make_cluster cluster/main.c cluster/phases.c cluster/threads.c)
target_link_libraries(make_cluster PRIVATE ifp_profile ifp_topology)

if(IFP_HAVE_MPI)
    add_executable(broadcast_time broadcast_time.c)
    target_link_libraries(broadcast_time PRIVATE ifp_broadcast)
    add_library(allreduce_loop MODULE allreduce_loop.c)
    target_link_libraries(allreduce_loop PRIVATE MPI::MPI_C)
endif()
