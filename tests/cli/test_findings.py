"""Crowded threads are found in real runs, also where perf_event_open is denied."""

import json
import sys

from harness import CPUS, Case, deny_perf, main, measuring

# hashlib releases the interpreter's lock, so the threads compute side by side.
TEAM = """
import hashlib, sys, threading, time
count, block = int(sys.argv[1]), bytes(1 << 20)
start = threading.Barrier(count)
def work():
    start.wait()
    while time.thread_time() < 0.25:
        hashlib.md5(block, usedforsecurity=False)
for _ in range(count):
    threading.Thread(target=work).start()
"""


class WithoutPerf(Case):
    def check(self, finding, threads, cpus):
        if len(CPUS) < 2:
            self.skipTest("needs two CPUs")
        self.environment = {k: v for k, v in self.environment.items() if "SLURM" not in k}
        for collector, options in (("preload", []), ("proc", ["--rate", 0])):
            self.inferprof(
                *["record", "--no-html", "--profile", "p.ifp", *options, "--"],
                *["taskset", "-c", ",".join(map(str, cpus)), sys.executable, "-Sc", TEAM, threads],
                preexec_fn=deny_perf,
            )
            report = json.loads(self.inferprof("report", "p.ifp", "--format", "json").stdout)
            found = [row["id"] for row in report["findings"]]
            if "cpu-quota" in found:
                self.skipTest("a CPU quota hides the other findings")
            self.assertEqual(report["run"]["collector"], collector)
            self.assertIn(finding, found)

    @measuring
    def test_six_threads_on_two_cpus(self):
        self.check("oversubscribed", 6, CPUS[:2])

    @measuring
    def test_two_threads_on_one_cpu(self):
        self.check("shared-cpu", 2, CPUS[:1])


if __name__ == "__main__":
    main()
