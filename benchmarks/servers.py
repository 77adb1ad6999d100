#!/usr/bin/env python3
"""Provokes the findings of servers on two CPUs, and compares each with its fix in turns."""

import argparse
import json
import os
import re
import shlex
import socket
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FINDINGS = {"prefill-stall", "queueing", "thread-churn", "competing-pools"}
SHOWN = ("median_ttft_ms", "median_tpot_ms", "max_itl_ms", "median_e2el_ms", "output_throughput")


@dataclass
class Trial:
    finding: str  # "healthy" for none
    load: str
    server: str
    latency: str = ""  # the key that the fix must lower
    rebuilt: str = ""  # the server after a fix that is another build, and so has no command


def measure(inferprof: Path, trial: Trial, server: str, seed: int) -> dict[str, Any]:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    words = shlex.split(server)
    if "--port" in words:  # a finding's command has the first run's
        words[words.index("--port") + 1] = port
    else:
        words += ["--host", "127.0.0.1", "--port", port]
    options = f"--base-url http://127.0.0.1:{port} {trial.load} --seed {seed} --num-warmups 1"
    saving = "--keep-command --no-html --profile run.ifp --json"
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [inferprof, "serve-bench", *options.split(), *saving.split(), "--", *words],
            cwd=folder,
            capture_output=True,
            text=True,
            check=False,
        )
    if done.returncode != 0:
        sys.exit(f"{server} failed:\n{done.stderr}")
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def warnings(report: dict[str, Any]) -> dict[str, dict[str, str]]:
    return {row["id"]: row for row in report["findings"] if row["severity"] != "info"}


def check_fix(inferprof: Path, trial: Trial, pairs: int) -> bool:
    runs = []
    for seed in range(pairs):
        before = measure(inferprof, trial, trial.server, seed)
        found = warnings(before).get(trial.finding)
        fixed = found and (found["command"] or trial.rebuilt)
        if not fixed:
            print(f"FAILED {trial.finding}: found {before['findings']}")
            return False
        runs.append((before, measure(inferprof, trial, fixed, seed)))
    wins = sum(new["serving"][trial.latency] < old["serving"][trial.latency] for old, new in runs)
    stays = sum(trial.finding in warnings(new) for _, new in runs)
    passed = wins == pairs and stays == 0
    print(
        f"{'ok' if passed else 'FAILED'} {trial.finding}: {trial.latency} fell in {wins} of "
        f"{pairs} pairs, and the finding stayed in {stays}"
    )
    for key in SHOWN:
        old, new = (statistics.median(run["serving"][key] for run in side) for side in zip(*runs))
        print(f"    {key}: {old:.4g} to {new:.4g}")
    for when, report in zip(("before", "after"), runs[-1]):
        for row in warnings(report).values():
            print(f"    {when}, {row['id']}: {row['message']}\n        {row['fix']}")
    return passed


def check_healthy(inferprof: Path, trial: Trial, runs: int) -> bool:
    found = [warnings(measure(inferprof, trial, trial.server, seed)) for seed in range(runs)]
    wrong = sum(bool(FINDINGS & set(rows)) for rows in found)
    print(f"{'FAILED' if wrong else 'ok'} healthy, {trial.load}: {wrong} of {runs} runs raised one")
    for rows in found:
        for row in rows.values():
            print(f"    {row['id']}: {row['message']}")
    return not wrong


def quote(path: Path) -> str:
    return shlex.quote(os.path.abspath(path))


def load(prompts: int, concurrency: int, input_len: int, output_len: int) -> str:
    return (
        f"--num-prompts {prompts} --max-concurrency {concurrency} "
        f"--input-len {input_len} --output-len {output_len}"
    )


def list_trials(arguments: argparse.Namespace) -> Iterator[Trial]:
    program = quote(arguments.llama_server)
    server = f"{program} -m {quote(arguments.model)} -t 2 -c 4096"
    arrivals = "--request-rate 1 --burstiness 100"
    yield Trial("prefill-stall", f"{load(3, 4, 400, 48)} {arrivals}", server, "max_itl_ms")
    yield Trial("queueing", load(12, 4, 16, 32), f"{server} -np 1", "median_e2el_ms")
    if arguments.no_openmp and arguments.small_model:
        # Brief passes of prefill. Streaming such quick tokens would take one of the two CPUs.
        small = f"{program} -m {quote(arguments.small_model)} -t 2 -c 4096 -ub 2"
        line = f"env LD_LIBRARY_PATH={quote(arguments.no_openmp)} {small}"
        yield Trial("thread-churn", load(20, 1, 512, 4), line, "median_ttft_ms", small)
    if arguments.blas:  # llama-server looks for back ends when it is given -ot
        line = f"env GGML_BACKEND_PATH={quote(arguments.blas)} {server} -ot none=CPU"
        yield Trial("competing-pools", load(2, 1, 100, 8), line, "median_ttft_ms")
    yield Trial("healthy", load(8, 4, 16, 48), server)
    yield Trial("healthy", load(3, 1, 256, 32), server)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inferprof", type=Path)
    parser.add_argument("llama_server", type=Path, help="built for this CPU, with OpenMP")
    parser.add_argument("model", type=Path, help="a GGUF file of about 135M weights")
    parser.add_argument("--no-openmp", type=Path, help="a folder with its ggml without OpenMP")
    parser.add_argument("--small-model", type=Path, help="for that: `model synth small-llama`")
    parser.add_argument("--blas", type=Path, help="a libggml-blas.so on OpenBLAS with pthreads")
    parser.add_argument("--only", default="", metavar="REGEX", help="the trials to run, by finding")
    parser.add_argument("--pairs", type=int, default=3, help="runs before and after each fix")
    arguments = parser.parse_args()
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        parser.error("this needs two CPUs")
    os.sched_setaffinity(0, cpus)
    passed = [
        (check_fix if trial.latency else check_healthy)(
            arguments.inferprof.resolve(), trial, arguments.pairs
        )
        for trial in list_trials(arguments)
        if re.search(arguments.only, trial.finding)
    ]
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
