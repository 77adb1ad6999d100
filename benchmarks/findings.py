#!/usr/bin/env python3
"""Provokes each placement finding on two CPUs, runs its printed fix, and compares the speeds."""

import argparse
import contextlib
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

PLACEMENT = {
    "oversubscribed",
    "shared-cpu",
    "cpu-contention",
    "cpu-quota",
    "pinning-ignored",
    "migrations",
}
# The finding, the threads, and the tokens for our engine and for llama.cpp, which slows far more.
Fault = tuple[str, int, int, int]
FAULTS = [("oversubscribed", 4, 64, 32), ("shared-cpu", 2, 64, 1), ("cpu-contention", 2, 96, 16)]
HEALTHY_TOKENS = 96


class Program:
    """Our `bench` or llama-bench: they take the same options and print the same JSON."""

    def __init__(self, words: list[str], inferprof: Path, folder: Path):
        self.words, self.inferprof, self.folder = words, inferprof, folder
        self.is_ours = words[0] == str(inferprof)
        self.name = "engine" if self.is_ours else "llama.cpp"

    def line(self, threads: int, tokens: int) -> str:
        options = f" -t {threads} -p 0 -n {tokens} -r 1 -o json"
        return shlex.join(self.words) + options

    def run(self, line: str) -> float:
        """Returns the tokens/s that the shell line printed."""
        path = f"{self.inferprof.parent}:{os.environ['PATH']}"
        done = subprocess.run(
            line,
            shell=True,
            cwd=self.folder,
            env={**os.environ, "PATH": path},
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            sys.exit(f"{line} failed:\n{done.stderr}")
        return float(json.loads(done.stdout)[0]["avg_ts"])

    def findings(self, prefix: str, line: str) -> dict[str, dict[str, str]]:
        """Those about placement, by id."""
        if self.is_ours:
            self.run(f"{prefix}{line} --profile run.ifp")
        else:
            self.run(f"inferprof record --profile run.ifp -- {prefix}{line}")
        report = subprocess.check_output(
            [self.inferprof, "report", self.folder / "run.ifp", "--format", "json"]
        )
        return {row["id"]: row for row in json.loads(report)["findings"] if row["id"] in PLACEMENT}


@contextlib.contextmanager
def busy_neighbour(cpu: int) -> Iterator[None]:
    loop = subprocess.Popen(["taskset", "-c", str(cpu), "sh", "-c", "while :; do :; done"])
    try:
        yield
    finally:
        loop.kill()
        loop.wait()


def check_fault(program: Program, fault: Fault, cpus: list[int], pairs: int) -> bool:
    name, threads, our_tokens, llama_tokens = fault
    line = program.line(threads, our_tokens if program.is_ours else llama_tokens)
    pinned = f"env 'OMP_PLACES={{{cpus[0]}}}' OMP_PROC_BIND=true "
    prefix = pinned if name == "shared-cpu" else ""
    with busy_neighbour(cpus[1]) if name == "cpu-contention" else contextlib.nullcontext():
        found = program.findings(prefix, line)
        fix = found.get(name, {}).get("command")
        if set(found) != {name} or not fix:
            print(f"FAILED {program.name}, {name}: found {list(found.values())}")
            return False
        speeds = [(program.run(prefix + line), program.run(fix)) for _ in range(pairs)]
    wins = sum(after > before for before, after in speeds)
    before, after = (statistics.median(column) for column in zip(*speeds))
    print(
        f"{'ok' if wins == pairs else 'FAILED'} {program.name}, {name}: {before:.1f} to "
        f"{after:.1f} tokens/s, faster in {wins} of {pairs} pairs\n"
        f"    {found[name]['message']}\n    {fix}"
    )
    return wins == pairs


def check_healthy(program: Program, runs: int) -> bool:
    results = [program.findings("", program.line(2, HEALTHY_TOKENS)) for _ in range(runs)]
    warned = [found for found in results if found]
    print(f"{'FAILED' if warned else 'ok'} {program.name}: {len(warned)} of {runs} healthy warned")
    for found in warned:
        for row in found.values():
            print(f"    {row['id']}: {row['message']}")
    return not warned


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inferprof", type=Path)
    parser.add_argument("llama_bench", type=Path)
    parser.add_argument("model", type=Path, help="a small GGUF file")
    parser.add_argument("--pairs", type=int, default=3, help="runs before and after each fix")
    parser.add_argument("--healthy", type=int, default=10, help="healthy runs of each program")
    parser.add_argument("--cpus", type=int, nargs=2, help="on two cores (default: the first two)")
    arguments = parser.parse_args()
    cpus = arguments.cpus or sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        parser.error("this needs two CPUs")
    os.sched_setaffinity(0, cpus)

    inferprof, model = arguments.inferprof.resolve(), ["-m", str(arguments.model.resolve())]
    passed = []
    with tempfile.TemporaryDirectory() as folder:
        for words in ([str(inferprof), "bench"], [str(arguments.llama_bench.resolve())]):
            program = Program(words + model, inferprof, Path(folder))
            passed += [check_fault(program, fault, cpus, arguments.pairs) for fault in FAULTS]
            passed.append(check_healthy(program, arguments.healthy))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
