#!/usr/bin/env python3
"""Compares serve-bench with AIPerf on one llama-server, and times a report of 100,000 requests.

A server's speed drifts by more than 5% from run to run. So both clients load it at once, each with
one request in flight, and its single slot serves them in turns. The server has a CPU to itself.
"""

import argparse
import contextlib
import json
import os
import socket
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from scale import measure, verdict

AIPERF_KEYS = {  # AIPerf's inter-token latency has the formula of our TPOT
    "ttft": "time_to_first_token",
    "tpot": "inter_token_latency",
    "e2el": "request_latency",
}
INPUT_LEN, OUTPUT_LEN = 64, 16
MANY = 100_000
CPUS = sorted(os.sched_getaffinity(0))


def run(words: list[object], folder: Path) -> str:
    variables = {k: v for k, v in os.environ.items() if k != "OPENAI_API_KEY"}
    done = subprocess.run(
        [str(word) for word in words],
        cwd=folder,
        env=variables,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        sys.exit(f"{words} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def server_line(options: argparse.Namespace) -> tuple[str, list[str]]:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    words = ["taskset", "-c", CPUS[0], options.llama_server, "-m", options.model]
    words += f"-t 1 -np 1 -c 512 --cache-ram 0 --port {port}".split()
    return f"http://127.0.0.1:{port}", [str(word) for word in words]


@contextlib.contextmanager
def running_server(options: argparse.Namespace) -> Iterator[str]:
    url, words = server_line(options)
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            yield url
        finally:
            server.terminate()


def ours(options: argparse.Namespace, url: str, folder: Path, *more: str) -> dict[str, Any]:
    line = f"serve-bench --base-url {url} --ready-check-timeout-sec 120 --input-len {INPUT_LEN}"
    line += f" --output-len {OUTPUT_LEN} --num-prompts {options.requests}"
    line += " --max-concurrency 1 --num-warmups 0 --profile run.ifp --no-html --json"
    report = json.loads(run([options.inferprof, *line.split(), *more], folder))
    return dict(report["serving"])


def theirs(options: argparse.Namespace, url: str, folder: Path) -> dict[str, float]:
    line = f"profile --model any --url {url} --endpoint-type completions --streaming"
    line += f" --isl {INPUT_LEN} --osl {OUTPUT_LEN} --request-count {options.requests}"
    line += " --concurrency 1 --use-server-token-count"
    line += " --extra-inputs ignore_eos:true cache_prompt:false --artifact-dir aiperf --ui none"
    line += " --no-gpu-telemetry --no-server-metrics --workers-max 1 --record-processors 1"
    run([options.aiperf, *line.split(), "--tokenizer", options.tokenizer], folder)
    summary = json.loads((folder / "aiperf/profile_export_aiperf.json").read_text())
    sizes = [summary[f"{kind}_sequence_length"]["p50"] for kind in ("input", "output")]
    if sizes != [INPUT_LEN, OUTPUT_LEN] or summary["request_count"]["avg"] != options.requests:
        sys.exit(f"AIPerf sent another load, of {sizes} tokens")
    return {f"median_{key}_ms": summary[name]["p50"] for key, name in AIPERF_KEYS.items()}


def is_working(url: str) -> bool:
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxy.open(f"{url}/slots") as answer:
        return any(slot["is_processing"] for slot in json.load(answer))


def compare(options: argparse.Namespace, folder: Path) -> bool:
    os.sched_setaffinity(0, CPUS[1:])
    pairs = []
    with running_server(options) as url, ThreadPoolExecutor() as pool:
        ours(options, url, folder, "--num-prompts", "2")
        for _ in range(options.rounds):
            peer = pool.submit(theirs, options, url, folder)
            while not peer.done() and not is_working(url):  # AIPerf takes seconds to start
                time.sleep(0.1)
            pairs.append((ours(options, url, folder), peer.result()))
    os.sched_setaffinity(0, CPUS)
    if any(own["total_input_tokens"] != INPUT_LEN * options.requests for own, _ in pairs):
        sys.exit("the prompts differ in length: this needs a model with a token for each word")
    print("| in ms | serve-bench | AIPerf | ratio in each round | 5% |\n" + "|---" * 5 + "|")
    met = []
    for key in pairs[0][1]:
        first, second = (statistics.median(run[key] for run in side) for side in zip(*pairs))
        ratios = [own[key] / other[key] for own, other in pairs]
        met.append(all(abs(ratio - 1) <= 0.05 for ratio in ratios))
        listed = ", ".join(f"{ratio:.3f}" for ratio in ratios)
        print(f"| {key} | {first:.4g} | {second:.4g} | {listed} | {verdict(met[-1])} |")
    cpu_pct = max(own["client_cpu_pct"] for own, _ in pairs)
    print(f"\nThe client took at most {cpu_pct:.2f}% of a CPU (2%: {verdict(cpu_pct < 2)}).")
    return all(met) and cpu_pct < 2


def repeat_requests(profile: Path, sent: int) -> None:
    """Lays copies of the load end to end, as both the client and the server saw it."""
    with contextlib.closing(sqlite3.connect(profile)) as database, database:
        ((length_s,),) = database.execute("SELECT end_s FROM serving")
        ((rows,),) = database.execute("SELECT count(*) FROM requests")
        names = [column[1] for column in database.execute("PRAGMA table_info(requests)")]
        steps = {"id": rows, "start_s": length_s, "max_gap_start_s": length_s}
        values = ", ".join(f"{n} + ?1 * {steps[n]}" if n in steps else n for n in names)
        copies = -(-MANY // sent)
        database.executemany(
            f"INSERT INTO requests SELECT {values} FROM requests WHERE id < {rows}",
            ((copy,) for copy in range(1, copies)),
        )
        database.execute("UPDATE serving SET end_s = ?", (copies * length_s,))
        database.execute("UPDATE run SET wall_s = ?", (copies * length_s,))


def time_reports(options: argparse.Namespace, folder: Path) -> bool:
    url, server = server_line(options)
    ours(options, url, folder, "--", *server)
    profile = folder / "run.ifp"
    repeat_requests(profile, options.requests)
    report = json.loads(run([options.inferprof, "report", profile, "--json"], folder))
    print(f"\n| {report['serving']['completed']} requests | wall | memory | output | 10 s |")
    print("|---" * 5 + "|")
    met = [report["serving"]["completed"] >= MANY]
    for name in ("report.txt", "report.html", "report.json"):
        cost = measure([options.inferprof, "report", profile, "--output", folder / name])
        met.append(cost.wall_s < 10)
        print(
            f"| {name} | {cost.wall_s:.2f} s | {cost.memory_mb:.0f} MB "
            f"| {(folder / name).stat().st_size / 1e6:.1f} MB | {verdict(met[-1])} |"
        )
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inferprof", type=os.path.abspath)
    parser.add_argument("llama_server", type=os.path.abspath)
    parser.add_argument("model", type=os.path.abspath, help="a GGUF file of about 135M weights")
    parser.add_argument("--aiperf", type=os.path.abspath, help="from `pip install aiperf`")
    parser.add_argument("--tokenizer", type=os.path.abspath, help="the model's folder, for AIPerf")
    parser.add_argument("--only", choices=("agreement", "reports"))
    parser.add_argument("--requests", type=int, default=12, help="in each run")
    parser.add_argument("--rounds", type=int, default=4, help="of the comparison")
    options = parser.parse_args()
    if options.only != "reports" and not (options.aiperf and options.tokenizer and CPUS[1:]):
        parser.error("the comparison needs --aiperf, --tokenizer and two CPUs")
    parts = {"agreement": compare, "reports": time_reports}
    with tempfile.TemporaryDirectory() as folder:
        met = [
            part(options, Path(folder)) for n, part in parts.items() if options.only in (None, n)
        ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
