add_executable(probe_cost probe_cost.c)
target_link_libraries(probe_cost PRIVATE ifp_probes ifp_runtime)
