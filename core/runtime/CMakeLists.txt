ifp_add_layer(runtime
    SOURCES attention.c barrier.c batch.c buffers.c cpu.c engine.c fan_out.c forward.c inputs.c
            kv_cache.c places.c project.c score.c step_kinds.c team.c weights.c
            gpu/gpu.c gpu/module.c gpu/self_check.c
            variants/contest.c variants/timing.c
            attendance.c contention.c orders.c worker.c
    USES ifp_base ifp_model ifp_topology
    PRIVATE_USES ifp_kernels OpenMP::OpenMP_C Threads::Threads ${CMAKE_DL_LIBS})
