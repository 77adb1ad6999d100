#!/usr/bin/env python3
"""Our broadcasts against MPI_Bcast, taking turns on hosts in network namespaces. Needs root.

A pass is the time in which one link carries the buffer. Fails unless scatter-allgather is at least
1.7 times as fast as MPI_Bcast, and the automatic choice takes at most 1.25 passes: the targets for
the default options.
"""

import argparse
import importlib
import json
import statistics
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Any

ALGORITHMS = ["mpi", "tree", "scatter-allgather", "chain", "auto"]


def measure(options: argparse.Namespace) -> list[Any]:
    """The rows that broadcast_time prints, less a first round that opens the connections."""
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/cli"))
    rig = importlib.import_module("hosts")
    with rig.Hosts([options.mbit] * options.hosts) as hosts:
        command = [*hosts.mpirun(), str(rig.BUILD / "benchmarks/broadcast_time")]
        command += [str(options.kib << 10), str(options.rounds + 1), *ALGORITHMS]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()][len(ALGORITHMS) :]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=4)
    parser.add_argument("--mbit", type=float, default=400, help="each link's rate, in Mbit/s")
    parser.add_argument("--kib", type=int, default=32 << 10, help="the buffer's size")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    try:
        rows = measure(options)
    except unittest.SkipTest as reason:
        print(f"skipped: {reason}", file=sys.stderr)
        return 77

    pass_s = (options.kib << 10) * 8 / (options.mbit * 1e6)
    median_s = {}
    print(f"{'algorithm':18} {'median s':>9} {'least':>7} {'most':>7} {'passes':>7}")
    for name in ALGORITHMS:
        times = [row["time_s"] for row in rows if row["algorithm"] == name]
        median = median_s[name] = statistics.median(times)
        print(f"{name:18} {median:9.3f} {min(times):7.3f} {max(times):7.3f} {median / pass_s:7.2f}")
    speedup, passes = median_s["mpi"] / median_s["scatter-allgather"], median_s["auto"] / pass_s
    print(f"scatter-allgather is {speedup:.2f} times as fast as MPI_Bcast")
    print(f"auto chose {rows[-1]['used']}, and took {passes:.2f} passes of {pass_s:.3f} s")
    return 0 if speedup >= 1.7 and passes <= 1.25 else 1


if __name__ == "__main__":
    sys.exit(main())
