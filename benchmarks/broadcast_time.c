/*
 * broadcast_time BYTES ROUNDS ALGORITHM..., under mpirun: broadcasts with each algorithm in turn,
 * checks the data, and prints one line of JSON each time.
 */
#include <inferprof/broadcast.h>
#include <inferprof/clock.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned char expected_byte(size_t offset, unsigned turn)
{
    return (unsigned char)(offset % 251 + turn);
}

/** The time is rank 0's, from one barrier to the next, so it ends when the last rank is done. */
static ifp_status time_one(ifp_broadcaster *broadcaster, const char *name, unsigned char *buffer,
                           size_t bytes, unsigned turn, ifp_error *err)
{
    ifp_broadcast_method method = {0};
    IFP_TRY(ifp_broadcast_parse(name, &method.algorithm, err));
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (size_t i = 0; rank == 0 && i < bytes; i++)
        buffer[i] = expected_byte(i, turn);

    MPI_Barrier(MPI_COMM_WORLD);
    uint64_t start_ns = ifp_now_ns();
    IFP_TRY(ifp_broadcast(broadcaster, method, buffer, bytes, 0, err));
    MPI_Barrier(MPI_COMM_WORLD);
    double time_s = ifp_seconds(ifp_now_ns() - start_ns);

    for (size_t i = 0; i < bytes; i++) {
        if (buffer[i] != expected_byte(i, turn))
            return ifp_fail(err, IFP_ERR_NETWORK, "%s: rank %d: byte %zu is wrong", name, rank, i);
    }
    if (method.algorithm == IFP_BROADCAST_AUTO)
        method = ifp_broadcast_choose(broadcaster, bytes);
    if (rank == 0)
        printf("{\"algorithm\": \"%s\", \"used\": \"%s\", \"time_s\": %.6f}\n", name,
               ifp_broadcast_name(method.algorithm), time_s);
    return IFP_OK;
}

static ifp_status time_all(size_t bytes, unsigned rounds, char **names, unsigned name_count,
                           ifp_error *err)
{
    ifp_broadcaster *broadcaster;
    IFP_TRY(ifp_broadcaster_open(MPI_COMM_WORLD, &broadcaster, err));
    unsigned char *buffer = malloc(bytes + 1);
    ifp_status status = buffer ? IFP_OK : ifp_fail_memory(err);
    for (unsigned turn = 0; status == IFP_OK && turn < rounds * name_count; turn++)
        status = time_one(broadcaster, names[turn % name_count], buffer, bytes, turn, err);
    free(buffer);
    ifp_broadcaster_close(broadcaster);
    return status;
}

int main(int argc, char **argv)
{
    if (argc < 4) {
        fputs("usage: mpirun broadcast_time BYTES ROUNDS ALGORITHM...\n", stderr);
        return 2;
    }
    MPI_Init(NULL, NULL);
    ifp_error err;
    if (time_all(strtoull(argv[1], NULL, 10), strtoul(argv[2], NULL, 10), argv + 3, argc - 3,
                 &err) != IFP_OK) {
        fprintf(stderr, "broadcast_time: %s\n", err.message);
        MPI_Abort(MPI_COMM_WORLD, ifp_exit_code(err.status));
    }
    MPI_Finalize();
    return 0;
}
