#!/usr/bin/env python3
"""Records one run with both inferprof and perf, and compares the top five functions' shares."""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from peers import run_json

TOLERANCE_POINTS = 3


def perf_periods(data: str, tids: set[int]) -> Counter[str]:
    """By function, for these threads. The kernel counts as one function, as it does for us."""
    command = ["perf", "report", "-i", data, "--stdio", "-q", "-t", "\t", "-w", "20,40,1000"]
    text = subprocess.check_output([*command, "-F", "period,pid,sym"], text=True, errors="replace")
    periods: Counter[str] = Counter()
    for line in filter(str.strip, text.splitlines()):
        period, thread, symbol = (cell.strip() for cell in line.split("\t", 2))
        if int(thread.split(":")[0]) in tids:
            periods["[kernel]" if symbol.startswith("[k]") else symbol[4:]] += int(period)
    return periods


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inferprof", default=str(Path(__file__).parents[1] / "build/inferprof"))
    parser.add_argument("--rate", default="997", help="both sample at this rate, independently")
    parser.add_argument("command", nargs="+", help="after --")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        data, profile = f"{folder}/perf.data", f"{folder}/p.ifp"
        perf = ["perf", "record", "-q", "--no-buildid-cache", "-F", arguments.rate, "-o", data]
        record = [arguments.inferprof, "record", "--rate", arguments.rate, "--profile", profile]
        command = [*perf, "--", *record, "--no-html", "--", *arguments.command]
        subprocess.run(command, stdout=sys.stderr, check=True)
        report = run_json([arguments.inferprof, "report", profile, "--format", "json"])
        periods = perf_periods(data, {thread["tid"] for thread in report["threads"]})

    print("| function | inferprof % | perf % | difference |\n|---|---|---|---|")
    differences = []
    for function in report["functions"][:5]:
        name, ours = function["name"], function["share_pct"]
        if name not in periods:
            print(f"| {name} | {ours:.1f} | no such name | |")
            continue
        theirs = 100 * periods[name] / sum(periods.values())
        differences.append(abs(ours - theirs))
        print(f"| {name} | {ours:.1f} | {theirs:.1f} | {ours - theirs:+.1f} |")
    if not differences or max(differences) > TOLERANCE_POINTS:
        sys.exit(f"the shares are not within {TOLERANCE_POINTS} points")


if __name__ == "__main__":
    main()
