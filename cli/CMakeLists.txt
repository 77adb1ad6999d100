file(GLOB commands CONFIGURE_DEPENDS commands/*.c)
add_library(ifp_cli STATIC
    commands.c console.c device.c foreign.c guess.c help.c lists.c measure.c options.c rendering.c
    shared_settings.c ${commands})
target_include_directories(ifp_cli PUBLIC .)
# For the engine's limits only: linking the runtime would bring OpenMP into the launcher.
target_include_directories(ifp_cli PRIVATE
    $<TARGET_PROPERTY:ifp_runtime,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(ifp_cli PUBLIC ifp_model ifp_text ifp_workflows)

add_executable(inferprof main.c)
target_link_libraries(inferprof PRIVATE ifp_cli)

add_executable(inferprof-engine engine_main.c)
target_link_libraries(inferprof-engine PRIVATE ifp_cli ifp_jobs ifp_kernels ifp_link ifp_runtime)

add_dependencies(inferprof inferprof-engine)
if(IFP_HAVE_MPI_HELPER)
    add_dependencies(inferprof inferprof-mpi)
endif()
set_target_properties(inferprof inferprof-engine PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

target_compile_definitions(ifp_cli PRIVATE IFP_HAVE_MPI=$<BOOL:${IFP_HAVE_MPI}>)
if(IFP_HAVE_MPI)
    add_executable(inferprof-coll coll_main.c)
    target_link_libraries(inferprof-coll PRIVATE ifp_cli ifp_coll_run)
    set_target_properties(inferprof-coll PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    add_dependencies(inferprof inferprof-coll)
endif()

# The man page and the completion are written by a program, which a cross build cannot run.
if(NOT CMAKE_CROSSCOMPILING)
    add_executable(inferprof-manual manual/main.c manual/completion.c manual/page.c)
    target_link_libraries(inferprof-manual PRIVATE ifp_cli)
    foreach(kind 1 bash)
        set(template ${CMAKE_CURRENT_SOURCE_DIR}/manual/template.${kind})
        add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/inferprof.${kind}
            COMMAND inferprof-manual ${template} ${PROJECT_BINARY_DIR}/inferprof.${kind}
            DEPENDS inferprof-manual ${template} VERBATIM)
    endforeach()
    add_custom_target(ifp_manual ALL
        DEPENDS ${PROJECT_BINARY_DIR}/inferprof.1 ${PROJECT_BINARY_DIR}/inferprof.bash)
endif()
