/*
 * Preloaded into an MPI program: at each of its barriers, times a bare loop of BARE_ITERATIONS
 * all-reduces of BARE_BYTES, and prints the microseconds for one. It runs inside the program
 * because small messages take up to twice as long in one launch as in the next.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long setting(const char *name)
{
    const char *value = getenv(name);
    if (!value)
        abort();
    return strtol(value, NULL, 10);
}

static void *zeroes(size_t bytes)
{
    void *buffer;
    if (posix_memalign(&buffer, 4096, bytes) != 0)
        abort();
    return memset(buffer, 0, bytes);
}

__attribute__((visibility("default"))) int MPI_Barrier(MPI_Comm comm)
{
    static void *send, *receive;
    size_t bytes = (size_t)setting("BARE_BYTES");
    long iterations = setting("BARE_ITERATIONS");
    int count = (int)(bytes / sizeof(float));
    if (!send) {
        send = zeroes(bytes);
        receive = zeroes(bytes);
    }
    MPI_Allreduce(send, receive, count, MPI_FLOAT, MPI_SUM, comm);
    PMPI_Barrier(comm);
    double start_s = MPI_Wtime();
    for (long i = 0; i < iterations; i++)
        MPI_Allreduce(send, receive, count, MPI_FLOAT, MPI_SUM, comm);
    fprintf(stderr, "bare: %.6f\n", (MPI_Wtime() - start_s) / (double)iterations * 1e6);
    return PMPI_Barrier(comm);
}
