add_library(engine_trial STATIC trial.c)
target_link_libraries(engine_trial PUBLIC test_support ifp_kernels ifp_probes ifp_runtime)
target_link_options(engine_trial INTERFACE LINKER:--wrap=ifp_kernels_make
    LINKER:--wrap=ifp_has_several_numa_nodes LINKER:--wrap=ifp_team_group)
ifp_add_test(engine SOURCES test_engine.c naive.c USES engine_trial kernel_stand_ins)
ifp_add_test(engine_spans SOURCES test_engine_spans.c USES engine_trial)
ifp_add_test(sequences SOURCES test_sequences.c USES engine_trial)

ifp_add_test(experts SOURCES test_experts.c naive.c USES ifp_kernels ifp_runtime)
target_include_directories(test_experts PRIVATE ${PROJECT_SOURCE_DIR}/core/runtime)

# The barrier is private to the runtime.
ifp_add_test(barrier SOURCES test_barrier.c ${PROJECT_SOURCE_DIR}/core/runtime/barrier.c
             USES ifp_runtime Threads::Threads)
target_include_directories(test_barrier PRIVATE ${PROJECT_SOURCE_DIR}/core/runtime)

ifp_add_test(homes SOURCES test_homes.c USES ifp_runtime)
target_include_directories(test_homes PRIVATE ${PROJECT_SOURCE_DIR}/core/runtime)

ifp_add_test(steps SOURCES test_steps.c USES spans_rig ifp_runtime)
target_include_directories(test_steps PRIVATE ${PROJECT_SOURCE_DIR}/core/runtime ../../probes/spans)
target_link_options(test_steps PRIVATE LINKER:--wrap=sched_yield)

ifp_add_fuzzer(variables SOURCES fuzz_variables.c USES ifp_probes ifp_runtime)
target_include_directories(fuzz_variables PRIVATE ${PROJECT_SOURCE_DIR}/core/runtime)

ifp_add_test(variants SOURCES test_variants.c USES ifp_kernels ifp_runtime)
target_include_directories(test_variants PRIVATE ${PROJECT_SOURCE_DIR}/core/runtime)
