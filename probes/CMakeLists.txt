ifp_add_layer(probes USES ifp_base ifp_profile
    PRIVATE_USES ifp_model ifp_topology PkgConfig::PCRE2 Threads::Threads)
file(GLOB sources CONFIGURE_DEPENDS gpus/*.c host/*.c recorder/*.c requests/*.c threads/*.c)
target_sources(ifp_probes PRIVATE ${sources})
foreach(folder ceilings collectives/import counters preload ggml redact samples spans)
    add_subdirectory(${folder})
endforeach()

# The fabric's benchmark. Only a helper program may link the part that uses MPI.
ifp_add_layer(patterns
    SOURCES collectives/fabric/elements.c collectives/fabric/pattern.c collectives/fabric/shapes.c
    USES ifp_base m)
if(IFP_HAVE_MPI)
    ifp_add_layer(fabric
        SOURCES
            collectives/fabric/check.c collectives/fabric/fabric.c collectives/fabric/measure.c
            collectives/fabric/mpi_backend.c collectives/fabric/mpi_calls.c
            collectives/fabric/mpi_types.c collectives/fabric/nccl.c
            collectives/fabric/nccl_connect.c collectives/fabric/nccl_library.c
            collectives/fabric/pairs.c
        USES ifp_patterns
        PRIVATE_USES ifp_broadcast ifp_link ifp_topology ifp_world Threads::Threads ${CMAKE_DL_LIBS})
endif()
