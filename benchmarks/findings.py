#!/usr/bin/env python3
"""Provokes findings on two CPUs, applies their fixes, and compares the speeds in turns."""

import argparse
import contextlib
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# Each prints its speed as llama-bench does.
TORCH = """
import json, sys, time, torch, transformers
folder, dtype, prompt, tokens, team = sys.argv[1:]
if int(team):
    torch.set_num_threads(int(team))
model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=getattr(torch, dtype))
ids, cache = torch.arange(int(prompt))[None], None
start = time.perf_counter()
with torch.inference_mode():
    for _ in range(int(tokens)):
        out = model(ids, past_key_values=cache, use_cache=prompt == "1")
        cache = out.past_key_values
print(json.dumps([{"avg_ts": int(prompt) * int(tokens) / (time.perf_counter() - start)}]))
"""
# A front end that loads OpenMP, as `import torch` does, and works a while before its engine starts.
FRONT = """
import ctypes, subprocess, sys, time
ctypes.CDLL("libgomp.so.1")
while time.process_time() < 0.5:
    pass
sys.exit(subprocess.call(sys.argv[1:]))
"""
# Four threads wake together 20 times a second, and work for 0.3 ms.
IDLE = """
import hashlib, threading, time
start = time.monotonic()
def tick():
    for i in range(1, 41):
        time.sleep(max(start + i / 20 - time.monotonic(), 0))
        hashlib.md5(bytes(200000), usedforsecurity=False)
for _ in range(4):
    threading.Thread(target=tick).start()
"""


@dataclass
class Trial:
    name: str
    finding: str  # "" if the run is healthy
    line: str
    fixed: str = ""  # for a fix in words; else the finding's own command is run
    busy_cpus: tuple[int, ...] = ()


