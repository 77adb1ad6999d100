pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(test_support STATIC support/perf.c support/support.c)
target_include_directories(test_support PUBLIC support)
target_compile_definitions(test_support PUBLIC TEST_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC ifp_base PkgConfig::CMOCKA)

add_library(test_skips OBJECT support/skips.c)
target_link_libraries(test_skips PRIVATE test_support)
target_link_options(test_skips INTERFACE LINKER:--wrap=main,--wrap=_skip)

add_library(fuzz_driver OBJECT support/fuzz_driver.c)
target_link_libraries(fuzz_driver PRIVATE ifp_base)

# ifp_add_test(NAME SOURCES ... [USES ...]): the cmocka program test_NAME. CTest lists it as
# skipped if any of its cases was, and none failed. It runs alone, unless `untimed` is set below.
function(ifp_add_test name)
    cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
    add_executable(test_${name} ${ARG_SOURCES})
    target_link_libraries(test_${name} PRIVATE test_skips test_support ${ARG_USES})
    add_test(NAME ${name} COMMAND test_${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77
        ENVIRONMENT INFERPROF_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache)
    if(NOT untimed)
        set_tests_properties(${name} PROPERTIES RUN_SERIAL ON)
    endif()
endfunction()

# ifp_add_fuzzer(NAME SOURCES ... [USES ...] [RUNS N]): the fuzz target fuzz_NAME (support/fuzz.h).
# CTest gives it N seeded mutations; with IFP_LIBFUZZER it is a libFuzzer program instead.
function(ifp_add_fuzzer name)
    cmake_parse_arguments(ARG "" "RUNS" "SOURCES;USES" ${ARGN})
    if(NOT ARG_RUNS)
        set(ARG_RUNS 2000)
    endif()
    add_executable(fuzz_${name} ${ARG_SOURCES})
    target_link_libraries(fuzz_${name} PRIVATE test_support ${ARG_USES})
    if(IFP_LIBFUZZER)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        target_link_libraries(fuzz_${name} PRIVATE fuzz_driver)
        add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${ARG_RUNS})
        set_tests_properties(fuzz_${name} PROPERTIES TIMEOUT 300)
    endif()
endfunction()

# The folders mirror the source. gpu/ comes last, since it packs programs of the others.
foreach(area
        core/base core/topology core/text core/model core/kernels core/runtime core/parallel
        probes/profile probes/spans probes/samples probes/ggml probes/threads probes/host
        probes/redact probes/counters probes/ceilings probes/collectives/import
        probes/collectives/fabric analyzers reports workflows/launch workflows/tune
        workflows/collectives/check workflows/collectives/install core/cuda cli reports/browser
        races workflows/api workflows/compare workflows/serve
        probes/collectives/nccl probes/gpus guest gpu)
    # Tests that neither measure time nor watch the machine's load may run beside each other.
    string(REGEX MATCH "^(analyzers|reports|core/(text|model|kernels|cuda|topology)|probes/(redact|collectives/import))$"
        untimed ${area})
    add_subdirectory(${area})
endforeach()
