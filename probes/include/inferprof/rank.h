/* This process's place in a job, as a launcher's environment gives it. */
#ifndef INFERPROF_RANK_H
#define INFERPROF_RANK_H

#include <inferprof/status.h>
#include <stdbool.h>

typedef struct {
    int number;
    int count;    /* -1 if the launcher does not say */
    char job[32]; /* the same in all ranks of a launch, and fit for a file name; "" if unknown */
} ifp_rank;

/** False without a launcher, and in a job of one rank. Knows Open MPI, hydra, PMIx and srun. */
bool ifp_rank_detect(ifp_rank *out);

#endif
