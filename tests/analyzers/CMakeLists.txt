# Rows are written by position, and leave out the columns that a test is not about.
add_compile_options(-Wno-missing-field-initializers)

add_library(sample_profiles STATIC support/sample_llama.c support/sample_profiles.c)
target_include_directories(sample_profiles PUBLIC support PRIVATE ${PROJECT_SOURCE_DIR}/analyzers)
target_link_libraries(sample_profiles PUBLIC ifp_profile PRIVATE ifp_analyzers ifp_topology)

add_library(analysis_checks STATIC support/checks.c)
target_link_libraries(analysis_checks PUBLIC test_support sample_profiles ifp_analyzers ifp_topology)

add_library(made_run STATIC support/made_run.c)
target_link_libraries(made_run PUBLIC analysis_checks)

# FOLDER/test_SUBJECT.c is the test analyzers_SUBJECT.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" test_*.c)
foreach(source ${sources})
    string(REGEX REPLACE ".*test_(.*)\\.c" "\\1" subject ${source})
    ifp_add_test(analyzers_${subject} SOURCES ${source} USES made_run)
endforeach()
target_link_options(test_analyzers_odd_profiles PRIVATE LINKER:--wrap=ifp_arena_alloc)
target_include_directories(test_analyzers_builder PRIVATE ${PROJECT_SOURCE_DIR}/analyzers)
target_include_directories(test_analyzers_sequential PRIVATE ${PROJECT_SOURCE_DIR}/analyzers)
target_include_directories(test_analyzers_servers PRIVATE ${PROJECT_SOURCE_DIR}/analyzers)
target_include_directories(test_analyzers_pairs PRIVATE ${PROJECT_SOURCE_DIR}/probes/include)
target_link_libraries(test_analyzers_collectives PRIVATE ifp_reports PkgConfig::JANSSON)

ifp_add_fuzzer(user_line SOURCES findings/fuzz_user_line.c USES sample_profiles ifp_analyzers
    RUNS 300)
ifp_add_fuzzer(settings SOURCES facts/fuzz_settings.c USES ifp_analyzers RUNS 500)
