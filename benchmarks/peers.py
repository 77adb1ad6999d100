#!/usr/bin/env python3
"""Compares the engine, probes on, with peers on one GGUF file, in interleaved rounds.

A ratio is the median over the rounds that both engines ran. A peer that is far behind the best
peer in each of the first rounds sits out the rest of that test.
"""

import argparse
import json
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

from bandwidth import measure_ceilings

BUILD = Path(__file__).resolve().parents[1] / "build"

WARM_UP_TOKENS = 8  # enough to touch every weight, and to start the threads
FAR_BEHIND = 0.85
LIMIT_UNITS = {"prefill": "GOP/s", "decode": "GB/s read from memory"}

Figures = dict[str, float]
Samples = dict[str, list[float]]  # of one test: each engine's, round by round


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


@cache
def is_ik(program: str) -> bool:
    """ik_llama.cpp's llama-bench has another warm-up, and another option for depth."""
    done = subprocess.run([program, "--help"], capture_output=True, text=True)
    return "--run-time-repack" in done.stdout


def measure_sequences(command: list[str], options: argparse.Namespace) -> Figures:
    context = options.sequences * (options.prompt + options.generated + 256)
    command += ["-npp", str(options.prompt), "-ntg", str(options.generated)]
    command += ["-npl", str(options.sequences), "-c", str(context)]
    # ik_llama.cpp prints this table to standard error.
    (row,) = table_rows(output_of(command, with_log=True))
    return {"prefill": float(row[5]), "decode": float(row[7])}


def measure(command: list[str], tests: list[str], options: argparse.Namespace) -> Figures:
    command = [*command, "-m", options.model, "-t", options.threads]
    if options.load:
        start = time.monotonic()
        output_of([*command, "-p", "0", "-n", "1", "-r", "1"])
        return {"loads/s": 1 / (time.monotonic() - start)}
    if options.sequences:
        return measure_sequences(command, options)
    # The programs' own warm-ups differ, and some repeat the whole test. All get a short one.
    command += ["-r", str(options.repetitions)]
    # ik_llama.cpp keeps its own too, since its first token of a context reads every expert.
    command += [] if is_ik(command[0]) else ["--no-warmup"]
    generated = str(options.generated if "decode" in tests else 0)
    if not options.depth:
        prompts = [WARM_UP_TOKENS, options.prompt] if "prefill" in tests else [WARM_UP_TOKENS]
        command += ["-p", ",".join(map(str, prompts)), "-n", generated]
    elif is_ik(command[0]):
        command += ["-p", "0", "-n", "0", "-gp", f"{options.depth},{generated}"]
    else:
        command += ["-p", "0", "-n", generated, "-d", str(options.depth)]
    return {
        "prefill" if row[-2].startswith("pp") else "decode": float(row[-1].split()[0])
        for row in table_rows(output_of(command))[0 if options.depth else 1 :]
    }


def measure_limits(options: argparse.Namespace) -> Figures:
    """Operations and bytes a second."""
    limits: Figures = {}
    for row in measure_ceilings(options.inferprof, options.limit_seconds):
        if row["kind"] == options.arithmetic and row["threads"] == int(options.threads):
            limits["prefill"] = row["gop_per_s"] * 1e9
        if row["level"] == "memory" and row["threads"] == int(options.threads):
            limits["decode"] = row["gb_per_s"] * 1e9
    return limits


def is_far_behind(peer: str, samples: Samples, trial_rounds: int) -> bool:
    """In each of the first rounds, against the best peer of that round."""
    peers = [values for name, values in samples.items() if name not in ("inferprof", "limits")]
    own = samples.get(peer, [])
    return len(own) >= trial_rounds and all(
        own[i] < FAR_BEHIND * max(values[i] for values in peers) for i in range(trial_rounds)
    )


