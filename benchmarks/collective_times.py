#!/usr/bin/env python3
"""The times of `coll run all_reduce` against a bare MPI loop's, taking turns on two bound ranks.

The bare loop is preloaded into the same launch, which gives a ratio of two medians. Fails unless,
at every size, the median of the launches' ratios is within 5% of 1. The machine must be quiet.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(os.environ.get("INFERPROF_BUILD", Path(__file__).resolve().parents[1] / "build"))
ITERATIONS = {8: 10000, 8 << 10: 1000, 256 << 10: 100, 4 << 20: 40}
# Open MPI's settings, which other MPIs ignore. Looking for network cards would slow each launch.
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_hwloc_base_use_hwthreads_as_cpus": "1",
}


def launch(*words: object) -> subprocess.CompletedProcess[str]:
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
    return done


def times_us(size: int) -> tuple[float, float]:
    """Ours and the bare loop's."""
    bare = [f"LD_PRELOAD={BUILD}/benchmarks/liballreduce_loop.so"]
    bare += [f"BARE_BYTES={size}", f"BARE_ITERATIONS={ITERATIONS[size]}"]
    flags = f"-b {size} -e {size} -n {ITERATIONS[size]} -N 9 --json --no-html".split()
    done = launch("env", *bare, BUILD / "inferprof", "coll", "run", "all_reduce", *flags)
    rows = json.loads(done.stdout)["runs"][0]["rows"]
    return (
        statistics.median(float(row["out_of_place"]["time_us"]) for row in rows),
        statistics.median(map(float, re.findall(r"bare: ([\d.]+)", done.stderr))),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launches", type=int, default=9, help="for each size")
    options = parser.parse_args()
    print(f"{'bytes':>8} {'ours us':>10} {'bare us':>10} {'ratio':>6}  the launches' ratios")
    worst = 0.0
    for size in ITERATIONS:
        pairs = [times_us(size) for _ in range(options.launches)]
        ours, bare = map(statistics.median, zip(*pairs))
        ratios = sorted(a / b for a, b in pairs)
        ratio = statistics.median(ratios)
        spread = f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
        print(f"{size:8} {ours:10.3f} {bare:10.3f} {ratio:6.3f}  {spread}", flush=True)
        worst = max(worst, abs(ratio - 1))
    return 0 if worst <= 0.05 else 1


if __name__ == "__main__":
    sys.exit(main())
