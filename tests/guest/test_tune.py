"""Every placement that `tune` proposes is what the kernel then applies."""

import re

from machine import ALL_CPUS, NODES, PLAN, SAVE, GuestCase, accounts, cpu_set, harness


class Placements(GuestCase):
    def check_all(self, allowed, **options):
        self.shell(PLAN, **options)
        candidates = self.saved_candidates("shell")
        done = self.shell(" && ".join(candidate.line for candidate in candidates), **options)
        teams = accounts(done.stdout)
        self.assertEqual(len(teams), len(candidates))
        for team, candidate in zip(teams, candidates):
            self.assert_placed(team, candidate, allowed)
        return {candidate.name: candidate for candidate in candidates}

    def test_on_the_whole_machine(self):
        plan = self.check_all(ALL_CPUS)
        meant = {
            "cores": ("0,2,4,6", None),
            "cores+interleave": ("0,2,4,6", "0-1"),
            "node-0+membind": ("0,2", "0"),
            "node-1": ("4,6", None),
            "1-per-cache": ("0,4", None),
        }
        self.assertEqual({name: (plan[name].cpus, plan[name].numa_nodes) for name in meant}, meant)
        self.assertEqual(cpu_set(plan["smt"].cpus), ALL_CPUS)

    def test_in_a_cpuset_that_splits_a_core_and_has_one_nodes_memory(self):
        enter = self.container({"cpuset.cpus": "3-6", "cpuset.mems": 1})
        plan = self.check_all(cpu_set("3-6"), enter=enter)
        self.assertEqual(cpu_set(plan["cores"].cpus), {3, 4, 6})
        self.assertEqual({candidate.memory for candidate in plan.values()}, {None})

    @harness.measuring
    def test_trials_are_placed_so_and_seen_to_be(self):
        command = "sh -c 'exec team 0.6 >>accounts'"
        self.shell(
            f"inferprof tune --only node-0+membind --budget 8 {SAVE} -- {command}",
            env={"OMP_NUM_THREADS": 1},
            status=None,
        )
        candidates = self.saved_candidates("shell")
        trials = self.query("SELECT candidate, placed FROM trials WHERE outcome = 'finished'")
        teams = accounts(self.shell("cat accounts").stdout)
        with harness.timing():
            self.assertEqual(len(teams), len(trials))
            self.assertIn((1, 1), trials)
        for team, (candidate, _) in zip(teams, trials):
            self.assert_placed(team, candidates[candidate], ALL_CPUS)


# Looks at the engine, which runs in the background, until it ends.
WATCH = """
while kill -0 $! 2>/dev/null; do
    if engine=$(pidof inferprof-engine); then
        echo look; cat /proc/$engine/numa_maps
        grep -H Cpus_allowed_list /proc/$engine/task/*/status
    fi 2>/dev/null
    sleep 0.3
done >looks
wait $!
"""


class Replicas(GuestCase):
    def test_each_has_a_node_and_its_own_weights_there(self):
        self.inferprof("model", "synth", "smollm2-135m@2:q8_0", "-o", "m.gguf")
        self.send("m.gguf")
        size = (self.folder / "m.gguf").stat().st_size
        self.shell(
            f"inferprof batched-bench -m m.gguf -npp 1 -ntg 4 -npl 2 -dp 2 {SAVE} &{WATCH}",
            env={"OMP_WAIT_POLICY": "passive"},
        )
        report = self.report()
        self.assertEqual([row["cpus"] for row in report["replicas"]], [[0, 2], [4, 6]])
        shown = {r["tid"]: r["allowed_cpus"] for r in report["affinity"] if r["requested_cpus"]}
        self.assertEqual(sorted(shown.values()), [[0], [2], [4], [6]])

        looks = self.fetch("looks").read_text().split("look\n")
        masks = re.findall(r"task/(\d+)/status:Cpus_allowed_list:\s*(\S+)", "".join(looks))
        seen = {(int(tid), *sorted(cpu_set(cpus))) for tid, cpus in masks}
        self.assertLessEqual({(tid, *cpus) for tid, cpus in shown.items()}, seen)

        def anonymous_bytes(look, node):
            pages = re.findall(rf"^\w+ \S+ anon=.* N{node}=(\d+)", look, re.M)
            return 4096 * sum(map(int, pages))

        fullest = max(looks, key=lambda look: anonymous_bytes(look, 0) + anonymous_bytes(look, 1))
        for node in range(len(NODES)):
            self.assertAlmostEqual(anonymous_bytes(fullest, node) / size, 1.2, delta=0.4)
