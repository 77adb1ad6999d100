add_library(ifp_cli STATIC
    console.c device.c foreign.c lists.c measure.c options.c
    commands/batched_bench.c commands/bench.c commands/perplexity.c
    commands/model_info.c commands/model_make.c commands/record.c commands/report.c
    commands/machine.c commands/run.c commands/tokenize.c commands/tune.c)
target_sources(ifp_cli PRIVATE rendering.c commands/compare.c commands/scale.c)
target_sources(ifp_cli PRIVATE commands/coll_check.c commands/coll_import.c)
target_sources(ifp_cli PRIVATE commands/coll_install.c)
target_include_directories(ifp_cli PUBLIC .)
# For the engine's limits only: linking the runtime would bring OpenMP into the launcher.
target_include_directories(ifp_cli PRIVATE
    $<TARGET_PROPERTY:ifp_runtime,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(ifp_cli PUBLIC ifp_model ifp_text ifp_workflows PRIVATE PkgConfig::JANSSON)

add_executable(inferprof main.c)
target_link_libraries(inferprof PRIVATE ifp_cli)

add_executable(inferprof-engine engine_main.c)
target_link_libraries(inferprof-engine PRIVATE ifp_cli ifp_jobs ifp_link)

add_dependencies(inferprof inferprof-engine)
if(IFP_HAVE_COURIER)
    add_dependencies(inferprof inferprof-mpi)
endif()
set_target_properties(inferprof inferprof-engine PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

target_sources(ifp_cli PRIVATE commands/coll_run.c)
target_compile_definitions(ifp_cli PRIVATE IFP_HAVE_MPI=$<BOOL:${IFP_HAVE_MPI}>)
if(IFP_HAVE_MPI)
    add_executable(inferprof-coll coll_main.c)
    target_link_libraries(inferprof-coll PRIVATE ifp_cli ifp_coll_run)
    set_target_properties(inferprof-coll PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    add_dependencies(inferprof inferprof-coll)
endif()
