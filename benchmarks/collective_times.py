#!/usr/bin/env python3
"""The times of `coll run all_reduce` against a bare MPI loop's, taking turns on two bound ranks.

Each launch gives the median of five loops. Fails unless, at every size, the median of our launches
is within 5% of the bare loop's. The machine must be quiet.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(os.environ.get("INFERPROF_BUILD", Path(__file__).resolve().parents[1] / "build"))
ITERATIONS = {8: 20000, 8 << 10: 2000, 256 << 10: 200, 4 << 20: 10}
# Open MPI's settings, which other MPIs ignore. Looking for network cards would slow each launch.
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_hwloc_base_use_hwthreads_as_cpus": "1",
}


def launch(*words: object) -> str:
    command = [(BUILD / "mpiexec-path").read_text(), "-n", "2", "--bind-to", "hwthread"]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [*command, *map(str, words)],
            cwd=folder,
            env={**SETTINGS, **os.environ},
            capture_output=True,
            text=True,
            timeout=120,
        )
    if done.returncode != 0:
        sys.exit(done.stderr)
    return done.stdout


def ours_us(size: int) -> float:
    flags = f"-b {size} -e {size} -n {ITERATIONS[size]} -N 5 --json --no-html".split()
    report = json.loads(launch(BUILD / "inferprof", "coll", "run", "all_reduce", *flags))
    return statistics.median(float(r["out_of_place"]["time_us"]) for r in report["runs"][0]["rows"])


def bare_us(size: int) -> float:
    lines = launch(BUILD / "benchmarks/allreduce_loop", size, ITERATIONS[size]).split()
    return statistics.median(map(float, lines))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=11, help="of launches, for each size")
    options = parser.parse_args()
    print(f"{'bytes':>8} {'ours us':>10} {'bare us':>10} {'ratio':>6}  the pairs' ratios")
    worst = 0.0
    for size in ITERATIONS:
        ours: list[float] = []
        bare: list[float] = []
        for pair in range(options.pairs):
            for times, measure in [(ours, ours_us), (bare, bare_us)][:: -1 if pair % 2 else 1]:
                times.append(measure(size))
        our_median, bare_median = statistics.median(ours), statistics.median(bare)
        ratio = our_median / bare_median
        ratios = sorted(a / b for a, b in zip(ours, bare))
        spread = f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
        print(f"{size:8} {our_median:10.3f} {bare_median:10.3f} {ratio:6.3f}  {spread}", flush=True)
        worst = max(worst, abs(ratio - 1))
    return 0 if worst <= 0.05 else 1


if __name__ == "__main__":
    sys.exit(main())
