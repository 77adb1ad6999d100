#!/usr/bin/env python3
"""Measures the CPU time of `inferprof top` in a terminal, with that of all its processes.

top_cost.py -- run.ifp        a recording that goes on, of any age
top_cost.py -- --pid 1234     a process, with the recorder
"""

import argparse
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time
from pathlib import Path

TARGET_PCT = 1


def cpu_seconds(pid: int) -> float:
    """Its own, and that of the children which it has waited for."""
    own_s = int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return own_s + (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def descendants(pid: int) -> list[int]:
    lines = subprocess.check_output(["ps", "-e", "-o", "pid=,ppid="], text=True).splitlines()
    pairs = [(int(line.split()[0]), int(line.split()[1])) for line in lines]
    found = [pid]
    for parent in found:
        found += [child for child, its_parent in pairs if its_parent == parent]
    return [child for child in found[1:] if Path(f"/proc/{child}").exists()]


def drain(terminal: int, seconds: float) -> None:
    until = time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0:
        if select.select([terminal], [], [], left)[0]:
            os.read(terminal, 65536)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--inferprof", default="build/inferprof")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("words", nargs="+", help="what follows `inferprof top`")
    options = parser.parse_args()

    terminal, inner = pty.openpty()
    fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", 50, 120, 0, 0))
    top = subprocess.Popen(
        [options.inferprof, "top", *options.words],
        stdin=inner,
        stdout=inner,
        stderr=inner,
        env={**os.environ, "TERM": "xterm-256color"},
    )
    try:
        drain(terminal, 5)
        helpers = descendants(top.pid)
        start, view_s, rest_s = (
            time.monotonic(),
            cpu_seconds(top.pid),
            sum(map(cpu_seconds, helpers)),
        )
        drain(terminal, options.seconds)
        if top.poll() is not None:
            raise SystemExit(f"inferprof top ended early, with status {top.returncode}")
        view_s = cpu_seconds(top.pid) - view_s
        rest_s = sum(map(cpu_seconds, helpers)) - rest_s
        percent = 100 / (time.monotonic() - start)
    finally:
        top.terminate()
        while top.poll() is None:
            drain(terminal, 0.2)
    total_pct = (view_s + rest_s) * percent
    print(
        f"view {view_s * percent:.2f}%, recorder {rest_s * percent:.2f}% of a CPU; "
        f"under {TARGET_PCT}%: {'met' if total_pct < TARGET_PCT else 'missed'}"
    )


if __name__ == "__main__":
    main()
