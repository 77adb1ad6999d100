"""`inferprof machine` measures ceilings, and later runs find them in the cache."""

import json
import os
import shlex
import signal
import sqlite3
import subprocess
import unittest
from contextlib import closing

import mock_server
from harness import CPUS, HAS_CURL, PROGRAM, TINY, Case, main

BOTH = ("taskset", "-c", ",".join(map(str, CPUS[:2])))
OUR_ROWS = """SELECT kind, level, threads, value FROM ceilings
              WHERE source = 'inferprof' AND cpu_numa_node IS NULL"""
LIKWID_BENCH = f"""#!/bin/sh
printf '%s\\n' - 'Group: 0 Thread 0 running on hwthread {CPUS[0]} - ' 'MByte/s:  12345.00'
"""


class Ceilings(Case):
    def sql(self, path, statement):
        with closing(sqlite3.connect(self.folder / path)) as database, database:
            return database.execute(statement).fetchall()

    def recorded(self, under=BOTH):
        self.inferprof("record", "--profile", "r.ifp", "--no-html", "--", "true", under=under)
        return self.sql("r.ifp", OUR_ROWS)

    def test_from_measuring_to_a_run(self):
        self.assertEqual(self.recorded(), [])
        self.assertFalse((self.folder / "cache").exists())

        stand_in = self.folder / "likwid-bench"
        stand_in.write_text(LIKWID_BENCH)
        stand_in.chmod(0o755)
        words = ("env", f"PATH={self.folder}")
        report, _ = self.measure("machine", "--seconds", "0.1", under=BOTH + words)
        *ours, theirs = report["ceilings"]
        self.assertLessEqual({"read", "int8", "float"}, {row["kind"] for row in ours})
        self.assertEqual(theirs["source"], "likwid-bench")
        self.assertAlmostEqual(theirs["gb_per_s"], 12.345)
        again = self.inferprof("report", "p.ifp", "--format", "json").stdout
        self.assertEqual(json.loads(again), report)
        cached = self.inferprof("machine", "--cached", "--json", under=BOTH + words).stdout
        self.assertEqual(json.loads(cached)["ceilings"], report["ceilings"])

        measured = self.sql("p.ifp", OUR_ROWS)
        self.assertEqual(self.recorded(), measured)
        confined = self.recorded(("taskset", "-c", ours[0]["cpus"]))
        self.assertEqual(confined, [row for row in measured if row[2] == 1])
        rank = ("env", "SLURM_STEP_NUM_TASKS=2", "SLURM_PROCID=0", "taskset", "-c", ours[0]["cpus"])
        self.inferprof("record", "--profile", "job.ifp", "--", "true", under=rank)
        (own,) = self.folder.glob("job.ifp.ranks/*.ifp")
        self.assertEqual(self.sql(own, OUR_ROWS), measured)

        (entry,) = (self.folder / "cache").rglob("*.ifp")
        self.sql(entry, "UPDATE ceilings SET value = 2 * value WHERE id = 0")
        self.assertEqual(self.recorded(), [])
        entry.write_text("damaged")
        self.assertEqual(self.recorded(), [])

    def test_refusals(self):
        self.assert_refused(["machine", "--cached", "--no-measure"], "not both")
        self.assert_refused(["machine", "--profile", "a", "--html", "a"], "name another")


