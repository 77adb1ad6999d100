ifp_add_layer(workflows
    SOURCES
        collectives/check/check.c collectives/check/document.c collectives/check/expected.c
        collectives/import/import.c collectives/import/operand.c
        collectives/install/clone.c collectives/install/command.c collectives/install/component.c
        collectives/install/config.c collectives/install/install.c collectives/install/job.c
        collectives/install/keys.c collectives/install/mask.c collectives/install/outcome.c
        collectives/install/store.c collectives/install/tools.c collectives/install/variables.c
        collectives/json_file.c collectives/model.c collectives/size_text.c
        compare/files.c compare/own_line.c compare/turn_rows.c compare/turns.c
        launch/ceilings.c launch/engine.c launch/helper_programs.c launch/launch.c launch/lines.c
        launch/local_plan.c launch/machine.c launch/marks.c launch/output_names.c launch/programs.c
        launch/rank_files.c launch/rank_outcome.c launch/ranks.c launch/render.c launch/score.c
        launch/quiet_runs.c launch/supervisor.c launch/variants.c
        models/facts.c models/find.c models/make.c models/prompt.c models/tokenize.c
        scale/engine.c scale/points.c scale/rows.c scale/scale.c
        tune/candidates.c tune/engine.c tune/search.c tune/trial.c tune/trial_log.c tune/tune.c
        tune/verdict.c tune/watch.c
    USES ifp_base ifp_model ifp_probes ifp_profile ifp_reports ifp_topology
    PRIVATE_USES ifp_analyzers ifp_kernels ifp_link ifp_text PkgConfig::JANSSON PkgConfig::PCRE2)
target_compile_definitions(ifp_workflows PRIVATE
    IFP_HAVE_MPI_HELPER=$<BOOL:${IFP_HAVE_MPI_HELPER}>)
if(IFP_HAVE_CURL)
    target_compile_definitions(ifp_workflows PRIVATE IFP_HAVE_CURL)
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
