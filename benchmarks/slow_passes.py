#!/usr/bin/env python3
"""Plants disturbances in a decoding run, and measures how much of them `slow_passes` explains."""

import argparse
import base64
import contextlib
import ctypes
import gzip
import json
import os
import shlex
import shutil
import signal
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

TARGET = 0.9
PROCESS_MADVISE, MADV_PAGEOUT = 440, 21
BUSY_LOOP = "while kill -0 $PPID; do :; done"
GUEST = Path(__file__).resolve().parents[1] / "tests/guest/run.py"
# As in a container, the quota holds the recorder too. Prints when it was set, then the profile.
QUOTA_SCRIPT = """
group=/sys/fs/cgroup/victim
mkdir $group && cd /tmp || exit
sh -c 'echo $$ >$0/cgroup.procs && exec "$@"' $group \\
    setpriv --reuid=1000 --regid=1000 --clear-groups {command} >/dev/null 2>&1 &
until [ "$(inferprof report p.ifp --format csv --table passes 2>/dev/null | wc -l)" -gt 32 ]; do
    kill -0 $! && sleep 1 || exit
done
for _ in $(seq {rounds}); do
    sleep {seconds}
    date +%s.%N; echo {quota_us} 100000 >$group/cpu.max
    sleep {seconds}
    echo max >$group/cpu.max; date +%s.%N
done
sleep {seconds}; kill $!; wait
gzip <p.ifp | base64 -w0
"""


@dataclass
class Victim:
    pid: int
    model: Path
    options: argparse.Namespace


def leave_alone(_: Victim) -> None:
    pass


def other_work(victim: Victim, count: int) -> None:
    loops = [subprocess.Popen(["sh", "-c", BUSY_LOOP]) for _ in range(count)]
    time.sleep(victim.options.seconds)
    for loop in loops:
        loop.kill()
        loop.wait()


def drop_pages(victim: Victim) -> None:
    """Pages out the private copy of the model, wherever the program has mapped it."""
    libc = ctypes.CDLL(None, use_errno=True)
    process = os.pidfd_open(victim.pid)
    for line in Path(f"/proc/{victim.pid}/maps").read_text().splitlines():
        if line.endswith(str(victim.model)):
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            part = (ctypes.c_size_t * 2)(start, end - start)
            if (
                libc.syscall(PROCESS_MADVISE, process, part, ctypes.c_size_t(1), MADV_PAGEOUT, 0)
                < 0
            ):
                raise OSError(ctypes.get_errno(), "process_madvise, which takes CAP_SYS_NICE")
    os.close(process)


def stop(victim: Victim) -> None:
    os.kill(victim.pid, signal.SIGSTOP)
    time.sleep(0.1)
    os.kill(victim.pid, signal.SIGCONT)


# What each case does on this machine. A quota is set only in the tests' emulated one.
PLANTERS: dict[str, Callable[[Victim], None]] = {
    "quiet": leave_alone,
    "burst": lambda victim: other_work(victim, len(os.sched_getaffinity(0))),
    "one-loop": lambda victim: other_work(victim, 1),
    "pages": drop_pages,
    "stop": stop,
}
RIGHT_CAUSES = {
    "quiet": "",
    "burst": "preempted",
    "one-loop": "preempted",
    "quota": "throttled",
    "pages": "page-faults",
    "stop": "unknown",
}


def wait_for_decoding(recorder: subprocess.Popen[bytes], profile: Path) -> int:
    """The number of the process that decodes."""
    query = (
        "SELECT pid FROM phases JOIN processes ON processes.id = process "
        "WHERE phases.name = 'decode' AND passes >= 32"
    )
    while recorder.poll() is None:
        time.sleep(0.25)
        with (
            contextlib.suppress(sqlite3.OperationalError),
            contextlib.closing(sqlite3.connect(f"file:{profile}?mode=ro", uri=True)) as database,
        ):
            if found := database.execute(query).fetchone():
                return int(found[0])
    sys.exit("the program ended before anything was planted")


def command_for(options: argparse.Namespace, model: Path | str, profile: Path | str) -> list[str]:
    work = ["-m", str(model), "-t", str(options.threads), "-p", "0", "-n", "4000", "-r", "1"]
    saving = ["--profile", str(profile), "--no-html"]
    if options.llama_bench:
        return [str(options.inferprof), "record", *saving, "--", options.llama_bench, *work]
    return [str(options.inferprof), "bench", *saving, *work]


def record(options: argparse.Namespace, case: str, model: Path, profile: Path) -> list[float]:
    """Returns the times of day at which each disturbance began and ended."""
    moments = []
    with subprocess.Popen(
        [*shlex.split(options.wrapper), *command_for(options, model, profile)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"INFERPROF_CEILING_SECONDS": "0"},
    ) as recorder:
        try:
            victim = Victim(wait_for_decoding(recorder, profile), model, options)
            for _ in range(options.rounds):
                moments.append(time.time())
                PLANTERS[case](victim)
                moments.append(time.time())
                time.sleep(options.seconds)
        finally:
            recorder.terminate()
    return moments


