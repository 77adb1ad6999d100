#include "tinyccl.h"

#include <mpi.h>
#include <string.h>

/* Every rank's vector travels once around the ring, and each rank adds what passes. */
void tinyccl_all_reduce(const float *input, float *output, float *scratch, int count)
{
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    memcpy(scratch, input, (size_t)count * sizeof *input);
    memmove(output, input, (size_t)count * sizeof *input);
    for (int step = 1; step < ranks; step++) {
        MPI_Sendrecv_replace(scratch, count, MPI_FLOAT, (rank + 1) % ranks, 0,
                             (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < count; i++)
            output[i] += scratch[i];
    }
}
