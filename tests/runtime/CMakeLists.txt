ifp_add_test(engine SOURCES test_engine.c naive.c USES ifp_kernels ifp_probes ifp_runtime)
