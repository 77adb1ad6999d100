#!/bin/sh
# An affinity tuning: see where a launch puts its threads, then search for a faster placement.
#
#     examples/affinity.sh [MODEL [SECONDS]]
set -eu
PATH=$PATH:$(dirname -- "$0")/../build # an installed inferprof, or else this checkout's

model=${1:-synth:smollm2-135m:q8_0}
seconds=${2:-60}
folder=$(mktemp -d affinity-XXXXXX)

# A poor launch: all threads are bound to the first one's place.
OMP_PLACES=threads OMP_PROC_BIND=master \
    inferprof bench -m "$model" -t 2 -p 0 -n 16 -r 1 --profile "$folder/poor.ifp"
inferprof report "$folder/poor.ifp" --table affinity

# Tries thread counts and placements, tests the winner against the default, and prints launch lines.
inferprof tune -m "$model" --budget "$seconds" --profile "$folder/tuning.ifp"