def work_per_token(inferprof: str, profile: Path) -> Figures:
    """Prefill's operations and decode's bytes, as our own profile counted them."""
    report = run_json([inferprof, "report", str(profile), "--format", "json"])
    work: Figures = {}
    for phase in sorted(report["phases"], key=lambda phase: phase["tokens"] or 0):  # longest last
        rate = {"prefill": "gop_per_s", "decode": "gb_per_s"}.get(phase["name"])
        if rate:
            work[phase["name"]] = phase[rate] * 1e9 / phase["tokens_per_s"]
    return work


def ratios(above: list[float], below: list[float]) -> list[float]:
    return [a / b for a, b in zip(above, below, strict=False)]


def print_test(test: str, samples: Samples, work: Figures) -> None:
    limits = samples.pop("limits", [])
    print(f"\n| engine | rounds | {test} | ours / theirs | its range | of the limit |")
    print("|" + " --- |" * 6)
    for name, speeds in samples.items():
        gains = ratios(samples["inferprof"], speeds)
        share = "unknown"
        if limits and test in work:
            share = f"{statistics.median(ratios(speeds, limits)) * work[test]:.0%}"
        print(
            f"| {name} | {len(speeds)} | {statistics.median(speeds):.4g} "
            f"| {statistics.median(gains):.2f} | {min(gains):.2f} to {max(gains):.2f} | {share} |"
        )
    if limits:
        print(f"\nlimit of {test}: {statistics.median(limits) / 1e9:.1f} {LIMIT_UNITS[test]}")


def named_command(peer: str) -> tuple[str, list[str]]:
    named = re.fullmatch(r"([^/=]+)=(.*)", peer)
    return (named[1], shlex.split(named[2])) if named else (peer, shlex.split(peer))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument(
        "peers",
        nargs="+",
        metavar="[NAME=]PEER",
        help="a llama-bench program or python_peer.py, with any options",
    )
    parser.add_argument("--inferprof", default=str(BUILD / "inferprof"))
    parser.add_argument("--isa", default="auto")
    parser.add_argument("--threads", default="2")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument(
        "--trial-rounds", type=int, default=2, help="after which peers far behind sit out"
    )
    parser.add_argument("-r", dest="repetitions", type=int, default=1, help="within a round")
    parser.add_argument(
        "--arithmetic", choices=("int8", "float"), default="int8", help="of prefill's limit"
    )
    parser.add_argument(
        "--limit-seconds", type=float, default=1, help="to measure limits in a round; 0 for none"
    )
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


def tests_of(options: argparse.Namespace) -> list[str]:
    if options.load:
        return ["loads/s"]
    tokens = {"prefill": 0 if options.depth else options.prompt, "decode": options.generated}
    return [test for test, count in tokens.items() if count > 0]


def main() -> None:
    options = parse_options()
    samples: dict[str, Samples] = {test: defaultdict(list) for test in tests_of(options)}
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder) / "p.ifp"
        ours = [options.inferprof, "batched-bench" if options.sequences else "bench"]
        ours += ["--isa", options.isa, "--no-html", "--profile", str(profile)]
        engines = {"inferprof": ours, **dict(map(named_command, options.peers))}
        order = ["limits", *engines] if options.limit_seconds and not options.load else [*engines]
        for index in range(options.rounds):
            for name in order[:: -1 if index % 2 else 1]:
                tests = [
                    test
                    for test in samples
                    if name in ("inferprof", "limits")
                    or not is_far_behind(name, samples[test], options.trial_rounds)
                ]
                if not tests:
                    continue
                start = time.monotonic()
                if name == "limits":
                    figures = measure_limits(options)
                else:
                    figures = measure(engines[name], tests, options)
                for test in tests:
                    if name != "limits" or test in figures:
                        samples[test][name].append(figures[test])
                seconds = time.monotonic() - start
                print(f"round {index + 1}: {name}: {figures} in {seconds:.1f} s", file=sys.stderr)
        work = work_per_token(options.inferprof, profile)
    for test, own in samples.items():
        print_test(test, own, work)


if __name__ == "__main__":
    main()
