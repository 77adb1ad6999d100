"""Jobs under a real Slurm: their profiles, and each srun line that a report prints."""

import random
import re
import shlex

from machine import (
    ALL_CPUS,
    CORES,
    NODES,
    PLAN,
    SAVE,
    GuestCase,
    accounts,
    cpu_set,
    findings,
    harness,
)

TWO = {"OMP_NUM_THREADS": 2}
RECORD = f"inferprof record {SAVE} -- team 1"


class SlurmCase(GuestCase):
    def setUp(self):
        super().setUp()
        self.shell(f"pidof slurmd || sh {harness.SOURCE}/tests/guest/slurm.sh", root=True)

    def salloc(self, request, script, **options):
        return self.shell(f"salloc {request} sh -ec {shlex.quote(script)}", **options).stdout

    def job(self, request, step, **options):
        """Records a step's teams; returns the job's report, and their accounts."""
        teams = accounts(self.salloc(request, f"rm -rf p.ifp*; {step} {RECORD}", **options))
        return self.report("p.ifp.ranks" if len(teams) > 1 else "p.ifp"), teams


class Profiles(SlurmCase):
    def test_a_step_is_one_job_and_the_shell_of_salloc_is_none(self):
        script = f"srun -c4 --cpu-bind=sockets {RECORD}; inferprof record {SAVE} -- true"
        teams = accounts(self.salloc("-n2 -c4", script, env=TWO))
        self.assertEqual(self.report()["ranks"], [])
        report = self.report("p.ifp.ranks")
        self.assertEqual((report["run"]["launcher"], report["run"]["complete"]), ("srun", True))
        masks = {team[0]["rank"]: team[0]["mask"] for team in teams}
        self.assertEqual(masks, dict(enumerate(map(sorted, NODES))))
        self.assertEqual({row["rank"]: row["cpus"] for row in report["ranks"]}, masks)
        self.assertEqual(
            {row["tid"]: row["allowed_cpus"] for row in report["affinity"]},
            {thread["tid"]: thread["mask"] for team in teams for thread in team},
        )

    def test_the_example_gives_one_profile_with_a_replica_on_each_socket(self):
        if not (harness.BUILD / "inferprof-mpi").exists():
            self.skipTest("needs MPI and xxHash")
        self.inferprof("model", "synth", "tiny:q8_0", "-o", "m.gguf")
        (self.folder / "t.txt").write_text("".join(random.Random(6).choices("etaoin shrd", k=1400)))
        self.send("m.gguf")
        self.send("t.txt")
        script = harness.SOURCE / "examples/slurm.sh"
        # The pipe ends with the job, which sbatch --wait would notice up to 32 s later.
        done = self.shell(
            f"mkfifo log && sbatch --nodes=1 --cpus-per-task=4 -o log {script} m.gguf t.txt"
            " && cat log; mv perplexity-*.ifp p.ifp; ls",
            env={"OMP_WAIT_POLICY": "passive"},
        )
        self.assertIn("Final estimate", done.stdout)
        self.assertNotIn(".ranks", done.stdout)
        report = self.report()
        self.assertEqual([set(row["cpus"]) for row in report["ranks"]], NODES)
        self.assertEqual([row["exit_code"] for row in report["ranks"]], [0, 0])
        self.assertEqual(len(report["replicas"]), 2)

    def test_a_model_past_the_jobs_memory_is_refused(self):
        bench = f"inferprof bench -m synth:smollm2-135m:q8_0 {SAVE}"
        done = self.shell(f"srun --mem=100M {bench}", status=None)
        self.assertRegex(done.stderr, "too little memory: .* the cgroup's limit")


class TuningLines(SlurmCase):
    def check(self, request, names, allowed):
        """Runs some of the saved lines, in a job that is requested so, or else in none."""
        plan = {candidate.name: candidate for candidate in self.saved_candidates("srun")}
        script = " && ".join(plan[name].line for name in names)
        teams = accounts(self.salloc(request, script) if request else self.shell(script).stdout)
        self.assertEqual(len(teams), len(names))
        for team, name in zip(teams, names):
            self.assert_placed(team, plan[name], allowed)

    def test_in_a_job_with_the_whole_node_and_outside_any(self):
        self.shell(PLAN)
        kinds = ["baseline", "cores+interleave", "node-0+membind", "smt", "cores+passive"]
        self.check("--ntasks=4 --cpus-per-task=2", kinds, ALL_CPUS)
        self.check(None, ["baseline", "node-1"], ALL_CPUS)

    def test_in_a_job_with_part_of_the_node(self):
        request = "--ntasks=1 --cpus-per-task=4"
        script = f"grep Cpus_allowed_list /proc/self/status; {PLAN}"
        done = self.shell(f"srun {request} sh -c {shlex.quote(script)}")
        allowed = cpu_set(done.stdout.split()[1])
        self.assertEqual(len(allowed), 4)
        self.check(request, ["baseline", "cores", "smt"], allowed)


class Fixes(SlurmCase):
    def printed_options(self, report, name):
        found = findings(report)
        with harness.timing():
            self.assertIn(name, found)
        return re.search(r"srun((?: --[-\w=]+)+)", found[name]["fix"])[1]

    def assert_cpus_suffice(self, report):
        with harness.timing():
            self.assertFalse(
                {"oversubscribed", "shared-cpu", "smt-sharing"} & set(findings(report)),
                report["findings"],
            )

    @harness.measuring
    def test_ranks_on_the_same_cpus_get_cores_of_their_own(self):
        crowded = "srun --whole --cpu-bind=mask_cpu:0x1,0x1"
        report, _ = self.job("-n2 --exclusive", crowded, env=TWO)
        options = self.printed_options(report, "shared-cpu")
        report, teams = self.job(f"-n2 {options}", f"srun {options}", env=TWO)
        masks = [set(team[0]["mask"]) for team in teams]
        self.assertEqual(list(map(len, masks)), [2, 2])
        self.assertEqual([len(core & (masks[0] | masks[1])) for core in CORES], [1] * 4)
        self.assert_cpus_suffice(report)

    @harness.measuring
    def test_a_step_that_lacks_the_jobs_cpus_gets_them(self):
        """This version of srun does not take --cpus-per-task from the job."""
        request, four = "-n1 -c4", {"OMP_NUM_THREADS": 4}
        report, teams = self.job(request, "srun --cpu-bind=cores", env=four)
        self.assertEqual([len(team[0]["mask"]) for team in teams], [2])
        options = self.printed_options(report, "oversubscribed")
        report, teams = self.job(request, f"srun --cpu-bind=cores {options}", env=four)
        self.assertEqual([len(team[0]["mask"]) for team in teams], [4])
        with harness.timing():
            self.assertNotIn("oversubscribed", findings(report))
