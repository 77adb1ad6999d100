ifp_add_layer(runtime
    SOURCES barrier.c homes.c places.c roster.c step_kinds.c team.c
            batch.c buffers.c cache.c cpu.c engine.c rotation.c sequences.c store.c weights.c
            attention.c embed.c forward.c inputs.c product.c project.c qkv.c recurrent.c score.c
            experts.c experts_buffers.c router.c router_choice.c
            gpu/gpu.c gpu/module.c gpu/self_check.c
            variants/contest.c variants/timing.c
            attendance.c contention.c orders.c worker.c
    USES ifp_base ifp_model ifp_topology
    PRIVATE_USES ifp_kernels OpenMP::OpenMP_C Threads::Threads ${CMAKE_DL_LIBS})
