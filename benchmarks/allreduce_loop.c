/* allreduce_loop BYTES ITERATIONS: microseconds for one MPI_Allreduce, with nothing around it. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double time_loop(const float *send, float *receive, int count, long iterations)
{
    MPI_Allreduce(send, receive, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    double start_s = MPI_Wtime();
    for (long i = 0; i < iterations; i++)
        MPI_Allreduce(send, receive, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    return (MPI_Wtime() - start_s) / (double)iterations;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: allreduce_loop BYTES ITERATIONS\n", stderr);
        return 2;
    }
    size_t bytes = strtoul(argv[1], NULL, 10);
    long iterations = strtol(argv[2], NULL, 10);
    void *send, *receive;
    if (posix_memalign(&send, 4096, bytes) != 0 || posix_memalign(&receive, 4096, bytes) != 0)
        abort();
    MPI_Init(NULL, NULL);
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    memset(send, 0, bytes);
    memset(receive, 0, bytes);
    for (int cycle = 0; cycle < 5; cycle++) {
        double time_s = time_loop(send, receive, (int)(bytes / sizeof(float)), iterations);
        MPI_Allreduce(MPI_IN_PLACE, &time_s, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        if (rank == 0)
            printf("%.6f\n", time_s / ranks * 1e6);
    }
    MPI_Finalize();
    free(send);
    free(receive);
    return 0;
}
