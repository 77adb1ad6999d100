# The public functions, through the shared libraries. tests/cli/test_package.py builds consumer/.
ifp_add_test(api_results SOURCES test_results.c USES inferprof::inferprof profile_sample)
ifp_add_test(api_llm SOURCES test_llm.c USES inferprof::engine ifp_model)

# Here it only gets our warnings and linters.
add_library(api_consumer OBJECT consumer/read.c)
target_link_libraries(api_consumer PRIVATE inferprof::inferprof)
