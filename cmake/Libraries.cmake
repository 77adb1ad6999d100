# The two shared libraries, for programs that embed us. Our own programs link the layers directly.
# Only the headers named here are installed, and only the functions in a version script exported.

set(public_include ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${public_include}/inferprof)

# add_public_library(NAME AS imported_name HEADERS ... USES ...)
function(add_public_library name)
    cmake_parse_arguments(ARG "" "AS" "HEADERS;USES" ${ARGN})
    # A project that builds us inside itself sees the same headers as one that finds us installed.
    list(TRANSFORM ARG_HEADERS PREPEND ${PROJECT_SOURCE_DIR}/)
    foreach(header ${ARG_HEADERS})
        get_filename_component(file ${header} NAME)
        file(CREATE_LINK ${header} ${public_include}/inferprof/${file} SYMBOLIC COPY_ON_ERROR)
    endforeach()

    # The linker takes from the layers what these functions need, and no more.
    set(script ${PROJECT_SOURCE_DIR}/cmake/package/${name}.map)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
    file(READ ${script} text)
    string(REGEX MATCHALL "ifp_[a-z0-9_]+" wanted "${text}")
    list(TRANSFORM wanted PREPEND LINKER:--undefined=)

    add_library(${name}-shared SHARED $<TARGET_OBJECTS:ifp_base>)
    add_library(inferprof::${ARG_AS} ALIAS ${name}-shared)
    target_link_libraries(${name}-shared PRIVATE ${ARG_USES})
    target_link_options(${name}-shared PRIVATE ${wanted} LINKER:--version-script=${script})
    if(NOT IFP_SANITIZE) # clang leaves the sanitizers' symbols to the program
        target_link_options(${name}-shared PRIVATE LINKER:--no-undefined)
    endif()
    target_include_directories(${name}-shared INTERFACE $<BUILD_INTERFACE:${public_include}>)
    set_target_properties(${name}-shared PROPERTIES
        OUTPUT_NAME ${name}
        EXPORT_NAME ${ARG_AS}
        PUBLIC_HEADER "${ARG_HEADERS}"
        VERSION ${PROJECT_VERSION}
        SOVERSION 0
        LINK_DEPENDS ${script}
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

# No OpenMP and no MPI, so that any program can load it.
add_public_library(inferprof AS inferprof
    HEADERS core/base/include/inferprof/error.h probes/include/inferprof/region.h
        workflows/include/inferprof/results.h
    USES ifp_probes ifp_results)

add_public_library(inferprof-engine AS engine
    HEADERS workflows/include/inferprof/llm.h
    USES ifp_jobs)
