"""The Python package, and the perf map of a real runtime."""

import json
import os
import re
import shutil
import sys
import unittest

from harness import SANITIZED, SOURCE, Case, main, need_perf

PACKAGE = SOURCE / "workflows/api/python"
MARKS = """
import time, inferprof
with inferprof.phase("prefill") as prompt:
    time.sleep(0.01)
    prompt.tokens = 30
for token in range(5):
    with inferprof.phase("decode", tokens=1):
        for layer in range(3):
            with inferprof.kernel("matmul", layer, bytes=1000, ops=2**33):
                time.sleep(0.001)
try:
    with inferprof.phase("decode", tokens=1), inferprof.kernel("matmul", 0, bytes=1000):
        raise KeyError
except KeyError:
    print(inferprof.is_recorded(), "libinferprof.so" in open("/proc/self/maps").read())
"""
HOT_SCRIPT = """
function knownHotLoop() { let x = 1; for (let i = 0; i < 1e6; i++) x = x * 31 + i | 0; return x; }
for (let i = 0; i < 200; i++) globalThis.sum = knownHotLoop();
console.log(process.pid);
"""


class Package(Case):
    def setUp(self):
        super().setUp()
        self.environment.update(PYTHONPATH=str(PACKAGE), PYTHONDONTWRITEBYTECODE="1")

    def record(self, code, **options):
        if SANITIZED:
            raise unittest.SkipTest("Python cannot load a sanitized library")
        words = ("record", "--no-html", "--profile", "p.ifp", "--", sys.executable, "-c", code)
        return self.inferprof(*words, **options)

    def report(self):
        return json.loads(self.inferprof("report", "p.ifp", "--json").stdout)

    def test_unrecorded_it_loads_and_leaves_nothing(self):
        done = self.execute(sys.executable, "-c", MARKS)
        self.assertEqual((done.stdout, done.stderr), ("False False\n", ""))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_marks_fill_the_phases_and_kernels(self):
        self.assertEqual(self.record(MARKS).stdout, "True True\n")
        report = self.report()
        tokens = {row["name"]: row["tokens"] for row in report["phases"]}
        self.assertEqual(tokens, {"prefill": 30, "decode": 5})
        (kernel,) = (row for row in report["kernels"] if row["name"] == "matmul")
        self.assertEqual((kernel["calls"], kernel["bytes"], kernel["ops"]), (16, 15000, 15 * 2**33))
        self.assertGreaterEqual(kernel["time_s"], 0.015)
        layers = report["layers"][0]["children"][0]["children"]
        self.assertEqual({row["layer"]: row["calls"] for row in layers}, {0: 6, 1: 5, 2: 5})

    def test_without_its_library_the_program_runs_and_says_so(self):
        done = self.record(MARKS, env={"INFERPROF_REGION_LIBRARY": "./absent.so"})
        self.assertEqual(done.stdout, "False False\n")
        self.assertIn("marks are not recorded: ./absent.so", done.stderr)

    def test_the_manuals_example_gives_its_tokens(self):
        page = (SOURCE / "docs/python.md").read_text()
        example = re.search(r"^```python\n(.*?)^```", page, re.M | re.S)[1]
        self.record("prompt = [1, 2, 3]; layers = range(2); forward = multiply = id\n" + example)
        tokens = {row["name"]: row["tokens"] for row in self.report()["phases"]}
        self.assertEqual(tokens, {"prefill": 3, "decode": 32})

    def test_it_has_the_programs_version(self):
        version = re.search(r'^version = "(.*)"', (PACKAGE / "pyproject.toml").read_text(), re.M)[1]
        self.assertIn(version, self.inferprof("--version").stdout.split())


class PerfMap(Case):
    def test_nodes_functions_are_named(self):
        need_perf()
        if not shutil.which("node"):
            raise unittest.SkipTest("needs node")
        (self.folder / "hot.js").write_text(HOT_SCRIPT)
        words = ("--no-html", "--profile", "p.ifp", "--", "node", "--perf-basic-prof", "hot.js")
        os.unlink(f"/tmp/perf-{int(self.inferprof('record', *words).stdout)}.map")
        rows = json.loads(self.inferprof("report", "p.ifp", "--json").stdout)["functions"]
        self.assertIn("[jit]", [row["module"] for row in rows if "knownHotLoop" in row["name"]])


if __name__ == "__main__":
    main()
