#!/bin/sh
# A profiled benchmark: prompt and generation speed, and the kernels behind them.
#
#     examples/benchmark.sh [MODEL]
set -eu
PATH=$PATH:$(dirname -- "$0")/../build # an installed inferprof, or else this checkout's

model=${1:-synth:smollm2-135m:q8_0} # a real model's shape, with nothing to download
folder=$(mktemp -d benchmark-XXXXXX)

# Prints llama-bench's table and a summary, and saves the profile with its HTML report.
inferprof bench -m "$model" -p 128 -n 32 -r 3 --profile "$folder/bench.ifp"

# Any table can be printed later, such as the spread of the passes.
inferprof report "$folder/bench.ifp" --table latency
