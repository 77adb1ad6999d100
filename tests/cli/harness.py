"""Runs the built program in a scratch folder."""

import contextlib
import ctypes
import errno
import functools
import json
import os
import platform
import sqlite3
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("INFERPROF_BUILD", SOURCE / "build"))
PROGRAM = BUILD / "inferprof"
SANITIZED = os.environ.get("INFERPROF_SANITIZED") == "ON"
HAS_CURL = "INFERPROF_TEST_NO_CURL" not in os.environ
TINY = "synth:tiny:q8_0"
CPUS = sorted(os.sched_getaffinity(0))


def outside(variable):
    """The folder that a variable names; skips the test without it."""
    if not os.path.isdir(os.environ.get(variable, "")):
        raise unittest.SkipTest(f"needs ${variable}")
    return Path(os.environ[variable])


PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}[platform.machine()]
LOAD, JUMP_IF_EQUAL, FINISH, FAIL, ALLOW = 0x20, 0x15, 0x06, 0x50000, 0x7FFF0000


def deny_perf():
    """For preexec_fn: refuses perf_event_open, as a container's seccomp profile does."""
    filter_calls(
        (LOAD, 0, 0, 0),
        (JUMP_IF_EQUAL, 0, 1, PERF_EVENT_OPEN),
        (FINISH, 0, 0, FAIL | errno.EPERM),
        (FINISH, 0, 0, ALLOW),
    )


def deny_locks(cause):
    """For preexec_fn: flock and fcntl's locks fail with this errno, as on some file systems."""
    fcntl, flock = {"x86_64": (72, 73), "aarch64": (25, 32)}[platform.machine()]
    second_argument, commands = 24, (5, 6, 7, 36, 37, 38)
    filter_calls(
        (LOAD, 0, 0, 0),
        (JUMP_IF_EQUAL, len(commands) + 3, 0, flock),
        (JUMP_IF_EQUAL, 0, len(commands) + 1, fcntl),
        (LOAD, 0, 0, second_argument),
        *((JUMP_IF_EQUAL, len(commands) - i, 0, command) for i, command in enumerate(commands)),
        (FINISH, 0, 0, ALLOW),
        (FINISH, 0, 0, FAIL | cause),
    )


def filter_calls(*steps):
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    no_new_privileges, set_seccomp, by_filter = 38, 22, 2
    prctl = ctypes.CDLL(None).prctl
    if prctl(no_new_privileges, 1, 0, 0, 0) or prctl(set_seccomp, by_filter, program, 0, 0):
        raise OSError("cannot set a seccomp filter")


def need_perf():
    """Skips the test only if the system denies perf events. It asks the kernel, and not us."""
    software, size, exclude_kernel = 1, 64, 1 << 5
    attribute = ctypes.create_string_buffer(
        struct.pack("II32xQ16x", software, size, exclude_kernel)
    )
    words = map(ctypes.c_long, (PERF_EVENT_OPEN, ctypes.addressof(attribute), 0, -1, -1, 0))
    fd = ctypes.CDLL(None, use_errno=True).syscall(*words)
    if fd >= 0:
        os.close(fd)
    elif ctypes.get_errno() in (errno.EACCES, errno.EPERM, errno.ENOSYS):
        assert not os.environ.get("INFERPROF_TEST_NEED_PERF"), "perf events are denied"
        raise unittest.SkipTest("this machine denies perf_event_open")


class Mistimed(AssertionError):
    """A check failed that a stall of the machine can spoil."""


@contextlib.contextmanager
def timing():
    """Marks such checks. Run no program in it, lest a crash be taken for a stall."""
    try:
        yield
    except AssertionError as failure:
        raise Mistimed(failure) from failure


def measuring(test):
    """Gives a test three attempts at its checks of timing(). Any other failure ends it at once."""

    @functools.wraps(test)
    def attempts(self):
        for _ in range(2):
            try:
                return test(self)
            except Mistimed as failure:
                line = f"{self.id()}: trying again after: {str(failure).splitlines()[0][:200]}"
                print(line, file=sys.stderr)
                with open(os.environ.get("INFERPROF_TEST_RETRIES") or os.devnull, "a") as retries:
                    print(line, file=retries)
                self.doCleanups()
                self.setUp()
        return test(self)

    return attempts


class Case(unittest.TestCase):
    PROFILE = "p.ifp"  # that query() reads

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="inferprof-test-")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("OMP_")}
        self.environment["INFERPROF_CACHE"] = str(self.folder / "cache")
        self.environment["INFERPROF_CEILING_SECONDS"] = "0"  # every test's cache starts empty
        self.environment["HF_TOKEN_PATH"] = str(self.folder / "hub-token")  # never the user's

    def execute(self, *words, status=0, env=None, **options):
        options.setdefault("stdout", subprocess.PIPE)
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(
            [str(word) for word in words],
            cwd=self.folder,
            env={**self.environment, **(env or {})},
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            timeout=300,
            **options,
        )
        # A sanitizer exits with 1, which a test may expect for another reason.
        self.assertNotRegex(done.stderr, r"ERROR: \w+Sanitizer|\.[ch]:\d+:\d+: runtime error")
        if status is not None:
            self.assertEqual(done.returncode, status, done.stderr)
        return done

    def execute_llama(self, late_text, *words, **options):
        """llama.cpp logs from a thread, and can exit before its last lines are out."""
        for _ in range(10):
            done = self.execute(*words, **options)
            if late_text in done.stdout + done.stderr:
                return done
        self.fail(f"no {late_text!r} in: {done.stderr}")

    def inferprof(self, *words, under=(), **options):
        return self.execute(*under, PROGRAM, *words, **options)

    def measure(self, *words, **options):
        """Runs a measuring command; returns its report, and what it printed besides."""
        done = self.inferprof(*words, "--json", "--no-html", "--profile", "p.ifp", **options)
        return json.loads(done.stdout), done.stderr

    def query(self, sql, *values):
        with contextlib.closing(sqlite3.connect(self.folder / self.PROFILE)) as database:
            return database.execute(sql, values).fetchall()

    def generated_ids(self, model, *words, **options):
        _, log = self.measure("run", "-m", model, "--ids", "--no-display-prompt", *words, **options)
        line = next(line for line in log.splitlines() if line[:1].isdigit())
        return [int(word) for word in line.split()]

    def assert_refused(self, words, *message_parts, **options):
        before = set(self.folder.iterdir())
        done = self.inferprof(*words, status=2, **options)
        for part in message_parts:
            self.assertIn(part, done.stderr)
        self.assertEqual(set(self.folder.iterdir()), before)


def main():
    result = unittest.main(module="__main__", exit=False).result
    if not result.wasSuccessful():
        sys.exit(1)
    sys.exit(77 if result.skipped else 0)  # CTest then lists the script as skipped
