/* A load on a server, with the profile of the server under it. */
#ifndef INFERPROF_SERVE_BENCH_H
#define INFERPROF_SERVE_BENCH_H

#include <inferprof/launch.h>
#include <inferprof/load.h>

typedef struct {
    ifp_load_options load;
    /* `record.argv` is a server to start and to end, and `record.pid` one to watch and to leave
     * running. With neither, the profile has only the requests. */
    ifp_launch_options launch;
    bool shows_output; /* of a server that we start; otherwise only its last lines, if it dies */
    FILE *log;
} ifp_serve_bench_options;

/** *exit_code is 1 if a request failed, and 128 + the signal if one ended the load. */
ifp_status ifp_serve_bench(const ifp_serve_bench_options *options, int *exit_code, ifp_error *err);

#endif
