add_executable(collector_workload workload.c)
target_link_libraries(collector_workload PRIVATE ifp_probes ifp_topology Threads::Threads)

add_library(collector_harness STATIC harness.c)
target_link_libraries(collector_harness PUBLIC test_support ifp_probes ifp_profile ifp_topology)
target_compile_definitions(collector_harness PUBLIC WORKLOAD="$<TARGET_FILE:collector_workload>")
add_dependencies(collector_harness collector_workload)

add_library(collector_internals INTERFACE)
target_include_directories(collector_internals INTERFACE ${PROJECT_SOURCE_DIR}/probes)
target_link_libraries(collector_internals INTERFACE ifp_probes ifp_topology)

ifp_add_test(collector SOURCES test_collector.c USES collector_harness)
ifp_add_test(recorder SOURCES test_recorder.c USES collector_harness)
ifp_add_test(collector_text SOURCES test_collector_text.c USES collector_internals)
ifp_add_fuzzer(collector_text SOURCES fuzz_collector_text.c USES collector_internals RUNS 20000)
