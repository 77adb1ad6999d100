# The two shared libraries, for programs that embed us. Our own programs link the layers directly.
function(ifp_add_shared_library name)
    add_library(${name}-shared SHARED)
    foreach(layer ${ARGN})
        target_sources(${name}-shared PRIVATE $<TARGET_OBJECTS:ifp_${layer}>)
        target_link_libraries(${name}-shared PRIVATE ifp_${layer})
        target_include_directories(${name}-shared PUBLIC
            $<TARGET_PROPERTY:ifp_${layer},SOURCE_DIR>/include)
    endforeach()
    set_target_properties(${name}-shared PROPERTIES
        OUTPUT_NAME ${name}
        VERSION ${PROJECT_VERSION}
        SOVERSION ${PROJECT_VERSION_MAJOR}
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

# No OpenMP and no MPI, so that any program can load it.
ifp_add_shared_library(inferprof base topology profile probes analyzers reports)

ifp_add_shared_library(inferprof-engine text model kernels runtime)
target_link_libraries(inferprof-engine-shared PUBLIC inferprof-shared)
