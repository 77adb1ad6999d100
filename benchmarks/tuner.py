#!/usr/bin/env python3
"""Checks `tune` on llama-bench: beside a busy loop, against a sweep, and on identical launches.

The parts `throughput` and `goodput` tune a badly set llama-server, from the same folder.
"""

import argparse
import os
import socket
import statistics
import subprocess
import sys
import tempfile
from typing import Any

from neighbour import BUSY_LOOP
from peers import BUILD, output_of, run_json, table_rows


def tune(options: argparse.Namespace, budget: float, *more: str, tokens: int = 32) -> Any:
    bench = [options.llama_bench, "-m", options.model, "-t", "{threads}", "-p", "0", "-r", "1"]
    with tempfile.TemporaryDirectory() as folder:
        words = ["tune", "--json", "--no-html", "--profile", f"{folder}/tune.ifp", *more]
        words += ["--budget", str(budget), "--", *bench, "-n", str(tokens)]
        return run_json([options.inferprof, *words])


def sweep(lines: dict[str, str], rounds: int) -> dict[str, float]:
    """The median speed of each shell line. Every other round runs backwards."""
    speeds: dict[str, list[float]] = {name: [] for name in lines}
    for number in range(rounds):
        for name in list(lines)[:: -1 if number % 2 else 1]:
            (row,) = table_rows(output_of(["sh", "-c", lines[name]]))
            speeds[name].append(float(row[-1].split()[0]))
    for name, values in speeds.items():
        print(f"  {name:24}{statistics.median(values):8.1f} ({min(values)} to {max(values)})")
    return {name: statistics.median(values) for name, values in speeds.items()}


def busy(options: argparse.Namespace) -> bool:
    cpu = str(max(os.sched_getaffinity(0)))
    with subprocess.Popen(["taskset", "-c", cpu, "sh", "-c", BUSY_LOOP]) as loop:
        try:
            report = tune(options, 40)
            print(*report["verdicts"], sep="\n")
            speeds = sweep({key: report[key]["command"] for key in ("baseline", "best")}, 4)
        finally:
            loop.kill()
    gain = speeds["best"] / speeds["baseline"]
    print(f"measured again, the choice is {gain:.2f}x the baseline (target: 1.5x)")
    return gain >= 1.5


def quiet(options: argparse.Namespace) -> bool:
    report = tune(options, 45)
    print(*report["verdicts"], sep="\n")
    speeds = sweep({row["name"]: row["command"] for row in report["candidates"]}, options.rounds)
    share = speeds[report["best"]["name"]] / max(speeds.values())
    print(f"{report['best']['name']} has {share:.1%} of the sweep's best speed (target: 97%)")
    return bool(share >= 0.97)


def twins(options: argparse.Namespace) -> bool:
    bests = [tune(options, 7, "--only", "baseline-again", tokens=8)["best"] for _ in range(20)]
    different = sum(best["name"] != "baseline" for best in bests)
    judged = sum(best["verdict"] != "unproven" for best in bests)
    print(f"{different} of 20 tries chose the twin (target: 1); {judged} had time for a verdict")
    return bool(different <= 1)


def tune_server(options: argparse.Namespace, tuned: str, settings: str) -> bool:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = [os.path.join(os.path.dirname(options.llama_bench), "llama-server")]
    server += ["-m", options.model, "-c", "1024", "--port", str(port), *settings.split()]
    load = f"--base-url http://127.0.0.1:{port} --num-prompts 4 --input-len 32 --output-len 32"
    with tempfile.TemporaryDirectory() as folder:
        words = ["tune", "--json", "--no-html", "--profile", f"{folder}/tune.ifp"]
        words += [*load.split(), "--num-warmups", "1", *tuned.split(), "--", *server]
        report = run_json([options.inferprof, *words])
    for row in report["candidates"]:
        print(f"  {row['name']:32}{row['score'] or 0:8.2f} {row['reason'] or row['state']}")
    print(*report["verdicts"], sep="\n")
    baseline, best = report["baseline"], report["best"]
    print(f"from {baseline['score']} to {best['score']} (target: proven); placed: {best['placed']}")
    return bool(best["proven"])


def throughput(options: argparse.Namespace) -> bool:
    lists = "--budget 60 --vary slots=1,2,4 --vary ub=4,512"
    return tune_server(options, lists, "-t {threads} -np {slots} -ub {ub}")


def goodput(options: argparse.Namespace) -> bool:
    limits = f"--budget 50 --goodput ttft:{options.ttft} --only baseline --vary slots=1,2,4"
    return tune_server(options, limits, "-np {slots}")


def main() -> None:
    parts = {part.__name__: part for part in (busy, quiet, twins, throughput, goodput)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_bench")
    parser.add_argument("model")
    parser.add_argument("--part", choices=parts, action="append", help="default: all")
    parser.add_argument("--rounds", type=int, default=15, help="of the sweep")
    parser.add_argument("--ttft", type=int, default=1000, help="the goodput's limit, in ms")
    parser.add_argument("--inferprof", default=str(BUILD / "inferprof"))
    options = parser.parse_args()
    missed = [name for name in options.part or parts if not parts[name](options)]
    if missed:
        sys.exit(f"missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
