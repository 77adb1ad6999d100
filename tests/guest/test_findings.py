"""Each finding about a large machine fires on a real launch, and is gone after its printed fix."""

import re

from machine import CORES, GuestCase, findings, harness

TWO = "env OMP_NUM_THREADS=2"


class Fixes(GuestCase):
    def check(self, name, command, **options):
        """Returns the finding, and the teams of the launch that it printed."""
        found = findings(self.record(command, **options)[0])
        with harness.timing():
            self.assertIn(name, found)
            self.assertNotEqual(found[name]["severity"], "info", found[name])
        line = found[name]["command"]
        if not line:  # under numactl, a fix is given in words
            prefix, program = re.search(r"put (.*) in front of (\w+)", found[name]["fix"]).groups()
            line = command.replace(program, f"{prefix} {program}")
        fixed, teams = self.record(line, **options)
        with harness.timing():
            self.assertIsNone(findings(fixed).get(name), line)
        return found[name], teams

    @harness.measuring
    def test_remote_memory(self):
        launch = f"{TWO} numactl --cpunodebind=0 --membind=1 team 1 --mib 40"
        _, [team] = self.check("remote-memory", launch)
        self.assertEqual({(max(row["mask"]), row["node_mask"]) for row in team}, {(3, 1 << 0)})

    @harness.measuring
    def test_smt_sharing(self):
        _, [team] = self.check(
            "smt-sharing", f"{TWO} OMP_PLACES=threads OMP_PROC_BIND=close team 1"
        )
        cpus = {cpu for row in team for cpu in row["mask"]}
        self.assertEqual(sorted(len(cpus & core) for core in CORES), [0, 0, 1, 1])

    @harness.measuring
    def test_shared_cpu(self):
        _, [team] = self.check(
            "shared-cpu", f"{TWO} OMP_PLACES=threads OMP_PROC_BIND=master team 1"
        )
        self.assertGreater(len({cpu for row in team for cpu in row["seen"]}), 1)

    @harness.measuring
    def test_cpu_quota(self):
        """The quota is the pod's, above the container's own group."""
        enter = self.container({}, {"cpu.max": "290000 100000"}, {}, own_namespace=False)
        found, [team] = self.check("cpu-quota", "team 1.5", enter=enter)
        self.assertEqual(len(team), 2)
        said = int(re.search(r"throttled in (\d+) of", found["message"])[1])
        counted = self.shell(f"grep nr_throttled {self.cgroup.parent}/cpu.stat").stdout.split()[1]
        with harness.timing():
            self.assertTrue(0.7 * int(counted) <= said <= int(counted), (said, counted))

    @harness.measuring
    def test_pinning_ignored(self):
        """This tool of llama.cpp accepts a mask, and does not apply it."""
        tool = harness.outside("INFERPROF_TEST_LLAMA") / "llama-batched-bench"
        self.inferprof("model", "synth", "tiny:q8_0", "-o", "m.gguf")
        self.send("m.gguf")
        self.check(
            "pinning-ignored",
            f"{tool} -m m.gguf -c 256 -npp 128 -ntg 1 -npl 1 -t 2 --cpu-mask 0x50",
            env={"OMP_WAIT_POLICY": "passive"},
        )
        masks = self.query("SELECT DISTINCT allowed_cpus FROM threads WHERE allowed_cpus NOT NULL")
        self.assertEqual(masks, [("4,6",)])
