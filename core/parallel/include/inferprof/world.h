/* What any of our MPI programs needs to know of its job. Only programs that link MPI include this.
 */
#ifndef INFERPROF_WORLD_H
#define INFERPROF_WORLD_H

#include <inferprof/link.h>
#include <mpi.h>
#include <stdint.h>
#include <time.h>

typedef struct {
    int rank, ranks;
    MPI_Comm host; /* the ranks that share this one's memory, in the order of their numbers */
    int host_rank;
    int first_on_host; /* the lowest rank there */
    char host_name[72];
    ifp_link_neighbours neighbours;
    double clock_offset_s; /* this host's CLOCK_REALTIME less rank 0's */
    double clock_error_s;  /* half of the round trip that measured it */
} ifp_world;

/** All ranks call these together, between MPI_Init() and MPI_Finalize(). */
void ifp_world_open(ifp_world *out);
void ifp_world_close(ifp_world *world);

/** CLOCK_REALTIME, on which profiles are aligned. */
int64_t ifp_world_time_ns(void);

/** How long to sleep before the next look at MPI, if nothing has moved since `active_ns`. */
struct timespec ifp_world_nap(uint64_t active_ns);

/** As MPI_Wait(), which would spin. For small messages, that need no help to move. */
void ifp_world_await(MPI_Request *request);

/** Whether `mine` is true in all ranks, which call this together. It sleeps as it waits. */
bool ifp_world_all(bool mine);

#endif
