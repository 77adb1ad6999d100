/* The input is an environment, NAME=VALUE on each line, as launchers and OpenMP's users set it. */
#include "fuzz.h"
#include "places.h"

#include <inferprof/rank.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_VARIABLES 16

static void check_readers(void)
{
    ifp_rank rank;
    if (ifp_rank_detect(&rank) &&
        (rank.number < 0 || (rank.count != -1 && rank.number >= rank.count) ||
         rank.job[strspn(rank.job, "0123456789abcdef.")] != '\0'))
        abort();
    double stack_bytes = ifp_stack_bytes();
    if (!(isfinite(stack_bytes) && stack_bytes > 0) || !(ifp_spin_seconds() >= 0))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ifp_text text = {0};
    ifp_text_append(&text, data, size);
    char *variables[MAX_VARIABLES + 1] = {0}, *rest = text.data, **real = environ;
    for (size_t i = 0; rest && i < MAX_VARIABLES; i++)
        variables[i] = strsep(&rest, "\n");
    environ = variables;
    check_readers();
    environ = real;
    ifp_text_release(&text);
    return 0;
}

bool fuzz_seed(size_t index, ifp_text *seed)
{
    static const char *const seeds[] = {
        "OMPI_COMM_WORLD_RANK=1\nOMPI_COMM_WORLD_SIZE=4\nPMIX_NAMESPACE=a/b\nOMP_STACKSIZE=16 M",
        "SLURM_STEP_NUM_TASKS=8\nSLURM_PROCID=7\nSLURM_JOB_ID=1234567\nSLURM_STEP_ID=0",
        "MPI_LOCALNRANKS=2\nPMI_RANK=0\nPMI_SIZE=2\nOMP_WAIT_POLICY=active\nOMP_STACKSIZE=512",
    };
    if (index < IFP_COUNT(seeds))
        ifp_text_puts(seed, seeds[index]);
    return index < IFP_COUNT(seeds);
}