class Bench:
    def __init__(self, inferprof: Path, folder: Path):
        self.inferprof, self.folder = inferprof, folder

    def run(self, line: str) -> str:
        done = subprocess.run(
            line,
            shell=True,
            cwd=self.folder,
            env={**os.environ, "PATH": f"{self.inferprof.parent}:{os.environ['PATH']}"},
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            sys.exit(f"{line} failed:\n{done.stderr}")
        return done.stdout

    def speed(self, line: str) -> float:
        return float(json.loads(self.run(line))[0]["avg_ts"])

    def warnings(self, line: str) -> dict[str, dict[str, str]]:
        """By id. Variables in front of the line go in front of inferprof, as users put them."""
        options = "--profile run.ifp --no-html --keep-command"
        variables, program = re.findall(r"^((?:\w+=\S+ )*)(.*)", line)[0]
        if program.startswith("inferprof "):
            self.run(f"{line} {options}")
        else:
            self.run(f"{variables}inferprof record {options} -- {program}")
        report = json.loads(self.run("inferprof report run.ifp --format json"))
        return {row["id"]: row for row in report["findings"] if row["severity"] != "info"}


@contextlib.contextmanager
def busy_loops(cpus: tuple[int, ...]) -> Iterator[None]:
    words = ["sh", "-c", "while kill -0 $PPID; do :; done"]
    loops = [subprocess.Popen(["taskset", "-c", str(cpu), *words]) for cpu in cpus]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def check_fix(bench: Bench, trial: Trial, pairs: int) -> bool:
    found = bench.warnings(trial.line)
    fixed = trial.fixed or found.get(trial.finding, {}).get("command")
    if trial.finding not in found or not fixed:
        print(f"FAILED {trial.name}: found {list(found.values())}")
        return False
    speeds = [(bench.speed(trial.line), bench.speed(fixed)) for _ in range(pairs)]
    wins = sum(after > before for before, after in speeds)
    before, after = (statistics.median(column) for column in zip(*speeds))
    print(
        f"{'ok' if wins == pairs else 'FAILED'} {trial.name}: {before:.1f} to {after:.1f} tokens/s "
        f"({after / before:.2f}), faster in {wins} of {pairs} pairs"
    )
    for row in found.values():
        print(f"    {row['id']}: {row['message']}\n        {row['fix']}")
    return wins == pairs


def check_healthy(bench: Bench, trial: Trial, runs: int) -> bool:
    warned = [found for found in (bench.warnings(trial.line) for _ in range(runs)) if found]
    print(f"{'FAILED' if warned else 'ok'} {trial.name}: {len(warned)} of {runs} runs warned")
    for found in warned:
        for row in found.values():
            print(f"    {row['id']}: {row['message']}")
    return not warned


def decode(program: str, model: Path, threads: int, tokens: int) -> str:
    return f"{program} -m {quote(model)} -t {threads} -p 0 -n {tokens} -r 1 -o json"


def quote(path: Path | str) -> str:
    return shlex.quote(os.path.abspath(path))


def placement_trials(name: str, program: str, model: Path, cpus: list[int]) -> Iterator[Trial]:
    # llama.cpp's threads spin, so it slows far more where they share a CPU.
    crowded = 64 if name == "engine" else 2
    pinned = f"OMP_PLACES={{{cpus[0]}}} OMP_PROC_BIND=true "
    yield Trial(f"{name}-1-cpu", "shared-cpu", pinned + decode(program, model, 2, crowded))
    if name != "engine":  # which loses little in these two; neighbour.py measures that
        beside = decode(program, model, 2, 32)
        yield Trial(f"{name}-4-threads", "oversubscribed", decode(program, model, 4, 128))
        yield Trial(f"{name}-neighbour", "cpu-contention", beside, busy_cpus=(cpus[1],))
    yield Trial(f"{name}-1-thread", "unused-cores", decode(program, model, 1, 192))
    yield Trial(f"{name}-healthy", "", decode(program, model, 2, 256))


def build_trials(arguments: argparse.Namespace) -> Iterator[Trial]:
    line = decode(quote(arguments.llama_bench), arguments.model, 2, 64)
    front = f"OMP_PROC_BIND=close {quote(sys.executable)} front.py {line}"
    yield Trial("llama-front-end", "shared-cpu", front)
    if arguments.unoptimised:
        slow = f"LD_LIBRARY_PATH={quote(arguments.unoptimised)} {line}"
        yield Trial("llama-unoptimised", "unoptimised-build", slow, line)
    if arguments.generic:
        slow = decode(quote(arguments.generic), arguments.model, 2, 64)
        yield Trial("llama-generic", "narrow-vectors", slow, line)


def torch_trials(arguments: argparse.Namespace) -> Iterator[Trial]:
    def line(work: str) -> str:
        return f"{quote(arguments.torch)} torch_run.py {quote(arguments.folder)} {work}"

    prefill = line("float32 128 10 0")
    yield Trial("torch-float16", "emulated-type", line("float16 128 5 0"), prefill)
    yield Trial("torch-1-thread", "unused-cores", f"OMP_NUM_THREADS=1 {prefill}")
    yield Trial(
        "torch-32-threads", "oversubscribed", line("float32 32 10 32"), line("float32 32 10 2")
    )
    # MKL has the serial routine on CPUs other than Intel's.
    yield Trial("torch-serial", "serial-phase", line("float32 1 60 0"), line("bfloat16 1 60 0"))


def list_trials(arguments: argparse.Namespace, cpus: list[int]) -> Iterator[Trial]:
    yield from placement_trials("engine", "inferprof bench", arguments.model, cpus)
    yield from placement_trials("llama", quote(arguments.llama_bench), arguments.model, cpus)
    yield from build_trials(arguments)
    yield Trial("idle-healthy", "", f"{quote(sys.executable)} -S idle.py", busy_cpus=tuple(cpus))
    if arguments.torch and arguments.folder:
        yield from torch_trials(arguments)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inferprof", type=Path)
    parser.add_argument("llama_bench", type=Path, help="built for this CPU")
    parser.add_argument("model", type=Path, help="a small GGUF file")
    parser.add_argument("--unoptimised", type=Path, help="a folder with its libggml-cpu at -O0")
    parser.add_argument("--generic", type=Path, help="a llama-bench built without AVX")
    parser.add_argument("--torch", type=Path, help="a Python with Transformers, PyTorch and MKL")
    parser.add_argument("--folder", type=Path, help="a small Hugging Face model, for PyTorch")
    parser.add_argument("--only", default="", metavar="REGEX", help="the trials to run, by name")
    parser.add_argument("--pairs", type=int, default=3, help="runs before and after each fix")
    parser.add_argument("--healthy", type=int, default=10, help="healthy runs of each program")
    parser.add_argument("--cpus", type=int, nargs=2, help="on two cores (default: the first two)")
    arguments = parser.parse_args()
    cpus = arguments.cpus or sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        parser.error("this needs two CPUs")
    os.sched_setaffinity(0, cpus)

    passed = []
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (("torch_run", TORCH), ("front", FRONT), ("idle", IDLE)):
            Path(folder, f"{name}.py").write_text(text)
        bench = Bench(arguments.inferprof.resolve(), Path(folder))
        for trial in list_trials(arguments, cpus):
            if not re.search(arguments.only, trial.name):
                continue
            with busy_loops(trial.busy_cpus):
                if trial.finding:
                    passed.append(check_fix(bench, trial, arguments.pairs))
                else:
                    passed.append(check_healthy(bench, trial, arguments.healthy))
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
