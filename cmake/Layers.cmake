# ifp_add_layer(NAME SOURCES ... [USES ...] [PRIVATE_USES ...])
# Makes the static library ifp_NAME, whose public headers are in ./include/inferprof.
# USES are the targets that those headers expose.
function(ifp_add_layer name)
    cmake_parse_arguments(ARG "" "" "SOURCES;USES;PRIVATE_USES" ${ARGN})
    add_library(ifp_${name} STATIC ${ARG_SOURCES})
    target_include_directories(ifp_${name}
        PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/include
        PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(ifp_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE_USES})
endfunction()
