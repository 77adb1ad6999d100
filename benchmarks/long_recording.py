#!/usr/bin/env python3
"""Records llama-server under a steady load, and checks that the recorder's memory stays flat."""

import argparse
import contextlib
import json
import os
import random
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from record_cost import cpu_seconds, status

TARGET_RATIO = 1.25
LENGTHS = (1, 2, 5, 10)
CLIENTS = 4
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def ask(port: int) -> None:
    prompt = [random.randrange(10, 200) for _ in range(24)]
    body = json.dumps({"prompt": prompt, "n_predict": 16, "ignore_eos": True}).encode()
    with DIRECT.open(f"http://127.0.0.1:{port}/completion", body, timeout=60) as answer:
        answer.read()


def keep_asking(port: int, pause_s: float, stop: threading.Event) -> None:
    while not stop.wait(random.uniform(0, 2 * pause_s)):
        ask(port)


def wait_until_ready(port: int, recorder: "subprocess.Popen[bytes]") -> None:
    while recorder.poll() is None:
        with contextlib.suppress(OSError):
            return ask(port)
        time.sleep(0.1)
    sys.exit("the server ended before it answered")


def watch(recorder: int, profile: Path, seconds: float) -> list[float]:
    """Prints a row for each length, and returns the peaks of memory."""
    print("| length | peak memory | profile | recorder's CPU since the row before |")
    print("| --- | --- | --- | --- |")
    started, peaks_mb = time.monotonic(), []
    before, before_cpu_s = 0, cpu_seconds(recorder)
    for length in LENGTHS:
        time.sleep(max(0, started + length * seconds - time.monotonic()))
        peaks_mb.append(int(status(recorder)["VmHWM"].split()[0]) * 1024 / 1e6)
        cpu_s = cpu_seconds(recorder)
        print(
            f"| {length * seconds:.0f} s | {peaks_mb[-1]:.1f} MB "
            f"| {profile.stat().st_size / 1e6:.1f} MB "
            f"| {(cpu_s - before_cpu_s) / ((length - before) * seconds):.2%} |",
            flush=True,
        )
        before, before_cpu_s = length, cpu_s
    return peaks_mb


def describe(inferprof: str, profile: Path) -> None:
    with contextlib.closing(sqlite3.connect(profile)) as database:
        wall_s, passes, kept, requests, buckets = database.execute(
            "SELECT wall_s, (SELECT sum(passes) FROM phases), (SELECT count(*) FROM passes), "
            "(SELECT count(*) FROM requests), (SELECT count(*) FROM buckets) FROM run"
        ).fetchone()
    print(f"\n{requests} requests; {passes} passes, of which {kept} are kept; {buckets} buckets")
    started = time.monotonic()
    window = [inferprof, "report", str(profile), "--json", "--from", str(0.9 * wall_s)]
    subprocess.run(window, stdout=subprocess.DEVNULL, check=True)
    print(f"a report on the last tenth took {time.monotonic() - started:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_server")
    parser.add_argument("model")
    parser.add_argument("--inferprof", default=str(Path(__file__).parents[1] / "build/inferprof"))
    parser.add_argument("--threads", default="2")
    parser.add_argument("--seconds", type=float, default=60, help="a tenth of the run")
    parser.add_argument("--pause", type=float, default=0.2, help="of a client, between requests")
    parser.add_argument("--profile", type=Path, help="keep the profile here")
    arguments = parser.parse_args()

    os.environ["INFERPROF_CEILING_SECONDS"] = "0"
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    server = [arguments.llama_server, "-m", arguments.model, "-t", arguments.threads]
    server += ["-np", str(CLIENTS), "--cache-ram", "0", "--host", "127.0.0.1", "--port", str(port)]
    stop = threading.Event()
    with tempfile.TemporaryDirectory() as folder:
        profile = arguments.profile or Path(folder) / "long.ifp"
        record = [arguments.inferprof, "record", "--no-html", "--profile", str(profile), "--"]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(record + server, stdout=quiet, stderr=quiet) as recorder:
            try:
                wait_until_ready(port, recorder)
                with ThreadPoolExecutor(CLIENTS) as pool:
                    clients = [
                        pool.submit(keep_asking, port, arguments.pause, stop)
                        for _ in range(CLIENTS)
                    ]
                    try:
                        peaks_mb = watch(recorder.pid, profile, arguments.seconds)
                    finally:
                        stop.set()
            finally:
                recorder.send_signal(signal.SIGTERM)
        for client in clients:
            client.result()  # a load that broke off would prove nothing
        describe(arguments.inferprof, profile)
    ratio = peaks_mb[-1] / peaks_mb[0]
    verdict = "met" if ratio <= TARGET_RATIO else "missed"
    print(f"ten times the length, {ratio:.2f} times the memory; at most {TARGET_RATIO}: {verdict}")
    sys.exit(ratio > TARGET_RATIO)


if __name__ == "__main__":
    main()
