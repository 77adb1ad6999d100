"""The tables of topology, active time and affinity, against the kernel's own account."""

import json

from machine import ALL_CPUS, CORES, NODES, SAVE, GuestCase, cpu_set, harness

FIRST, SECOND = map(sorted, NODES)
BOUND = "env OMP_PLACES={} OMP_PROC_BIND={}".format
# What comes before a team of two, and its threads' masks.
LAUNCHES = {
    "numactl --cpunodebind=1 --membind=1": [SECOND, SECOND],
    "numactl --physcpubind=1,6 --interleave=all": [[1, 6], [1, 6]],
    "taskset -c 5": [[5], [5]],
    BOUND("cores", "false"): [sorted(ALL_CPUS)] * 2,
    BOUND("threads", "true"): [[0], [1]],
    BOUND("cores", "close"): [[0, 1], [2, 3]],
    BOUND("sockets", "spread"): [FIRST, SECOND],
    BOUND("cores", "master"): [[0, 1], [0, 1]],
    "taskset -c 2-5 " + BOUND("threads", "spread"): [[2], [4]],
}
PLACE = ("core", "cache", "numa_node", "socket")


def place_of(cpu):
    core, node = (next(i for i, cpus in enumerate(all) if cpu in cpus) for all in (CORES, NODES))
    return {"core": core, "cache": node, "numa_node": node, "socket": node}


def leaves(rows, path=()):
    for row in rows:
        yield from leaves(row["children"], (*path, row)) if row["children"] else [(*path, row)]


class Machine(GuestCase):
    def test_the_kernel_has_the_topology_that_these_tests_assume(self):
        for file, groups in (
            ("cpu/cpu?/topology/thread_siblings_list", CORES),
            ("cpu/cpu?/topology/package_cpus_list", NODES),
            ("cpu/cpu?/cache/index3/shared_cpu_list", NODES),
            ("node/node?/cpulist", NODES),
        ):
            lists = self.shell(f"cat /sys/devices/system/{file} | uniq").stdout.split()
            self.assertEqual(list(map(cpu_set, lists)), groups)

    def test_machine_shows_every_cpu_and_those_allowed(self):
        done = self.shell("numactl --cpunodebind=1 inferprof machine --no-measure --json")
        report = json.loads(done.stdout)
        counts = {"sockets": 2, "numa_nodes": 2, "caches": 2, "cores": 4, "cpus": 8}
        self.assertEqual({key: report["node"][key] for key in counts}, counts)
        self.assertEqual(
            report["cpus"],
            [{"cpu": cpu, **place_of(cpu), "allowed": cpu in SECOND} for cpu in sorted(ALL_CPUS)],
        )


class Threads(GuestCase):
    def allow_perf(self):
        setting = "/proc/sys/kernel/perf_event_paranoid"
        before = self.shell(f"cat {setting}; echo 2 >{setting}", root=True).stdout.strip()
        self.addCleanup(self.shell, f"echo {before} >{setting}", root=True)

    def check_place(self, row, account):
        # A thread may start elsewhere, before it is bound.
        self.assertTrue(set(row["observed_cpus"]) & set(account["seen"]), (row, account))
        self.assertEqual({key: row[key] for key in PLACE}, place_of(row["main_cpu"]))
        with harness.timing():
            self.assertEqual(row["allowed_cpus"], account["mask"])
            self.assertIn(row["main_cpu"], account["mask"])

    def check_times(self, row, account):
        """The account lacks the thread's start and end, in which it may have run or waited."""
        unseen_s = max(row["elapsed_s"] - account["elapsed_s"], 0)
        slack_s = 0.15 * row["elapsed_s"]
        self.assertAlmostEqual(row["active_pct"], 100 * row["time_s"] / row["elapsed_s"], places=3)
        self.assertAlmostEqual(sum(row["cpu_time_s"].values()), row["time_s"], places=3)
        with harness.timing():
            for ours, kernels in (("time_s", "cpu_s"), ("runqueue_s", "runqueue_s")):
                more_s = row[ours] - account[kernels]
                self.assertTrue(-slack_s < more_s < unseen_s + slack_s, (ours, row, account))

    def check(self, collector):
        # Masks are polled, under emulation only once a second.
        lines = [f"{launch} team 1.3" for launch in LAUNCHES]
        lines.append("taskset -c 3,4 env OMP_NUM_THREADS=1 team 1 --hop --rest")
        (self.folder / "teams.sh").write_text("\n".join(lines))
        self.send("teams.sh")
        report, teams = self.record("sh teams.sh", env={"OMP_NUM_THREADS": 2})
        self.assertEqual(report["run"]["collector"], collector)
        self.assertEqual(
            [[thread["mask"] for thread in team] for team in teams], [*LAUNCHES.values(), [[3, 4]]]
        )

        # A thread can have a row for each program that it has been, and the last is the team's.
        affinity, threads = ({r["tid"]: r for r in report[key]} for key in ("affinity", "threads"))
        tree = {path[-1]["id"]: path for path in leaves(report["topology"])}
        for account in (thread for team in teams for thread in team):
            tid = account["tid"]
            self.check_place(affinity[tid], account)
            self.check_times(threads[tid], account)
            _, process, thread = tree[f"Thread {tid} (team)"]
            self.assertEqual(process["id"], f"Process {account['pid']} (team)")
            self.assertEqual(thread["time_s"], threads[tid]["time_s"])

        [hopper] = teams[-1]
        row = threads[hopper["tid"]]
        with harness.timing():
            self.assertLessEqual({3, 4}, set(affinity[hopper["tid"]]["observed_cpus"]))
            self.assertIn(row["migrations"], range(3, int(hopper["migrations"]) + 3))
            self.assertLess(row["max_same_cpu_s"], 0.8 * row["elapsed_s"])
            self.assertGreater(row["asleep_s"], 0.25 * row["elapsed_s"])

        for *_, socket, node, _, core, cpu in leaves(report["machine"]):
            place = place_of(int(cpu["label"].split()[1]))
            self.assertEqual(
                [socket["label"], node["label"], core["label"]],
                [
                    f"Socket {place['socket']}",
                    f"NUMA node {place['numa_node']}",
                    f"Core {place['core']}",
                ],
            )

    @harness.measuring
    def test_where_perf_events_are_denied(self):
        self.check("preload")

    @harness.measuring
    def test_with_perf_events(self):
        self.allow_perf()
        self.check("perf_event")

    def test_the_engine_is_bound_as_openmp_was_told(self):
        for launch in (BOUND("sockets", "spread"), "taskset -c 2-5 " + BOUND("threads", "spread")):
            report = self.launch(
                f"{launch} inferprof bench -m {harness.TINY} -t 2 -p 0 -n 16 -r 1 {SAVE}"
            )
            rows = [row for row in report["affinity"] if row["requested_cpus"]]
            for key in ("requested_cpus", "allowed_cpus"):
                self.assertEqual([row[key] for row in rows], LAUNCHES[launch])
