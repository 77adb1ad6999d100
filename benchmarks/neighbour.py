#!/usr/bin/env python3
"""Measures decode on two CPUs when threads lack a CPU each: beside a busy loop, and in a crowd."""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    name: str
    threads: int
    baseline_threads: int
    busy: tuple[int, ...] = ()  # which of the two CPUs have a busy loop
    own_session: bool = False
    pinned: bool = False
    target: float | None = None  # the least ratio of the two speeds


BUSY_LOOP = "while kill -0 $PPID; do :; done"  # ends with this script, however that ends
CASES = (
    Case("busy", 2, 1, busy=(1,), target=0.9),
    Case("busy-session", 2, 1, busy=(1,), own_session=True, target=0.9),
    Case("busy-pinned", 2, 1, busy=(1,), pinned=True, target=0.9),
    Case("busy-pinned-first", 2, 1, busy=(0,), pinned=True),
    Case("busy-both", 2, 1, busy=(0, 1)),
    Case("crowd", 4, 2, target=0.8),
    Case("alone", 2, 1),
)


@contextlib.contextmanager
def busy_loops(cpus: list[str], own_session: bool) -> Iterator[None]:
    """Linux may schedule sessions as groups, and another user's program would have its own."""
    loops = [
        subprocess.Popen(
            ["taskset", "-c", cpu, "sh", "-c", BUSY_LOOP],
            start_new_session=own_session,
        )
        for cpu in cpus
    ]
    try:
        yield
    finally:
        for loop in loops:
            loop.terminate()
            loop.wait()


def decode_speed(arguments: argparse.Namespace, threads: int, pinned: bool) -> float:
    places = {"OMP_PLACES": "threads", "OMP_PROC_BIND": "close"} if pinned else {}
    with tempfile.TemporaryDirectory() as folder:
        command = ["taskset", "-c", arguments.cpus, arguments.inferprof, "bench"]
        command += ["-m", arguments.model, "-t", str(threads), "-p", "0", "-r", "1"]
        command += ["-n", str(arguments.tokens), "-o", "jsonl", "--no-html"]
        command += ["--profile", f"{folder}/run.ifp"]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | places)
    if done.returncode != 0:
        sys.exit(f"{command} failed:\n{done.stderr}")
    return float(json.loads(done.stdout.splitlines()[0])["avg_ts"])


def measure(arguments: argparse.Namespace, case: Case) -> bool:
    counts = [case.threads, case.baseline_threads]
    speeds: dict[int, list[float]] = {count: [] for count in counts}
    with busy_loops([arguments.cpus.split(",")[index] for index in case.busy], case.own_session):
        for _ in range(arguments.rounds):
            for count in counts:
                speeds[count].append(decode_speed(arguments, count, case.pinned))
            counts.reverse()
    speed = statistics.median(speeds[case.threads])
    baseline = statistics.median(speeds[case.baseline_threads])
    met = case.target is None or speed >= case.target * baseline
    verdict = "" if case.target is None else f"{case.target} {'met' if met else 'MISSED'}"
    print(
        f"| {case.name} | {case.threads}: {speed:.1f} | {case.baseline_threads}: {baseline:.1f} "
        f"| {speed / baseline:.2f} | {verdict} |",
        flush=True,
    )
    return met


def main() -> int:
    names = [case.name for case in CASES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inferprof", help="the program to measure")
    parser.add_argument("--model", default="synth:tinyllama-1.1b:q8_0")
    parser.add_argument("--cpus", default="0,1", help="two CPUs of different cores")
    parser.add_argument("--tokens", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--cases", nargs="+", choices=names, default=names)
    arguments = parser.parse_args()
    print("| case | threads: tokens/s | against | ratio | target |\n|" + " --- |" * 5)
    met = [measure(arguments, case) for case in CASES if case.name in arguments.cases]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
