#!/usr/bin/env python3
"""Our memory bandwidth ceiling against likwid-bench's, in runs that take turns.

Fails if the medians are more than 10% apart. The cache of ceilings is left as it is.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parents[1] / "build"
LIKWID_TESTS = {"AVX-512": "load_avx512", "AVX2": "load_avx"}


def output_of(command: list[str]) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def measure_ceilings(inferprof: str, seconds: float) -> Any:
    """The rows of `inferprof machine`."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["env", f"INFERPROF_CACHE={folder}", inferprof, "machine", "--json", "--no-html"]
        command += ["--no-cross-check", "--seconds", str(seconds), "--profile", f"{folder}/m.ifp"]
        return json.loads(output_of(command))["ceilings"]


def our_row(inferprof: str) -> Any:
    rows = [row for row in measure_ceilings(inferprof, 4) if row["level"] == "memory"]
    return max(rows, key=lambda row: row["threads"])


def likwid_gb_per_s(ours: Any, gigabytes: int) -> float:
    """Reads for about a second, with our row's threads and instruction set."""
    command = ["likwid-bench", "-t", LIKWID_TESTS.get(ours["isa"], "load")]
    command += ["-W", f"N:{gigabytes}GB:{ours['threads']}"]
    command += ["-i", str(int(ours["gb_per_s"] / gigabytes) + 1)]
    return float(output_of(command).split("MByte/s:")[1].split()[0]) / 1e3


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inferprof", default=str(BUILD / "inferprof"))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--gigabytes", type=int, default=1, help="that likwid-bench reads")
    options = parser.parse_args()
    ours, theirs = [], []
    for _ in range(options.rounds):
        row = our_row(options.inferprof)
        ours.append(row["gb_per_s"])
        theirs.append(likwid_gb_per_s(row, options.gigabytes))
        print(f"inferprof {ours[-1]:.1f} GB/s, likwid-bench {theirs[-1]:.1f}", row["note"] or "")
    ratio = statistics.median(ours) / statistics.median(theirs)
    print(f"ratio of the medians: {ratio:.3f}")
    return 0 if abs(ratio - 1) <= 0.1 else 1


if __name__ == "__main__":
    sys.exit(main())
