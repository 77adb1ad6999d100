#!/bin/sh
# Perplexity on 4 nodes of 2 sockets, with one replica on each socket:
#
#     sbatch examples/slurm.sh model.gguf wiki.test.raw
#
# The tests run this script under Slurm 22.05, but only on one node. Fit the numbers to your
# nodes. inferprof must be at the same path on all of them; the model and the text need only be on
# the first. A CPU is a hardware thread to Slurm, so with SMT a socket of 32 cores has 64.
#
#SBATCH --job-name=inferprof
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=32
#SBATCH --exclusive
#SBATCH --time=00:30:00
set -eu

model=${1:?name a model}
text=${2:?name a text file}

# --mpi: pmix for Open MPI, pmi2 for MPICH; `srun --mpi=list` shows what your Slurm has.
# --kill-on-bad-exit: without it, the others may wait for a rank that was killed outright.
# --cpus-per-task: some versions of srun do not take it from sbatch.
srun --mpi=pmix --kill-on-bad-exit=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" --cpu-bind=cores \
    "${INFERPROF:-inferprof}" perplexity -m "$model" -f "$text" \
    --profile "perplexity-$SLURM_JOB_ID.ifp"
