# These drive the built programs as a user would.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

# These may run beside other tests. The rest measure time, or use programs that spin.
set(untimed_scripts
    architecture_commands chat coll_check coll_import coll_install coll_report completion contract
    cuda docs downloads folding gpu_check help inputs layers meaning package privacy reader_limits
    released_profiles templates token_cost tokenizers)

file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script ${scripts})
    get_filename_component(name ${script} NAME_WE)
    string(REGEX REPLACE "^test_" "" subject ${name})
    set(name cli_${subject})
    add_test(NAME ${name} COMMAND Python3::Interpreter -B ${script} -v)
    set_tests_properties(${name} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77
        ENVIRONMENT "INFERPROF_BUILD=${PROJECT_BINARY_DIR};INFERPROF_SANITIZED=${IFP_SANITIZE}")
    if(NOT subject IN_LIST untimed_scripts)
        set_tests_properties(${name} PROPERTIES RUN_SERIAL ON)
    endif()
    if(NOT IFP_HAVE_CURL)
        set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT INFERPROF_TEST_NO_CURL=1)
    endif()
    if(IFP_HAVE_CUDA)
        set_property(TEST ${name} APPEND PROPERTY
            ENVIRONMENT INFERPROF_TEST_CUDA=${PROJECT_BINARY_DIR}/tests/core/cuda/stand-in)
    endif()
endforeach()

ifp_add_fuzzer(words SOURCES fuzz_words.c USES ifp_cli RUNS 20000)
ifp_add_test(cli_tables SOURCES test_tables.c USES ifp_cli)
ifp_add_fuzzer(options SOURCES fuzz_options.c USES ifp_cli RUNS 5000)

# For oracle.py.
add_executable(write_logits write_logits.c)
target_link_libraries(write_logits PRIVATE ifp_runtime)

add_executable(two_stages two_stages.c)
target_link_libraries(two_stages PRIVATE inferprof::inferprof)

# For hosts.py; empty without MPI.
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/mpiexec-path
    CONTENT "$<$<BOOL:${IFP_HAVE_MPI}>:${MPIEXEC_EXECUTABLE}>")

if(IFP_HAVE_MPI)
    add_executable(uneven_ranks uneven_ranks.c)
    target_link_libraries(uneven_ranks PRIVATE MPI::MPI_C)
endif()
