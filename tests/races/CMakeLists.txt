# The lock-free code, under ThreadSanitizer. These copies take the place of the layers' own objects.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_FLAGS -fsanitize=thread)
check_c_source_compiles("int main(void) { return 0; }" IFP_HAVE_THREAD_SANITIZER)
if(IFP_SANITIZE OR IFP_LIBFUZZER)
    return() # the sanitizers exclude each other
elseif(NOT IFP_HAVE_THREAD_SANITIZER)
    add_test(NAME races COMMAND sh -c "echo 'skipped: needs ThreadSanitizer'; exit 77")
    set_tests_properties(races PROPERTIES SKIP_RETURN_CODE 77)
    return()
endif()

# Older runtimes cannot start where addresses are as random as newer kernels make them.
execute_process(COMMAND setarch -R true RESULT_VARIABLE refused OUTPUT_QUIET ERROR_QUIET)
if(refused EQUAL 0)
    set(launcher setarch -R)
endif()

set(runtime ${PROJECT_SOURCE_DIR}/core/runtime)
set(spans ${PROJECT_SOURCE_DIR}/probes/spans)
add_library(races_code OBJECT
    ${runtime}/attendance.c ${runtime}/barrier.c ${runtime}/contention.c ${runtime}/orders.c
    ${runtime}/roster.c ${runtime}/worker.c ${spans}/observer.c ${spans}/phases.c ${spans}/probe.c ${spans}/regions.c)
target_include_directories(races_code PUBLIC ../probes/spans ${runtime}
    ${PROJECT_SOURCE_DIR}/probes/preload ${PROJECT_SOURCE_DIR}/probes)
target_compile_options(races_code PUBLIC -fsanitize=thread)
target_link_options(races_code PUBLIC -fsanitize=thread)
target_link_libraries(races_code PUBLIC spans_rig ifp_runtime)

add_executable(test_races test_races.c)
add_executable(test_races_steps ../core/runtime/test_steps.c)
target_link_options(test_races_steps PRIVATE LINKER:--wrap=sched_yield)
foreach(name races races_steps)
    target_link_libraries(test_${name} PRIVATE races_code)
    add_test(NAME ${name} COMMAND ${launcher} $<TARGET_FILE:test_${name}>)
    set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT TSAN_OPTIONS=halt_on_error=1)
endforeach()
