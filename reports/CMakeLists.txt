foreach(asset report.css report.js flame.js)
    string(REPLACE . _ name ${asset})
    add_custom_command(OUTPUT ${name}.c
        COMMAND ${CMAKE_COMMAND} -DINPUT=${CMAKE_CURRENT_SOURCE_DIR}/html/${asset} -DOUTPUT=${name}.c
            -DNAME=ifp_${name} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
        DEPENDS html/${asset} embed.cmake
        VERBATIM)
    list(APPEND assets ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
ifp_add_layer(reports
    SOURCES ${sources} ${assets}
    USES ifp_analyzers
    PRIVATE_USES PkgConfig::JANSSON m)
