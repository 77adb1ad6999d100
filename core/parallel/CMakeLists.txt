# Several layers share ./include, each with its sources in a subfolder. Only helper programs may
# link those that use MPI.

ifp_add_layer(schedule
    SOURCES broadcast/chain.c broadcast/scatter_allgather.c broadcast/schedule.c broadcast/tree.c
    USES ifp_base)
if(IFP_HAVE_MPI)
    ifp_add_layer(broadcast SOURCES broadcast/broadcast.c USES ifp_schedule MPI::MPI_C)
endif()

ifp_add_layer(link SOURCES link/link.c link/wire.c USES ifp_base)
