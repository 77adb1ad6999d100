add_executable(example_regions regions.c)
target_link_libraries(example_regions PRIVATE inferprof-shared Threads::Threads)
