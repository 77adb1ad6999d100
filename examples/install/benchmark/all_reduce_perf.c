/* Times and checks tinyccl's all-reduce, and prints a table in the layout of nccl-tests. */
#include <mpi.h>
#include <stdio.h>
#include <tinyccl.h>

#define MIN_COUNT 256
#define MAX_COUNT 262144
#define ITERATIONS 5

static float input[MAX_COUNT], output[MAX_COUNT], scratch[MAX_COUNT];
static int rank, ranks;

typedef struct {
    double seconds, algorithm_gb_s, bus_gb_s;
    int wrong;
} outcome;

static outcome measure(float *target, int count)
{
    outcome result = {0};
    for (int i = 0; i < count; i++)
        input[i] = (float)(rank + i % 7);
    tinyccl_all_reduce(input, target, scratch, count);
    for (int i = 0; i < count; i++) {
        int sum = ranks * (ranks - 1) / 2 + ranks * (i % 7);
        result.wrong += target[i] != (float)sum;
    }
    MPI_Allreduce(MPI_IN_PLACE, &result.wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (int i = 0; i < ITERATIONS; i++)
        tinyccl_all_reduce(input, target, scratch, count);
    result.seconds = (MPI_Wtime() - start) / ITERATIONS / ranks;
    MPI_Allreduce(MPI_IN_PLACE, &result.seconds, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    result.algorithm_gb_s = count * (double)sizeof *input / result.seconds * 1e-9;
    result.bus_gb_s = result.algorithm_gb_s * 2 * (ranks - 1) / ranks;
    return result;
}

static void print_heading(void)
{
    printf("# Collective test starting: all_reduce_perf\n#\n# Using devices\n");
    for (int other = 0; other < ranks; other++) {
        char host[MPI_MAX_PROCESSOR_NAME] = "";
        int length;
        MPI_Get_processor_name(host, &length);
        MPI_Bcast(host, sizeof host, MPI_CHAR, other, MPI_COMM_WORLD);
        printf("#  Rank %2d on %s device  0 [host] CPU\n", other, host);
    }
    printf("#\n#%64s%35s\n", "out-of-place", "in-place");
    printf("#       size    count   type  redop  root"
           "       time   algbw   busbw  #wrong       time   algbw   busbw  #wrong\n"
           "#        (B) (elements)                  "
           "       (us)  (GB/s)  (GB/s)               (us)  (GB/s)  (GB/s)\n");
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (rank != 0 && !freopen("/dev/null", "w", stdout))
        MPI_Abort(MPI_COMM_WORLD, 1);
    print_heading();
    int measured = 0, failed = 0;
    double bus_sum = 0;
    for (int count = MIN_COUNT; count <= MAX_COUNT; count *= 32) {
        printf("%12zu %8d  float    sum    -1", (size_t)count * sizeof *input, count);
        for (int in_place = 0; in_place < 2; in_place++, measured++) {
            outcome result = measure(in_place ? input : output, count);
            printf(" %10.2f %7.2f %7.2f %7d", result.seconds * 1e6, result.algorithm_gb_s,
                   result.bus_gb_s, result.wrong);
            bus_sum += result.bus_gb_s;
            failed += result.wrong > 0;
        }
        putchar('\n');
    }
    printf("# Out of bounds values : %d %s\n# Avg bus bandwidth    : %g\n#\n"
           "# Collective test concluded: all_reduce_perf\n",
           failed, failed ? "FAILED" : "OK", bus_sum / measured);
    MPI_Finalize();
    return failed > 0;
}
