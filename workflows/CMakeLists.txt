file(GLOB sources CONFIGURE_DEPENDS
    collectives/*.c collectives/check/*.c collectives/import/*.c collectives/install/*.c
    compare/*.c launch/*.c models/*.c scale/*.c serve/*.c top/*.c tune/*.c)
if(IFP_HAVE_CURL)
    list(FILTER sources EXCLUDE REGEX "serve/http_absent\\.c$")
else()
    list(FILTER sources EXCLUDE REGEX "serve/http\\.c$")
endif()
if(IFP_HAVE_NCURSES)
    list(FILTER sources EXCLUDE REGEX "top/screen_absent\\.c$")
else()
    list(FILTER sources EXCLUDE REGEX "top/screen\\.c$")
endif()
ifp_add_layer(workflows
    SOURCES ${sources}
    USES ifp_base ifp_model ifp_probes ifp_profile ifp_reports ifp_topology
    PRIVATE_USES ifp_analyzers ifp_kernels ifp_link ifp_text PkgConfig::JANSSON)
target_compile_definitions(ifp_workflows PRIVATE
    IFP_HAVE_MPI_HELPER=$<BOOL:${IFP_HAVE_MPI_HELPER}>)
if(IFP_HAVE_CURL)
    target_compile_definitions(ifp_workflows PRIVATE IFP_HAVE_CURL)
    target_link_libraries(ifp_workflows PRIVATE PkgConfig::CURL)
endif()
if(IFP_HAVE_NCURSES)
    target_link_libraries(ifp_workflows PRIVATE PkgConfig::NCURSES)
endif()

# Apart from the rest, so that libinferprof builds without the engine.
ifp_add_layer(results SOURCES api/results.c USES ifp_base PRIVATE_USES ifp_reports)

# These bring in OpenMP, so only the engine's own program and library link them.
ifp_add_layer(jobs
    SOURCES api/llm.c
        engine/batched_bench.c engine/bench.c engine/bench_driver.c engine/bench_table.c
        engine/exchange.c engine/generate.c engine/gpu_placement.c engine/host_exchange.c
        engine/meter.c engine/perplexity.c engine/replica_placement.c engine/replicas.c
        engine/run_prompt.c engine/session.c
    USES ifp_base
    PRIVATE_USES
        ifp_link ifp_probes ifp_runtime ifp_text ifp_topology ifp_workflows PkgConfig::JANSSON)

# Running collectives brings in MPI, so only their own program links it.
ifp_add_layer(coll_plan SOURCES collectives/run/plan.c USES ifp_patterns ifp_workflows)
if(IFP_HAVE_MPI)
    ifp_add_layer(coll_run
        SOURCES
            collectives/run/result_log.c collectives/run/run.c collectives/run/sweep.c
            collectives/run/table.c
        USES ifp_coll_plan ifp_fabric)
endif()
