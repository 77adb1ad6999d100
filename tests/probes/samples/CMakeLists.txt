if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    message(STATUS "Skipping the tests of symbols and loops, whose known code is x86-64")
    return()
endif()

# With its symbols, stripped, and stripped with a link to the first as its debug file. Its code
# shares a segment with the headers, so that addresses are offsets in the file.
add_library(known_code MODULE known_code.c known_lines.c)
set_target_properties(known_code PROPERTIES C_VISIBILITY_PRESET default)
target_compile_options(known_code PRIVATE -g -fno-sanitize=all)
target_link_options(known_code PRIVATE -Wl,--build-id,-z,noseparate-code)
foreach(level 0 2)
    add_library(known_O${level} OBJECT known_dot.c)
    set_target_properties(known_O${level} PROPERTIES C_VISIBILITY_PRESET default
        POSITION_INDEPENDENT_CODE ON)
    target_compile_options(known_O${level} PRIVATE
        -O${level} -fno-omit-frame-pointer -fno-sanitize=all)
    target_compile_definitions(known_O${level} PRIVATE DOT=at_dot_O${level})
    target_link_libraries(known_code PRIVATE known_O${level})
endforeach()
set(known $<TARGET_FILE:known_code>)
add_custom_command(TARGET known_code POST_BUILD
    COMMAND ${CMAKE_OBJCOPY} --strip-all ${known} ${known}.stripped
    COMMAND ${CMAKE_OBJCOPY} --strip-all --add-gnu-debuglink=${known} ${known} ${known}.linked)

add_library(samples_rig STATIC rig.c)
add_dependencies(samples_rig known_code)
target_include_directories(samples_rig PUBLIC ${PROJECT_SOURCE_DIR}/probes)
target_link_libraries(samples_rig PUBLIC test_support ifp_probes ifp_profile ${CMAKE_DL_LIBS})
target_compile_definitions(samples_rig PUBLIC
    KNOWN_LIBRARY="${known}" KNOWN_NAME="$<TARGET_FILE_NAME:known_code>"
    HAVE_ZYDIS=$<BOOL:${IFP_HAVE_ZYDIS}> HAVE_LIBIBERTY=$<BOOL:${IFP_HAVE_LIBIBERTY}>)

ifp_add_test(symbols SOURCES test_symbols.c USES samples_rig)
ifp_add_test(loops SOURCES test_loops.c USES samples_rig)
ifp_add_test(sample_counts SOURCES test_counts.c USES samples_rig)
ifp_add_fuzzer(elf SOURCES fuzz_elf.c USES samples_rig RUNS 1000)
ifp_add_test(perf_maps SOURCES test_perf_maps.c USES samples_rig)
ifp_add_fuzzer(perf_map SOURCES fuzz_perf_map.c USES samples_rig RUNS 2000)
