add_executable(example_regions regions.c)
target_link_libraries(example_regions PRIVATE inferprof::inferprof Threads::Threads)

add_executable(example_embed embed.c)
target_link_libraries(example_embed PRIVATE inferprof::engine)

# `coll install` builds these from a clone; here they only get our warnings and linters.
if(IFP_HAVE_MPI)
    add_library(example_install OBJECT install/library/tinyccl.c install/benchmark/all_reduce_perf.c)
    target_include_directories(example_install PRIVATE install/library)
    target_link_libraries(example_install PRIVATE MPI::MPI_C)
endif()
