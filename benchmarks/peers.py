#!/usr/bin/env python3
"""Compares the engine, probes on, with peers on one GGUF file, in interleaved rounds."""

import argparse
import json
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from bandwidth import measure_ceilings

BUILD = Path(__file__).resolve().parents[1] / "build"

Figures = dict[str, float]


def output_of(command: list[str], with_log: bool = False) -> str:
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode != 0:
        sys.exit(f"{shlex.join(command)} failed:\n{done.stderr}")
    return done.stdout + (done.stderr if with_log else "")


def run_json(command: list[str]) -> Any:
    return json.loads(output_of(command))


def table_rows(text: str) -> list[list[str]]:
    """The rows of a Markdown table, the one format that every peer prints."""
    lines = [line for line in text.splitlines() if re.match(r"\|.*\d", line)]
    return [[cell.strip() for cell in line.strip("| ").split("|")] for line in lines]


def has_depth_option(program: str) -> bool:
    return "--n-depth" in subprocess.run([program, "--help"], capture_output=True, text=True).stdout


def measure(command: list[str], options: argparse.Namespace) -> Figures:
    command = [*command, "-m", options.model, "-t", options.threads]
    if options.load:
        start = time.monotonic()
        output_of([*command, "-p", "0", "-n", "1", "-r", "1"])
        return {"loads/s": 1 / (time.monotonic() - start)}
    prompt, generated = str(options.prompt), str(options.generated)
    if options.sequences:
        context = options.sequences * (options.prompt + options.generated + 256)
        command += ["-npp", prompt, "-ntg", generated, "-npl", str(options.sequences)]
        # ik_llama.cpp prints this table to standard error.
        (row,) = table_rows(output_of([*command, "-c", str(context)], with_log=True))
        return {"prefill": float(row[5]), "decode": float(row[7])}
    command += ["-r", "1"]
    if not options.depth:
        command += ["-p", prompt, "-n", generated]
    elif command[0] == options.inferprof or has_depth_option(command[0]):
        command += ["-p", "0", "-n", generated, "-d", str(options.depth)]
    else:  # ik_llama.cpp
        command += ["-p", "0", "-n", "0", "-gp", f"{options.depth},{generated}"]
    return {
        "prefill" if row[-2].startswith("pp") else "decode": float(row[-1].split()[0])
        for row in table_rows(output_of(command))
    }


def measure_limits(options: argparse.Namespace) -> Figures:
    """Operations and bytes a second. On some CPUs, the engine reads faster than likwid-bench."""
    limits: Figures = {}
    for row in measure_ceilings(options.inferprof, 1):
        if row["kind"] == "int8" and row["threads"] == int(options.threads):
            limits["prefill"] = row["gop_per_s"] * 1e9
        if row["level"] == "memory" and row["threads"] == int(options.threads):
            limits["decode"] = row["gb_per_s"] * 1e9
    if shutil.which("likwid-bench"):
        flags = Path("/proc/cpuinfo").read_text().split()
        test = "load_avx512" if "avx512f" in flags else "load_avx" if "avx" in flags else "load"
        text = output_of(["likwid-bench", "-t", test, "-i", "32", "-w", f"N:1GB:{options.threads}"])
        read = float(text.split("MByte/s:")[1].split()[0]) * 1e6
        limits["decode"] = max(read, limits.get("decode", 0))
    return limits


def work_per_token(inferprof: str, profile: Path) -> Figures:
    """Prefill's operations and decode's bytes, as our own profile counted them."""
    report = run_json([inferprof, "report", str(profile), "--format", "json"])
    work: Figures = {}
    for phase in report["phases"]:
        rate = {"prefill": "gop_per_s", "decode": "gb_per_s"}.get(phase["name"])
        if rate:
            work[phase["name"]] = phase[rate] * 1e9 / phase["tokens_per_s"]
    return work


def print_table(medians: dict[str, Figures], limits: Figures, work: Figures) -> None:
    ours = medians["inferprof"]
    titles = [f"{test} | ours / theirs | of the limit" for test in ours]
    print(f"| engine | {' | '.join(titles)} |\n|{' --- |' * (1 + 3 * len(ours))}")
    for name, theirs in medians.items():
        cells = []
        for test, speed in theirs.items():
            share = f"{speed * work[test] / limits[test]:.0%}" if test in limits else "unknown"
            cells.append(f"{speed:.4g} | {ours[test] / speed:.2f} | {share}")
        print(f"| {name} | {' | '.join(cells)} |")
    for test, unit in (("prefill", "GOP/s in int8"), ("decode", "GB/s read from memory")):
        if test in limits:
            print(f"limit of {test}: {limits[test] / 1e9:.1f} {unit}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("peers", nargs="+", help="a llama-bench program, with any options")
    parser.add_argument("--inferprof", default=str(BUILD / "inferprof"))
    parser.add_argument("--isa", default="auto")
    parser.add_argument("--threads", default="2")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("-p", dest="prompt", type=int, default=512)
    parser.add_argument("-n", dest="generated", type=int, default=128)
    parser.add_argument(
        "-d", dest="depth", type=int, default=0, help="time only decode, at this depth"
    )
    parser.add_argument(
        "--sequences", type=int, help="with this, peers are llama-batched-bench programs"
    )
    parser.add_argument(
        "--load", action="store_true", help="time whole runs that load and make one token"
    )
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder) / "p.ifp"
        ours = [options.inferprof, "batched-bench" if options.sequences else "bench"]
        ours += ["--isa", options.isa, "--no-html", "--profile", str(profile)]
        engines = {"inferprof": ours, **{peer: shlex.split(peer) for peer in options.peers}}
        order = list(engines) if options.load else ["limits", *engines]
        for index in range(options.rounds):
            for name in order[:: -1 if index % 2 else 1]:
                figures = (
                    measure(engines[name], options) if name in engines else measure_limits(options)
                )
                for test, value in figures.items():
                    samples[name][test].append(value)
                print(f"round {index + 1}: {name}: {figures}", file=sys.stderr)
        work = work_per_token(options.inferprof, profile)

    medians = {
        name: {test: statistics.median(values) for test, values in tests.items()}
        for name, tests in samples.items()
    }
    limits = medians.pop("limits", {})
    print_table(medians, limits, work)


if __name__ == "__main__":
    main()
