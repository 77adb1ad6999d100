#!/bin/sh
# One profile, rendered for people and for programs. Without a profile, it first records a short run.
#
#     examples/report.sh [PROFILE]
set -eu
PATH=$PATH:$(dirname -- "$0")/../build # an installed inferprof, or else this checkout's

folder=$(mktemp -d report-XXXXXX)
profile=${1:-$folder/run.ifp}
if [ $# -eq 0 ]; then
    inferprof run -m synth:tiny -p "Once upon a time" -n 64 --seed 0 \
        --profile "$profile" --no-html >/dev/null
fi

inferprof report "$profile" --format summary
inferprof report "$profile" --output "$folder/report.html"
inferprof report "$profile" --output "$folder/report.json"
inferprof report "$profile" --output "$folder/kernels.csv" --table kernels
inferprof report "$profile" --output "$folder/trace.json" --format perfetto
ls "$folder"/*
