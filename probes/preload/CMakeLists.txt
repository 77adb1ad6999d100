# It is loaded into other people's programs, so it needs only the C library, and no sanitizer.
add_library(inferprof-preload MODULE post.c signals.c threads.c)
target_compile_options(inferprof-preload PRIVATE -fno-sanitize=all)
target_link_options(inferprof-preload PRIVATE -fno-sanitize=all LINKER:-z,now LINKER:-z,nodelete)
target_link_libraries(inferprof-preload PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(inferprof-preload PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(ifp_probes inferprof-preload)