def record_in_guest(options: argparse.Namespace, profile: Path) -> list[float]:
    """The same for a quota of a quarter of a CPU a thread, on a model that suits emulation."""
    script = QUOTA_SCRIPT.format(
        command=shlex.join(command_for(options, "synth:tiny:q8_0", "p.ifp")),
        rounds=options.rounds,
        seconds=options.seconds,
        quota_us=25000 * options.threads,
    )
    *moments, packed = subprocess.check_output(
        [sys.executable, str(GUEST), "--root", "-c", script],
        env=os.environ | {"INFERPROF_BUILD": str(options.inferprof.parent)},
    ).split()
    profile.write_bytes(gzip.decompress(base64.b64decode(packed)))
    return [float(moment) for moment in moments]


def measure(options: argparse.Namespace, case: str, model: Path) -> bool:
    engine = "llama.cpp" if options.llama_bench else "inferprof"
    profile = (options.keep or model.parent) / f"{engine}-{case}.ifp"
    profile.unlink(missing_ok=True)
    if case in PLANTERS:
        moments = record(options, case, model, profile)
    else:
        moments = record_in_guest(options, profile)
    with contextlib.closing(sqlite3.connect(profile)) as database:
        origin = database.execute("SELECT origin_ns / 1e9 FROM run").fetchone()[0]
    planted = [(moments[i] - origin, moments[i + 1] - origin) for i in range(0, len(moments), 2)]
    report = json.loads(
        subprocess.check_output([options.inferprof, "report", str(profile), "--format", "json"])
    )
    passes = [row for row in report["passes"] if row["phase"] == "decode"]
    slow = {row["number"]: row for row in report["slow_passes"] if row["phase"] == "decode"}
    right = RIGHT_CAUSES[case]
    by_cause: dict[str, float] = {}

    # What was planted is measured against the median of the passes on either side of it.
    for start, end in planted if right else []:
        near = [row for row in passes if start - 0.5 < row["start_s"] < end + options.seconds]
        hit = [row for row in near if start - row["time_s"] < row["start_s"] < end]
        if case == "pages":  # what was dropped last is missed only by the next pass
            hit += [row for row in near if row["start_s"] >= end][:1]
        usual = statistics.median(row["time_s"] for row in near if row not in hit)
        for row in hit:
            cause = slow[row["number"]]["cause"] if row["number"] in slow else "not listed"
            by_cause[cause] = by_cause.get(cause, 0) + max(row["time_s"] - usual, 0)
    for row in slow.values() if not right else []:
        by_cause[row["cause"]] = by_cause.get(row["cause"], 0) + row["excess_s"]

    total = sum(by_cause.values())
    if right:
        met = total > 0 and by_cause.get(right, 0) >= TARGET * total
    else:  # no cause may get much more than the kernel's own total for the whole run
        with contextlib.closing(sqlite3.connect(profile)) as database:
            waited, stolen = database.execute(
                "SELECT total(runqueue_s), (SELECT total(steal_s) FROM cpu_loads) FROM threads"
            ).fetchone()
        most = {"preempted": 2 * waited, "hypervisor": 2 * stolen, "unknown": total}
        met = all(excess <= most.get(cause, 0) for cause, excess in by_cause.items())
    shares = ", ".join(
        f"{cause} {100 * excess / total:.1f}%"
        for cause, excess in sorted(by_cause.items(), key=lambda item: -item[1])
    )
    print(
        f"| {engine} | {report['run']['collector']} | {case} | {len(passes)} | {total:.3f} s "
        f"| {shares} | {'met' if met else 'MISSED'} |",
        flush=True,
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inferprof", type=lambda path: Path(path).resolve(), help="in its build")
    parser.add_argument("model", type=Path, help="a GGUF file, which is copied under $TMPDIR")
    parser.add_argument("--llama-bench", help="measure this program instead of our engine")
    parser.add_argument("--wrapper", default="", help="starts inferprof, as to deny it perf")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1, help="of a burst, and of each pause")
    parser.add_argument("--cases", nargs="+", choices=RIGHT_CAUSES, default=list(RIGHT_CAUSES))
    parser.add_argument("--keep", type=Path, help="a folder for the profiles")
    options = parser.parse_args()
    # Our engine holds its weights in memory of its own, so the file's pages are nothing to it.
    unfit = {"quota": bool(options.llama_bench), "pages": not options.llama_bench}
    print("| engine | collector | case | passes | excess | by cause | target |\n|" + " --- |" * 7)
    with tempfile.TemporaryDirectory() as folder:
        model = Path(shutil.copy(options.model, folder))
        with model.open() as copy:
            os.fsync(copy.fileno())  # dirty pages cannot be dropped
        cases = [case for case in options.cases if not unfit.get(case)]
        met = [measure(options, case, model) for case in cases]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
