#!/usr/bin/env python3
"""Compares the engine, probes on, with peers' llama-bench programs on one GGUF file."""

import argparse
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

PROMPT_TOKENS = 512
GENERATED_TOKENS = 128


def run_json(command: list[str]) -> Any:
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode != 0:
        sys.exit(f"{shlex.join(command)} failed:\n{done.stderr}")
    return json.loads(done.stdout)


def our_speeds(program: str, common: list[str], profile: Path) -> list[float]:
    def speed(phase: str, words: int, tokens: int) -> float:
        prompt = " ".join(["the"] * words)
        options = ["-p", prompt, "-n", str(tokens), "--ignore-eos", "--profile", str(profile)]
        report = run_json([program, "run", *common, *options, "--json", "--no-html"])
        return float(next(p["tokens_per_s"] for p in report["phases"] if p["name"] == phase))

    return [speed("prefill", PROMPT_TOKENS - 1, 1), speed("decode", 1, GENERATED_TOKENS + 1)]


def peer_speeds(peer: str, common: list[str]) -> list[float]:
    tests = ["-p", str(PROMPT_TOKENS), "-n", str(GENERATED_TOKENS), "-r", "1", "-o", "json"]
    return [float(row["avg_ts"]) for row in run_json([*shlex.split(peer), *common, *tests])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("peers", nargs="+", help="a llama-bench program, with any options")
    parser.add_argument("--inferprof", default=str(Path(__file__).parents[1] / "build/inferprof"))
    parser.add_argument("--threads", default="2")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()

    common = ["-m", arguments.model, "-t", arguments.threads]
    speeds: dict[str, list[list[float]]] = {name: [] for name in ["inferprof", *arguments.peers]}
    with tempfile.TemporaryDirectory() as folder:
        for index in range(arguments.rounds):
            for name in list(speeds)[:: -1 if index % 2 else 1]:
                speeds[name].append(
                    our_speeds(arguments.inferprof, common, Path(folder) / "p.ifp")
                    if name == "inferprof"
                    else peer_speeds(name, common)
                )
                print(f"round {index + 1}: {name}: {speeds[name][-1]}", file=sys.stderr)

    medians = {name: list(map(statistics.median, zip(*rounds))) for name, rounds in speeds.items()}
    print("| engine | pp512 | ours / theirs | tg128 | ours / theirs |\n|---|---|---|---|---|")
    for name, theirs in medians.items():
        cells = [f"{b:.1f} | {a / b:.2f}" for a, b in zip(medians["inferprof"], theirs)]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
