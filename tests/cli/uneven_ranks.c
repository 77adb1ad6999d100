/* An MPI program in which the last rank works, and the others wait for it in MPI_Barrier.
 * With an argument, that rank fails instead, while they wait. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define WORK_CLOCKS (CLOCKS_PER_SEC * 3 / 10)
#define FAILURE 7

static __attribute__((noinline)) double work_longer(void)
{
    double sum = 0;
    for (clock_t start = clock(); clock() - start < WORK_CLOCKS;)
        for (int i = 0; i < 1000000; i++)
            sum = sum * 0.5 + i;
    return sum;
}

int main(int argc, char **argv)
{
    int rank, ranks, sum = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == ranks - 1 && (argc > 1 || work_longer() < 0))
        _exit(FAILURE);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("the ranks add up to %d\n", sum);
    MPI_Finalize();
    return 0;
}
