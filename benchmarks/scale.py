#!/usr/bin/env python3
"""Times the reports of a large job, and how costs grow at ten times the usual input."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

FORMATS = ("summary", "text", "html", "json", "csv", "perfetto", "folded")
LINEAR = 12  # times the cost for ten times the input; a sort is allowed its logarithm
HEADER = "#  size  count  type  redop  root" + "  time  algbw  busbw  #wrong" * 2 + "\n"
# From the start of the navigation; asking for the height makes the browser lay the page out.
STOPWATCH = """<script>addEventListener("load", () => {
    document.body.dataset.height = document.body.offsetHeight;
    document.body.dataset.openMs = performance.now();
});</script>"""
Command = list[object]


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    memory_mb: float  # never less than this script's own, with which the child starts


def measure(words: Command) -> Cost:
    with tempfile.TemporaryFile() as log:
        start = time.monotonic()
        child = subprocess.Popen([str(w) for w in words], stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        wall_s = time.monotonic() - start
        if child.returncode != 0:
            log.seek(0)
            sys.exit(f"{words} failed: {log.read().decode(errors='replace')}")
    return Cost(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


class Bench:
    def __init__(self, build: Path, folder: Path) -> None:
        self.program = build / "inferprof"
        self.generator = build / "benchmarks" / "make_cluster"
        self.folder = folder

    def ranks(self, nodes: int, threads: int, layers: int, tokens: int) -> Path:
        path = self.folder / f"job-{nodes}x{threads}-{layers}-{tokens}"
        if not path.exists():
            measure([self.generator, path, nodes, threads, layers, tokens])
        return path

    def merge(self, ranks: Path) -> Command:
        return [self.program, "report", ranks, "--save", f"{ranks}.ifp", "--format", "summary"]

    def log(self, runs: int, sizes: int) -> Path:
        path = self.folder / f"all_reduce-{runs}x{sizes}.log"
        with path.open("w") as log:
            for run in range(runs):
                for rank in range(4):
                    log.write(f"#  Rank {rank} Pid {100 + rank} on host{run}-{rank} device 0\n")
                log.write(HEADER)
                for size in range(2**20, 2**20 * (sizes + 1), 2**20):
                    time_us = 20 + size / 1e5
                    speed = size / time_us / 1e3
                    half = f"  {time_us:.2f}  {speed:.2f}  {1.5 * speed:.2f}  0"
                    log.write(f"{size}  {size // 4}  float  sum  -1{half}{half}\n")
                log.write("# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 100\n")
        return path


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def time_page(page: Path) -> None:
    browser = shutil.which("chromium")
    if not browser:
        print("Opening the page was not timed: there is no chromium.")
        return
    timed = page.with_suffix(".timed.html")
    timed.write_text(page.read_text() + STOPWATCH)
    words = [browser, "--headless", "--no-sandbox", "--window-size=1300,900", "--dump-dom"]
    tree = subprocess.check_output([*words, str(timed)], stderr=subprocess.DEVNULL, text=True)
    open_s = float(re.findall(r'data-open-ms="([\d.]+)"', tree)[0]) / 1000
    print(f"Chromium loaded it and laid it out in {open_s:.2f} s (3 s: {verdict(open_s < 3)}).")


def time_cluster(bench: Bench) -> None:
    ranks, page = bench.ranks(64, 192, 32, 512), bench.folder / "job.html"
    measure(bench.merge(ranks))
    print("| HTML of 64 x 192 threads | input | wall | CPU | memory | page | 10 s, 1 GB, 20 MB |")
    print("|---|---|---|---|---|---|---|")
    for name, source in ("one file", Path(f"{ranks}.ifp")), ("ranks' files", ranks):
        cost = measure([bench.program, "report", source, "--output", page])
        input_mb = sum(file.stat().st_size for file in (source, *source.glob("*"))) / 1e6
        page_mb = page.stat().st_size / 1e6
        met = cost.wall_s < 10 and cost.memory_mb < 1000 and page_mb < 20
        print(
            f"| {name} | {input_mb:.0f} MB | {cost.wall_s:.1f} s | {cost.cpu_s:.1f} s "
            f"| {cost.memory_mb:.0f} MB | {page_mb:.1f} MB | {verdict(met)} |"
        )
    words = [str(bench.program), "report", f"{ranks}.ifp", "--format", "summary"]
    print(f"\nThe summary has {len(subprocess.check_output(words).splitlines())} lines.")
    time_page(page)


def grow(name: str, command: Callable[[int], Command]) -> None:
    usual, large = (measure(command(factor)) for factor in (1, 10))
    times, memories = large.cpu_s / usual.cpu_s, large.memory_mb / usual.memory_mb
    print(
        f"| {name} | {usual.cpu_s:.2f} s | {large.cpu_s:.2f} s | {times:.1f} "
        f"| {usual.memory_mb:.0f} MB | {large.memory_mb:.0f} MB | {memories:.1f} "
        f"| {verdict(max(times, memories) <= LINEAR)} |",
        flush=True,
    )


def grow_reports(bench: Bench, name: str, profiles: dict[int, Path]) -> None:
    for form in FORMATS:
        words: Command = [bench.program, "report", "--format", form]
        commands = {n: [*words, path] for n, path in profiles.items()}
        grow(f"{name}: {form}", commands.__getitem__)
    grow(f"{name}: compare", lambda n: [bench.program, "compare", profiles[n], profiles[n]])


def grow_job(bench: Bench, name: str, ranks: dict[int, Path]) -> None:
    """The jobs have few layers and tokens, so that a merge thins out neither of them."""
    grow(f"{name}: merge", lambda n: bench.merge(ranks[n]))
    grow_reports(bench, name, {n: Path(f"{path}.ifp") for n, path in ranks.items()})


def grow_nodes(bench: Bench) -> None:
    grow_job(bench, "64 nodes", {n: bench.ranks(64 * n, 16, 2, 1) for n in (1, 10)})


def grow_threads(bench: Bench) -> None:
    grow_job(bench, "4 x 192 threads", {n: bench.ranks(4, 192 * n, 2, 1) for n in (1, 10)})


def grow_tokens(bench: Bench) -> None:
    profiles = {n: bench.folder / f"run-{n}.ifp" for n in (1, 10)}
    run: Command = [bench.program, "run", "-m", "synth:tiny:q8_0", "-t", 1, "-p", "a"]
    run += ["--ignore-eos", "--rate", 5000]
    grow("512 tokens: run", lambda n: [*run, "-n", 512 * n, "--profile", profiles[n]])
    grow_reports(bench, "512 tokens", profiles)


def grow_output(bench: Bench) -> None:
    record: Command = [bench.program, "record", "--profile", bench.folder / "output.ifp", "--"]
    line = "llama_perf_context_print: eval time = 10.00 ms / 5 runs "
    line += "(2.00 ms per token, 500.00 tokens per second)"
    script = 'yes "$0" | head -n "$1"'
    grow("20,000 printed speeds: record", lambda n: [*record, "sh", "-c", script, line, 20000 * n])


def grow_log(bench: Bench, name: str, logs: dict[int, Path]) -> None:
    imported: Command = [bench.program, "coll", "import", "--profile", bench.folder / "log.ifp"]
    grow(f"{name}: import", lambda n: [*imported, logs[n]])
    grow(f"{name}: check", lambda n: [bench.program, "coll", "check", logs[n], "--expect", "8M=1"])
    grow(f"{name}: compare", lambda n: [bench.program, "compare", logs[n], logs[n]])


def grow_logs(bench: Bench) -> None:
    grow_log(bench, "log of 200 runs", {n: bench.log(200 * n, 30) for n in (1, 10)})
    grow_log(bench, "log of 3,000 sizes", {n: bench.log(1, 3000 * n) for n in (1, 10)})


GROWTH = {
    "nodes": grow_nodes,
    "threads": grow_threads,
    "tokens": grow_tokens,
    "output": grow_output,
    "logs": grow_logs,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the inputs (2 GB)")
    parser.add_argument("--only", action="append", choices=["cluster", *GROWTH])
    options = parser.parse_args()
    parts = options.only or ["cluster", *GROWTH]
    with tempfile.TemporaryDirectory(prefix="inferprof-scale-") as scratch:
        bench = Bench(options.build.resolve(), (options.keep or Path(scratch)).resolve())
        bench.folder.mkdir(exist_ok=True)
        if "cluster" in parts:
            time_cluster(bench)
        print("\n| input | CPU | at 10 times | ratio | memory | at 10 times | ratio | linear |")
        print("|---|---|---|---|---|---|---|---|")
        for name, part in GROWTH.items():
            if name in parts:
                part(bench)


if __name__ == "__main__":
    main()
