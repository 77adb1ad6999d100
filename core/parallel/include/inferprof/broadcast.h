/* Broadcasts on MPI's point-to-point calls. Only programs that link MPI include this. */
#ifndef INFERPROF_BROADCAST_H
#define INFERPROF_BROADCAST_H

#include <inferprof/schedule.h>
#include <inferprof/status.h>
#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ifp_broadcaster ifp_broadcaster;

/**
 * All ranks of `comm` call these together. It works on a private copy of `comm`, in which each
 * host's ranks are neighbours. Close it before MPI_Finalize(); NULL is ignored.
 */
ifp_status ifp_broadcaster_open(MPI_Comm comm, ifp_broadcaster **out, ifp_error *err);
void ifp_broadcaster_close(ifp_broadcaster *broadcaster);

/** What IFP_BROADCAST_AUTO stands for at this size; the same on all ranks. */
ifp_broadcast_method ifp_broadcast_choose(const ifp_broadcaster *broadcaster, size_t bytes);

/**
 * `bytes` may be 0, or more than an int holds. All ranks give the same, and the same method and
 * root. After IFP_ERR_NETWORK, MPI may still use `buffer` and other ranks may wait: end the job.
 */
ifp_status ifp_broadcast(ifp_broadcaster *broadcaster, ifp_broadcast_method method, void *buffer,
                         size_t bytes, unsigned root, ifp_error *err);

typedef struct {
    uint64_t bytes_sent, bytes_received;
    uint64_t messages_sent, messages_received;
    uint64_t library_bytes; /* given to MPI_Bcast, whose messages cannot be seen and are left out */
} ifp_broadcast_traffic;

/** What this rank has moved since the last call of this, or since opening. */
ifp_broadcast_traffic ifp_broadcaster_take_traffic(ifp_broadcaster *broadcaster);

#endif