class AfterARun(Case):
    NOTE = "they are measured now"

    def setUp(self):
        super().setUp()
        self.environment["INFERPROF_CEILING_SECONDS"] = "0.05"
        self.inferprof("model", "synth", "tiny", "-o", "m.gguf")

    def engine(self, rate=100, then=":"):
        """The words of a `record` of a program that prints a speed."""
        table = f"| test | t/s |\\n| --- | --- |\\n| tg32 | {rate} |\\n"
        script = f"printf '{table}'; {then}"
        saving = ("--no-html", "--profile", "p.ifp")
        return ("record", *saving, "--", "sh", "-c", script, "sh", "-m", "m.gguf", "-t", "1")

    def test_a_first_report_has_the_limit(self):
        words = ("run", "-m", TINY, "-p", "a", "-n", 3, "-t", 1, "--ignore-eos")
        report, log = self.measure(*words, under=("taskset", "-c", CPUS[-1]))
        self.assertIn(self.NOTE, log)
        self.assertGreater(report["roofline"][0]["limit_pct"], 0)
        self.assertEqual(self.query("SELECT DISTINCT cpus FROM ceilings"), [(str(CPUS[-1]),)])
        again = self.inferprof("report", "p.ifp", "--format", "json").stdout
        self.assertEqual(json.loads(again), report)

    def test_cached_ceilings_are_only_raised_and_only_by_a_run_that_beat_them(self):
        self.measure("machine", "--seconds", "0.1", "--no-cross-check", under=BOTH)
        rows = f"{OUR_ROWS} AND kind != 'barrier'"
        cached = self.query(rows)
        self.assertNotIn(self.NOTE, self.inferprof(*self.engine(), under=BOTH).stderr)
        self.assertEqual(self.query(rows), cached)
        self.assertIn("the run beat", self.inferprof(*self.engine(10**9), under=BOTH).stderr)
        renewed = self.query(rows)
        (entry,) = (self.folder / "cache").rglob("*.ifp")
        for private in ("m.gguf", str(self.folder)):
            self.assertNotIn(private.encode(), entry.read_bytes())
        for old, new in zip(cached, renewed):
            self.assertEqual(new[:3], old[:3])
            self.assertGreaterEqual(new[3], old[3])
        self.inferprof(*self.engine(), under=BOTH)
        self.assertEqual((len(renewed), self.query(rows)), (len(cached), renewed))

    def test_nothing_is_measured_where_that_would_be_wrong(self):
        rank = ("env", "SLURM_STEP_NUM_TASKS=2", "SLURM_PROCID=0")
        for case, words, under in (
            ("no inference", ("record", "--no-html", "--", "echo", "m.gguf"), ()),
            ("interrupted", self.engine(then="trap '' INT; kill -INT $PPID"), ()),
            ("killed", self.engine(then="kill -KILL $$"), ()),
            ("a rank", self.engine(), rank),
            ("turned off", self.engine(), ("env", "INFERPROF_CEILING_SECONDS=0")),
            ("mistyped", self.engine(), ("env", "INFERPROF_CEILING_SECONDS=1,5")),
        ):
            with self.subTest(case):
                log = self.inferprof(*words, under=under, status=None).stderr
                self.assertRegex(log, "profiles?: ")
                self.assertNotIn(self.NOTE, log)
                self.assertEqual("takes 0 to 60" in log, case == "mistyped")
        log = self.inferprof(*self.engine(then="sleep 60 >&- 2>&- & echo $! > left")).stderr
        os.kill(int((self.folder / "left").read_text()), signal.SIGKILL)
        self.assertNotIn(self.NOTE, log)
        self.assertFalse((self.folder / "cache").exists())

    def test_top_measures_unless_it_is_interrupted(self):
        words = ("top", *self.engine(then="touch printed; exec sleep 100")[1:])
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        top = subprocess.Popen([PROGRAM, *words], cwd=self.folder, env=self.environment, **streams)
        self.addCleanup(top.kill)
        while not (self.folder / "printed").exists():
            self.assertRaises(subprocess.TimeoutExpired, top.wait, 0.01)
        top.terminate()
        log = top.communicate()[1]
        self.assertIn("profile: ", log)
        self.assertNotIn(self.NOTE, log)
        self.assertIn(self.NOTE, self.inferprof("top", *self.engine()[1:]).stderr)

    @unittest.skipUnless(HAS_CURL, "needs libcurl")
    def test_serve_bench_measures_once_it_has_ended_its_server(self):
        port = mock_server.free_port()
        server = self.engine(then=shlex.join(map(str, mock_server.command(port))) + "; :")[1:]
        load = ("--base-url", f"http://127.0.0.1:{port}", "--num-prompts", 1, "--output-len", 2)
        done = self.inferprof("serve-bench", *load, *server)
        self.assertIn(self.NOTE, done.stdout + done.stderr)

    def test_runs_of_one_host_take_turns(self):
        first = subprocess.Popen(
            [PROGRAM, *(word.replace("p.ifp", "first.ifp") for word in self.engine())],
            cwd=self.folder,
            env={**self.environment, "INFERPROF_CEILING_SECONDS": "60"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.addCleanup(first.wait)
        self.addCleanup(first.kill)
        locks = self.folder / "cache/ceilings"
        while not any(lock.stat().st_size for lock in locks.glob(".*.lock")):
            self.assertRaises(subprocess.TimeoutExpired, first.wait, 0.01)
        first.send_signal(signal.SIGSTOP)
        self.assertIn("other runs are measuring", self.inferprof(*self.engine()).stderr)
        self.assertEqual(self.query(OUR_ROWS), [])


if __name__ == "__main__":
    main()
