#!/usr/bin/env python3
"""Sets 2 replicas of 1 thread, and 2 ranks, against two independent pinned processes."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

TARGET = 0.95
PHASES = {"prefill": "speed_pp", "decode": "speed_tg"}
BASELINE = "2 processes"
# Prompt, generated tokens and batch size; each replica or process has one sequence.
CASES = ((256, 64, 512), (320, 64, 128))
Launches = dict[str, list[list[str]]]


def summed_speeds(commands: list[list[str]]) -> dict[str, float]:
    """Runs the commands side by side."""
    running = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        for command in commands
    ]
    rows = []
    for process, (output, log) in [(process, process.communicate()) for process in running]:
        if process.returncode != 0:
            sys.exit(f"{process.args!r} failed:\n{log}")
        rows += [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    return {phase: sum(row[key] for row in rows) for phase, key in PHASES.items()}


def mpirun_words(program: str) -> list[str]:
    version = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    words = [program, "-n", "2", "--bind-to", "none"]
    return [*words, "--allow-run-as-root", "--oversubscribe"] if "open-mpi" in version else words


def launches(arguments: argparse.Namespace, case: tuple[int, ...], folder: str) -> Launches:
    prompt, generated, batch = map(str, case)
    bench = [arguments.inferprof, "batched-bench", "-m", arguments.model, "-t", "1", "-b", batch]
    bench += ["-npp", prompt, "-ntg", generated, "--output-format", "jsonl", "--no-html"]
    both = ["taskset", "-c", arguments.cpus]
    whole = [*bench, "-npl", "2", "--profile", f"{folder}/both.ifp"]
    ways = {
        BASELINE: [
            ["taskset", "-c", cpu, *bench, "-npl", "1", "--profile", f"{folder}/{cpu}.ifp"]
            for cpu in arguments.cpus.split(",")
        ],
        "2 replicas": [[*both, *whole, "-dp", "2"]],
    }
    if shutil.which(arguments.mpirun):
        ways["2 ranks"] = [[*both, *mpirun_words(arguments.mpirun), *whole]]
    return ways


def compare(ways: Launches, title: str, rounds: int) -> bool:
    speeds = defaultdict(list)
    names = list(ways)
    for index in range(rounds):
        first = index % len(names)
        for name in names[first:] + names[:first]:
            found = summed_speeds(ways[name])
            print(f"{title}, round {index + 1}, {name}: {found}", file=sys.stderr)
            for phase, speed in found.items():
                speeds[name, phase].append(speed)
    met = True
    for phase in PHASES:
        baseline = statistics.median(speeds[BASELINE, phase])
        for name in names[1:]:
            speed = statistics.median(speeds[name, phase])
            met &= speed >= TARGET * baseline
            print(
                f"| {title} | {phase} | {name} | {speed:.1f} | {baseline:.1f} "
                f"| {speed / baseline:.3f} | {'met' if speed >= TARGET * baseline else 'missed'} |"
            )
    return met


def two_cores() -> str:
    """The first allowed CPUs that are not SMT siblings."""
    cores: dict[str, str] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text(), str(cpu))
    return ",".join(list(cores.values())[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--inferprof", default=str(Path(__file__).parents[1] / "build/inferprof"))
    parser.add_argument("--mpirun", default="mpirun")
    parser.add_argument("--cpus", default=two_cores(), help="two, with a comma between")
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    if arguments.cpus.count(",") != 1:
        parser.error("this needs two CPUs; name them with --cpus")
    if not shutil.which(arguments.mpirun):
        print(f"{arguments.mpirun} is not installed, so ranks are left out", file=sys.stderr)

    print(f"| case | phase | launch | tokens/s | {BASELINE} | ratio of medians | {TARGET} |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        verdicts = [
            compare(
                launches(arguments, case, folder),
                "-npp {} -ntg {} -b {}".format(*case),
                arguments.rounds,
            )
            for case in CASES
        ]
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
