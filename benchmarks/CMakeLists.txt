add_executable(probe_cost probe_cost.c)
target_link_libraries(probe_cost PRIVATE ifp_probes ifp_runtime)

add_executable(int8_peak int8_peak.c)
target_link_libraries(int8_peak PRIVATE ifp_base OpenMP::OpenMP_C)
