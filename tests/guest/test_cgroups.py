"""Quotas, cpusets and memory limits of cgroup v2, nested as containers have them.

Docker puts its limits on one group, which the container sees as the root. Kubernetes has a group
for all pods, one for the pod and one for the container, and a privileged container sees them all.
"""

import json
import re

from machine import SAVE, GuestCase, harness

MB = 10**6
BENCH = f"inferprof bench -p 0 -n 2 -r 1 {SAVE} -m"
SMALL = "synth:smollm2-135m@2:q8_0"  # 38 MB
LARGE = "synth:tinyllama-1.1b:q8_0"  # 1.17 GB, which is more than a node has


def quota(cpus, period_us=100000):
    return {"cpu.max": f"{cpus * period_us:.0f} {period_us}"}


class Limits(GuestCase):
    def survey(self, before="", **options):
        done = self.shell(f"{before} inferprof machine --no-measure --json", **options)
        report = json.loads(done.stdout)
        [memory] = (row["value"] for row in report["limits"] if row["limit"] == "available memory")
        amount, unit, bound = re.fullmatch(r"(\S+) (\w+), by (.*)", memory).groups()
        return report["node"], float(amount) * {"MB": 1, "GB": 1000}[unit], bound

    def engine_threads(self, **options):
        report = self.launch(f"{BENCH} {harness.TINY}", **options)
        [threads] = (row["value"] for row in report["settings"] if row["key"] == "threads")
        return int(threads)

    def test_docker(self):
        limits = {**quota(2.5), "cpuset.cpus": "1-6", "memory.max": 300 * MB}
        enter = self.container({}, limits)
        node, memory_mb, bound = self.survey(enter=enter)
        self.assertEqual((node["cpu_quota"], node["allowed_cpus"]), (2.5, [1, 2, 3, 4, 5, 6]))
        self.assertEqual(bound, "the cgroup's limit")
        self.assertTrue(270 < memory_mb <= 300, memory_mb)
        self.assertEqual(self.engine_threads(enter=enter), 2)

    def test_kubernetes_where_the_outer_limits_are_the_tighter(self):
        enter = self.container(
            {"cpuset.cpus": "2-5", "memory.max": 1500 * MB},
            {},
            {**quota(3, period_us=50000), "memory.max": 200 * MB},
            {**quota(4), "memory.max": 400 * MB},
            own_namespace=False,
        )
        node, memory_mb, _ = self.survey(enter=enter)
        self.assertEqual((node["cpu_quota"], node["allowed_cpus"]), (3, [2, 3, 4, 5]))
        self.assertTrue(170 < memory_mb <= 200, memory_mb)
        self.assertEqual(self.engine_threads(enter=enter), 2)  # its CPUs are two cores

    def test_cached_files_leave_room_and_shared_memory_does_not(self):
        enter = self.container({}, {"memory.max": 100 * MB})
        fill = "dd if=/dev/zero bs=1000000 conv=fsync count"
        self.addCleanup(self.shell, "rm ~/cached")
        before = f"{fill}=40 of=$HOME/cached && {fill}=20 of=shared &&"
        self.assertAlmostEqual(self.survey(before, enter=enter)[1], 70, delta=10)

    def assert_model_refused(self, model, bound, under="", **options):
        kills = "grep oom_kill /proc/vmstat"
        before = self.shell(kills).stdout
        done = self.shell(f"{under} {BENCH} {model}", status=None, **options)
        self.assertRegex(done.stderr, f"too little memory: .* {bound}")
        self.assertNotEqual(done.returncode, 0)
        self.assertEqual(self.shell(kills).stdout, before)

    def test_a_model_past_the_limit_is_refused_and_not_killed(self):
        enter = self.container({}, {"memory.max": 40 * MB})
        self.assert_model_refused(SMALL, "the cgroup's limit", enter=enter)

    def test_a_model_too_large_for_the_nodes_allowed_is_refused(self):
        enter = self.container({}, {"cpuset.mems": 1})
        self.assert_model_refused(LARGE, "allowed NUMA nodes", enter=enter)
        self.assert_model_refused(LARGE, "allowed NUMA nodes", under="numactl --membind=0")
        # These may spill over.
        for policy in ("--preferred=0", "--interleave=0"):
            self.assertGreater(self.survey(f"numactl {policy}")[1], 1100)
