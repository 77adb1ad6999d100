foreach(kind css js)
    set(asset ${CMAKE_CURRENT_SOURCE_DIR}/html/report.${kind})
    add_custom_command(OUTPUT report_${kind}.c
        COMMAND ${CMAKE_COMMAND} -DINPUT=${asset} -DOUTPUT=report_${kind}.c
            -DNAME=ifp_report_${kind} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
        DEPENDS ${asset} embed.cmake
        VERBATIM)
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
ifp_add_layer(reports
    SOURCES ${sources}
        ${CMAKE_CURRENT_BINARY_DIR}/report_css.c ${CMAKE_CURRENT_BINARY_DIR}/report_js.c
    USES ifp_analyzers
    PRIVATE_USES PkgConfig::JANSSON m)
