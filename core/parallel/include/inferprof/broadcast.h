/* Broadcasts on MPI's point-to-point calls. Only programs that link MPI include this. */
#ifndef INFERPROF_BROADCAST_H
#define INFERPROF_BROADCAST_H

#include <inferprof/status.h>
#include <mpi.h>
#include <stddef.h>

typedef enum {
    IFP_BROADCAST_AUTO,
    IFP_BROADCAST_MPI, /* the library's own MPI_Bcast */
    IFP_BROADCAST_TREE,
    IFP_BROADCAST_SCATTER_ALLGATHER,
    IFP_BROADCAST_CHAIN,
} ifp_broadcast_algorithm;

typedef struct {
    ifp_broadcast_algorithm algorithm;
    unsigned radix; /* 0: chosen from the number of ranks */
} ifp_broadcast_method;

typedef struct ifp_broadcaster ifp_broadcaster;

/** All ranks of `comm` call these together. It works on a private copy of `comm`. */
ifp_status ifp_broadcaster_open(MPI_Comm comm, ifp_broadcaster **out, ifp_error *err);
void ifp_broadcaster_close(ifp_broadcaster *broadcaster);

/** What IFP_BROADCAST_AUTO stands for at this size; the same on all ranks. */
ifp_broadcast_method ifp_broadcast_choose(const ifp_broadcaster *broadcaster, size_t bytes);

/** `bytes` may be 0, or more than an int holds. All ranks give the same, and the same method. */
ifp_status ifp_broadcast(ifp_broadcaster *broadcaster, ifp_broadcast_method method, void *buffer,
                         size_t bytes, unsigned root, ifp_error *err);

#endif
