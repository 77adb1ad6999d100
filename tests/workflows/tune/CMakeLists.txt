ifp_add_test(tune SOURCES test_tune.c USES ifp_workflows ifp_topology)
ifp_add_fuzzer(score SOURCES fuzz_score.c USES ifp_workflows RUNS 500)
target_include_directories(test_tune PRIVATE ${PROJECT_SOURCE_DIR}/workflows)
target_include_directories(fuzz_score PRIVATE ${PROJECT_SOURCE_DIR}/workflows)
