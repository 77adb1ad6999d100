# Its share of the probes and of core/base is compiled again, as a preloaded library needs it.
set(base clock.c memory.c numa.c status.c text.c)
set(spans channel.c graph_probe.c layout.c observer.c phases.c probe.c reads.c routing.c)
list(TRANSFORM base PREPEND ${PROJECT_SOURCE_DIR}/core/base/)
list(TRANSFORM spans PREPEND ${PROJECT_SOURCE_DIR}/probes/spans/)
ifp_add_preloaded_library(inferprof-ggml ${base} ${spans}
    batches.c benchmarks.c context.c entry_points.c libraries.c node_hooks.c passes.c reporter.c routing.c
    run.c splits.c team.c uncounted.c weight_places.c)
target_include_directories(inferprof-ggml PRIVATE
    ${PROJECT_SOURCE_DIR}/probes/include ${PROJECT_SOURCE_DIR}/probes/profile/include)
target_link_libraries(inferprof-ggml PRIVATE ifp_ggml_graph)
